#include "wire/notes.h"

#include "base/json_write.h"

void notes_add(struct notes *notes, const char *pointer, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    notes_vadd(notes, pointer, format, list);
    va_end(list);
}

void notes_vadd(struct notes *notes, const char *pointer, const char *format, va_list list)
{
    if (notes->count++ >= NOTES_MAX)
        return;

    struct note *note = arena_new(notes->arena, 1, sizeof *note);
    note->pointer = arena_copy_text(notes->arena, pointer);
    note->detail = arena_vformat(notes->arena, format, list);
    *(notes->last == NULL ? &notes->first : &notes->last->next) = note;
    notes->last = note;
}

void notes_write(struct buffer *out, const char *key, const struct notes *notes)
{
    json_open_array(out, key);
    for (const struct note *note = notes->first; note != NULL; note = note->next) {
        json_open_object(out, NULL);
        json_put_text(out, "pointer", note->pointer);
        json_put_text(out, "detail", note->detail);
        json_close_object(out);
    }
    json_close_array(out);
}
