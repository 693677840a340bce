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

static void open_attempt(struct arena *arena, struct ledger *ledger, bool has_no_place)
{
    struct specimen sent = {.marked_as = OURS, .has_no_place = has_no_place};

    ledger->attempt = (struct attempt){1, specimen_id(OURS), specimen_tags(arena, sent)};
}

/* Reads as a slot does, from a drive whose documents are those letters, and returns how many. */
static size_t read_all(struct arena *arena, struct archive *archive, const struct ledger *ledger,
                       const char *documents)
{
    size_t reads = 0;

    archive_begin(archive, ledger, 0);
    for (uint32_t number; (number = archive_next(archive, (uint32_t)strlen(documents))) != 0;
         reads++) {
        struct document document = document_of(arena, documents[number - 1], number);

        archive_add(archive, number, &document);
    }
    return reads;
}

static const struct {
    const char *documents;
    struct ruling ruling;
    enum finding finding;
    enum reason block;
    size_t duplicates;
} rulings[] = {
    {"s", {1, 1}, FINDING_FORMED, REASON_NONE},
    {"s", {1, 0}, FINDING_NOT_FORMED, REASON_NONE},
    {"Ls", {2, 2}, FINDING_FORMED, REASON_NONE},
    {"MM", {2, 1}, FINDING_FORMED, REASON_NONE, 1},
    {"MM", {2, 2}, FINDING_FORMED, REASON_NONE, 1},
    {"MMM", {3, 2}, FINDING_FORMED, REASON_NONE, 2},

    /* A ruling covers only what the operator has seen, and never outweighs a marker. */
    {"ss", {1, 0}, FINDING_UNSETTLED, REASON_LOOKALIKE},
    {"sF", {1, 1}, FINDING_FORMED, REASON_FOREIGN_DOCUMENT},
    {"MMM", {2, 1}, FINDING_FORMED, REASON_DUPLICATE, 2},
    {"sM", {1, 0}, FINDING_FORMED, REASON_NONE},
    {"MM", {2, 0}, FINDING_UNSETTLED, REASON_DUPLICATE, 2},

    /* Nor does it make a receipt of a document that cannot be one. */
    {"Fs", {2, 1}, FINDING_UNSETTLED, REASON_LOOKALIKE},
};

static void a_ruling_settles_only_what_it_has_seen(void **state)
{
    for (size_t i = 0; i < COUNT_OF(rulings); i++) {
        struct arena arena = {0};
        struct ledger ledger = {.ruling = rulings[i].ruling};
        struct archive archive;
        size_t duplicates = 0;

        open_attempt(&arena, &ledger, false);
        read_all(&arena, &archive, &ledger, rulings[i].documents);
        for (size_t k = 0; k < archive.stray_count; k++)
            duplicates += archive.strays[k].reason == REASON_DUPLICATE;

        struct verdict verdict = archive_verdict(&archive);
        if (verdict.finding != rulings[i].finding || verdict.block != rulings[i].block ||
            duplicates != rulings[i].duplicates)
            fail_msg("case %zu: finding %d, block %d, %zu duplicates", i, verdict.finding,
                     verdict.block, duplicates);
        if (verdict.finding == FINDING_FORMED && ledger.ruling.document != 0)
            assert_int_equal(archive.match.attributes.number, ledger.ruling.document);
        arena_clear(&arena);
    }
}

static void the_last_document_is_read_again_before_not_formed(void **state)
{
    static const struct {
        const char *documents; /* of which two are accounted for */
        bool has_no_place, has_same_sign;
        enum reason block;
    } drives[] = {
        {"RR"},
        {"RA", .has_same_sign = true},
        {"RU", true, true},
        {"RM", .block = REASON_NUMBER_WENT_BACK},
        {"RMR", .block = REASON_NUMBER_WENT_BACK},
        {"RU", true, .block = REASON_NUMBER_WENT_BACK},
        {"Rs", .block = REASON_NUMBER_WENT_BACK},
    };

    for (size_t i = 0; i < COUNT_OF(drives); i++) {
        struct arena arena = {0};
        struct ledger ledger = {.first_number = 1, .last_number = 2};
        struct archive archive;

        if (drives[i].has_same_sign)
            ledger.last_sign = document_of(&arena, drives[i].documents[1], 2).attributes.sign;
        open_attempt(&arena, &ledger, drives[i].has_no_place);
        assert_int_equal(read_all(&arena, &archive, &ledger, drives[i].documents),
                         strlen(drives[i].documents) - 1);
        assert_int_equal(archive_verdict(&archive).block, drives[i].block);
        assert_int_equal(archive_verdict(&archive).finding,
                         drives[i].block == REASON_NONE ? FINDING_NOT_FORMED : FINDING_UNSETTLED);
        arena_clear(&arena);
    }
}

static void an_unread_drive_is_gathered_in_batches_and_not_judged(void **state)
{
    struct arena arena = {0};
    struct ledger ledger = {.is_unread = true};
    struct archive archive;
    char documents[300] = {0};

    open_attempt(&arena, &ledger, false);
    assert_int_equal(read_all(&arena, &archive, &ledger, "MRUsGA"), 6);
    assert_int_equal(archive.match_count, 0);
    assert_int_equal(archive.stray_count, 4);
    for (size_t i = 0; i < archive.stray_count; i++) {
        assert_int_equal(archive.strays[i].reason, REASON_FOUND);
        assert_int_equal(archive.strays[i].is_candidate, i == 1 || i == 2);
    }

    /* No batch has more receipts than an entry can list. */
    memset(documents, 'A', sizeof documents - 1);
    assert_int_equal(read_all(&arena, &archive, &ledger, documents), STRAYS_MAX);
    memset(documents, 'R', sizeof documents - 1);
    assert_int_equal(read_all(&arena, &archive, &ledger, documents), 256);
    arena_clear(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_archive_has_its_verdict),
        cmocka_unit_test(a_ruling_settles_only_what_it_has_seen),
        cmocka_unit_test(the_last_document_is_read_again_before_not_formed),
        cmocka_unit_test(an_unread_drive_is_gathered_in_batches_and_not_judged),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
