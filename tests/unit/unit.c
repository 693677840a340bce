#include "unit.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

char *requote(const char *text)
{
    char *copy = memory_copy_text(text);

    for (char *quote = strchr(copy, '\''); quote != NULL; quote = strchr(quote, '\''))
        *quote = '"';
    return copy;
}

FILE *open_sample(const char *path)
{
    const char *folder = getenv("KVIT_SAMPLES");
    char full_path[PATH_MAX];

    if (folder == NULL) {
        skip();
        return NULL;
    }
    TEXT_FORMAT(full_path, "%s/%s", folder, path);

    FILE *file = fopen(full_path, "r");
    assert_non_null(file);
    return file;
}
