#include "analysis/hardware/event.h"

#include <math.h>

#include "analysis/filter.h"

Counts counts_of_result(const Result *result)
{
    Counts counts = {
        .counters = result->counters + 1,
        .counter_count = result->counter_count - 1,
        .elapsed_ns = result->run.elapsed_ns,
        .pipeline_models = result->run.pipeline_models,
    };
    for (uint32_t i = 1; i < result->total_count; i++)
        counts.cpu_ns += result->totals[i].cpu_ns;
    return counts;
}

static Event event_among(const StoreCounter *counters, size_t count, const char *name)
{
    Event event = {.count = STORE_UNKNOWN, .is_precise = true, .sees_kernel = true};
    int64_t enabled_ns = 0, running_ns = 0;
    for (const StoreCounter *counter = counters; counter < counters + count; counter++) {
        if (!g_str_equal(counter->name, name))
            continue;
        event.name = counter->name;
        event.problem = event.problem ? event.problem : counter->problem;
        if (counter->count < 0 && !counter->is_sampled)
            continue;
        if (counter->count >= 0)
            event.count = MAX(event.count, 0) + counter->count;
        event.lost_samples += counter->lost_samples;
        event.is_estimate |= store_counter_is_scaled(counter);
        event.is_sampled |= counter->is_sampled;
        event.is_precise &= counter->is_precise;
        event.sees_kernel &= counter->sees_kernel;
        enabled_ns += counter->enabled_ns;
        running_ns += MIN(counter->running_ns, counter->enabled_ns);
    }
    event.is_precise &= event.is_sampled;
    event.counted_share = event.count < 0 ? NAN : share_of(running_ns, enabled_ns);
    return event;
}

Event counts_event(const Counts *counts, const char *name)
{
    return event_among(counts->counters, counts->counter_count, name);
}

Event result_event(const Result *result, const char *name)
{
    return event_among(result->counters + 1, result->counter_count - 1, name);
}

GArray *counts_events(const Counts *counts)
{
    GArray *events = g_array_new(false, false, sizeof(Event));
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < counts->counter_count; i++) {
        if (!g_hash_table_add(seen, (char *)counts->counters[i].name))
            continue;
        Event event = counts_event(counts, counts->counters[i].name);
        g_array_append_val(events, event);
    }
    return events;
}

static void fail_for_unknown_name(const Result *result, const char *name, GError **error)
{
    Counts counts = counts_of_result(result);
    g_autoptr(GArray) events = counts_events(&counts);
    g_autoptr(GString) sampled = g_string_new(NULL);
    for (unsigned i = 0; i < events->len; i++)
        if (g_array_index(events, Event, i).is_sampled)
            g_string_append_printf(sampled, "%s%s", sampled->len ? ", " : "Events in this result: ",
                                   g_array_index(events, Event, i).name);
    g_set_error(error, ANALYSIS_ERROR, ANALYSIS_ERROR_NO_MEASURE,
                "there is no measure '%s': use cpu, wait, idle or wall.\n"
                "For the heap: allocations, allocated, peak, leaked or short-lived.\n"
                "%s. To record an event: dwell run -e EVENT COMMAND",
                name, sampled->len ? sampled->str : "This result has no sampled events");
}

bool *event_counters(const Result *result, const char *name, GError **error)
{
    Event event = result_event(result, name);
    if (event.is_sampled) {
        bool *counters = g_new0(bool, result->counter_count);
        for (uint32_t id = 1; id < result->counter_count; id++)
            counters[id] = g_str_equal(result->counters[id].name, name);
        return counters;
    }
    if (!event.name)
        fail_for_unknown_name(result, name, error);
    else if (event.count < 0)
        g_set_error(error, ANALYSIS_ERROR, ANALYSIS_ERROR_NO_MATCH, "%s: %s was not counted.\n%s",
                    result->path, name,
                    event.problem ? event.problem : "--view counters shows what was.");
    else
        g_set_error(error, ANALYSIS_ERROR, ANALYSIS_ERROR_NO_MATCH,
                    "%s: %s was counted, but not sampled, so it has no stacks.\n"
                    "--view counters shows its count.",
                    result->path, name);
    return NULL;
}
