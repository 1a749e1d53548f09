/* Each process's watch, and when the program had paused it. */
#include <signal.h>

#include "record/clock.h"
#include "record/regions/state.h"

/* No row is as late as this in coming. */
#define MEMORY_NS (2 * NS_PER_SECOND)

typedef struct {
    int64_t time_ns;
    bool is_paused;
} Turn;

#define FOR_EACH_PROCESS(process, iterator, regions)                                               \
    g_hash_table_iter_init(iterator, (regions)->processes);                                        \
    for (RegionProcess *process = NULL; g_hash_table_iter_next(iterator, NULL, (void **)&process);)

RegionProcess *pauses_process(Regions *regions, pid_t pid)
{
    RegionProcess *process = g_hash_table_lookup(regions->processes, GINT_TO_POINTER(pid));
    if (process)
        return process;
    process = g_new(RegionProcess, 1);
    *process = (RegionProcess){pid, g_array_new(false, false, sizeof(Turn))};
    g_hash_table_insert(regions->processes, GINT_TO_POINTER(pid), process);
    return process;
}

void pauses_free_process(void *process)
{
    g_array_unref(((RegionProcess *)process)->turns);
    g_free(process);
}

static guint turns_until(const GArray *turns, int64_t time_ns)
{
    guint low = 0;
    for (guint high = turns->len; low < high;) {
        guint middle = (low + high) / 2;
        if (g_array_index(turns, Turn, middle).time_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void pauses_turn(Regions *regions, pid_t pid, bool is_paused, int64_t time_ns)
{
    GArray *turns = pauses_process(regions, pid)->turns;
    g_array_insert_val(turns, turns_until(turns, time_ns), ((Turn){time_ns, is_paused}));
    regions->was_resumed |= !is_paused;
}

bool regions_is_paused(const Regions *regions, const Process *process, int64_t time_ns)
{
    if (!process)
        return regions->starts_paused;
    const RegionProcess *own =
        process->id.namespace
            ? NULL
            : g_hash_table_lookup(regions->processes, GINT_TO_POINTER(process->id.id));
    guint count = own ? turns_until(own->turns, time_ns) : 0;
    return count > 0 ? g_array_index(own->turns, Turn, count - 1).is_paused
                     : process->starts_paused;
}

RegionMoment pauses_moment(Regions *regions, pid_t pid, int64_t time_ns)
{
    uint64_t tick = stays_tick_at(regions, time_ns);
    return (RegionMoment){tick, region_watch_read(regions->area->watches[pid], tick)};
}

static void apply_hold(Regions *regions, int64_t time_ns)
{
    const Profile *profile = regions->profile;
    bool is_held = regions->is_asked_to_hold || time_ns < profile->start_ns ||
                   profile_is_paused(profile, time_ns);
    regions->area->is_held = regions->is_held = is_held;
    GHashTableIter all;
    FOR_EACH_PROCESS (process, &all, regions) {
        _Atomic uint64_t *place = &regions->area->watches[process->pid];
        for (uint64_t watch = *place; !!(watch & REGION_WATCH_HELD) != is_held;)
            if (atomic_compare_exchange_strong(place, &watch,
                                               region_watch_turn(watch, REGION_WATCH_HELD, is_held,
                                                                 stays_tick_at(regions, time_ns))))
                break;
    }
}

void regions_hold(Regions *regions, bool is_held, int64_t time_ns)
{
    regions->is_asked_to_hold = is_held;
    if (!regions->area)
        return;
    regions_collect(regions);
    apply_hold(regions, time_ns);
}

/* A turn is lost if its thread's ring was full. The watch tells of it, though not when. */
static void catch_up_with_watch(Regions *regions, RegionProcess *own, int64_t now_ns)
{
    uint64_t watch = regions->area->watches[own->pid];
    bool is_paused = watch & REGION_WATCH_PAUSED;
    const Process *process = tasks_process(regions->tasks, (TaskId){0, own->pid});
    bool is_odd = process && is_paused != regions_is_paused(regions, process, INT64_MAX);
    if (is_odd && watch == own->odd_watch)
        pauses_turn(regions, own->pid, is_paused, MAX(now_ns, regions->now.time_ns));
    own->odd_watch = is_odd ? watch : 0;
}

void pauses_follow_up(Regions *regions, int64_t now_ns)
{
    apply_hold(regions, now_ns);
    GHashTableIter all;
    FOR_EACH_PROCESS (process, &all, regions)
        catch_up_with_watch(regions, process, now_ns);
}

static void warn(const Regions *regions, bool last)
{
    Profile *profile = regions->profile;
    if (regions->starts_paused && !regions->was_resumed)
        profile_warn(profile, "paused-by-program",
                     "Nothing %s recorded: --paused waits for the program to call dwell_resume, or "
                     "__itt_resume under -a regions.",
                     last ? "was" : "has been");
    else if (profile->paused_cpu_ns > 0)
        profile_warn(profile, "paused-by-program",
                     "The program had the recording paused for %.3f s of its CPU time, which is "
                     "left out.",
                     (double)profile->paused_cpu_ns / NS_PER_SECOND);
}

/* A process is forgotten once nothing refers to it, since its pid will be used again. */
void pauses_settle(Regions *regions, int64_t now_ns, bool last)
{
    g_autoptr(GHashTable) seated = g_hash_table_new(NULL, NULL);
    FOR_EACH_SEAT (seat, regions)
        g_hash_table_add(seated, GINT_TO_POINTER(seat->pid));
    GHashTableIter all;
    FOR_EACH_PROCESS (process, &all, regions) {
        guint old = turns_until(process->turns, now_ns - MEMORY_NS);
        g_array_remove_range(process->turns, 0, MAX(old, 1) - 1);
        if (!g_hash_table_contains(seated, GINT_TO_POINTER(process->pid)) &&
            !tasks_process(regions->tasks, (TaskId){0, process->pid}) &&
            kill(process->pid, 0) != 0 && errno == ESRCH) {
            regions->area->watches[process->pid] = 0;
            g_hash_table_iter_remove(&all);
        }
    }
    warn(regions, last);
}
