#include "analysis/timeless.h"

#include "analysis/table.h"

bool result_has_cpu_time(const Result *result)
{
    return !store_run_is_timeless(&result->run) || result->total_count > 1;
}

bool result_require_timeline(const Result *result, const char *what, GError **error)
{
    if (!store_run_is_timeless(&result->run))
        return true;
    g_set_error(error, ANALYSIS_ERROR, ANALYSIS_ERROR_NO_MATCH,
                "%s has no timeline, which %s.\n"
                "It was imported from sums by stack. `dwell run` records when each sample fell.",
                result->path, what);
    return false;
}

void timeless_warn_of_cpu_time(const Result *result, GPtrArray *warnings)
{
    if (result_has_cpu_time(result))
        return;
    g_autoptr(GString) names = g_string_new(NULL);
    for (uint32_t id = 1; id < result->counter_count; id++)
        g_string_append_printf(names, "%s%s", id > 1 ? ", " : "", result->counters[id].name);
    messages_add(warnings, "This profile holds no CPU time. Give --measure one of: %s.",
                 names->str);
}

void timeless_warn_of_threads(const Result *result, GPtrArray *warnings)
{
    if (store_run_is_timeless(&result->run) && result->thread_count <= 1)
        messages_add(warnings,
                     "The imported file names no threads or processes. `dwell run` records them.");
}
