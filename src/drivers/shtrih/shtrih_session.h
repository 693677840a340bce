/*
 * What the driver's files share: the link, and the means to run one of its commands as a chain of
 * steps.
 *
 * Every step ends by handing over exactly once: it makes a request, pauses, calls another step or
 * ends the command. After that it must not touch the link, which may be gone.
 */
#pragma once

#include "drivers/shtrih/shtrih_line.h"
#include "drivers/shtrih/shtrih_receipt.h"

typedef void shtrih_step(struct link *link);

enum { SHTRIH_UNTOLD = -1 }; /* a setting that the register does not have */
enum { SHTRIH_MODE_EXPIRED = 3, SHTRIH_MODE_NEW_DATE = 6, SHTRIH_MODE_RECEIPT = 8 };

/* The answer to SHTRIH_DRIVE_STATUS. */
struct shtrih_drive {
    char serial[SERIAL_SIZE];
    uint32_t last_number;
    bool is_fiscal, has_open_document, has_open_shift;
    uint8_t warnings;
};

struct link {
    struct loop *loop;
    struct shtrih_line *line;
    struct timer *timer;
    int64_t timeout_ms, quiet_ms, lease_ms, link_layer;
    uint32_t password;
    char *cashier; /* or NULL */
    link_callback *callback;
    void *context;

    /* What is known of the register. */
    struct drive_status status; /* its serial is empty until one has been read */
    struct shtrih_register target;
    int64_t vat_source, paper_setting, vat_20_setting;
    uint32_t known_number; /* the last document's, as the core knows it; 0 if unsure */
    int64_t tidy_until_ms; /* the last command was a receipt, so nothing is open; or 0 */

    /* The fence. Times are on the monotonic clock. */
    struct uuid attempt; /* the last that was sent or fenced */
    bool has_attempt;
    bool owes_quiet; /* a command may be on its way, and no fence has outwaited it */
    int64_t quiet_until_ms, wary_until_ms;
    int64_t changes_until_ms; /* so long may a late command still change the register */
    struct attributes reused; /* the attempt's success, if its number was not a new one */

    /* The command in flight. */
    enum outcome at_worst; /* how it ends if it fails now */
    struct buffer request, held_request;
    struct shtrih_answer answer; /* valid in the step that hears it */
    shtrih_step *on_answer, *on_held_answer, *after_pause, *after_printer, *after_part;
    bool hears_errors, held_hears_errors;
    int64_t printer_deadline_ms; /* 0 while the register is getting on */
    uint8_t mode;
    bool is_out_of_paper;
    struct shtrih_drive drive;
    bool checks_drive;  /* it must be the drive of `status`, at `known_number` */
    bool is_mid_script; /* the next request builds on those before it */
    int tries;
    size_t place; /* in whatever the command goes through */

    struct drive_status fresh; /* a status that is being read */
    int32_t zone_s;
    struct buffer receipt, script;
    uint32_t next_number;   /* the document's, if nothing has come between; 0 if unsure */
    struct attributes told; /* of a receipt that has been closed */
    struct fault verdict;   /* on a marking code */
    struct document document;
    struct buffer tags;
    size_t tags_size; /* as the register announced it */
};

/* Makes `link->line` and `link->timer`. */
MUST_USE bool shtrih_session_open(struct link *link, const struct link_options *options,
                                  struct error *error);

/* Starts a request, and returns where its arguments go. */
struct buffer *shtrih_request(struct link *link, enum shtrih_command command);

/* Sends the request. Any ending but a success fails the command. */
void shtrih_ask(struct link *link, shtrih_step *then);

/* Likewise, but `then` hears an error too. */
void shtrih_try(struct link *link, shtrih_step *then);

/* Asks for a setting. `then` learns the answer from shtrih_setting_read. */
void shtrih_ask_setting(struct link *link, enum shtrih_setting setting, shtrih_step *then);

/* SHTRIH_UNTOLD if the register has no such setting. False for any other error. */
MUST_USE bool shtrih_setting_read(const struct shtrih_answer *answer, int64_t *value);

void shtrih_pause(struct link *link, int64_t wait_ms, shtrih_step *then);

/* Waits for printing to end, and resumes it if it has stopped. Notes the mode and the paper. */
void shtrih_await_printer(struct link *link, shtrih_step *then);

/* Leaves no document open, in the register or in its drive. Notes the drive. */
void shtrih_tidy(struct link *link, shtrih_step *then);

struct shtrih_drive shtrih_drive_read(struct bytes data);

/* Starts a quiet period: some command may yet reach the register. */
void shtrih_begin_quiet(struct link *link);

/* For a while after a quiet period, a success must be read back. */
void shtrih_stay_wary(struct link *link);

/* These end the command. */
void shtrih_succeed(struct link *link, const struct drive_status *status,
                    const struct document *document);
void shtrih_fail(struct link *link, struct fault fault);
void shtrih_fail_as_answered(struct link *link);

/* shtrih_status.c: reads `link->status` and the settings. */
void shtrih_read_status(struct link *link, shtrih_step *then);

/* shtrih_archive.c: reads `link->document`. Without `wants_tags`, only as its short record. */
void shtrih_read_document(struct link *link, uint32_t number, bool wants_tags, shtrih_step *then);

/* Reads the data of the answer to SHTRIH_FIND_DOCUMENT. False if it lacks what its type has. */
MUST_USE bool shtrih_record_read(struct bytes data, struct document *document);

/* shtrih_form.c: each is a whole command. The first forms `link->receipt`. */
void shtrih_form_receipt(struct link *link, bool is_tidy);
void shtrih_form_report(struct link *link, bool opens_shift);

/* The settings that forming depends on, as `describe` of struct driver. */
bool shtrih_describe(const struct link *link, struct buffer *out);
