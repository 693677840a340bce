#include "delivery/window.h"

#include <stdlib.h>

#include "base/memory.h"

static const char *append(char **end, const char *text)
{
    const char *copy = *end;

    *end = stpcpy(*end, text) + 1;
    return copy;
}

struct parcel *parcel_new(const struct packed_event *message, const struct delivery_note *note,
                          const struct caption *caption)
{
    const char *key = message->key != NULL ? message->key : "";
    struct parcel *parcel =
        memory_new(1, sizeof *parcel + message->body.size + strlen(key) + strlen(note->thread) +
                          strlen(caption->text) + strlen(caption->receipt) +
                          strlen(caption->correlation_id) + 5);
    char *end = mempcpy(parcel->text, message->body.data, message->body.size);

    parcel->message =
        (struct packed_event){message->id, NULL, bytes_of(parcel->text, message->body.size)};
    if (key[0] != '\0')
        parcel->message.key = append(&end, key);
    parcel->note = *note;
    parcel->note.thread = append(&end, note->thread);
    parcel->caption.text = append(&end, caption->text);
    parcel->caption.receipt = append(&end, caption->receipt);
    parcel->caption.correlation_id = append(&end, caption->correlation_id);
    return parcel;
}

static void parcel_free(struct window *window, struct parcel *parcel)
{
    if (parcel->note.is_aside) {
        TAILQ_REMOVE(&window->from_disk, parcel, in_source);
        window->from_disk_count--;
    }
    window->count--;
    free((char *)parcel->note.detail);
    free(parcel);
}

void window_init(struct window *window)
{
    *window = (struct window){0};
    TAILQ_INIT(&window->from_log);
    TAILQ_INIT(&window->from_disk);
    TAILQ_INIT(&window->ready);
    TAILQ_INIT(&window->noted);
    TAILQ_INIT(&window->saving);
}

static void free_sourced(struct window *window, struct parcel *first)
{
    for (struct parcel *parcel = first, *next; parcel != NULL; parcel = next) {
        next = TAILQ_NEXT(parcel, in_source);
        parcel_free(window, parcel);
    }
}

void window_clear(struct window *window)
{
    map_clear(&window->threads, NULL);
    TAILQ_CONCAT(&window->saving, &window->noted, in_line);
    window_saved(window);
    free_sourced(window, TAILQ_FIRST(&window->from_log));
    free_sourced(window, TAILQ_FIRST(&window->from_disk));
    CHECK(window->count == 0);
    window_init(window);
}

void window_put_back(struct window *window, struct parcel *parcel)
{
    TAILQ_INSERT_TAIL(&window->ready, parcel, in_line);
    window->ready_count++;
}

void window_take(struct window *window, struct parcel *parcel)
{
    TAILQ_REMOVE(&window->ready, parcel, in_line);
    window->ready_count--;
}

static void lead_thread(struct window *window, struct parcel *parcel)
{
    map_put(&window->threads, parcel->note.thread, parcel);
    window_put_back(window, parcel);
}

static void give_fate(struct window *window, struct parcel *parcel, enum fate fate)
{
    parcel->note.fate = fate;
    if (!parcel->note.is_aside)
        TAILQ_REMOVE(&window->from_log, parcel, in_source);
    if (fate == FATE_DELIVERED && !parcel->note.is_aside)
        parcel_free(window, parcel);
    else
        TAILQ_INSERT_TAIL(&window->noted, parcel, in_line);
}

static void hold(struct window *window, struct parcel *parcel)
{
    TAILQ_INSERT_TAIL(parcel->note.is_aside ? &window->from_disk : &window->from_log, parcel,
                      in_source);
    window->from_disk_count += parcel->note.is_aside;
    window->count++;
}

void window_drop(struct window *window, struct parcel *parcel)
{
    hold(window, parcel);
    give_fate(window, parcel, FATE_DELIVERED);
}

void window_add(struct window *window, struct parcel *parcel, bool is_behind)
{
    struct parcel *last = map_get(&window->threads, parcel->note.thread);

    hold(window, parcel);
    if (is_behind || (last != NULL && last->note.fate != FATE_OPEN)) {
        give_fate(window, parcel, FATE_BEHIND);
    } else if (last == NULL) {
        lead_thread(window, parcel);
    } else {
        while (last->follower != NULL)
            last = last->follower;
        last->follower = parcel;
    }
}

void window_settle(struct window *window, struct parcel *parcel, enum fate fate)
{
    struct parcel *follower = parcel->follower;

    if (fate == FATE_DELIVERED) {
        map_remove(&window->threads, parcel->note.thread);
        give_fate(window, parcel, fate);
        if (follower != NULL)
            lead_thread(window, follower);
        return;
    }
    give_fate(window, parcel, fate);
    for (; follower != NULL; follower = follower->follower)
        give_fate(window, follower, FATE_BEHIND);
}

struct parcel *window_choose_probe(const struct window *window)
{
    struct parcel *best = TAILQ_FIRST(&window->ready);

    for (struct parcel *other = best; other != NULL; other = TAILQ_NEXT(other, in_line))
        if (other->probes < best->probes)
            best = other;
    return best;
}

int64_t window_place(const struct window *window, int64_t read)
{
    return TAILQ_EMPTY(&window->from_log) ? read : TAILQ_FIRST(&window->from_log)->note.event - 1;
}

void window_begin_save(struct window *window, struct buffer *notes)
{
    CHECK(TAILQ_EMPTY(&window->saving));
    TAILQ_CONCAT(&window->saving, &window->noted, in_line);
    for (const struct parcel *parcel = TAILQ_FIRST(&window->saving); parcel != NULL;
         parcel = TAILQ_NEXT(parcel, in_line))
        buffer_add(notes, &parcel->note, sizeof parcel->note);
}

void window_saved(struct window *window)
{
    for (struct parcel *parcel = TAILQ_FIRST(&window->saving), *next; parcel != NULL;
         parcel = next) {
        next = TAILQ_NEXT(parcel, in_line);
        if (map_get(&window->threads, parcel->note.thread) == parcel)
            map_remove(&window->threads, parcel->note.thread);
        parcel_free(window, parcel);
    }
    TAILQ_INIT(&window->saving);
}

void window_list_held(const struct window *window, struct buffer *events)
{
    for (const struct parcel *parcel = TAILQ_FIRST(&window->from_disk); parcel != NULL;
         parcel = TAILQ_NEXT(parcel, in_source))
        buffer_add(events, &parcel->note.event, sizeof parcel->note.event);
}
