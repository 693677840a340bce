#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/check.h"

static void *granted(void *block)
{
    if (block == NULL)
        check_failed(__FILE__, __LINE__, "out of memory");
    return block;
}

void *memory_new(size_t count, size_t size)
{
    return granted(calloc(count > 0 ? count : 1, size));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return granted(reallocarray(block, count > 0 ? count : 1, size));
}

char *memory_copy_text(const char *text)
{
    return text == NULL ? NULL : granted(strdup(text));
}
