/* Sets the probe up in a process, and measures what it costs there. */
#include "agent/family.h"

#include <sys/mman.h>

#include "agent/calls/tallies.h"
#include "agent/hooks.h"
#include "agent/timing/probe.h"
#include "agent/timing/starts.h"
#include "agent/timing/trampolines.h"

#define PAUSE_NS UINT64_C(1000000)
#define UNIT_SCALE (UINT64_C(1) << 32)

enum {
    ROUNDS = 15,
    CALLS_IN_ROUND = 200,
};

static void do_nothing(uint64_t order)
{
    (void)order;
}

static uint64_t time_calls(Rehearsed *volatile call)
{
    uint64_t start_tick = timing_now_tick();
    for (int i = 0; i < CALLS_IN_ROUND; i++)
        call(probe_order((uint64_t)do_nothing, 0));
    return timing_now_tick() - start_tick;
}

static void insert_in_order(uint64_t *values, int count, uint64_t value)
{
    for (; count > 0 && values[count - 1] > value; count--)
        values[count] = values[count - 1];
    values[count] = value;
}

static uint64_t median_cost(const uint64_t *rounds)
{
    return (rounds[ROUNDS / 2] << PROBE_COST_FRACTION_BITS) / CALLS_IN_ROUND;
}

/* Times an empty function, in ticks and into an area that nobody else sees. */
static bool calibrate(void)
{
    long scratch = arch_syscall6(SYS_mmap, 0, sizeof *timing.area, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (scratch < 0)
        return false;
    arch_syscall(SYS_madvise, scratch, sizeof *timing.area, MADV_NOHUGEPAGE, 0);
    timing.area = (WireTimingArea *)scratch;
    timing.tick_scale = UNIT_SCALE;
    for (int i = 0; i < TIMING_RESERVOIRS; i++)
        timing.area->bar[i] = UINT64_MAX;

    uint64_t inner[ROUNDS];
    uint64_t outer[ROUNDS];
    uint64_t counting[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t bare = time_calls(do_nothing);
        uint64_t probed = time_calls(probe_call);
        uint64_t counted = tallies_rehearse(time_calls);
        insert_in_order(counting, round, counted > bare ? counted - bare : 0);
        insert_in_order(outer, round, probed > bare ? probed - bare : 0);
        insert_in_order(inner, round, atomic_exchange(&timing.area->tallies[0].total_ns, 0));
    }
    timing.inner_cost = median_cost(inner);
    timing.outer_cost = median_cost(outer);
    probe_counting_cost = median_cost(counting);
    timing.area = NULL;
    arch_syscall(SYS_munmap, scratch, sizeof *timing.area, 0, 0);
    return true;
}

/* A sample's handler may call counted or traced functions of the C library. */
static bool calibrate_undisturbed(void)
{
    uint64_t mask = UINT64_MAX;
    arch_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, (long)&mask, sizeof mask);
    bool is_done = calibrate();
    arch_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof mask);
    return is_done;
}

static void begin_thread(void)
{
    if (!timing.area)
        return;
    timing_number_thread();
    WireTimingThread record = {{.type = WIRE_TIMING_THREAD}, timing_thread_number};
    hook_send(&record.header, sizeof record, NULL, 0);
}

static void begin_process(void)
{
    begin_thread();
    timing.first_thread_number = timing_thread_number;
}

static void join(void)
{
    WireTimingShared *shared = &agent.channel.shared->timing;
    if (arch_has_shadow_stack()) {
        shared->hindered_processes[TIMING_SHADOW_STACK]++;
        return;
    }
    if (!shared->counts_cycles)
        timing.read_clock = hook_find_next("__clock_gettime", "GLIBC_PRIVATE");
    timing.pause_ticks = PAUSE_NS * UNIT_SCALE / (shared->tick_scale | 1);
    trampolines_tell_layout();
    long area = starts_init() && calibrate_undisturbed()
                    ? arch_syscall(SYS_shmat, shared->segment, 0, 0, 0)
                    : -1;
    if (area < 0) {
        shared->hindered_processes[TIMING_NO_MEMORY]++;
        return;
    }
    arch_syscall(SYS_madvise, area, sizeof *timing.area, MADV_DONTDUMP, 0);
    timing.tick_scale = shared->tick_scale;
    timing.area = (WireTimingArea *)area;
    timing.area->probe_ns =
        timing.inner_cost * timing.tick_scale >> (32 + PROBE_COST_FRACTION_BITS);
    begin_process();
}

AGENT_FAMILY(timing) = {
    WIRE_TIMING,
    {[FAMILY_JOINED] = join,
     [FAMILY_FORKED] = begin_process,
     [FAMILY_THREAD_BEGINS] = begin_thread},
};
