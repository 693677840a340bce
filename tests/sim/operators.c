#include "operators.h"

#include "base/json_write.h"
#include "clock.h"
#include "evidence.h"
#include "hazard.h"
#include "judgement.h"
#include "network.h"
#include "tally.h"
#include "world.h"

enum { PAGE = 16 };

struct motion {
    int64_t id, version;
    struct judgement judgement;
    char opened_at[32];
    bool is_offered; /* the action that the clerk has chosen */
};

struct clerk {
    struct http_client *client;
    struct timer *look_timer, *act_timer;
    int64_t restores; /* when it last looked */
    char next[32];    /* the page that it will look at */

    enum review_action action; /* ACTION_COUNT to assign */
    struct motion motions[PAGE];
    size_t count;
    bool is_bulk;
    struct buffer body;
};

static struct {
    struct loop loop;
    struct clerk clerks[2];
} office;

static void look_again(struct clerk *clerk, bool has_work)
{
    timer_start(clerk->look_timer,
                world_between(1, has_work ? 2 * plan->timeout_ms : plan->audit_ms));
}

static const char *name_of(enum review_action action)
{
    return action == ACTION_COUNT ? "assign" : review_action_name(action);
}

/* Without a version, what the review offers may have changed. A document may have been claimed. */
static bool take_status(const struct clerk *clerk, const struct motion *motion, int64_t status,
                        const struct json *answer)
{
    bool may_differ =
        motion->version == 0 || clerk->action == ACTION_CONFIRM || clerk->restores != book.restores;

    REQUIRE(status == 0 || status == 409 || status == 503 ||
                status == (motion->is_offered ? 200 : 422) ||
                (status == 404 && clerk->restores != book.restores) ||
                (may_differ && (status == 200 || status == 422)),
            PROMISE_API, "%s of review %lld gets %lld", name_of(clerk->action),
            (long long)motion->id, (long long)status);
    REQUIRE(
        status != 200 || text_equal(json_text(json_get(answer, "opened_at")), motion->opened_at),
        PROMISE_REASON, "a decision on review %lld is taken for another's", (long long)motion->id);
    if (status == 200)
        tally("action", name_of(clerk->action));
    if (status == 200 && clerk->action == ACTION_APPROVE)
        motion->judgement.paper->is_approved = true;
    if (status == 422)
        tally("action", "not_allowed");
    if (status == 409)
        tally("action", text_equal(json_text(json_get(answer, "code")), "review_changed")
                            ? "too_late"
                            : "refused");
    return status == 200;
}

static void on_acted(void *context, const struct http_result *result)
{
    struct clerk *clerk = context;
    struct json *root = NULL;
    bool has_decided = false;

    CHECK(result->status == 0 || json_parse(result->body, &root, &(struct error){0}));
    for (size_t i = 0; i < clerk->count; i++) {
        const struct json *item = json_at(json_get(root, "items"), i);

        has_decided |=
            clerk->is_bulk && result->status == 200
                ? take_status(clerk, &clerk->motions[i], book_integer_at(item, "status"),
                              json_get(item, json_get(item, "error") != NULL ? "error" : "review"))
                : take_status(clerk, &clerk->motions[i], result->status, root);
    }
    tally_add("action", "in_bulk", clerk->is_bulk && has_decided);
    json_free(root);
    if (has_decided || clerk->next[0] != '\0')
        timer_start(clerk->look_timer, 1);
    else
        look_again(clerk, true);
}

static void write_motion(struct buffer *out, const struct clerk *clerk, const struct motion *motion)
{
    const struct paper *paper = motion->judgement.paper;

    if (clerk->is_bulk)
        json_put_integer(out, "id", motion->id);
    if (motion->version != 0)
        json_put_integer(out, "version", motion->version);
    if (clerk->action != ACTION_CONFIRM)
        return;
    json_open_object(out, "document");
    json_put_text(out, "fn_number", paper->drive->serial);
    json_put_integer(out, "fiscal_document_number", paper->number);
    json_put_integer(out, "fiscal_document_attribute", paper->sign);
    json_put_text(out, "receipt_datetime", "2027-01-02T12:00:00+03:00");
    json_close_object(out);
}

static void write_decision(struct buffer *out, const struct clerk *clerk)
{
    json_put_text(out, "action", name_of(clerk->action));
    json_put_text(out, "comment", "why not");
    if (!clerk->is_bulk) {
        write_motion(out, clerk, clerk->motions);
        return;
    }
    json_open_array(out, "reviews");
    for (size_t i = 0; i < clerk->count; i++) {
        json_open_object(out, NULL);
        write_motion(out, clerk, &clerk->motions[i]);
        json_close_object(out);
    }
    json_close_array(out);
}

static void act(void *context)
{
    struct clerk *clerk = context;
    char target[64] = "/v1/reviews/resolve";

    /* A restored store gives forgotten ids to other reviews, and only a version tells them apart.
     */
    for (size_t i = 0; i < clerk->count; i++) {
        if (clerk->restores == book.restores || clerk->motions[i].version != 0)
            continue;
        look_again(clerk, true);
        return;
    }
    if (!clerk->is_bulk)
        TEXT_FORMAT(target, "/v1/reviews/%lld/%s", (long long)clerk->motions->id,
                    clerk->action == ACTION_COUNT ? "assign" : "resolve");
    clerk->body.size = 0;
    json_open_object(&clerk->body, NULL);
    if (clerk->action == ACTION_COUNT)
        json_put_text(&clerk->body, "owner", "duty");
    else
        write_decision(&clerk->body, clerk);
    json_close_object(&clerk->body);
    http_client_call(
        clerk->client,
        &(struct http_call){"POST", target, buffer_bytes(&clerk->body), plan->timeout_ms}, on_acted,
        clerk);
}

static bool offers(const struct json *review, enum review_action action)
{
    return action == ACTION_COUNT ||
           json_get(json_get(review, "consequences"), review_action_name(action)) != NULL;
}

/* Now and then it is one that the review does not offer, if that could do no harm if it did. */
static bool choose(struct clerk *clerk, const struct judgement *judgement)
{
    int64_t choices = 0;

    clerk->action = (enum review_action)world_below(ACTION_COUNT + 1);
    if (!hazard_is_calm() && world_one_in(10) &&
        (clerk->action == ACTION_COUNT || judgement_is_needless(clerk->action)))
        return true;
    for (enum review_action action = 0; action < ACTION_COUNT; action++)
        if (judgement->allows[action] && world_one_in(++choices))
            clerk->action = action;
    return choices > 0;
}

/* The first review that gets an action sets it for the rest. */
static void consider(struct clerk *clerk, const struct json *review)
{
    struct motion motion = {book_integer_at(review, "id"), book_integer_at(review, "version"),
                            judgement_of(review)};

    if (clerk->count == 0 ? !choose(clerk, &motion.judgement)
                          : !motion.judgement.allows[clerk->action])
        return;
    clerk->is_bulk &= clerk->action != ACTION_COUNT && clerk->action != ACTION_CONFIRM;
    motion.is_offered = offers(review, clerk->action);
    TEXT_COPY(motion.opened_at, json_text(json_get(review, "opened_at")));

    /* What is dismissed unseen may not be what the operator has spoken for. */
    if (clerk->action != ACTION_DISMISS && world_one_in(2))
        motion.version = 0;
    clerk->motions[clerk->count++] = motion;
}

static void on_listed(void *context, const struct http_result *result)
{
    struct clerk *clerk = context;
    struct json *root = NULL;

    REQUIRE(result->status == 0 || result->status == 200 || result->status == 503, PROMISE_API,
            "the list of reviews gets %d", result->status);
    CHECK(result->status != 200 || json_parse(result->body, &root, &(struct error){0}));

    const struct json *reviews = json_get(root, "items");
    size_t count = json_count(reviews), first = (size_t)world_below(INT32_MAX);
    clerk->count = 0;
    clerk->is_bulk = count > PAGE / 4 || world_one_in(3);
    clerk->restores = book.restores;
    TEXT_COPY(clerk->next, json_text(json_get(root, "next")));
    for (size_t i = 0; i < count; i++) {
        const struct json *review = json_at(reviews, (first + i) % count);

        evidence_note_review(review);
        if (clerk->count == 0 || clerk->is_bulk)
            consider(clerk, review);
    }
    json_free(root);
    if (clerk->count > 0)
        timer_start(clerk->act_timer, hazard_is_calm() ? 1 : world_span(2 * plan->timeout_ms));
    else
        look_again(clerk, count > 0);
}

static void look(void *context)
{
    struct clerk *clerk = context;
    char target[80];

    TEXT_FORMAT(target, "/v1/reviews?limit=%d%s%s", PAGE,
                clerk->next[0] == '\0' ? "" : "&after=", clerk->next);
    http_client_call(clerk->client, &(struct http_call){"GET", target, {0}, plan->timeout_ms},
                     on_listed, clerk);
}

void operators_begin(void)
{
    struct http_client_options options = {.url = PLAN_NODE_URL, .bearer = PLAN_OPERATOR_TOKEN};

    for (size_t i = 0; i < COUNT_OF(office.clerks); i++) {
        struct clerk *clerk = &office.clerks[i];

        clerk->client = http_client_new(&office.loop, &options, &(struct error){0});
        clerk->look_timer = timer_new(&office.loop, look, clerk);
        clerk->act_timer = timer_new(&office.loop, act, clerk);
        look_again(clerk, false);
    }
}
