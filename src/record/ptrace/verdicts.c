#include "record/ptrace/verdicts.h"

#include <unistd.h>

#include "record/attach.h"
#include "record/error.h"
#include "record/procfs.h"

#define ALLOW_PERF "allow perf events: see dwell doctor"

static const struct {
    const char *topic, *cause;
} reasons[FATE_COUNT] = {
    [FATE_PRIVATE] = {"ptrace-private",
                      "it has privileges, or has shut out debuggers. Run Dwell with sudo"},
    [FATE_TRACES] = {"ptrace-tracer",
                     "it, or a program that started it, uses ptrace, which could fail during a "
                     "sample. Take that risk with --sampler ptrace, or " ALLOW_PERF},
    [FATE_UNMENDABLE] = {"ptrace-unmendable",
                         "on this processor a sample by ptrace can end a system call early, as a "
                         "signal does. Take that risk with --sampler ptrace, or " ALLOW_PERF},
    [FATE_REFUSED] = {"ptrace-refused", "the kernel refused ptrace, since another tracer has it or "
                                        "a security policy forbids it. Instead, " ALLOW_PERF},
};

void toll_add(Toll *toll, int64_t stop_ns, Mending mending)
{
    toll->latest_ns[toll->stops++ % TOLL_STOPS_KEPT] = stop_ns;
    toll->unmended += mending == MENDING_FAILED;
}

static int compare_times(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

/* The longer ones are mostly waits for a CPU, which the thread would have had anyway. */
static int64_t usual_stop_ns(Toll toll)
{
    size_t count = MIN(toll.stops, TOLL_STOPS_KEPT);
    qsort(toll.latest_ns, count, sizeof *toll.latest_ns, compare_times);
    return toll.latest_ns[count / 8];
}

static char *name_those(const Census *census, Fate fate)
{
    unsigned others = census->fates[fate].count - 1;
    const char *example = census->fates[fate].example;
    return others ? g_strdup_printf("%s (and %u like it)", example, others) : g_strdup(example);
}

void verdicts_tell(const Census *census, const Toll *toll)
{
    Profile *profile = census->tasks->profile;
    if (census->is_beside_agent)
        profile->run.sampler = 2 * toll->sampled_ns > profile->cpu_ns ? "ptrace" : "agent";
    if (toll->sampled_ns > 0) {
        g_autofree char *those = name_those(census, FATE_SAMPLED);
        profile_warn(profile, "ptrace",
                     "%s was sampled from outside, with ptrace%s. Each sample stopped a thread for "
                     "about %d microseconds, which count as blocked. A lower -F costs less.",
                     those, census->insists ? "" : ", for want of perf events",
                     (int)(usual_stop_ns(*toll) / 1000));
    }
    if (toll->unmended > 0)
        profile_warn(profile, "ptrace-unmended",
                     "Samples cut %" G_GUINT64_FORMAT " of the program's system calls short, and "
                     "Dwell could not finish them. If it misbehaved, " ALLOW_PERF ".",
                     toll->unmended);
    for (Fate fate = 0; fate < FATE_COUNT; fate++) {
        if (!reasons[fate].topic || census->fates[fate].count == 0)
            continue;
        g_autofree char *those = name_those(census, fate);
        profile->run.unsampled_programs = MAX(profile->run.unsampled_programs, 1);
        profile_warn(profile, reasons[fate].topic, "%s was not sampled: %s.", those,
                     reasons[fate].cause);
    }
}

void verdicts_explain_refusal(pid_t pid, int cause, GError **error)
{
    int64_t scope = 0;
    procfs_setting("kernel/yama/ptrace_scope", &scope);
    g_autofree char *owner = procfs_status_field(pid, "Uid");
    if (scope == 0 || !owner || strtoul(owner, NULL, 10) != getuid()) {
        attach_explain_refusal(pid, cause, error);
        return;
    }
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                "cannot attach to %d: kernel.yama.ptrace_scope lets Dwell trace only what it "
                "launches.\nLaunch the program with dwell run, use sudo, or " ALLOW_PERF ".",
                pid);
}

bool verdicts_check_attach(const Census *census, pid_t pid, GError **error)
{
    const Subject *subject = g_hash_table_lookup(census->subjects, GINT_TO_POINTER(pid));
    if (subject && !reasons[subject->fate].cause)
        return true;
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED, "cannot attach to %d: %s.", pid,
                subject ? reasons[subject->fate].cause : "there is no such process");
    return false;
}
