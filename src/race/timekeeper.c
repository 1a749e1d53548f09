#include "race/timekeeper.h"

#include <math.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "race/progress.h"
#include "race/runner.h"
#include "record/clock.h"
#include "record/error.h"
#include "record/procfs.h"

/* The kernel reports the machine's times in steps of 10 ms. */
#define LEAST_WATCH_NS (200 * NS_PER_MS)

typedef struct {
    Race *race;
    Runner *runner;
    ProgressBar bar;
    GError **error;
} Timekeeper;

static bool report_failure(const Timekeeper *keeper, const char *role, const char *command,
                           int status)
{
    g_autofree char *output = runner_output(keeper->runner);
    g_autofree char *ending =
        WIFSIGNALED(status) ? g_strdup_printf("was killed by signal %d (%s)", WTERMSIG(status),
                                              strsignal(WTERMSIG(status)))
                            : g_strdup_printf("failed with exit status %d", WEXITSTATUS(status));
    g_set_error(keeper->error, RECORD_ERROR, RECORD_ERROR_FAILED, "%s`%s` %s%s%s", role, command,
                ending, *output ? ". It printed:\n" : ", and printed nothing.", output);
    return false;
}

static bool run_prepared(Timekeeper *keeper, const Entrant *entrant, char *const *words,
                         const RaceProgress *progress, Timing *timing)
{
    progress_bar_show(&keeper->bar, progress);
    if (entrant->prepare) {
        if (!runner_run(keeper->runner, entrant->prepare_words, timing, keeper->error))
            return false;
        if (timing->status != 0)
            return report_failure(keeper, "the prepare step ", entrant->prepare, timing->status);
    }
    if (!runner_run(keeper->runner, words, timing, keeper->error))
        return false;
    return timing->status == 0 || keeper->race->ignores_failures ||
           report_failure(keeper, words == entrant->words ? "" : "the recording of ",
                          entrant->command, timing->status);
}

static bool finish(Timekeeper *keeper, bool has_succeeded)
{
    progress_bar_clear(&keeper->bar);
    keeper->race->signal = runner_signal(keeper->runner);
    runner_free(keeper->runner);
    return has_succeeded;
}

static bool run_entrant(void *keeper, const Entrant *entrant, const RaceProgress *progress,
                        Timing *timing)
{
    return run_prepared(keeper, entrant, entrant->words, progress, timing);
}

static int64_t now_ns(G_GNUC_UNUSED void *keeper)
{
    return clock_now_ns();
}

static int64_t cpu_ns_of(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
}

/* The machine's, less those of Dwell and of the children that it has waited for. */
static MachineTimes others_times(void)
{
    MachineTimes times = procfs_machine_times();
    times.busy_ns -= cpu_ns_of(RUSAGE_SELF) + cpu_ns_of(RUSAGE_CHILDREN);
    return times;
}

bool timekeeper_race(Race *race, RaceLength length, GError **error)
{
    int64_t began_ns = clock_now_ns();
    MachineTimes before = others_times();
    Timekeeper keeper = {race, runner_new(error), .error = error};
    if (!keeper.runner)
        return false;
    g_autoptr(GRand) dice = g_rand_new();
    bool has_ended =
        finish(&keeper, rounds_run(race, length, &(Track){run_entrant, now_ns, &keeper, dice}));

    MachineTimes after = others_times();
    int64_t elapsed_ns = clock_now_ns() - began_ns;
    double all_ns = (double)(elapsed_ns * sysconf(_SC_NPROCESSORS_ONLN));
    if (elapsed_ns >= LEAST_WATCH_NS) {
        race->others_share = fmin((double)(after.busy_ns - before.busy_ns) / all_ns, 1);
        race->stolen_share = fmin((double)(after.stolen_ns - before.stolen_ns) / all_ns, 1);
    }
    return has_ended;
}

bool timekeeper_run_extras(Race *race, const char *stage, const GArray *extras, GError **error)
{
    Timekeeper keeper = {race, runner_new(error), .error = error};
    if (!keeper.runner)
        return false;
    for (unsigned i = 0; i < extras->len; i++) {
        const ExtraRun *extra = &g_array_index(extras, ExtraRun, i);
        RaceProgress progress = {stage, i / race->count + 1, (double)i / extras->len};
        if (!run_prepared(&keeper, extra->entrant, extra->words, &progress, &(Timing){0}))
            return finish(&keeper, false);
    }
    return finish(&keeper, true);
}
