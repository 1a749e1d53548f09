#include "analysis/quality.h"

#include <math.h>

#include "analysis/callers.h"
#include "analysis/timeless.h"
#include "analysis/units.h"

bool function_is_stand_in(const Result *result, uint32_t function_id, const char *name)
{
    return g_strcmp0(result->functions[function_id].name, name) == 0 &&
           !result_module_of(result, function_id)->names;
}

int64_t *quality_unnamed_by_module(const Selection *selection)
{
    const Result *result = selection->result;
    int64_t *unnamed_ns = g_new0(int64_t, result->module_count);
    for (uint32_t stack = 1; stack < result->stack_count; stack++) {
        const ResultFunction *function = &result->functions[stack_leaf_function(result, stack)];
        if (function->unnamed)
            unnamed_ns[function->module_id] += selection->by_stack[stack].amount;
    }
    return unnamed_ns;
}

static bool is_root_named(const Result *result, uint32_t stack, const char *name)
{
    return stack && !result->stacks[stack].parent_id &&
           function_is_stand_in(result, stack_leaf_function(result, stack), name);
}

static void measure_stacks(const Selection *selection, Quality *quality)
{
    const Result *result = selection->result;
    g_autofree int64_t *stopped = g_new0(int64_t, result->module_count);
    for (uint32_t stack = 1; stack < result->stack_count; stack++) {
        Weight under = selection->under_stack[stack];
        const ResultFunction *function = &result->functions[stack_leaf_function(result, stack)];
        if (function->unnamed)
            quality->unnamed_ns += selection->by_stack[stack].amount;
        if (is_root_named(result, stack, STORE_NOT_SAMPLED))
            quality->not_sampled_ns += under.amount;
        if (result->run.scope && g_strcmp0(function->name, STORE_HARD_INTERRUPT) == 0)
            quality->timed_ns += under.amount;
        if (is_root_named(result, stack, STORE_TRUNCATED)) {
            quality->truncated_samples += under.samples;
            quality->truncated_ns += under.amount;
        }
        if (is_root_named(result, result->stacks[stack].parent_id, STORE_TRUNCATED)) {
            stopped[function->module_id] += under.samples;
            if (g_strcmp0(function->name, "runtime.asmcgocall") == 0)
                quality->truncated_in_cgo += under.samples;
            if (stopped[function->module_id] > stopped[quality->truncating_module])
                quality->truncating_module = function->module_id;
        }
    }
}

static void count_threads(const Selection *selection, Quality *quality)
{
    const Result *result = selection->result;
    g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id < result->thread_count; id++) {
        const StoreThread *thread = &result->threads[id];
        bool is_stand_in = result->run.scope && thread->tid == 0;
        if (!selection_admits_thread(selection, id) || is_stand_in)
            continue;
        const StoreProcess *process = &result->processes[thread->process_id];
        gsize node = (gsize)process->node_id << 32;
        g_hash_table_add(tids,
                         GSIZE_TO_POINTER(node | (thread->tid < 0 ? ~id : (uint32_t)thread->tid)));
        g_hash_table_add(pids, GSIZE_TO_POINTER(node | (uint32_t)process->pid));
    }
    quality->threads = g_hash_table_size(tids);
    quality->processes = g_hash_table_size(pids);
}

/* An imported file tells only of the stacks that it marks as truncated, and may lack the rest. */
static void forget_unknowns(const Selection *selection, Quality *quality)
{
    int64_t sampled_ns = selection->kept.amount - quality->not_sampled_ns;
    quality->complete_stacks =
        quality->truncated_ns ? share_of(sampled_ns - quality->truncated_ns, sampled_ns) : NAN;
    quality->measured_cpu_ns = STORE_UNKNOWN;
    if (selection->result->run.frequency <= 0 || !selection_counts_samples(selection))
        quality->sample_rate = STORE_UNKNOWN;
    if (selection->result->thread_count <= 1)
        quality->threads = quality->processes = STORE_UNKNOWN;
}

Quality quality_measure(const Selection *selection)
{
    const StoreRun *run = &selection->result->run;
    Weight kept = selection->kept;
    bool has_rusage = run->rusage_user_ns >= 0 && run->rusage_system_ns >= 0;
    Quality quality = {
        .measured_cpu_ns = kept.amount - selection->by_thread[0].amount,
        .rusage_cpu_ns = has_rusage ? run->rusage_user_ns + run->rusage_system_ns : STORE_UNKNOWN,
    };
    measure_stacks(selection, &quality);
    count_threads(selection, &quality);
    quality.complete_stacks = share_of(kept.samples - quality.truncated_samples, kept.samples);
    double per_ns = share_of(kept.samples, kept.amount - quality.not_sampled_ns - quality.timed_ns);
    quality.sample_rate = per_ns <= 1 ? llround(per_ns * 1e9) : STORE_UNKNOWN;
    if (store_run_is_timeless(run))
        forget_unknowns(selection, &quality);
    return quality;
}

/* Agresti and Coull's interval, which stays honest for few samples and for shares near 0 or 1. */
double quality_share_margin(const Selection *selection, const Quality *quality, int64_t samples)
{
    Weight kept = selection->kept;
    if (kept.samples == 0 || !selection_counts_samples(selection))
        return NAN;
    double trials = (double)kept.samples + 4;
    double share = ((double)samples + 2) / trials;
    double sampled =
        share_of(kept.amount - quality->not_sampled_ns - quality->timed_ns, kept.amount);
    return 1.96 * sqrt(share * (1 - share) / trials) * sampled;
}
