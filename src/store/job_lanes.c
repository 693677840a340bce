#include "store/job_lanes.h"

#include <stdlib.h>

#include "base/memory.h"

enum { TURN_WEIGHT = 32 };

struct lane {
    struct line jobs;
    int64_t credit; /* a job is never split, so a heavy one leaves a debt that costs turns */
    struct lane *next;
    char account[];
};

static void line_add(struct line *line, struct job *job)
{
    if (line->first == NULL)
        line->end = &line->first;
    job->next = NULL;
    *line->end = job;
    line->end = &job->next;
}

static struct job *line_move_one(struct line *from, struct line *to)
{
    struct job *job = from->first;

    from->first = job->next;
    line_add(to, job);
    return job;
}

static void queue_for_turn(struct job_lanes *lanes, struct lane *lane)
{
    lane->credit += TURN_WEIGHT;
    lane->next = NULL;
    *(lanes->first == NULL ? &lanes->first : &lanes->last->next) = lane;
    lanes->last = lane;
}

static struct lane *lane_of(struct job_lanes *lanes, const char *account)
{
    struct lane *lane = map_get(&lanes->by_account, account);
    size_t size = strlen(account) + 1;

    if (lane == NULL) {
        lane = memory_new(1, sizeof *lane + size);
        memcpy(lane->account, account, size);
        map_put(&lanes->by_account, lane->account, lane);
        queue_for_turn(lanes, lane);
    }
    return lane;
}

void job_lanes_add(struct job_lanes *lanes, struct job *job)
{
    if (job->kind->is_query || job->kind->rank == RANK_ACCEPT)
        line_add(&lane_of(lanes, job->account != NULL ? job->account : "")->jobs, job);
    else
        line_add(job->kind->rank == RANK_OTHER ? &lanes->urgent : &lanes->of_slots, job);
}

bool job_lanes_are_empty(const struct job_lanes *lanes)
{
    return lanes->urgent.first == NULL && lanes->of_slots.first == NULL && lanes->first == NULL;
}

static void end_turn(struct job_lanes *lanes)
{
    struct lane *lane = lanes->first;

    lanes->first = lane->next;
    if (lane->jobs.first != NULL) {
        queue_for_turn(lanes, lane);
        return;
    }
    map_remove(&lanes->by_account, lane->account);
    free(lane);
}

struct job *job_lanes_take(struct job_lanes *lanes, int64_t room)
{
    struct line taken = {0};

    while (lanes->urgent.first != NULL)
        line_move_one(&lanes->urgent, &taken);
    for (int i = 0; i < SLOT_JOBS_MAX && lanes->of_slots.first != NULL; i++)
        line_move_one(&lanes->of_slots, &taken);
    while (lanes->first != NULL && room > 0) {
        struct lane *lane = lanes->first;

        if (lane->credit > 0) {
            int64_t weight = greater((int64_t)line_move_one(&lane->jobs, &taken)->weight, 1);

            lane->credit -= weight;
            room -= weight;
        }
        if (lane->credit <= 0 || lane->jobs.first == NULL)
            end_turn(lanes);
    }
    return taken.first;
}
