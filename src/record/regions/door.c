/* Both segments are removed at once: they stay, and can be attached, until their last user is gone.
 * Only the pages that a program uses are ever touched. */
#include <sys/shm.h>
#include <sys/sysinfo.h>

#include "record/clock.h"
#include "record/procfs.h"
#include "record/regions/state.h"

enum {
    FEWEST_ROOMY_THREADS = 16,
    MOST_ROOMY_THREADS = 512,
    MEASURING_NS = 200000, /* good for a part in 10,000 */
    SHORTEST_STAY_NS = 400,
    SHORTEST_STAY_CYCLES = 1200,
};

static void *make_segment(size_t size, int32_t *segment)
{
    *segment = shmget(IPC_PRIVATE, size, SHM_NORESERVE | 0600);
    if (*segment < 0)
        return NULL;
    void *address = shmat(*segment, NULL, 0);
    shmctl(*segment, IPC_RMID, NULL);
    if (address != (void *)-1)
        return address;
    *segment = -1;
    return NULL;
}

static void furnish(const Regions *regions)
{
    WireRegionArea *area = regions->area;
    const TickClock *clock = &regions->ticks.clock;
    area->counts_cycles = clock->counts_cycles;
    area->shortest_stay_ticks = clock->counts_cycles ? SHORTEST_STAY_CYCLES : SHORTEST_STAY_NS;
    area->event_interval_ns = NS_PER_MS;
    area->roomy_threads = regions->roomy_threads;
    area->starts_paused = regions->starts_paused;
    area->is_held = regions->is_held;
}

bool region_door_open(Regions *regions)
{
    WireRegionDoor *door = regions->door = make_segment(sizeof *door, &(int32_t){0});
    if (!door)
        return false;
    memset(door->areas, -1, sizeof door->areas);
    regions->roomy_threads = CLAMP(2 * get_nprocs(), FEWEST_ROOMY_THREADS, MOST_ROOMY_THREADS);
    regions->area =
        make_segment(region_area_size(regions->roomy_threads), &door->areas[REGION_VERSION]);
    if (regions->area)
        furnish(regions);
    door->pid_namespace = procfs_pid_namespace();
    door->opened_ns = clock_now_ns();
    door->magic = REGION_DOOR_MAGIC;
    return true;
}

void region_door_close(Regions *regions)
{
    if (regions->area)
        shmdt(regions->area);
    if (regions->door) {
        regions->door->magic = 0;
        shmdt(regions->door);
    }
}

/* By now, setting up the recording has nearly always taken long enough. */
static void measure_ticks(Regions *regions)
{
    while (clock_now_ns() - regions->ticks.clock.first.time_ns < MEASURING_NS)
        continue;
    regions->now = tick_map_read(&regions->ticks);
    regions->area->tick_scale = (uint64_t)(0x1p32 * regions->ticks.clock.tick_ns);
}

void regions_admit(Regions *regions, pid_t pid)
{
    if (regions->area && regions->area->tick_scale == 0)
        measure_ticks(regions);
    if (pid > 0 && pid < REGION_PID_LIMIT)
        regions->door->pids[pid / 8] |= 1 << pid % 8;
}

/* Not at once, since it may live on by exec. */
void regions_dismiss(Regions *regions, pid_t pid)
{
    if (pid > 0 && pid < REGION_PID_LIMIT)
        g_array_append_val(regions->dismissed, pid);
}

static void warn(const Regions *regions)
{
    uint32_t too_new = regions->area ? regions->door->unknown_version_processes : 0;
    uint32_t count = regions->door->unknown_version_processes + regions->door->unattached_processes;
    if (count == 0)
        return;
    g_autofree char *no_room = g_strdup_printf("they need %zu MB of address space, as System V "
                                               "shared memory. See `ulimit -v` and `ipcs -l`",
                                               region_area_size(regions->roomy_threads) >> 20);
    profile_warn(regions->profile, "regions-unreached",
                 "The regions of %u %s were not recorded: %s.", count,
                 count == 1 ? "process" : "processes",
                 too_new ? "libdwell there is newer than this Dwell. Use a later Dwell" : no_room);
}

void region_door_settle(Regions *regions)
{
    for (guint i = 0; i < regions->dismissed->len; i++) {
        pid_t pid = g_array_index(regions->dismissed, pid_t, i);
        if (!tasks_process(regions->tasks, (TaskId){0, pid}))
            regions->door->pids[pid / 8] &= ~(1 << pid % 8);
    }
    g_array_set_size(regions->dismissed, 0);
    warn(regions);
}
