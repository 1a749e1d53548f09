#include "timing/regions/seat.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "timing/regions/control.h"
#include "timing/regions/door.h"

enum {
    PROBES_FOR_LEAVERS = 4,
};

typedef enum {
    FORK_UNKNOWN,
    FORK_RUNNING,
    FORK_PAUSED,
} ForkState;

__thread Seat seat;

/* Threads that come at once each do the work, and all take the first result: a lock would not
 * survive a fork. */
static WireRegionArea *_Atomic recorded_area, *_Atomic own_area;
static _Atomic bool has_searched;

static ForkState state_at_birth;
static __thread struct {
    uint32_t depth;
    ForkState state;
} forking __attribute__((tls_model("initial-exec")));

static WireRegionArea *find_recorded_area(void)
{
    WireRegionArea *none = NULL;
    WireRegionArea *found = has_searched ? NULL : door_attach_area();
    if (found && !atomic_compare_exchange_strong(&recorded_area, &none, found))
        door_detach(found);
    has_searched = true;
    return recorded_area;
}

static WireRegionArea *find_own_area(void)
{
    WireRegionArea *none = NULL;
    WireRegionArea *made = own_area ? NULL : alone_open_area();
    if (made && !atomic_compare_exchange_strong(&own_area, &none, made))
        munmap(made, region_area_size(0));
    return own_area;
}

WireRegionArea *seat_own_area(void)
{
    return own_area;
}

static bool starts_paused(const WireRegionArea *area)
{
    if (state_at_birth != FORK_UNKNOWN)
        return state_at_birth == FORK_PAUSED;
    if (area != recorded_area)
        return false;
    int32_t parent = area->threads_used > 0 ? getppid() : 0;
    for (int32_t pid = parent; pid > 0 && pid < REGION_PID_LIMIT; pid = door_parent_of(pid))
        if (area->watches[pid])
            return area->watches[pid] & REGION_WATCH_PAUSED;
    return area->starts_paused;
}

static _Atomic uint64_t *find_watch(WireRegionArea *area)
{
    _Atomic uint64_t *watch = &area->watches[getpid() % REGION_PID_LIMIT];
    if (*watch == 0)
        atomic_compare_exchange_strong(watch, &(uint64_t){0},
                                       REGION_WATCH_IN_USE |
                                           (starts_paused(area) ? REGION_WATCH_PAUSED : 0) |
                                           (area->is_held ? REGION_WATCH_HELD : 0));
    return watch;
}

/* The kernel gives each exec its own random bytes. They guard the stack, so only a digest is shown.
 */
static uint64_t image_token(void)
{
    uint64_t random[2];
    memcpy(random, (const void *)getauxval(AT_RANDOM), sizeof random);
    return (random[0] ^ random[1]) >> 16;
}

static WireRegionThread *taken_by_other_copy(WireRegionArea *area)
{
    int32_t tid = gettid();
    for (uint32_t i = 0; i < area->threads_used; i++)
        if (area->thread_states[i] == REGION_THREAD_LIVE && area->threads[i].tid == tid &&
            area->threads[i].image == image_token())
            return &area->threads[i];
    return NULL;
}

static bool claim(WireRegionArea *area, uint32_t index, uint8_t state)
{
    return area->thread_states[index] == state &&
           atomic_compare_exchange_strong(&area->thread_states[index], &state,
                                          REGION_THREAD_CLAIMED);
}

static WireRegionThread *move_in(WireRegionArea *area, uint32_t index)
{
    WireRegionThread *thread = &area->threads[index];
    thread->pid = getpid();
    thread->tid = gettid();
    thread->image = image_token();
    area->entries[region_rings(area->roomy_threads, index).stays].tally = 0; /* its page fault */
    thread->since_tick = thread->joined_tick = area_tick(area);
    prctl(PR_GET_NAME, thread->name);
    for (uint32_t used = area->threads_used; used <= index;)
        atomic_compare_exchange_weak(&area->threads_used, &used, index + 1);
    area->thread_states[index] = REGION_THREAD_LIVE;
    return thread;
}

static WireRegionThread *take_free(WireRegionArea *area)
{
    for (uint32_t i = 0; i < REGION_THREAD_LIMIT; i++)
        if (claim(area, i, REGION_THREAD_FREE))
            return move_in(area, i);
    return NULL;
}

/* With no recorder to free places, a new thread goes on with the sums of one that has ended. */
static WireRegionThread *take_over(WireRegionArea *area, uint32_t probes)
{
    static _Atomic uint32_t turn;
    for (uint32_t used = area->threads_used; used > 0 && probes > 0; probes--) {
        uint32_t index = turn++ % used;
        WireRegionThread *thread = &area->threads[index];
        if (!claim(area, index, REGION_THREAD_LIVE))
            continue;
        if (thread_has_left(thread) && thread->current == 0 && thread->untallied_depth == 0)
            return move_in(area, index);
        area->thread_states[index] = REGION_THREAD_LIVE;
    }
    return NULL;
}

static void take_place(WireRegionArea *area)
{
    seat.area = area;
    seat.watch = find_watch(area);
    if (area == recorded_area)
        seat.thread = taken_by_other_copy(area) ?: take_free(area);
    else
        seat.thread = take_over(area, PROBES_FOR_LEAVERS)
                          ?: take_free(area) ?: take_over(area, REGION_THREAD_LIMIT);
}

bool seat_take(void)
{
    if (seat.area)
        return seat.thread != NULL;
    int saved_errno = errno;
    WireRegionArea *area = find_recorded_area() ?: find_own_area();
    if (area)
        take_place(area);
    dwell_region_control.is_awake = area != NULL;
    errno = saved_errno;
    return seat.thread != NULL;
}

/* The search comes now, since a daemon is about to lose its ancestors. */
static void before_fork(void)
{
    int saved_errno = errno;
    WireRegionArea *area = find_recorded_area() ?: own_area;
    errno = saved_errno;
    uint64_t watch = area ? area->watches[getpid() % REGION_PID_LIMIT] : 0;
    forking.state = !watch                        ? state_at_birth
                    : watch & REGION_WATCH_PAUSED ? FORK_PAUSED
                                                  : FORK_RUNNING;
    forking.depth = seat.inherited_depth;
    if (!seat.thread)
        return;
    forking.depth += seat.thread->untallied_depth;
    for (uint32_t cell = seat.thread->current; cell; cell = seat.area->cells[cell].tally.parent)
        forking.depth++;
}

static void in_child(void)
{
    seat = (Seat){.inherited_depth = forking.depth};
    state_at_birth = forking.state;
    if (own_area)
        munmap(atomic_exchange(&own_area, NULL), region_area_size(0));
}

__attribute__((constructor(101))) static void watch_forks(void)
{
    pthread_atfork(before_fork, NULL, in_child);
}
