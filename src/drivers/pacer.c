#include "drivers/pacer.h"

#include <stdlib.h>

enum {
    MS_US = 1000,
    TYPICAL_US = 700 * MS_US,
    STEP_MIN_MS = 2,
    STEP_MAX_MS = 500,
    WEIGHT_GUESS = 8,
    WEIGHT_FRESH = 2,
    WEIGHT_MAX = 24,
    EARLY_SUSPECT = 2, /* one job in ten is early by chance, so two in a row are worth a look */

    /* The space between polls, in 16ths of a deviation, and what thrift adds to it. */
    SPACE = 7,
    THRIFT_MAX = 25,
    THRIFT_RISE = 6,
    THRIFT_FALL = 2,
    LATE_MS = 8, /* more than a timer is late on a loop that keeps up */
};

/* Where to look for a device that has become faster, in 64ths of the time to the usual range. */
static const int64_t scout_places[] = {0, 6, 24, 56};

/*
 * Evenly spread times lie within two mean deviations of the mean. Polls 7/16 of a deviation apart
 * cross that range in nine steps, so a job takes about five and is noticed 1% of its time late.
 * At the most thrift they cross it in two, so a job takes one and a half and is noticed 5% late.
 */
struct range {
    int64_t deviation_us, first_ms, last_ms, step_ms;
    int64_t early_suspect; /* a later first poll finds more jobs finished by chance */
};

static struct range range_of(const struct pacer *pacer)
{
    int64_t deviation_us = greater(pacer->deviation_us, greater(pacer->mean_us / 64, MS_US));
    int64_t step_us = deviation_us * (SPACE + pacer->thrift) / 16;

    return (struct range){
        .deviation_us = deviation_us,
        .first_ms = greater((pacer->mean_us - deviation_us * 2 + step_us) / MS_US, 0),
        .last_ms = (pacer->mean_us + deviation_us * 2) / MS_US,
        .step_ms = greater((step_us + MS_US / 2) / MS_US, STEP_MIN_MS),
        .early_suspect = EARLY_SUSPECT + pacer->thrift / 4,
    };
}

struct pacer pacer_new(void)
{
    return (struct pacer){TYPICAL_US, TYPICAL_US / 20, WEIGHT_GUESS, .is_guess = true};
}

int64_t pacer_next_ms(const struct pacer *pacer, int64_t polled_ms)
{
    struct range range = range_of(pacer);
    bool is_scouting = pacer->is_guess || pacer->early_count >= range.early_suspect;

    for (size_t i = 0; is_scouting && i < COUNT_OF(scout_places); i++)
        if (polled_ms < range.first_ms * scout_places[i] / 64)
            return range.first_ms * scout_places[i] / 64;
    if (polled_ms < range.first_ms)
        return range.first_ms;

    int64_t overdue_ms = polled_ms - range.last_ms;
    return polled_ms + lesser(greater(range.step_ms, overdue_ms / 3), STEP_MAX_MS);
}

void pacer_note_lateness(struct pacer *pacer, int64_t late_ms)
{
    pacer->thrift = late_ms > LATE_MS ? lesser(pacer->thrift + THRIFT_RISE, THRIFT_MAX)
                                      : greater(pacer->thrift - THRIFT_FALL, 0);
}

/* A sample from between two polls far apart serves only to place the next job's polls. */
static void restart(struct pacer *pacer, int64_t sample_us, int64_t gap_us)
{
    if (gap_us > sample_us / 4 + STEP_MIN_MS * MS_US)
        *pacer = (struct pacer){sample_us, gap_us / 4, 0};
    else
        *pacer = (struct pacer){sample_us, sample_us / 20, WEIGHT_FRESH};
}

void pacer_learn(struct pacer *pacer, int64_t pending_ms, int64_t done_ms)
{
    struct range range = range_of(pacer);
    bool is_early = pending_ms < range.first_ms;

    /* Only the polls on either side are known. A poll that went out late says nothing new. */
    if (pending_ms < 0) {
        done_ms = lesser(done_ms, range.first_ms);
        pending_ms = greater(done_ms - range.step_ms, 0);
    }
    int64_t sample_us = (pending_ms + done_ms) * MS_US / 2;
    int64_t error_us = sample_us - pacer->mean_us, limit_us = 3 * range.deviation_us;
    bool is_repeated = llabs(sample_us - pacer->outlier_us) < sample_us / 3;
    bool is_faster = error_us < -4 * range.deviation_us || (done_ms == 0 && pacer->mean_us > 0);

    /* One slow job is a stall, and counts for little. Two alike are the device's new pace. */
    bool is_slower = error_us > limit_us && (is_repeated || pacer->is_guess);
    if (is_faster || is_slower || pacer->weight == 0) {
        restart(pacer, sample_us, (done_ms - pending_ms) * MS_US);
        return;
    }
    pacer->outlier_us = error_us > limit_us ? sample_us : 0;
    pacer->early_count = is_early ? (int)lesser(pacer->early_count + 1, range.early_suspect) : 0;
    pacer->is_guess = false;
    pacer->weight = lesser(pacer->weight + 1, WEIGHT_MAX);
    error_us = lesser(error_us, limit_us);
    pacer->mean_us += error_us / pacer->weight;

    /* Polls far apart would show a spread as wide as their own, and so grow ever farther apart. */
    if (pacer->thrift <= SPACE)
        pacer->deviation_us += (llabs(error_us) - pacer->deviation_us) / pacer->weight;
}
