#include "cli/file.h"

#include <errno.h>
#include <stdio.h>

enum { STEP_BYTES = 4096 };

static bool read_stream(FILE *stream, size_t most_bytes, struct buffer *out, struct error *error)
{
    static const char mark[] = "\xEF\xBB\xBF";
    size_t size;

    do {
        size = fread(buffer_reserve(out, STEP_BYTES), 1, STEP_BYTES, stream);
        out->size += size;
        if (out->size > most_bytes)
            return FAIL(error, "it is longer than %zu bytes", most_bytes);
    } while (size == STEP_BYTES);
    if (ferror(stream))
        return FAIL(error, "%s", strerror(errno));
    if (memchr(out->data, '\0', out->size) != NULL)
        return FAIL(error, "it is UTF-16 or not text at all; save it as UTF-8");
    if (strncmp(buffer_text(out), mark, strlen(mark)) == 0) {
        out->size -= strlen(mark);
        memmove(out->data, out->data + strlen(mark), out->size);
    }
    return true;
}

bool file_read(const char *path, size_t most_bytes, struct buffer *out, struct error *error)
{
    if (path == NULL)
        return read_stream(stdin, most_bytes, out, error);

    FILE *stream = fopen(path, "rbe");
    if (stream == NULL)
        return FAIL(error, "%s", strerror(errno));
    bool done = read_stream(stream, most_bytes, out, error);
    (void)fclose(stream);
    return done;
}
