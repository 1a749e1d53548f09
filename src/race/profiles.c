#include "race/profiles.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/diff/screen.h"
#include "output/summary/summary.h"
#include "output/terminal.h"
#include "race/timekeeper.h"
#include "record/clock.h"
#include "record/recording.h"

#define LEAST_RUNS 5 /* a side, from which on a diff has findings, and not just suspects */
#define MOST_RUNS 20
#define WANTED_SAMPLES 1000 /* of each run */
#define HIGHEST_FREQUENCY 5000
#define TEXT_WIDTH 100

typedef struct {
    const char *folder;
    unsigned runs;
    int frequency;
    Measure measure;
    bool leaves_runtimes;
} Plan;

/* Whether the CPU time accounts for under half of some difference. */
static bool differ_in_waiting(const Standings *standings)
{
    for (unsigned i = 1; i < standings->race->count; i++) {
        const Standing *standing = &standings->of[i];
        if ((standing->outcome == OUTCOME_SLOWER || standing->outcome == OUTCOME_FASTER) &&
            log(standing->cpu_ratio.centre) / log(standing->ratio.centre) < 0.5)
            return true;
    }
    return false;
}

static Plan plan_for(const Standings *standings, const char *folder)
{
    int64_t cpu_ns = 1;
    for (unsigned i = 0; i < standings->race->count; i++)
        cpu_ns = MAX(cpu_ns, standings->of[i].user_ns + standings->of[i].system_ns);
    int64_t frequency = WANTED_SAMPLES * NS_PER_SECOND / cpu_ns;
    Plan plan = {folder, LEAST_RUNS,
                 (int)CLAMP(frequency, RECORDING_DEFAULT_FREQUENCY, HIGHEST_FREQUENCY),
                 MEASURE_CPU};
    if (standings->race->count == 1)
        plan.runs = 1;
    else if (differ_in_waiting(standings))
        plan.measure = MEASURE_WALL;
    else /* Where samples come only at the kernel's tick, brief commands need more runs. */
        plan.runs = CLAMP(NS_PER_SECOND / cpu_ns, LEAST_RUNS, MOST_RUNS);
    return plan;
}

static char *make_folder(GError **error)
{
    for (unsigned number = 1;; number++) {
        g_autofree char *folder = g_strdup_printf("bench.%u", number);
        if (mkdir(folder, 0777) == 0)
            return g_steal_pointer(&folder);
        if (errno != EEXIST) {
            g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                        "cannot make the folder %s for the profiles: %s.", folder,
                        g_strerror(errno));
            return NULL;
        }
    }
}

static GStrv results_of(const Plan *plan, unsigned index)
{
    GStrv paths = g_new0(char *, plan->runs + 1);
    for (unsigned run = 0; run < plan->runs; run++)
        paths[run] = g_strdup_printf("%s/%c%u.dwell", plan->folder, 'A' + index, run + 1);
    return paths;
}

static void extra_clear(void *extra)
{
    g_strfreev(((ExtraRun *)extra)->words);
}

static bool record_all(Race *race, const Plan *plan, GError **error)
{
    g_autofree char *dwell = g_file_read_link("/proc/self/exe", error);
    if (!dwell)
        return false;
    g_autofree char *frequency = g_strdup_printf("%d", plan->frequency);
    const char *analysis = plan->measure == MEASURE_WALL ? "threading" : "hotspots";
    g_autoptr(GArray) extras = g_array_new(false, false, sizeof(ExtraRun));
    g_array_set_clear_func(extras, extra_clear);
    for (unsigned run = 0; run < plan->runs; run++) {
        for (unsigned turn = 0; turn < race->count; turn++) {
            unsigned index = run % 2 ? race->count - 1 - turn : turn;
            g_auto(GStrv) results = results_of(plan, index);
            g_autoptr(GStrvBuilder) words = g_strv_builder_new();
            g_strv_builder_add_many(words, dwell, "run", "-q", "-a", analysis, "-F", frequency,
                                    "-o", results[run], NULL);
            if (plan->leaves_runtimes)
                g_strv_builder_add(words, "--no-runtime-support");
            g_strv_builder_add(words, "--");
            g_strv_builder_addv(words, (const char **)race->entrants[index].words);
            ExtraRun extra = {&race->entrants[index], g_strv_builder_end(words)};
            g_array_append_val(extras, extra);
        }
    }
    return timekeeper_run_extras(race, "profiling", extras, error);
}

static bool write_diff(const Plan *plan, unsigned index, FILE *out, GError **error)
{
    g_auto(GStrv) before = results_of(plan, 0);
    g_auto(GStrv) after = results_of(plan, index);
    Filter filter = FILTER_NONE;
    filter.measure = plan->measure;
    g_autoptr(Diff) diff = diff_new((char *const *[]){before, after}, &filter, error);
    if (!diff)
        return false;
    fputc('\n', out);
    output_diff_screen(diff, BY_FUNCTION, 0, out);

    g_autoptr(Terminal) terminal = terminal_new(out, TEXT_WIDTH);
    g_autofree char *again = g_strdup_printf(
        "To see this again, or add to it: dwell diff %s/A*.dwell --vs %s/%c*.dwell%s", plan->folder,
        plan->folder, 'A' + index, plan->measure == MEASURE_WALL ? " --measure wall" : "");
    terminal_end_line(terminal);
    terminal_paragraph(terminal, STYLE_PLAIN, again);
    return true;
}

bool profiles_explain(Race *race, const Standings *standings, bool leaves_runtimes, FILE *out,
                      GError **error)
{
    g_autofree char *folder = make_folder(error);
    if (!folder)
        return false;
    Plan plan = plan_for(standings, folder);
    plan.leaves_runtimes = leaves_runtimes;
    if (!record_all(race, &plan, error)) {
        rmdir(folder); /* Only if it is empty. */
        return false;
    }
    if (race->count == 1) {
        g_auto(GStrv) results = results_of(&plan, 0);
        fputc('\n', out);
        return output_summary_of_file(results[0], out, error);
    }
    for (unsigned i = 1; i < race->count; i++)
        if (!write_diff(&plan, i, out, error))
            return false;
    return true;
}
