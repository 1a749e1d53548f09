#include "analysis/system/process_time.h"

#include "analysis/callers.h"
#include "analysis/quality.h"
#include "analysis/system/kernel_time.h"

typedef struct {
    const Result *result;
    ProcessTime *times; /* by process */
} Sums;

static void add(uint32_t thread_id, uint32_t stack_id, Weight weight, void *context)
{
    const Sums *sums = context;
    const Result *result = sums->result;
    if (thread_id == 0)
        return;
    ProcessTime *time = &sums->times[result->threads[thread_id].process_id];
    uint32_t function_id = stack_leaf_function(result, stack_id);
    weight_add(&time->all, weight);
    if (stack_is_in_kernel(result, stack_id))
        time->kernel_ns += weight.amount;
    else if (function_is_stand_in(result, function_id, STORE_NOT_SAMPLED))
        time->not_sampled_ns += weight.amount;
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
    if (!selection_visit_cpu_time(selection, add, &(Sums){result, by_process}, error))
        return NULL;
    for (uint32_t id = 1; id < result->thread_count; id++)
        by_process[result->threads[id].process_id].threads +=
            selection_admits_thread(selection, id);

    /* The agent's samples give time in the kernel to the code that asked for it. */
    bool tells_kernel =
        result->run.sees_kernel == 1 && (g_strcmp0(result->run.sampler, "kernel") == 0 ||
                                         g_strcmp0(result->run.sampler, "perf") == 0);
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
