#include "analysis/system/kernel_time.h"

#include "analysis/callers.h"

bool stack_is_in_kernel(const Result *result, uint32_t stack_id)
{
    uint32_t function_id = stack_leaf_function(result, stack_id);
    return stack_id != 0 && store_module_is_kernel(result_module_of(result, function_id));
}

uint32_t kernel_entry_stack(const Result *result, uint32_t stack_id)
{
    while (stack_is_in_kernel(result, result->stacks[stack_id].parent_id))
        stack_id = result->stacks[stack_id].parent_id;
    return stack_id;
}

Selection *kernel_time_fold(const Selection *selection)
{
    const Result *result = selection->result;
    g_autofree bool *none = g_new0(bool, result->stack_count);
    Selection *folded = selection_without(selection, none);
    for (uint32_t id = result->stack_count; id-- > 1;) {
        uint32_t parent_id = result->stacks[id].parent_id;
        if (!stack_is_in_kernel(result, parent_id))
            continue;
        weight_add(&folded->by_stack[parent_id], folded->by_stack[id]);
        folded->by_stack[id] = folded->under_stack[id] = (Weight){0};
    }
    return folded;
}
