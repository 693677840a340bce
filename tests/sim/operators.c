#include "operators.h"

#include "checker.h"
#include "clock.h"
#include "hazard.h"
#include "network.h"
#include "tally.h"
#include "world.h"

struct clerk {
    struct http_client *client;
    struct timer *look_timer, *act_timer;
    char target[64], body[96], action[16];
    bool is_allowed;
};

static struct {
    struct loop loop;
    struct clerk clerks[2];
    int calm_rechecks[PLAN_SLOTS_MAX];
} office;

static void look_again(struct clerk *clerk, bool has_work)
{
    timer_start(clerk->look_timer, world_between(1, has_work ? plan->timeout_ms : plan->audit_ms));
}

static void on_acted(void *context, const struct http_result *result)
{
    struct clerk *clerk = context;
    int status = result->status;

    REQUIRE(status == 0 || status == 409 || status == 503 ||
                status == (clerk->is_allowed ? 200 : 422),
            PROMISE_API, "%s %s gets %d", clerk->target, clerk->body, status);
    if (status == 200)
        tally("action", clerk->action);
    if (status == 409 || status == 422)
        tally("action", status == 409 ? "too_late" : "not_allowed");
    timer_start(clerk->look_timer, 1);
}

static void act(void *context)
{
    struct clerk *clerk = context;

    http_client_call(
        clerk->client,
        &(struct http_call){"POST", clerk->target, bytes_of_text(clerk->body), plan->timeout_ms},
        on_acted, clerk);
}

static bool offers(const struct json *actions, const char *action)
{
    for (size_t i = 0; i < json_count(actions); i++)
        if (text_equal(json_text(json_at(actions, i)), action))
            return true;
    return false;
}

/* Once the faults are over, a block that two more audits have confirmed is left standing. */
static const char *choose_calmly(const struct json *review, const char *action)
{
    int slot = plan_find_slot(json_text(json_get(review, "slot")));

    if (!text_equal(action, "recheck"))
        return action;
    if (offers(json_get(review, "actions"), "resume"))
        return "resume";
    return office.calm_rechecks[slot]++ < 2 ? action : NULL;
}

static bool decide(struct clerk *clerk, const struct json *review)
{
    static const char *const any[] = {"resume", "recheck", "retry", "reject"};
    const struct json *actions = json_get(review, "actions");
    const char *action = NULL;
    int64_t id, version;

    if (json_count(actions) > 0)
        action = json_text(json_at(actions, (size_t)world_below((int64_t)json_count(actions))));
    if (offers(actions, "recheck") && !text_equal(action, "resume"))
        action = "recheck";
    if (text_equal(action, "write_off") || text_equal(action, "approve"))
        action = NULL;
    if (hazard_is_calm())
        action = choose_calmly(review, action);
    else if (world_one_in(10))
        action = WORLD_PICK(any);
    if (action == NULL)
        return false;

    CHECK(json_integer(json_get(review, "id"), 1, INT64_MAX, &id));
    CHECK(json_integer(json_get(review, "version"), 1, INT64_MAX, &version));
    clerk->is_allowed = offers(actions, action);
    TEXT_COPY(clerk->action, action);
    TEXT_FORMAT(clerk->target, "/v1/reviews/%lld/resolve", (long long)id);
    TEXT_FORMAT(clerk->body, "{\"action\":\"%s\",\"comment\":\"why not\",\"version\":%s}", action,
                world_one_in(2) ? "null" : decimal_format_short(version, 0).text);
    return true;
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
    bool will_act = false;
    for (size_t i = 0; i < count; i++) {
        const struct json *review = json_at(reviews, (first + i) % count);

        checker_note_review(review);
        will_act = will_act || decide(clerk, review);
    }
    json_free(root);
    if (will_act)
        timer_start(clerk->act_timer, hazard_is_calm() ? 1 : world_span(2 * plan->timeout_ms));
    else
        look_again(clerk, count > 0 && !hazard_is_calm());
}

static void look(void *context)
{
    struct clerk *clerk = context;

    /* A short page, that is still longer than the blocks and doubts which may stand for good. */
    http_client_call(clerk->client,
                     &(struct http_call){"GET", "/v1/reviews?limit=16", {0}, plan->timeout_ms},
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
