/* The seller, as the drives of a rack were registered for it. */
#pragma once

#include "base/text.h"
#include "emulator/emulator.h"
#include "fiscal/receipt.h"

/* ASCII, so the same bytes serve as CP866 and as UTF-8. */
#define REGISTRANT_NAME "Emulated seller"
#define REGISTRANT_ADDRESS "1 Loopback street"
#define REGISTRANT_PLACE "https://shop.example"
#define REGISTRANT_EMAIL "till@shop.example"
#define REGISTRANT_TAX_SITE "www.nalog.gov.ru"
#define REGISTRANT_OFD_NAME "Emulated OFD"
#define REGISTRANT_OFD_INN "1234567894"

struct registrant {
    char inn[13];
    enum format format;
    unsigned tax_systems; /* bits of tag 1055 */
    unsigned default_tax_system;
};

MUST_USE bool registrant_init(struct registrant *seller, const struct emulator_options *options,
                              struct error *error);

/* "1.05" or "1.2" */
const char *registrant_format_name(const struct registrant *seller);

/* Appends the tags of the registration that a document carries, but for those in `given`. */
void registrant_add_tags(const struct registrant *seller, struct buffer *out, struct bytes given);
