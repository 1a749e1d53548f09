#include "debug/detention.h"

#include "record/clock.h"
#include "record/gaps.h"
#include "record/procfs.h"

#define NOTABLE_NS (100 * NS_PER_MS)

static int64_t process_cpu_ns(pid_t pid)
{
    clockid_t clock = 0;
    struct timespec used = {0};
    if (clock_getcpuclockid(pid, &clock) == 0)
        clock_gettime(clock, &used);
    return used.tv_sec * NS_PER_SECOND + used.tv_nsec;
}

static bool is_in_state(pid_t tid, char letter)
{
    g_autofree char *state = procfs_status_field(tid, "State");
    return state && state[0] == letter;
}

static bool has_detained_thread(pid_t pid)
{
    g_autoptr(GArray) tids = procfs_threads(pid);
    for (guint i = 0; i < tids->len; i++)
        if (is_in_state(g_array_index(tids, pid_t, i), 't'))
            return true;
    return false;
}

void detention_restart(Detention *detention)
{
    SchedulerTimes debugger = procfs_scheduler_times(detention->debugger, detention->debugger);
    detention->debugger_busy_ns = debugger.running_ns + debugger.ready_ns;
    detention->program_cpu_ns = process_cpu_ns(detention->program);
    detention->time_ns = clock_now_ns();
}

void detention_look(Detention *detention, Profile *profile)
{
    Detention before = *detention;
    detention_restart(detention);
    int64_t busy_ns = detention->debugger_busy_ns - before.debugger_busy_ns;
    int64_t used_ns = MAX(detention->program_cpu_ns - before.program_cpu_ns, 0);
    int64_t idle_ns = detention->time_ns - before.time_ns - used_ns;

    /* The program waits for as long as GDB works, unless another of its threads goes on. */
    int64_t gap_ns = MIN(busy_ns, idle_ns);
    detention->is_possible |= busy_ns > 0;
    /* It also waits while GDB does: for a CPU, its own threads, a download or the user's answer. */
    if (used_ns == 0 && (detention->is_possible || is_in_state(detention->debugger, 'R'))) {
        detention->is_possible = has_detained_thread(detention->program);
        gap_ns = detention->is_possible ? idle_ns : gap_ns;
    }
    if (gap_ns <= 0)
        return;
    gaps_add(profile->gaps, detention->time_ns - gap_ns, detention->time_ns);
    detention->total_ns += gap_ns;
}

void detention_warn(const Detention *detention, Profile *profile)
{
    if (detention->total_ns >= MAX(NOTABLE_NS, profile_time(profile, detention->time_ns)))
        profile_warn(profile, "debugger",
                     "GDB held the program for an estimated %.1f s between its stops, as for "
                     "conditions, budgets, stepping or reading symbols. That is left out, but the "
                     "kernel's work for it is not, and regions' lengths include it all. For exact "
                     "times, run with fewer breakpoints.",
                     (double)detention->total_ns / NS_PER_SECOND);
}
