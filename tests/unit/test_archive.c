#include "core/archive.h"
#include "specimen.h"
#include "unit.h"

#define ORDER_NUMBER "2027010200001234" /* it could pass for a marker */

enum { OURS = 0xA1, ANOTHER = 0xB2 };

/* One letter stands for one document. */
static struct document document_of(struct arena *arena, char letter, uint32_t number)
{
    static const struct specimen specimens[] = {
        ['M'] = {.marked_as = OURS},
        ['X'] = {.marked_as = OURS, .total_kopecks = 29900},
        ['A'] = {.marked_as = ANOTHER},
        ['L'] = {.name = "coffee"},
        ['F'] = {.total_kopecks = 500},
        ['U'] = {.has_no_place = true},
        ['V'] = {.has_no_place = true, .name = "coffee"},
        ['f'] = {.total_kopecks = 500},
        ['H'] = {.extra = ORDER_NUMBER},
        ['z'] = {0},
    };
    struct document document = specimen_document(arena, number, specimens[(size_t)letter]);

    if (letter == 'R' || letter == 'G')
        document = (struct document){.kind = letter == 'R' ? DOCUMENT_REPORT : DOCUMENT_OTHER};
    if (letter == 's' || letter == 'f' || letter == 'n') {
        document.is_short = true;
        document.tags = (struct bytes){0};
    }
    if (letter == 'n') {
        document.attributes.operation = OPERATION_UNKNOWN;
        document.attributes.total_kopecks = -1;
    }
    return document;
}

enum attempt_kind { NO_ATTEMPT, MARKED, UNMARKED, NUMBERED };

/*
 * M has our marker, X too but another total, and A another receipt's. L has our total and no
 * marker, and F another total. U is our unmarked receipt and V its like. R is a report and G a
 * registration. H has our total and the
 * shop's own 1192, and has lost its 1084. Short records: s with our total, f with another, n
 * with none told.
 */
static const struct {
    enum attempt_kind attempt;
    const char *documents;
    enum finding finding;
    enum reason block;
} cases[] = {
    {MARKED, "", FINDING_NOT_FORMED, REASON_NONE},
    {MARKED, "RR", FINDING_NOT_FORMED, REASON_NONE},
    {MARKED, "M", FINDING_FORMED, REASON_NONE},
    {MARKED, "RMR", FINDING_FORMED, REASON_NONE},
    {MARKED, "X", FINDING_FORMED, REASON_MISMATCH},
    {MARKED, "L", FINDING_UNSETTLED, REASON_LOOKALIKE},
    {MARKED, "s", FINDING_UNSETTLED, REASON_LOOKALIKE},
    {MARKED, "n", FINDING_UNSETTLED, REASON_LOOKALIKE},
    {MARKED, "FL", FINDING_UNSETTLED, REASON_LOOKALIKE},
    {MARKED, "F", FINDING_NOT_FORMED, REASON_FOREIGN_DOCUMENT},
    {MARKED, "f", FINDING_NOT_FORMED, REASON_FOREIGN_DOCUMENT},
    {MARKED, "G", FINDING_NOT_FORMED, REASON_FOREIGN_DOCUMENT},
    {MARKED, "MF", FINDING_FORMED, REASON_FOREIGN_DOCUMENT},
    {MARKED, "LM", FINDING_FORMED, REASON_FOREIGN_DOCUMENT},
    {MARKED, "MM", FINDING_UNSETTLED, REASON_DUPLICATE},
    {MARKED, "A", FINDING_NOT_FORMED, REASON_DUPLICATE},
    {MARKED, "AM", FINDING_FORMED, REASON_DUPLICATE},
    {MARKED, "As", FINDING_UNSETTLED, REASON_DUPLICATE},
    {MARKED, "FFFFFFFFFFFFFFFFFFFFL", FINDING_UNSETTLED, REASON_LOOKALIKE},
    {NUMBERED, "H", FINDING_UNSETTLED, REASON_LOOKALIKE},
    {UNMARKED, "U", FINDING_FORMED, REASON_NONE},
    {UNMARKED, "V", FINDING_UNSETTLED, REASON_LOOKALIKE},
    {UNMARKED, "s", FINDING_UNSETTLED, REASON_LOOKALIKE},
    {UNMARKED, "UU", FINDING_UNSETTLED, REASON_DUPLICATE},
    {UNMARKED, "A", FINDING_NOT_FORMED, REASON_DUPLICATE},
    {NO_ATTEMPT, "RR", FINDING_NOT_FORMED, REASON_NONE},
    {NO_ATTEMPT, "L", FINDING_NOT_FORMED, REASON_FOREIGN_DOCUMENT},
    {NO_ATTEMPT, "n", FINDING_NOT_FORMED, REASON_FOREIGN_DOCUMENT},
    {NO_ATTEMPT, "M", FINDING_NOT_FORMED, REASON_DUPLICATE},
};

static void each_archive_has_its_verdict(void **state)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct specimen sent = {.marked_as = OURS,
                                .has_no_place = cases[i].attempt == UNMARKED,
                                .extra = cases[i].attempt == NUMBERED ? ORDER_NUMBER : NULL};
        struct arena arena = {0};
        struct ledger ledger = {0};
        struct archive archive;

        if (cases[i].attempt != NO_ATTEMPT)
            ledger.attempt = (struct attempt){1, specimen_id(OURS), specimen_tags(&arena, sent)};
        archive_begin(&archive, &ledger, 0);
        for (uint32_t k = 0; cases[i].documents[k] != '\0'; k++) {
            struct document document = document_of(&arena, cases[i].documents[k], k + 1);

            archive_add(&archive, k + 1, &document);
        }

        struct verdict verdict = archive_verdict(&archive);
        if (verdict.finding != cases[i].finding || verdict.block != cases[i].block)
            fail_msg("case %zu (%s): finding %d, block %d", i, cases[i].documents, verdict.finding,
                     verdict.block);
        assert_int_equal(archive.stray_count > 0, verdict.block != REASON_NONE);
        if (verdict.finding == FINDING_FORMED)
            assert_int_equal(archive.match.attributes.number,
                             strcspn(cases[i].documents, "MXU") + 1);
        arena_clear(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_archive_has_its_verdict)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
