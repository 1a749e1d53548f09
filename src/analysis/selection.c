#include "analysis/selection.h"

typedef struct {
    Selection *selection;
    bool *under_function; /* by stack; NULL without a function filter */
} Sieve;

static bool admits(const Selection *selection, FilterKind kind, uint32_t id)
{
    return !selection->matched[kind] || selection->matched[kind][id];
}

bool selection_admits_thread(const Selection *selection, uint32_t thread_id)
{
    return admits(selection, FILTER_THREAD, thread_id) &&
           admits(selection, FILTER_PROCESS, selection->result->threads[thread_id].process_id);
}

bool selection_admits_module(const Selection *selection, uint32_t module_id)
{
    return admits(selection, FILTER_MODULE, module_id);
}

bool selection_is_filtered(const Selection *selection)
{
    bool filtered = selection->has_range;
    for (int kind = 0; kind < FILTER_KINDS; kind++)
        filtered |= selection->matched[kind] != NULL;
    return filtered;
}

static bool *find_stacks_under(const Result *result, const bool *functions)
{
    bool *under = g_new0(bool, result->stack_count);
    for (uint32_t id = 1; id < result->stack_count; id++) {
        ResultLocation location = result->locations[result->stacks[id].location_id];
        under[id] = under[result->stacks[id].parent_id];
        for (uint32_t frame = location.first_frame; frame <= location.last_frame; frame++)
            under[id] |= functions[result->frames[frame].function_id];
    }
    return under;
}

static void sift(const ResultTotal *total, void *context)
{
    const Sieve *sieve = context;
    Selection *selection = sieve->selection;
    const Result *result = selection->result;
    uint32_t leaf = result->frames[result_leaf_frame(result, total->stack_id)].function_id;
    if (!selection_admits_thread(selection, total->thread_id) ||
        !selection_admits_module(selection, result->functions[leaf].module_id) ||
        (sieve->under_function && !sieve->under_function[total->stack_id]))
        return;
    Weight weight = {total->cpu_ns, total->samples};
    weight_add(&selection->by_thread[total->thread_id], weight);
    weight_add(&selection->by_stack[total->stack_id], weight);
}

static bool gather(Selection *selection, const Filter *filter, GError **error)
{
    const Result *result = selection->result;
    const bool *functions = selection->matched[FILTER_FUNCTION];
    g_autofree bool *under_function = functions ? find_stacks_under(result, functions) : NULL;
    Sieve sieve = {selection, under_function};
    for (uint32_t i = 1; i < result->total_count; i++) {
        const ResultTotal *total = &result->totals[i];
        weight_add(&selection->whole_run, (Weight){total->cpu_ns, total->samples});
        if (!selection->has_range)
            sift(total, &sieve);
    }
    return !selection->has_range ||
           result_visit_range(result, filter->from_ns, filter->to_ns, sift, &sieve, error);
}

Selection *selection_new(const Result *result, const Filter *filter, GError **error)
{
    g_autoptr(Selection) selection = g_new(Selection, 1);
    *selection = (Selection){
        .result = result,
        .has_range = filter->from_ns > 0 || filter->to_ns != FILTER_NO_END,
        .by_thread = g_new0(Weight, result->thread_count),
        .by_stack = g_new0(Weight, result->stack_count),
    };
    for (int kind = 0; kind < FILTER_KINDS; kind++)
        if (filter->names[kind] &&
            !(selection->matched[kind] = filter_match(result, kind, filter->names[kind], error)))
            return NULL;
    if (!gather(selection, filter, error))
        return NULL;

    Weight *under = g_memdup2(selection->by_stack, result->stack_count * sizeof *under);
    for (uint32_t id = result->stack_count - 1; id > 0; id--)
        weight_add(&under[result->stacks[id].parent_id], under[id]);
    selection->under_stack = under;
    selection->kept = under[0];
    return g_steal_pointer(&selection);
}

void selection_free(Selection *selection)
{
    if (!selection)
        return;
    for (int kind = 0; kind < FILTER_KINDS; kind++)
        g_free(selection->matched[kind]);
    g_free(selection->by_thread);
    g_free(selection->by_stack);
    g_free(selection->under_stack);
    g_free(selection);
}
