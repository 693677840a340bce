#include "register.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/json_write.h"
#include "emulator/atol/readout.h"
#include "emulator/atol/transcript.h"

static void expect(bool is_accepted, const struct refusal *refusal)
{
    if (is_accepted)
        return;
    (void)fprintf(stderr, "the register refused: %s\n", refusal->text);
    abort();
}

void register_form(struct buffer *out, const struct json *tasks, enum format format,
                   enum operation operation, bool is_correction)
{
    const struct registrant seller = {REGISTER_INN, format, ~0U, TAX_OSN};
    const uint32_t now_s = REGISTER_NOW_S + TILL_ZONE_S;
    struct till_draft draft = {is_correction ? SHEET_CORRECTION : SHEET_RECEIPT, operation};
    struct buffer tags = {0};
    struct sheet sheet = {0};
    struct refusal refusal;

    for (size_t i = 0; i < json_count(tasks); i++) {
        const struct term *terms = i + 1 < json_count(tasks) ? grammar_check_marks
                                   : is_correction           ? grammar_correction
                                                             : grammar_receipt;

        tags.size = 0;
        expect(transcript_write(json_at(tasks, i), terms, format, &tags, &draft, &refusal),
               &refusal);
    }
    draft.tags = buffer_bytes(&tags);
    expect(till_draft_complete(&draft, &seller, now_s, &sheet, &refusal), &refusal);

    json_open_object(out, NULL);
    readout_document(
        out, &(struct archived_document){sheet.kind, .tags = buffer_bytes(&sheet.tags)},
        &(struct attributes){"9999000000000001", REGISTER_NUMBER, .time = {now_s},
                             .operation = operation, .total_kopecks = sheet.total_kopecks});
    json_close_object(out);
    buffer_clear(&sheet.tags);
    buffer_clear(&tags);
}
