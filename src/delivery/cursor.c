/* The seal is a digest of the content, and also chooses the pad that hides it. */
#include "delivery/cursor.h"

#include <endian.h>

struct sealed {
    uint8_t seal[8];
    uint64_t content[2]; /* big-endian */
};

_Static_assert(sizeof(struct cursor_text) == 2 * sizeof(struct sealed) + 1, "two digits a byte");

static struct digest seal_of(struct store *store, const struct sealed *plain)
{
    return store_secret(store, "cursor seal", bytes_of(plain->content, sizeof plain->content));
}

/* Hides the content, or shows it again. */
static void apply_pad(struct store *store, struct sealed *sealed)
{
    struct digest pad =
        store_secret(store, "cursor pad", bytes_of(sealed->seal, sizeof sealed->seal));

    for (size_t i = 0; i < sizeof sealed->content; i++)
        ((uint8_t *)sealed->content)[i] ^= pad.bytes[i];
}

struct cursor_text cursor_seal(struct store *store, struct cursor cursor)
{
    struct sealed sealed = {
        .content = {htobe64((uint64_t)cursor.incarnation), htobe64((uint64_t)cursor.place)}};
    struct cursor_text text;

    memcpy(sealed.seal, seal_of(store, &sealed).bytes, sizeof sealed.seal);
    apply_pad(store, &sealed);
    hex_format(text.text, bytes_of(&sealed, sizeof sealed));
    return text;
}

bool cursor_open(struct store *store, const char *text, struct cursor *cursor)
{
    struct sealed sealed;

    if (strlen(text) != 2 * sizeof sealed || !hex_parse(text, (uint8_t *)&sealed, sizeof sealed))
        return false;
    apply_pad(store, &sealed);
    *cursor = (struct cursor){.incarnation = -1};
    if (crypto_equal(sealed.seal, seal_of(store, &sealed).bytes, sizeof sealed.seal))
        *cursor = (struct cursor){(int64_t)be64toh(sealed.content[0]),
                                  (int64_t)be64toh(sealed.content[1])};
    return true;
}
