#include "clock.h"

#include <setjmp.h>
#include <stdlib.h>

#include "base/memory.h"
#include "world.h"

enum { STEPS_PER_MS_MAX = 1000000 };

static const int64_t epoch_ms = 1798880400000; /* 2027-01-02T09:00:00Z */

struct timer {
    struct loop *loop;
    loop_callback *callback;
    void *context;
    int64_t due_ms;
    uint64_t turn; /* orders the timers of one millisecond */
    size_t place;  /* in the heap; 0 while it is stopped */
};

static struct {
    int64_t now_ms, steps_this_ms;
    uint64_t turns;
    struct loop *running;
    struct timer **heap; /* from 1 */
    size_t count, capacity;
    jmp_buf next_step;
} queue;

static bool is_before(const struct timer *a, const struct timer *b)
{
    return a->due_ms != b->due_ms ? a->due_ms < b->due_ms : a->turn < b->turn;
}

static void put(struct timer *timer, size_t place)
{
    queue.heap[place] = timer;
    timer->place = place;
}

/* Fills a hole in the heap with the timer, moving it up or down to where it belongs. */
static void sift(struct timer *timer, size_t hole)
{
    for (; hole > 1 && is_before(timer, queue.heap[hole / 2]); hole /= 2)
        put(queue.heap[hole / 2], hole);
    for (size_t child; (child = 2 * hole) <= queue.count; hole = child) {
        child += child < queue.count && is_before(queue.heap[child + 1], queue.heap[child]);
        if (!is_before(queue.heap[child], timer))
            break;
        put(queue.heap[child], hole);
    }
    put(timer, hole);
}

struct timer *timer_new(struct loop *loop, loop_callback *callback, void *context)
{
    struct timer *timer = memory_resize(NULL, 1, sizeof *timer);

    *timer = (struct timer){loop, callback, context};
    return timer;
}

void timer_stop(struct timer *timer)
{
    if (timer->place == 0)
        return;

    struct timer *last = queue.heap[queue.count--];
    if (last != timer)
        sift(last, timer->place);
    timer->place = 0;
}

void timer_start(struct timer *timer, int64_t delay_ms)
{
    timer_stop(timer);
    if (++queue.count >= queue.capacity) {
        queue.capacity = 2 * queue.count;
        queue.heap = memory_resize(queue.heap, queue.capacity, sizeof(struct timer *));
    }
    timer->due_ms = queue.now_ms + greater(delay_ms, 0);
    timer->turn = ++queue.turns;
    sift(timer, queue.count);
}

void timer_free(struct timer *timer)
{
    if (timer != NULL)
        timer_stop(timer);
    free(timer);
}

static void step(struct timer *timer)
{
    queue.steps_this_ms = timer->due_ms == queue.now_ms ? queue.steps_this_ms + 1 : 0;
    REQUIRE(queue.steps_this_ms < STEPS_PER_MS_MAX, PROMISE_PROGRESS, "time stands still");
    queue.now_ms = timer->due_ms;
    world_absorb(bytes_of(&timer->turn, sizeof timer->turn));
    timer_stop(timer);
    queue.running = timer->loop;
    if (timer->loop->is_dead)
        return;
    if (timer->loop->frozen_until_ms > queue.now_ms)
        timer_start(timer, timer->loop->frozen_until_ms - queue.now_ms);
    else
        timer->callback(timer->context);
}

bool clock_run(bool (*is_over)(void), int64_t deadline_ms)
{
    (void)setjmp(queue.next_step);
    while (is_over == NULL || !is_over()) {
        if (queue.count == 0 || queue.heap[1]->due_ms > deadline_ms) {
            queue.now_ms = deadline_ms;
            return false;
        }
        step(queue.heap[1]);
    }
    return true;
}

void clock_abandon_step(void)
{
    longjmp(queue.next_step, 1);
}

int64_t clock_now_ms(void)
{
    return queue.now_ms;
}

struct loop *clock_running(void)
{
    return queue.running;
}

struct loop *loop_new(void)
{
    return memory_new(1, sizeof(struct loop));
}

void loop_stop(struct loop *loop)
{
    timer_start(loop->on_stop, 0);
}

int64_t loop_now_ms(struct loop *loop)
{
    return queue.now_ms + loop->steady_offset_ms;
}

int64_t loop_wall_ms(struct loop *loop)
{
    return epoch_ms + queue.now_ms + loop->wall_offset_ms;
}

struct uuid loop_random_uuid(struct loop *loop)
{
    struct uuid random;

    (void)loop;
    world_fill(random.bytes, sizeof random.bytes);
    return uuid_from_random(random.bytes);
}

uint32_t loop_random_below(struct loop *loop, uint32_t bound)
{
    (void)loop;
    return (uint32_t)world_below(bound);
}

struct watch *watch_readable(struct loop *loop, int descriptor, loop_callback *callback,
                             void *context)
{
    (void)descriptor;
    CHECK(loop->on_readable == NULL);
    loop->on_readable = callback;
    loop->readable_context = context;
    return (struct watch *)loop;
}

void watch_free(struct watch *watch)
{
    ((struct loop *)watch)->on_readable = NULL;
}
