#include "fuzz.h"

#include "fiscal/tlv.h"

struct json *fuzz_parse(struct bytes text)
{
    struct json *root;
    struct error error;

    CHECK(json_parse(text, &root, &error));
    return root;
}

bool fuzz_is_utf8(struct bytes text)
{
    while (text.size > 0)
        if (text_take_character(&text) < 0)
            return false;
    return true;
}

bool fuzz_is_list(struct bytes tags)
{
    struct tlv element;

    while (tlv_next(&tags, &element))
        continue;
    return tags.size == 0;
}
