/* kvit-sim: runs seeds, each in a process of its own. docs/reference/simulation.md describes it. */
#include <getopt.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backups.h"
#include "base/memory.h"
#include "base/text.h"
#include "disk.h"
#include "ending.h"
#include "host.h"
#include "operators.h"
#include "racks.h"
#include "shops.h"
#include "storm.h"
#include "tally.h"
#include "technician.h"
#include "world.h"

enum { JOBS_MAX = 4096, SEED_CPU_S = 60, SEEDS_PER_REPORT = 500, USAGE_STATUS = 2 };

enum { ORDERS_MIN = 60, ORDERS_MAX = 100000, ORDERS_PER_CPU_S = 50, SIGNALLED_STATUS = 128 };

enum { HEAP_STEP_BYTES = 32 << 20 };

static const char usage[] =
    "Usage: kvit-sim [OPTIONS]\n"
    "  --seed N         the first seed (default 1)\n"
    "  --seeds N        how many to run (default 1)\n"
    "  --receipts N     instead, as many as it takes to bring N receipts to a final state\n"
    "  --orders N       in each seed, in place of 60 to 1500; long seeds cost less for each "
    "receipt\n"
    "  --nodes N        in each seed (default: 2 or 3 in every fourth seed, and else 1)\n"
    "  --jobs N         at a time (default: one for each core)\n"
    "  --cover          fail unless every fault, verdict, block and action was reached\n"
    "  --keep-going     start further seeds after one has failed\n"
    "  --trace          print all that happens\n"
    "  --ignore NAME    go on past this broken promise, to see what comes of it; may be repeated\n";

struct run {
    struct world_options world;
    int64_t first_seed, seeds, receipts, jobs;
    bool must_cover, keeps_going;
    sigset_t signals; /* that are blocked, in the seeds too, and waited for */
    double cpu_s;     /* of the seeds that have ended */
    int interruption; /* the signal, or 0 */

    struct job {
        pid_t process; /* 0 if it is free */
        int64_t seed;
    } * running;
    atomic_ullong *hash; /* shared: the sum of the seeds' */
};

static _Noreturn void live(const struct run *run)
{
    rlim_t cpu_s = (rlim_t)(SEED_CPU_S + run->world.orders / ORDERS_PER_CPU_S);

    CHECK(setrlimit(RLIMIT_CPU, &(struct rlimit){cpu_s, cpu_s}) == 0);
    world_begin(&run->world);
    plan_draw(&run->world);
    disk_begin();
    racks_begin();
    host_begin();
    shops_begin();
    operators_begin();
    technician_begin();
    backups_begin();
    storm_run();
    ending_run();
    *run->hash += world_hash();
    _Exit(EXIT_SUCCESS);
}

static void start(struct run *run, int64_t seed)
{
    struct job *job = run->running;

    while (job->process != 0)
        job++;
    run->world.seed = (uint64_t)seed;
    *job = (struct job){fork(), seed};
    CHECK(job->process >= 0);
    if (job->process == 0)
        live(run);
}

/* An interruption kills the seeds that are under way. */
static pid_t await_seed(struct run *run, int *status, struct rusage *used)
{
    pid_t process;

    for (int signal; (process = wait4(-1, status, WNOHANG, used)) == 0;) {
        CHECK(sigwait(&run->signals, &signal) == 0);
        if (signal == SIGCHLD)
            continue;
        run->interruption = signal;
        for (const struct job *job = run->running; job < run->running + run->jobs; job++)
            if (job->process != 0)
                CHECK(kill(job->process, SIGKILL) == 0);
    }
    return process;
}

static void print_replay(const struct world_options *world, int64_t seed)
{
    printf("To replay it: kvit-sim --seed %" PRId64, seed);
    if (world->orders != 0)
        printf(" --orders %" PRId64, world->orders);
    if (world->nodes != 0)
        printf(" --nodes %" PRId64, world->nodes);
    puts(" --trace");
}

/* Waits for any seed, and returns false if it has failed. */
static bool finish(struct run *run)
{
    struct job *job = run->running;
    struct rusage used;
    int status;
    pid_t process = await_seed(run, &status, &used);

    CHECK(process > 0);
    while (job->process != process)
        job++;
    job->process = 0;
    if (run->interruption != 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        return true;
    run->cpu_s += (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                  (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
    if (WIFSIGNALED(status))
        printf("seed %" PRId64 " breaks [crash]: %s\n", job->seed, strsignal(WTERMSIG(status)));
    if (status != 0)
        print_replay(&run->world, job->seed);
    return status == 0;
}

static bool run_seeds(struct run *run)
{
    int64_t started = 0, busy = 0;
    bool has_passed = true;

    while (true) {
        bool wants_more = run->interruption == 0 && (has_passed || run->keeps_going) &&
                          (run->receipts > 0 ? tally_count("total", "receipts") < run->receipts
                                             : started < run->seeds);

        if (wants_more && busy < run->jobs) {
            start(run, run->first_seed + started++);
            busy++;
            if (started % SEEDS_PER_REPORT == 0)
                (void)fprintf(stderr, "%" PRId64 " seeds have passed, with %" PRId64 " receipts\n",
                              tally_count("total", "seeds"), tally_count("total", "receipts"));
        } else if (busy-- > 0) {
            has_passed &= finish(run);
        } else {
            return has_passed;
        }
    }
}

static bool ignore(struct run *run, const char *name)
{
    for (enum promise promise = 0; promise < PROMISE_COUNT; promise++)
        if (text_equal(name, world_promise_name(promise)))
            return run->world.ignores[promise] = true;
    return false;
}

static bool take_option(struct run *run, int option)
{
    switch (option) {
    case 's':
        return text_to_integer(optarg, 0, INT64_MAX / 2, &run->first_seed);
    case 'n':
        return text_to_integer(optarg, 1, INT64_MAX / 2, &run->seeds);
    case 'r':
        return text_to_integer(optarg, 1, INT64_MAX / 2, &run->receipts);
    case 'o':
        return text_to_integer(optarg, ORDERS_MIN, ORDERS_MAX, &run->world.orders);
    case 'd':
        return text_to_integer(optarg, 1, PLAN_NODES_MAX, &run->world.nodes);
    case 'j':
        return text_to_integer(optarg, 1, JOBS_MAX, &run->jobs);
    case 'c':
        return run->must_cover = true;
    case 'k':
        return run->keeps_going = true;
    case 't':
        return run->world.is_traced = true;
    case 'i':
        return ignore(run, optarg);
    default:
        return false;
    }
}

static bool read_options(struct run *run, int argc, char **argv)
{
    static const struct option options[] = {{"seed", required_argument, NULL, 's'},
                                            {"seeds", required_argument, NULL, 'n'},
                                            {"receipts", required_argument, NULL, 'r'},
                                            {"orders", required_argument, NULL, 'o'},
                                            {"nodes", required_argument, NULL, 'd'},
                                            {"jobs", required_argument, NULL, 'j'},
                                            {"cover", no_argument, NULL, 'c'},
                                            {"keep-going", no_argument, NULL, 'k'},
                                            {"trace", no_argument, NULL, 't'},
                                            {"ignore", required_argument, NULL, 'i'},
                                            {0}};

    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;)
        if (!take_option(run, option))
            return false;
    return optind == argc;
}

/* On standard error, since all else that is printed is the same on every run. */
static void print_speed(double seconds)
{
    (void)fprintf(stderr, "%.1f s of CPU, %.3f ms for each receipt\n", seconds,
                  1e3 * seconds / (double)greater(tally_count("total", "receipts"), 1));
}

int main(int argc, char **argv)
{
    struct run run = {.first_seed = 1, .seeds = 1, .jobs = sysconf(_SC_NPROCESSORS_ONLN)};

    if (argc == 2 && text_equal(argv[1], "--help")) {
        (void)fputs(usage, stdout);
        return EXIT_SUCCESS;
    }
    if (!read_options(&run, argc, argv)) {
        (void)fputs(usage, stderr);
        return USAGE_STATUS;
    }

    /* A seed is short, and gains nothing by giving memory back or by sorting small blocks. */
    mallopt(M_MXFAST, 0);
    mallopt(M_MMAP_THRESHOLD, HEAP_STEP_BYTES);
    mallopt(M_TOP_PAD, HEAP_STEP_BYTES);

    /* Nothing must be left in the buffer at a fork, or at a crash. */
    CHECK(setvbuf(stdout, NULL, _IOLBF, 0) == 0);
    run.running = memory_new((size_t)run.jobs, sizeof *run.running);
    run.hash =
        mmap(NULL, sizeof *run.hash, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(run.hash != MAP_FAILED);
    tally_begin();
    sigemptyset(&run.signals);
    sigaddset(&run.signals, SIGCHLD);
    sigaddset(&run.signals, SIGINT);
    sigaddset(&run.signals, SIGTERM);
    CHECK(sigprocmask(SIG_BLOCK, &run.signals, NULL) == 0);

    bool has_passed = run_seeds(&run);
    free(run.running);
    if (!has_passed && !run.keeps_going)
        return EXIT_FAILURE;

    int unreached = tally_print();
    if (!has_passed)
        return EXIT_FAILURE;
    printf("No promise was broken. The trace's hash is %016llx.\n", (unsigned long long)*run.hash);
    print_speed(run.cpu_s);
    if (run.interruption != 0) {
        puts("The run was interrupted. Its totals are of the seeds that had ended.");
        return SIGNALLED_STATUS + run.interruption;
    }
    if (run.must_cover && unreached > 0) {
        printf("But %d of the counts above are zero.\n", unreached);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
