#include "analysis/own_cost.h"

#include "analysis/callers.h"
#include "analysis/heap/sites.h"
#include "analysis/system/kernel_time.h"

/* Of the C library's allocator, where a tail call has left no malloc or free on the stack. */
static const char *const allocator_insides[] = {"_int_", "tcache_", "malloc_consolidate", NULL};

/* A library's code runs on behalf of whatever called it. */
#define AS_CALLER (SPENDER_DWELL + 1)

static uint8_t spender_of(const Result *result, uint32_t frame)
{
    const ResultFunction *function = &result->functions[result->frames[frame].function_id];
    const char *module = result->modules[function->module_id].name;
    if (g_str_has_prefix(module, "libdwell-") || g_str_equal(module, STORE_PROBE))
        return SPENDER_DWELL;
    if (frame_is_allocator(result, frame))
        return SPENDER_ALLOCATOR;
    if (!frame_is_library(result, frame))
        return SPENDER_PROGRAM;
    return starts_with_any(function->name, allocator_insides) ? SPENDER_ALLOCATOR : AS_CALLER;
}

Spender *own_cost_spenders(const Result *result)
{
    g_autofree uint8_t *by_location = g_new0(uint8_t, result->location_count);
    for (uint32_t id = 1; id < result->location_count; id++)
        by_location[id] = spender_of(result, result->locations[id].first_frame);
    Spender *spenders = g_new0(Spender, result->stack_count);
    for (uint32_t id = 1; id < result->stack_count; id++) {
        uint8_t own = by_location[result->stacks[id].location_id];
        Spender caller = spenders[result->stacks[id].parent_id];
        /* A hook calls what the program asked for: read() is still the program's work. */
        if (own == AS_CALLER)
            own = caller == SPENDER_DWELL && !stack_is_in_kernel(result, id) ? SPENDER_PROGRAM
                                                                             : caller;
        spenders[id] = own;
    }
    return spenders;
}

Selection *own_cost_remove(const Selection *selection)
{
    const Result *result = selection->result;
    if (!result_has_analysis(result, "calls") && !result_has_analysis(result, "heap") &&
        !result_has_analysis(result, "watch"))
        return NULL;
    g_autofree Spender *spenders = own_cost_spenders(result);
    g_autofree bool *is_own = g_new(bool, result->stack_count);
    for (uint32_t id = 0; id < result->stack_count; id++)
        is_own[id] = spenders[id] == SPENDER_DWELL;
    return selection_without(selection, is_own);
}
