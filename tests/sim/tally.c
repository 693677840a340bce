#include "tally.h"

#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "emulator/emulator.h"
#include "hazard.h"

enum { MARKS_MAX = 320, LINE_COLUMNS = 100 };

static const struct {
    const char *group, *names;
} listed[] = {
    {"total", "seeds receipts documents"},
    {"effect",
     "killed_in_commit killed_after_send write_lost write_torn failed_commit_survived log_pruned "
     "delivered_after_death reload_applied reload_refused start_refused stopped "
     "last_number_reused formed_after_write_off formed_after_restore reversal_formed "
     "reversal_found reversal_approved_again"},
    {"traffic", "marker_1084 marker_1192 marker_nowhere correction batch wait look_up repeat "
                "conflict unavailable resent_as_new priority pinned after overtaking circle "
                "predecessor_came cancel_in_time cancel_first cancel_too_late replayed"},
    {"verdict", "formed formed_by_archive formed_after_review not_sent not_formed turned_away "
                "refused failed poison doubt stale restored written_off found found_in_review"},
    {"review", "foreign_document mismatch lookalike duplicate number_went_back other_drive "
               "refuses_all doubt poison predecessor_late predecessor_failed wrong_format "
               "maybe_formed written_off outage stalled drive_ending ofd_backlog clock_drift "
               "pool_held unclaimed found_differs repair overdue nodes_disagree"},
    {"action",
     "resume recheck confirm disown retry reject write_off approve dismiss release assign "
     "in_bulk too_late not_allowed refused"},
    {"order", "pause resume retire adopt write_off refused"},
    {"drive", "spent retired written_off came_back put_back replaced reconciled"},
    {"cluster", "takeover handover give_up rejoin no_node former_holder_refused paused_in_lease "
                "paused_past_lease paused_before_delivery unknown_committed unknown_undone "
                "clocks_differ repeat_elsewhere"},
    {"backup", "taken restored restored_again"},
    {"assumption", "run_twice_detected forgery_detected document_erased number_buried "
                   "forgotten_unread beyond_confirming"},
};

static struct {
    struct mark {
        const char *group, *name;
    } marks[MARKS_MAX];
    size_t count;
    atomic_llong *counts; /* shared */
} tallies;

static void declare(const char *group, const char *name)
{
    CHECK(tallies.count < MARKS_MAX);
    tallies.marks[tallies.count++] = (struct mark){group, name};
}

void tally_begin(void)
{
    tallies.counts = mmap(NULL, MARKS_MAX * sizeof *tallies.counts, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(tallies.counts != MAP_FAILED);
    for (size_t i = 0; i < COUNT_OF(listed); i++)
        for (char *rest = memory_copy_text(listed[i].names); rest != NULL;)
            declare(listed[i].group, strsep(&rest, " "));
    for (enum hazard hazard = 0; hazard < HAZARD_COUNT; hazard++)
        declare("hazard", hazard_name(hazard));
    for (size_t i = 0; emulator_fault_name(i) != NULL; i++)
        declare("emulator", emulator_fault_name(i));
}

static atomic_llong *find(const char *group, const char *name)
{
    for (size_t i = 0; i < tallies.count; i++)
        if (tallies.marks[i].group[0] == group[0] && text_equal(tallies.marks[i].name, name) &&
            text_equal(tallies.marks[i].group, group))
            return &tallies.counts[i];
    return NULL;
}

void tally_add(const char *group, const char *name, int64_t count)
{
    atomic_llong *counter = find(group, name);

    if (counter != NULL)
        *counter += count;
}

int64_t tally_count(const char *group, const char *name)
{
    return *find(group, name);
}

int tally_print(void)
{
    int zeros = 0, column = 0;

    for (size_t i = 0; i < tallies.count; i++) {
        const struct mark *mark = &tallies.marks[i];
        bool is_first = i == 0 || !text_equal(mark[-1].group, mark->group);
        char text[80];

        TEXT_FORMAT(text, " %s=%lld", mark->name, (long long)tallies.counts[i]);
        if (is_first || column + (int)strlen(text) > LINE_COLUMNS)
            column = printf("%s%-10s", i == 0 ? "" : "\n", is_first ? mark->group : "");
        column += printf("%s", text);
        zeros += tallies.counts[i] == 0;
    }
    putchar('\n');
    return zeros;
}
