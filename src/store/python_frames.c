#include "store/python_frames.h"

#include "store/scan.h"

static const char *const telling_names[] = {
    "gc_collect_main",
    "_PyGC_Collect",
    "take_gil",
    NULL,
};

static bool is_python_module(const char *name)
{
    return g_str_equal(name, "[python]");
}

static bool is_interpreter_module(const char *name)
{
    return g_str_equal(name, "python") || g_str_has_prefix(name, "python3") ||
           g_str_has_prefix(name, "libpython3");
}

bool result_is_python_function(const Result *result, uint32_t function_id)
{
    return function_id && is_python_module(result_module_of(result, function_id)->name);
}

bool result_is_in_interpreter(const Result *result, uint32_t function_id)
{
    return function_id && is_interpreter_module(result_module_of(result, function_id)->name);
}

static bool has_python(const Result *result)
{
    for (uint32_t id = 1; id < result->module_count; id++)
        if (is_python_module(result->modules[id].name))
            return true;
    return false;
}

typedef enum {
    PLACE_OTHER,
    PLACE_PYTHON,
    PLACE_INTERPRETER,
} Place;

static Place place_of(const Result *result, uint32_t location_id)
{
    uint32_t function_id = result_callee(result, location_id);
    if (result_is_python_function(result, function_id))
        return PLACE_PYTHON;
    return result_is_in_interpreter(result, function_id) &&
                   !g_strv_contains(telling_names, result->functions[function_id].name)
               ? PLACE_INTERPRETER
               : PLACE_OTHER;
}

void result_hide_interpreter(Result *result)
{
    if (!has_python(result))
        return;
    g_autofree Place *places = g_new0(Place, result->location_count);
    for (uint32_t id = 1; id < result->location_count; id++)
        places[id] = place_of(result, id);
    ResultStack *stacks = &g_array_index(result->source->rows[STACKS], ResultStack, 0);
    g_autofree bool *in_python = g_new0(bool, result->stack_count);
    for (uint32_t id = 1; id < result->stack_count; id++) {
        Place place = places[stacks[id].location_id];
        in_python[id] = place == PLACE_PYTHON || in_python[stacks[id].parent_id];
        if (in_python[id] && place == PLACE_INTERPRETER) {
            stacks[id] = stacks[stacks[id].parent_id];
            result->source->hides_interpreter = true;
        }
    }
}

bool result_hides_interpreter(const Result *result)
{
    return result->source->hides_interpreter;
}
