#include "analysis/warnings.h"

#include <math.h>
#include <string.h>

#include "analysis/callers.h"
#include "analysis/imported.h"
#include "analysis/own_cost.h"
#include "analysis/quality.h"
#include "analysis/table.h"
#include "analysis/tally.h"
#include "analysis/timeless.h"
#include "analysis/units.h"
#include "analysis/waits/hang.h"
#include "analysis/waits/thread_time.h"

#define FEW_SAMPLES 50
#define TOO_FEW_TO_JUDGE 10
#define NOTABLE_LOSS 0.001
#define NOTABLE_TRUNCATION 0.01
#define NOTABLE_SHARE 0.05
#define NOTABLE_PROBLEM_SHARE 0.01
#define NOTABLE_NS 20000000
#define NOTABLE_STOLEN_SHARE 0.1
#define LOW_RATE 0.7
#define MOST_MODULES 3
#define TIMER_GRADE_COST                                                                           \
    "At the timer grade, ready time and concurrency are estimates, and short threads may be "      \
    "missed."

typedef struct {
    const Selection *selection;
    const StoreRun *run;
    Weight kept;
    Quality quality;
    GPtrArray *warnings;
} Evidence;

static bool used_agent(const StoreRun *run)
{
    return g_strcmp0(run->sampler, "agent") == 0;
}

static bool used_ptrace(const StoreRun *run)
{
    return g_strcmp0(run->sampler, "ptrace") == 0;
}

static bool used_timer(const StoreRun *run)
{
    return g_strcmp0(run->cpu_time_grade, "timer") == 0;
}

static bool is_bound_to_tick(const StoreRun *run)
{
    return run->perf_denial != NULL && !used_ptrace(run);
}

/* A merge names the nodes that were cut short, in a warning of its own. */
static void warn_unfinished(const Result *result, GPtrArray *warnings)
{
    const StoreRun *run = &result->run;
    if (run->finished != 1 && result->node_count <= 2)
        messages_add(warnings,
                     "This result is unfinished: its recorder is still running, was killed or ran "
                     "out of disk. It covers the first %s; wait, or record again, for the rest.",
                     units_time(MAX(run->elapsed_ns, 0)).text);
}

static bool mostly_waited(const Selection *selection)
{
    int64_t elapsed_ns = selection->result->run.elapsed_ns;
    return elapsed_ns > 5 * NOTABLE_NS && selection->whole_run.amount < elapsed_ns / 5;
}

static void warn_deadlocks(const Result *result, GPtrArray *warnings)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) stuck = hang_find_stuck(result, &error);
    if (stuck)
        hang_describe_deadlocks(result, stuck, warnings);
    else
        messages_add(warnings, "The unfinished waits are unknown: %s", error->message);
}

static char *explain_few_samples(const Evidence *evidence)
{
    const Selection *selection = evidence->selection;
    Figure cpu = units_time(selection->whole_run.amount);
    Figure elapsed = units_time(MAX(evidence->run->elapsed_ns, 0));
    if (selection_is_filtered(selection) && selection->whole_run.samples > evidence->kept.samples)
        return g_strdup_printf("the filters keep %s of %s of CPU time, in a run of %s. Widen them.",
                               units_time(evidence->kept.amount).text, cpu.text, elapsed.text);
    if (evidence->run->imported_format)
        return g_strdup("the imported file has no more. Record for longer, or at a higher rate.");
    if (evidence->run->scope)
        return g_strdup_printf("the %s used %s of CPU time in %s. Record for longer, or while it "
                               "is busy.",
                               evidence->run->cgroup ? "group" : "machine", cpu.text, elapsed.text);
    if (mostly_waited(selection))
        return g_strdup_printf("the program mostly waited, using %s of CPU time in %s. Only CPU "
                               "time is sampled; -a threading records the waits.",
                               cpu.text, elapsed.text);
    if (evidence->quality.not_sampled_ns > MAX(evidence->kept.amount / 2, NOTABLE_NS))
        return g_strdup_printf("most of the program's %s of CPU time could not be sampled.",
                               cpu.text);
    return g_strdup_printf("the program used %s of CPU time. %s it more work.", cpu.text,
                           is_bound_to_tick(evidence->run) ? "Give" : "Raise -F or give");
}

static void warn_few_samples(const Evidence *evidence)
{
    int64_t samples = evidence->kept.samples;
    const Selection *selection = evidence->selection;
    bool waits_tell = result_has_analysis(selection->result, "threading") &&
                      mostly_waited(selection) && !selection_is_filtered(selection);
    if (samples >= FEW_SAMPLES || waits_tell || !selection_counts_samples(selection))
        return;
    g_autofree char *reason = explain_few_samples(evidence);
    if (samples == 0)
        messages_add(evidence->warnings, "No samples: %s", reason);
    else
        messages_add(evidence->warnings, "Only %d sample%s, so shares are rough: %s", (int)samples,
                     samples == 1 ? "" : "s", reason);
}

static void warn_lost(const Evidence *evidence)
{
    int64_t lost = evidence->run->lost_samples;
    double share = share_of(lost, lost + evidence->selection->whole_run.samples);
    if (share >= NOTABLE_LOSS)
        messages_add(evidence->warnings,
                     "%s of the samples (%s) were lost because the recorder fell behind. %s",
                     units_share(share).text, units_count(lost).text,
                     evidence->run->imported_format ? "Lower perf's -F, or raise its -m."
                     : used_agent(evidence->run) || evidence->run->scope
                         ? "Lower -F."
                         : "Lower -F, raise `ulimit -l`, or record with --sampler agent.");
}

static char *explain_truncation(const Evidence *evidence)
{
    const StoreRun *run = evidence->run;
    if (run->imported_format)
        return imported_explain_truncation(evidence->selection->result, &evidence->quality);
    bool out_of_stack = run->out_of_stack_samples * 2 >= evidence->quality.truncated_samples;
    if (out_of_stack && (used_agent(run) || used_ptrace(run)))
        return g_strdup_printf("they are deeper than the limit of %s frames. Self times and the "
                               "nearest callers still hold: use --view bottom-up.",
                               units_count(MAX(run->frame_limit, 0)).text);
    if (out_of_stack)
        return g_strdup_printf("the kernel sampler's copy of a stack ends at %.0f KB, or at a page "
                               "that the program never touched. Record %swith --sampler agent, "
                               "or --sampler ptrace if it is static.",
                               (double)MAX(run->stack_bytes, 0) / 1024,
                               run->scope ? "that program " : "");
    const StoreModule *module =
        &evidence->selection->result->modules[evidence->quality.truncating_module];
    if (g_strcmp0(module->name, STORE_NO_STACK) == 0)
        return g_strdup("most are of processes whose mappings could not be read, because they "
                        "had just ended, or are another user's and Dwell ran without sudo.");
    if (store_module_is_generated(module))
        return g_strdup("most stop in code made at run time, which keeps no frame pointers. For "
                        "Java, add -XX:+PreserveFramePointer.");
    if (!used_agent(run) && !used_ptrace(run) &&
        evidence->quality.truncated_in_cgo * 2 > evidence->quality.truncated_samples)
        return g_strdup("most are in C that Go called, and the kernel finds the goroutine's stack "
                        "only by frame pointers. Record with --sampler ptrace, or add "
                        "-fno-omit-frame-pointer to CGO_CFLAGS.");
    return g_strdup_printf("most stop in %s, which lacks unwind tables and frame pointers there. "
                           "Build it with -fasynchronous-unwind-tables or -fno-omit-frame-pointer.",
                           module->name ? module->name : "unknown code");
}

static void warn_truncated(const Evidence *evidence)
{
    double share = share_of(evidence->quality.truncated_samples, evidence->kept.samples);
    if (!(share > NOTABLE_TRUNCATION))
        return;
    g_autofree char *reason = explain_truncation(evidence);
    messages_add(evidence->warnings, "%s of the stacks are truncated: %s", units_share(share).text,
                 reason);
}

static const char *explain_not_sampled(const Evidence *evidence)
{
    const StoreRun *run = evidence->run;
    int64_t ns = evidence->quality.not_sampled_ns;
    if (run->unsampled_programs > 0)
        return used_ptrace(run) ? "it includes the programs that were left alone."
                                : "it includes the programs that the agent could not enter.";
    if (used_ptrace(run))
        return "threads or processes that ended, or ran in bursts too brief, before ptrace could "
               "stop them. Perf events would show more: see `dwell doctor`.";
    if (run->lost_samples > 0 && run->frequency > 0 &&
        (double)run->lost_samples / (double)run->frequency * 2e9 >= (double)ns)
        return "mostly that of the lost samples.";
    if (run->sees_kernel == 0 && run->rusage_system_ns * 2 >= ns)
        return "mostly time in the kernel. To see it, record with `sudo dwell run --sampler "
               "kernel`.";
    if (run->sees_kernel == 0 && run->rusage_system_ns == STORE_UNKNOWN)
        return "time in the kernel, which `sudo dwell run --sampler kernel` sees, or threads too "
               "short for the sampling rate.";
    if (is_bound_to_tick(run))
        return "threads or processes too short for the kernel's tick, start-up and exit, or "
               "threads "
               "that the agent did not see. Perf events would show more: see `dwell doctor`.";
    return "threads or processes too short for the sampling rate, start-up, exit and context "
           "switches. Raise -F to see more of them.";
}

static void warn_not_sampled(const Evidence *evidence)
{
    int64_t ns = evidence->quality.not_sampled_ns;
    double share = share_of(ns, evidence->kept.amount);
    if (ns >= NOTABLE_NS && share >= NOTABLE_SHARE)
        messages_add(evidence->warnings, "%s of the CPU time is " STORE_NOT_SAMPLED ": %s",
                     units_share(share).text, explain_not_sampled(evidence));
}

static void warn_low_rate(const Evidence *evidence)
{
    const StoreRun *run = evidence->run;
    double rate = (double)evidence->quality.sample_rate;
    double arrived =
        1 - share_of(MAX(run->lost_samples, 0),
                     MAX(run->lost_samples, 0) + evidence->selection->whole_run.samples);
    /* A handful of samples between long stays in the kernel says nothing of the rate. */
    bool is_scattered =
        !is_bound_to_tick(run) && evidence->quality.not_sampled_ns > evidence->kept.amount / 2;
    if (evidence->kept.samples < TOO_FEW_TO_JUDGE || rate < 0 || is_scattered ||
        run->imported_format || !(rate < LOW_RATE * arrived * (double)run->frequency))
        return;
    GString *message = g_string_new(NULL);
    g_string_printf(message, "Sampled at %.0f Hz, not the %" G_GINT64_FORMAT " Hz asked: ", rate,
                    run->frequency);
    if (used_ptrace(run))
        g_string_append(message, "ptrace stops one thread at a time, and needs a CPU to do so.");
    else if (run->perf_denial)
        g_string_append_printf(message,
                               "without perf events (%s), CPU timers fire only at the kernel tick.",
                               run->perf_denial);
    else
        g_string_append(message, "the kernel delivered no more. Lower -F, or run for longer.");
    if (used_timer(run))
        g_string_append(message, " " TIMER_GRADE_COST);
    if (run->perf_remedy)
        g_string_append_printf(message, " To allow perf events: %s", run->perf_remedy);
    g_ptr_array_add(evidence->warnings, g_string_free(message, false));
}

static void warn_stolen(const Evidence *evidence)
{
    const StoreRun *run = evidence->run;
    double share = stolen_share(run);
    if (run->stolen_ns >= 5 * NOTABLE_NS && share >= NOTABLE_STOLEN_SHARE)
        messages_add(evidence->warnings,
                     "The hypervisor took %s of %s busy time (%s), which %s. Compare "
                     "shares rather than times, or record on a quieter host.",
                     units_share(share).text,
                     evidence->selection->result->node_count > 2 ? "the nodes'" : "this machine's",
                     units_time(run->stolen_ns).text,
                     run->scope ? "counts as CPU time, mostly under " STORE_NOT_SAMPLED
                     : used_timer(run)
                         ? "lengthens the elapsed time"
                         : "lengthens the elapsed time, and in short threads counts as CPU time");
}

static void warn_own_cost(const Evidence *evidence)
{
    const Result *result = evidence->selection->result;
    g_autoptr(Selection) program = own_cost_remove(evidence->selection);
    int64_t ns = program ? evidence->kept.amount - program->kept.amount : 0;
    double share = share_of(ns, evidence->kept.amount);
    if (ns < NOTABLE_NS || !(share >= NOTABLE_SHARE))
        return;
    bool can_sample = result_has_analysis(result, "heap") && result->run.heap_sample_bytes <= 0;
    messages_add(
        evidence->warnings,
        "%s of the CPU time (%s) is Dwell's own, which views mark as [dwell] or " STORE_PROBE
        ". For true times, record without %s%s.",
        units_share(share).text, units_time(ns).text,
        result_has_analysis(result, "watch") ? "--watch" : "-a",
        can_sample ? ", or with --heap-sample 512k" : "");
}

static void warn_unnamed(const Evidence *evidence)
{
    const Result *result = evidence->selection->result;
    g_autofree int64_t *unnamed_ns = quality_unnamed_by_module(evidence->selection);
    for (int told = 0; told < MOST_MODULES && evidence->kept.samples >= TOO_FEW_TO_JUDGE; told++) {
        uint32_t worst = 0;
        for (uint32_t id = 1; id < result->module_count; id++)
            if (unnamed_ns[id] > unnamed_ns[worst] &&
                !(result->rank_count > 1 && module_is_mpi(&result->modules[id])))
                worst = id;
        double share = share_of(unnamed_ns[worst], evidence->kept.amount);
        if (!(share >= NOTABLE_SHARE))
            return;
        const StoreModule *module = &result->modules[worst];
        if (store_module_is_kernel(module))
            messages_add(evidence->warnings,
                         "%s of the CPU time is in kernel code that has no name: a seccomp or "
                         "socket filter, code that was unloaded again, or a BPF program, whose "
                         "name takes root and net.core.bpf_jit_kallsyms=1.",
                         units_share(share).text);
        else if (store_module_is_generated(module))
            messages_add(evidence->warnings,
                         "%s of the CPU time is in code made at run time that has no name. For "
                         "names, its runtime must write a perf map (/tmp/perf-PID.map) or a "
                         "jitdump file.",
                         units_share(share).text);
        else if (module->remedy || !module->problem)
            messages_add(
                evidence->warnings, "%s of the CPU time is in unnamed code of %s. For names: %s",
                units_share(share).text, module->name,
                module->remedy ? module->remedy : "use a build of it that is not stripped.");
        unnamed_ns[worst] = 0;
    }
}

static void warn_module_problems(const Evidence *evidence)
{
    const Result *result = evidence->selection->result;
    g_autofree Tally *modules = NULL;
    for (uint32_t id = 1, told = 0; id < result->module_count && told < MOST_MODULES; id++) {
        const StoreModule *module = &result->modules[id];
        if (!module->problem)
            continue;
        modules = modules ? modules : tally_modules(evidence->selection);
        if (!(share_of(modules[id].total.amount, evidence->kept.amount) >= NOTABLE_PROBLEM_SHARE))
            continue;
        messages_add(evidence->warnings, "%s: %s%s%s%s", module->name, module->problem,
                     g_str_has_suffix(module->problem, ".") ? "" : ".",
                     module->remedy ? " For names and lines: " : "",
                     module->remedy ? module->remedy : "");
        told++;
    }
}

void warnings_about_recording(const Result *result, GPtrArray *warnings)
{
    warn_deadlocks(result, warnings);
    warn_unfinished(result, warnings);
    for (unsigned i = 0; i < result->warnings->len; i++)
        g_ptr_array_add(warnings, g_strdup(result->warnings->pdata[i]));
}

static bool topic_concerns(const char *topic, const char *analysis)
{
    static const char *const obstacles[] = {"agent-static", "agent-setuid", "agent-machine",
                                            "agent-32-bit", "agent-libc",   "agent-unreadable",
                                            "agent-reach",  "agent-go",     NULL};
    static const struct {
        const char *analysis, *prefixes[4];
    } concerns[] = {
        {"threading", {"no-hooks", "traced-32-bit", "traced-losses"}},
        {"io", {"no-hooks", "traced-", "io-"}},
        {"heap", {"no-agent", "go-heap", "heap-"}},
        {"calls", {"no-agent", "calls-"}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(concerns); i++)
        if (g_str_equal(concerns[i].analysis, analysis) &&
            starts_with_any(topic, concerns[i].prefixes))
            return true;
    return g_strv_contains(obstacles, topic);
}

void warnings_about_analysis(const Result *result, const char *analysis, GPtrArray *warnings)
{
    for (unsigned i = 0; i < result->warnings->len && result_has_analysis(result, analysis); i++)
        if (topic_concerns(result->warning_topics->pdata[i], analysis))
            g_ptr_array_add(warnings, g_strdup(result->warnings->pdata[i]));
}

void warnings_collect(const Selection *selection, GPtrArray *warnings)
{
    const Result *result = selection->result;
    Evidence evidence = {selection, &result->run, selection->kept, quality_measure(selection),
                         warnings};
    warnings_about_recording(result, warnings);
    timeless_warn_of_cpu_time(result, warnings);
    warn_few_samples(&evidence);
    warn_lost(&evidence);
    warn_truncated(&evidence);
    warn_not_sampled(&evidence);
    warn_low_rate(&evidence);
    warn_stolen(&evidence);
    warn_own_cost(&evidence);
    warn_unnamed(&evidence);
    warn_module_problems(&evidence);
}

void warnings_add_grade(const StoreRun *run, GPtrArray *warnings)
{
    imported_warn_of_grade(run, warnings);
    for (unsigned i = 0; i < warnings->len; i++)
        if (strstr(warnings->pdata[i], TIMER_GRADE_COST))
            return;
    if (used_timer(run))
        messages_add(warnings, TIMER_GRADE_COST "%s%s",
                     run->perf_remedy ? " For the precise grade: " : "",
                     run->perf_remedy ? run->perf_remedy : "");
}
