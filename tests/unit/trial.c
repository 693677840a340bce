#include "trial.h"

#include <stdlib.h>

#include "notation.h"

static const char *operation_of(const struct trial *trial)
{
    return trial->operation != NULL ? trial->operation : "sell";
}

static const char *command_text(struct arena *arena, const struct trial *trial)
{
    const char *operation = operation_of(trial);

    if (trial->whole != NULL)
        return trial->whole;
    return arena_format(arena, "{%s'external_id':'a1',%s%s'%s':{%s}}",
                        trial->dialect == DIALECT_NATIVE
                            ? arena_format(arena, "'pool':'main','operation':'%s',", operation)
                            : "",
                        trial->outer != NULL ? trial->outer : "", trial->outer != NULL ? "," : "",
                        strstr(operation, "correction") != NULL ? "correction" : "receipt",
                        trial->body);
}

void trial_run(struct command *command, struct arena *arena, const struct trial *trial)
{
    static const struct seller bare = {TRIAL_INN};
    struct command_route route = {trial->dialect};
    char *text = requote(command_text(arena, trial));
    struct error error;
    struct json *json;

    if (trial->dialect != DIALECT_NATIVE)
        route = (struct command_route){trial->dialect, "main", operation_of(trial)};
    if (!json_parse(bytes_of_text(text), &json, &error))
        fail_msg("%s: %s", error.text, text);
    free(text);

    bool is_read = command_read(command, arena, &route, json);
    json_free(json);
    assert_int_equal(is_read, command->faults.count == 0);
    bool is_complete =
        command_complete(command, trial->seller != NULL ? trial->seller : &bare,
                         trial->formats != 0 ? trial->formats : FORMAT_ANY, TRIAL_NOW_MS);
    assert_int_equal(is_complete, command->faults.count == 0);
}

static bool has_pointers(struct arena *arena, const struct notes *notes, const char *expected)
{
    const char *pointers = "";

    for (const struct note *note = notes->first; note != NULL; note = note->next) {
        size_t skipped = strncmp(note->pointer, "/receipt/", 9) == 0 ? 9 : 0;

        pointers = arena_format(arena, "%s%s%s", pointers, note == notes->first ? "" : " ",
                                note->pointer + skipped);
    }
    return expected == NULL ? notes->count == 0
                            : notes->count > 0 && text_equal(pointers, expected);
}

static bool says(const struct notes *notes, const char *words)
{
    for (const struct note *note = notes->first; note != NULL; note = note->next)
        if (strstr(note->detail, words) != NULL)
            return true;
    return false;
}

static bool has_element(struct bytes list, struct tlv wanted)
{
    for (struct tlv element; tlv_next(&list, &element);)
        if (element.tag == wanted.tag && bytes_equal(element.value, wanted.value))
            return true;
    return false;
}

/* The first tag of `notation` that `list` does not have with that very value, or 0. */
static uint16_t first_missing(struct arena *arena, struct bytes list, const char *notation)
{
    struct bytes wanted = notation_read(arena, notation != NULL ? notation : "");

    for (struct tlv element; tlv_next(&wanted, &element);)
        if (!has_element(list, element))
            return element.tag;
    return 0;
}

static const char *difference(struct arena *arena, const struct trial *trial,
                              const struct command *command)
{
    struct bytes item = tlv_find(command->receipt, TAG_ITEM).value;
    uint16_t tag = first_missing(arena, command->receipt, trial->tags);

    if (!has_pointers(arena, &command->faults, trial->faults))
        return "other faults";
    if (!has_pointers(arena, &command->warnings, trial->warnings))
        return "other warnings";
    if (trial->says != NULL && !says(&command->faults, trial->says) &&
        !says(&command->warnings, trial->says))
        return arena_format(arena, "no note says \"%s\"", trial->says);
    if (tag == 0)
        tag = first_missing(arena, item, trial->item);
    return tag == 0 ? NULL : arena_format(arena, "tag %d differs", tag);
}

void trial_check(const struct trial *trials, size_t count)
{
    size_t failures = 0;

    for (const struct trial *trial = trials; trial < trials + count; trial++) {
        struct arena arena = {0};
        struct command command;

        trial_run(&command, &arena, trial);
        const char *wrong = difference(&arena, trial, &command);
        if (wrong != NULL) {
            failures++;
            print_error("%s: %.600s\n", wrong, command_text(&arena, trial));
            for (const struct note *note = command.faults.first; note != NULL; note = note->next)
                print_error("  fault %s: %s\n", note->pointer, note->detail);
            for (const struct note *note = command.warnings.first; note != NULL; note = note->next)
                print_error("  warning %s: %s\n", note->pointer, note->detail);
        }
        arena_clear(&arena);
    }
    assert_int_equal(failures, 0);
}

const char *trial_repeat(struct arena *arena, const char *text, const char *between, size_t count)
{
    struct buffer out = {0};

    for (size_t i = 0; i < count; i++)
        buffer_format(&out, "%s%s", i > 0 ? between : "", text);
    const char *copy = arena_copy_text(arena, buffer_text(&out));
    buffer_clear(&out);
    return copy;
}
