#include "analysis/system/process_time.h"

#include "analysis/quality.h"
#include "analysis/system/kernel_time.h"

typedef struct {
    const Selection *selection;
    ProcessTime *times; /* by process */
} Sums;

static void add(const Sums *sums, uint32_t thread_id, uint32_t stack_id, Weight weight)
{
    const Result *result = sums->selection->result;
    if (thread_id == 0 || !selection_admits(sums->selection, thread_id, stack_id))
        return;
    ProcessTime *time = &sums->times[result->threads[thread_id].process_id];
    uint32_t function_id = result->frames[result_leaf_frame(result, stack_id)].function_id;
    weight_add(&time->all, weight);
    if (stack_is_in_kernel(result, stack_id))
        time->kernel_ns += weight.amount;
    else if (function_is_stand_in(result, function_id, STORE_NOT_SAMPLED))
        time->not_sampled_ns += weight.amount;
}

static void add_sample(const StoreSample *sample, void *sums)
{
    add(sums, sample->thread_id, sample->stack_id, (Weight){sample->cpu_ns, sample->is_sample});
}

static bool add_all(Sums *sums, GError **error)
{
    const Selection *selection = sums->selection;
    const Result *result = selection->result;
    if (selection->has_range)
        return result_visit_samples(result, selection->from_ns, selection->to_ns, add_sample, sums,
                                    error);
    for (uint32_t id = 1; id < result->total_count; id++) {
        const ResultTotal *total = &result->totals[id];
        add(sums, total->thread_id, total->stack_id, (Weight){total->cpu_ns, total->samples});
    }
    return true;
}

static int busiest_first(const void *left, const void *right)
{
    const ProcessTime *a = left, *b = right;
    return (a->all.amount < b->all.amount) - (a->all.amount > b->all.amount);
}

GArray *process_times(const Selection *selection, GError **error)
{
    const Result *result = selection->result;
    g_autofree ProcessTime *by_process = g_new0(ProcessTime, result->process_count);
    if (!add_all(&(Sums){selection, by_process}, error))
        return NULL;
    for (uint32_t id = 1; id < result->thread_count; id++)
        by_process[result->threads[id].process_id].threads +=
            selection_admits_thread(selection, id);

    /* The agent's samples give time in the kernel to the code that asked for it. */
    bool tells_kernel =
        result->run.sees_kernel == 1 && g_strcmp0(result->run.sampler, "kernel") == 0;
    GArray *times = g_array_new(false, false, sizeof(ProcessTime));
    for (uint32_t id = 1; id < result->process_count; id++) {
        ProcessTime *time = &by_process[id];
        time->process_id = id;
        time->kernel_ns = tells_kernel ? time->kernel_ns : STORE_UNKNOWN;
        if (!weight_is_zero(time->all))
            g_array_append_val(times, *time);
    }
    g_array_sort(times, busiest_first);
    return times;
}
