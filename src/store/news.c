/*
 * A message is a head and then items. Numbers are hexadecimal and end in a space. A text is its
 * size plus one and then its bytes, or 0 for NULL. A structure is a mask of its 32-bit words that
 * are not 0, and then those.
 *
 *     head    has orders, version, size of a notice and of a pool's record, commit's number, part
 *     pool    0, record, name
 *     notice  how many times in a row, notice, pool, slot
 */
#include "store/news.h"

#include <ctype.h>
#include <stdlib.h>

#include "store/db_shared.h"
#include "store/schema.h"

enum { WORDS_MAX = 64, REPEATS_MAX = 20000 }; /* no node has more slots to wake */

_Static_assert(sizeof(struct notice) <= WORDS_MAX * sizeof(uint32_t), "a mask has 64 bits");
_Static_assert(sizeof(struct pool_record) <= WORDS_MAX * sizeof(uint32_t), "a mask has 64 bits");

/* Writing */

struct letter {
    struct commit *commit;
    struct buffer message, item;
    uint64_t parts;
};

static void write_number(struct buffer *out, uint64_t number)
{
    char digits[17], *first = &digits[16];

    *first = ' ';
    do
        *--first = "0123456789abcdef"[number % 16];
    while ((number /= 16) > 0);
    buffer_add(out, first, (size_t)(digits + sizeof digits - first));
}

static void write_text(struct buffer *out, const char *text)
{
    write_number(out, text == NULL ? 0 : strlen(text) + 1);
    if (text != NULL)
        buffer_add_text(out, text);
}

static void write_structure(struct buffer *out, const void *structure, size_t size)
{
    uint32_t words[WORDS_MAX] = {0};
    uint64_t mask = 0;

    memcpy(words, structure, size);
    for (size_t i = 0; i < size / sizeof words[0]; i++)
        mask |= (uint64_t)(words[i] != 0) << i;
    write_number(out, mask);
    for (size_t i = 0; i < size / sizeof words[0]; i++)
        if (words[i] != 0)
            write_number(out, words[i]);
}

static void write_layout(struct buffer *out)
{
    write_text(out, KVIT_VERSION);
    write_number(out, sizeof(struct notice));
    write_number(out, sizeof(struct pool_record));
}

static void post(struct letter *letter)
{
    if (letter->message.size > 0)
        db_announce(letter->commit->db, buffer_text(&letter->message));
    letter->message.size = 0;
}

static void add_item(struct letter *letter)
{
    if (letter->message.size + letter->item.size > DB_MESSAGE_BYTES_MAX)
        post(letter);
    if (letter->message.size == 0) {
        write_number(&letter->message, letter->commit->has_vital_notices);
        write_layout(&letter->message);
        write_number(&letter->message, (uint64_t)letter->commit->number);
        write_number(&letter->message, letter->parts++);
    }
    buffer_add(&letter->message, letter->item.data, letter->item.size);
    letter->item.size = 0;
}

static void write_notice(struct buffer *out, struct notice notice)
{
    const char *pool = notice.pool, *slot = notice.slot;

    notice.pool = notice.slot = NULL;
    write_structure(out, &notice, sizeof notice);
    write_text(out, pool);
    write_text(out, slot);
}

static void add_notices(struct letter *letter, const struct notice *notices, size_t count)
{
    struct buffer first = {0}, next = {0};

    for (size_t i = 0, repeats; i < count; i += repeats) {
        first.size = 0;
        write_notice(&first, notices[i]);
        for (repeats = 1; i + repeats < count && repeats < REPEATS_MAX; repeats++) {
            next.size = 0;
            write_notice(&next, notices[i + repeats]);
            if (!bytes_equal(buffer_bytes(&first), buffer_bytes(&next)))
                break;
        }
        write_number(&letter->item, repeats);
        buffer_add(&letter->item, first.data, first.size);
        add_item(letter);
    }
    buffer_clear(&next);
    buffer_clear(&first);
}

/*
 * This also makes every write wait for the synchronous standby. One that changed nothing would
 * not, and could acknowledge a repeat of a receipt whose own commit had never got there.
 */
void news_begin(struct commit *commit, struct db_result *number)
{
    db_run(commit->db, number,
           "UPDATE lineage SET commits = commits + 1"
           " RETURNING commits, (SELECT max(version) FROM migrations)",
           NULL, 0);
}

void news_send(struct commit *commit, const struct db_result *number)
{
    struct letter letter = {commit};
    struct error error;

    db_await(commit->db, number);
    if (db_rows(number) == 1 && !schema_is_known(number->values[1].integer, &error)) {
        db_disconnect(commit->db, error.text);
        return;
    }
    commit->number = db_first_integer(number);
    for (size_t i = 0; i < BUFFER_COUNT(&commit->pools, struct pool_record); i++) {
        struct pool_record pool = BUFFER_ITEMS(&commit->pools, struct pool_record)[i];
        const char *name = pool.name;

        pool.name = NULL;
        write_number(&letter.item, 0);
        write_structure(&letter.item, &pool, sizeof pool);
        write_text(&letter.item, name);
        add_item(&letter);
    }
    add_notices(&letter, BUFFER_ITEMS(&commit->notices, struct notice),
                BUFFER_COUNT(&commit->notices, struct notice));
    post(&letter);
    buffer_clear(&letter.item);
    buffer_clear(&letter.message);
}

/* Reading. After a fault, all that is read is 0. */

struct reader {
    const char *rest; /* NULL after a fault */
    struct arena *arena;
};

static uint64_t read_number(struct reader *reader)
{
    char *end = NULL;
    uint64_t number = 0;

    if (reader->rest != NULL && isxdigit((unsigned char)*reader->rest))
        number = strtoull(reader->rest, &end, 16);
    reader->rest = end != NULL && *end == ' ' ? end + 1 : NULL;
    return reader->rest == NULL ? 0 : number;
}

static const char *read_text(struct reader *reader)
{
    size_t size = read_number(reader);
    const char *text = reader->rest;

    if (size-- == 0)
        return NULL;
    reader->rest = strnlen(text, size) == size ? text + size : NULL;
    return reader->rest == NULL
               ? NULL
               : (const char *)arena_copy(reader->arena, bytes_of(text, size)).data;
}

static void read_structure(struct reader *reader, void *structure, size_t size)
{
    uint32_t words[WORDS_MAX] = {0};
    uint64_t mask = read_number(reader);

    for (size_t i = 0; i < size / sizeof words[0]; i++)
        if (mask >> i & 1)
            words[i] = (uint32_t)read_number(reader);
    memcpy(structure, words, size);
}

static void read_item(struct reader *reader, struct commit *commit)
{
    uint64_t repeats = read_number(reader);
    struct pool_record pool;
    struct notice notice;

    if (repeats == 0) {
        read_structure(reader, &pool, sizeof pool);
        if ((pool.name = read_text(reader)) != NULL)
            buffer_add(&commit->pools, &pool, sizeof pool);
        return;
    }
    read_structure(reader, &notice, sizeof notice);
    notice.pool = read_text(reader);
    notice.slot = read_text(reader);
    for (uint64_t i = 0; i < repeats && i < REPEATS_MAX && reader->rest != NULL; i++)
        buffer_add(&commit->notices, &notice, sizeof notice);
}

bool news_read(struct commit *commit, const char *message)
{
    struct reader reader = {message, &commit->arena};

    commit->has_vital_notices = read_number(&reader) != 0;
    if (!text_equal(read_text(&reader), KVIT_VERSION) ||
        read_number(&reader) != sizeof(struct notice) ||
        read_number(&reader) != sizeof(struct pool_record))
        return false;
    commit->number = (int64_t)read_number(&reader);
    read_number(&reader); /* the part, which only keeps equal messages apart */
    while (reader.rest != NULL && *reader.rest != '\0')
        read_item(&reader, commit);
    return reader.rest != NULL;
}
