#include "unit.h"

#include <string.h>

#include "base/memory.h"

char *requote(const char *text)
{
    char *copy = memory_copy_text(text);

    for (char *quote = strchr(copy, '\''); quote != NULL; quote = strchr(quote, '\''))
        *quote = '"';
    return copy;
}
