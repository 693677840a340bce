#include "emulator/registrant.h"

#include "emulator/lexicon.h"
#include "fiscal/tlv.h"

/* In the order of their bits in tag 1055. */
static const char *const tax_system_names[] = {
    "osn", "usn_income", "usn_income_outcome", "envd", "esn", "patent",
};

static const struct {
    uint16_t tag;
    const char *text;
} registered[] = {
    {1048, REGISTRANT_NAME},  {1009, REGISTRANT_ADDRESS},  {1187, REGISTRANT_PLACE},
    {1117, REGISTRANT_EMAIL}, {1060, REGISTRANT_TAX_SITE},
};

static unsigned tax_system_bit(struct bytes name)
{
    for (size_t i = 0; i < COUNT_OF(tax_system_names); i++)
        if (bytes_equal(name, bytes_of_text(tax_system_names[i])))
            return 1U << i;
    return 0;
}

static bool read_tax_systems(struct registrant *seller, const char *list, struct error *error)
{
    do {
        size_t size = strcspn(list, ",");
        unsigned bit = tax_system_bit(bytes_of(list, size));

        if (bit == 0)
            return FAIL(error,
                        "\"%.*s\" is not a tax system; use osn, usn_income, usn_income_outcome, "
                        "envd, esn or patent",
                        (int)size, list);
        if (seller->tax_systems == 0)
            seller->default_tax_system = bit;
        seller->tax_systems |= bit;
        list += size;
    } while (*list++ == ',');
    return true;
}

bool registrant_init(struct registrant *seller, const struct emulator_options *options,
                     struct error *error)
{
    size_t digits = strspn(options->inn, "0123456789");

    *seller =
        (struct registrant){.format = text_equal(options->format, "1.05") ? FORMAT_105 : FORMAT_12};
    if ((digits != 10 && digits != 12) || options->inn[digits] != '\0')
        return FAIL(error, "the INN must be 10 or 12 digits, not \"%s\"", options->inn);
    if (!text_equal(options->format, registrant_format_name(seller)))
        return FAIL(error, "the format must be 1.2 or 1.05, not \"%s\"", options->format);
    TEXT_COPY(seller->inn, options->inn);
    return read_tax_systems(seller, options->tax_systems, error);
}

const char *registrant_format_name(const struct registrant *seller)
{
    return seller->format == FORMAT_105 ? "1.05" : "1.2";
}

void registrant_add_tags(const struct registrant *seller, struct buffer *out, struct bytes given)
{
    uint8_t inn[12];

    memset(inn, ' ', sizeof inn);
    memcpy(inn, seller->inn, strlen(seller->inn));
    tlv_put(out, FFD_INN, bytes_of(inn, sizeof inn));
    tlv_put_number(out, FFD_FORMAT, seller->format == FORMAT_105 ? 2 : 4);
    for (size_t i = 0; i < COUNT_OF(registered); i++)
        if (!tlv_has(given, registered[i].tag))
            tlv_put(out, registered[i].tag, bytes_of_text(registered[i].text));
}
