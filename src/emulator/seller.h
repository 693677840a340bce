/* What the drives of a rack were registered with. */
#pragma once

#include "base/text.h"
#include "emulator/emulator.h"
#include "fiscal/receipt.h"

/* ASCII, so the same bytes serve as CP866 and as UTF-8. */
#define SELLER_NAME "Emulated seller"
#define SELLER_ADDRESS "1 Loopback street"
#define SELLER_PLACE "https://shop.example"
#define SELLER_EMAIL "till@shop.example"
#define SELLER_TAX_SITE "www.nalog.gov.ru"
#define SELLER_OFD_NAME "Emulated OFD"
#define SELLER_OFD_INN "1234567894"

struct seller {
    char inn[13];
    enum format format;
    unsigned tax_systems; /* bits of tag 1055 */
    unsigned default_tax_system;
};

MUST_USE bool seller_init(struct seller *seller, const struct emulator_options *options,
                          struct error *error);

/* "1.05" or "1.2" */
const char *seller_format_name(const struct seller *seller);

/* Appends the tags of the registration that a document carries, but for those in `given`. */
void seller_add_tags(const struct seller *seller, struct buffer *out, struct bytes given);
