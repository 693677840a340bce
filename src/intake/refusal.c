#include "intake/refusal.h"

#include "api/problem.h"

enum { LABEL_BYTES_MAX = 1024 };

struct reading refusal_read(struct bytes text)
{
    struct reading reading = {0};

    reading.is_malformed =
        text.size <= COMMAND_BYTES_MAX && !json_parse(text, &reading.json, &reading.error);
    return reading;
}

const char *refusal_delay(const struct answer *answer)
{
    if (answer->admission == ADMISSION_RATE_LIMITED)
        return "the account is at its rate_per_s";
    if (answer->admission == ADMISSION_BACKLOG_FULL)
        return "the account is at its backlog_max";
    return answer->admission == ADMISSION_UNAVAILABLE && !answer->is_unfit ? REFUSAL_STORE_DELAY
                                                                           : NULL;
}

/* It is cut short, for a pointer is as long as the sender's keys. */
static const char *summarize(struct arena *arena, const struct note *fault)
{
    struct error line;

    TEXT_FORMAT(line.text, "%s: %s", fault->pointer[0] == '\0' ? "the command" : fault->pointer,
                fault->detail);
    return arena_copy_text(arena, line.text);
}

static struct problem find_problem(struct arena *arena, const struct answer *answer)
{
    switch (answer->admission) {
    case ADMISSION_CONFLICT:
        return (struct problem){PROBLEM_CONFLICT,
                                arena_format(arena,
                                             "receipt %s has this external_id and other content",
                                             uuid_format(answer->record->id).text)};
    case ADMISSION_TOO_LATE:
        return (struct problem){PROBLEM_TOO_LATE,
                                arena_format(arena,
                                             "receipt %s has been sent to a drive, or has ended",
                                             uuid_format(answer->record->id).text)};
    case ADMISSION_INVALID:
    case ADMISSION_UNKNOWN_POOL:
        return (struct problem){answer->admission == ADMISSION_INVALID ? PROBLEM_INVALID
                                                                       : PROBLEM_UNKNOWN_POOL,
                                summarize(arena, answer->faults.first), &answer->faults};
    case ADMISSION_TOO_LARGE:
        return (struct problem){PROBLEM_TOO_LARGE, "a command may take at most 1 MiB"};
    case ADMISSION_UNDECIDED: /* it waits for a person, and for resends that may lie behind it */
        return (struct problem){
            PROBLEM_UNAVAILABLE,
            "the store has been restored, and the receipt may have been formed "
            "in the time that it lost; retry once the pool's reviews are settled"};
    case ADMISSION_UNAVAILABLE:
        return (struct problem){PROBLEM_UNAVAILABLE,
                                "the store refuses its data; the server's log says why"};
    case ADMISSION_CREATED:
    case ADMISSION_REPEAT:
    case ADMISSION_CANCELLED:
    case ADMISSION_VALID:
    case ADMISSION_RATE_LIMITED:
    case ADMISSION_BACKLOG_FULL:
        break;
    }
    UNREACHABLE();
}

static const char *copy_label(struct arena *arena, const struct json *json, const char *key)
{
    const char *text = json_text(json_get(json, key));

    return text == NULL || strlen(text) > LABEL_BYTES_MAX ? NULL : arena_copy_text(arena, text);
}

/* It parses the text again, so that the many commands which are accepted need keep nothing. */
struct rejection refusal_describe(struct arena *arena, const struct answer *answer,
                                  struct bytes text)
{
    struct reading reading = refusal_read(text);
    struct problem problem =
        answer != NULL ? find_problem(arena, answer)
                       : (struct problem){PROBLEM_MALFORMED_JSON,
                                          arena_format(arena, "not JSON: %s", reading.error.text)};
    struct rejection rejection = {
        .pool = copy_label(arena, reading.json, "pool"),
        .external_id = copy_label(arena, reading.json, "external_id"),
        .correlation_id = copy_label(arena, reading.json, "correlation_id"),
        .code = problem_code(problem.kind),
        .detail = problem.detail,
    };

    if (problem.errors != NULL) {
        struct buffer errors = {0};

        notes_write(&errors, NULL, problem.errors);
        rejection.errors = arena_copy_text(arena, buffer_text(&errors));
        buffer_clear(&errors);
    }
    json_free(reading.json);
    return rejection;
}
