#include "admin/report.h"

#include <stdlib.h>

#include "api/exchange.h"
#include "base/memory.h"
#include "store/report.h"
#include "store/totals.h"
#include "wire/report.h"

struct asking {
    struct report_query query;
    struct http_request *request;
    const char *pool;
};

static void on_read(struct job *job)
{
    struct asking *asking = CONTAINER_OF(job, struct asking, query.job);
    const struct report_query *query = &asking->query;
    struct buffer body = {0};

    if (!job->succeeded) {
        problem_store_failed(asking->request);
    } else if (query->is_damaged) {
        problem_say(asking->request, PROBLEM_UNAVAILABLE,
                    "The store's table \"totals\" is damaged; restore a backup.");
    } else {
        exchange_open_list(&body);
        for (size_t i = 0; i < query->count; i++)
            report_write_row(&body, &query->grouping, &query->rows[i]);
        exchange_reply_page(asking->request, &body, query->next_day);
    }
    free(asking);
}

/* Each reader answers the request if it refuses it. */

static bool read_pools(const struct call *call, struct asking *asking)
{
    static const char *const none[1];
    const struct caller *caller = call->caller;
    struct report_query *query = &asking->query;

    asking->pool = exchange_text(call->request, "pool");
    if (asking->pool != NULL) {
        query->pools = &asking->pool;
        query->pool_count = 1;
    } else if (!caller->account->is_operator) {
        query->pools = caller->pool_count > 0 ? caller->pool_names : none;
        query->pool_count = caller->pool_count;
    }
    if (asking->pool == NULL || caller_pool(caller, asking->pool) != NULL ||
        (caller->account->is_operator && store_pool(call->services->store, asking->pool) != NULL))
        return true;
    problem_at(call->request, PROBLEM_UNKNOWN_POOL, "pool", "the account has no such pool");
    return false;
}

static bool read_day(struct http_request *request, const char *key, int32_t *day)
{
    const char *text = exchange_text(request, key);
    int64_t seconds = (int64_t)*day * DAY_S;

    if (text != NULL && (!calendar_parse(text, "%Y-%m-%d", &seconds) || seconds < 0)) {
        problem_at(request, PROBLEM_BAD_PARAMETER, key, "must be a day, like 2027-01-31");
        return false;
    }
    *day = (int32_t)(seconds / DAY_S);
    return true;
}

static bool read_days(struct http_request *request, struct report_query *query)
{
    int64_t next_day = 0;

    query->last_day = TOTALS_LAST_DAY;
    if (!read_day(request, "from", &query->first_day) ||
        !read_day(request, "to", &query->last_day) ||
        !exchange_integer(request, "after", 0, TOTALS_LAST_DAY, &next_day))
        return false;
    if (query->first_day > query->last_day) {
        problem_at(request, PROBLEM_BAD_PARAMETER, "to", "must not be before `from`");
        return false;
    }
    query->first_day = (int32_t)greater(query->first_day, next_day);
    return true;
}

/* NULL, or what is wrong with the word. */
static const char *group_by(struct grouping *grouping, const char *word)
{
    if (text_equal(word, "pool")) {
        grouping->by_pool = true;
    } else if (text_equal(word, "drive")) {
        grouping->by_drive = true;
    } else if (text_equal(word, "day")) {
        grouping->period = PERIOD_DAY;
    } else if (text_equal(word, "month")) {
        grouping->period = grouping->period == PERIOD_DAY ? PERIOD_DAY : PERIOD_MONTH;
    } else if (text_equal(word, "vat") || text_equal(word, "payment")) {
        enum share split = text_equal(word, "vat") ? SHARE_VAT : SHARE_PAYMENT;

        if (grouping->split != SHARE_WHOLE && grouping->split != split)
            return "takes vat or payment and not both: a receipt does not say which payment was "
                   "for which rate";
        grouping->split = split;
    } else if (!text_equal(word, "operation")) {
        return "must be pool, day, month, operation, vat, payment or drive";
    }
    return NULL;
}

static bool read_grouping(struct http_request *request, struct grouping *grouping)
{
    bool is_given = false;

    for (const struct http_parameter *given = http_query(request); given->key != NULL; given++) {
        if (!text_equal(given->key, "by") || given->value[0] == '\0')
            continue;

        const char *fault = group_by(grouping, given->value);
        if (fault != NULL) {
            problem_at(request, PROBLEM_BAD_PARAMETER, "by", "%s", fault);
            return false;
        }
        is_given = true;
    }
    if (!is_given)
        *grouping = (struct grouping){PERIOD_DAY, .by_pool = true};
    return true;
}

void admin_report(const struct call *call)
{
    struct asking *asking = memory_new(1, sizeof *asking);

    *asking = (struct asking){{.job.done = on_read}, call->request};
    if (read_pools(call, asking) && read_days(call->request, &asking->query) &&
        read_grouping(call->request, &asking->query.grouping))
        store_read_report(call->services->store, &asking->query);
    else
        free(asking);
}
