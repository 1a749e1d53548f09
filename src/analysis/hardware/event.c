#include "analysis/hardware/event.h"

#include <math.h>
#include <string.h>

#include "analysis/hardware/pipelines.h"
#include "store/watch_rows.h"

Counts counts_of_result(const Result *result)
{
    Counts counts = {
        .counters = result->counters + 1,
        .counter_count = result->counter_count - 1,
        .elapsed_ns = result->run.elapsed_ns,
        .pipeline_models = result->run.pipeline_models,
        .result = result,
        .includes_idle = g_strcmp0(result->run.scope, "system") == 0,
    };
    for (uint32_t i = 1; i < result->total_count; i++)
        counts.cpu_ns += result->totals[i].cpu_ns;
    return counts;
}

bool counter_is_of_hardware(const StoreCounter *counter)
{
    return g_strcmp0(counter->pmu, "software") != 0 && g_strcmp0(counter->pmu, "rusage") != 0 &&
           !store_counter_is_of_writes(counter);
}

static Event event_among(const StoreCounter *counters, size_t count, const char *name)
{
    Event event = {.count = STORE_UNKNOWN, .is_precise = true, .sees_kernel = true};
    int64_t running_ns = 0;
    for (const StoreCounter *counter = counters; counter < counters + count; counter++) {
        if (!g_str_equal(counter->name, name))
            continue;
        event.name = counter->name;
        event.is_of_writes = store_counter_is_of_writes(counter);
        event.problem = event.problem ? event.problem : counter->problem;
        if (counter->count < 0 && !counter->is_sampled)
            continue;
        if (counter->count >= 0)
            event.count = MAX(event.count, 0) + counter->count;
        event.lost_samples += counter->lost_samples;
        event.is_estimate |= store_counter_is_scaled(counter);
        event.is_sampled |= counter->is_sampled;
        event.is_of_hardware |= counter_is_of_hardware(counter);
        event.is_precise &= counter->is_precise;
        event.sees_kernel &= counter->sees_kernel;
        event.enabled_ns += counter->enabled_ns;
        running_ns += MIN(counter->running_ns, counter->enabled_ns);
    }
    event.is_precise &= event.is_sampled;
    event.counted_share = event.count < 0 ? NAN : share_of(running_ns, event.enabled_ns);
    return event;
}

static void add_samples(const Result *result, GArray *events, GHashTable *indexes)
{
    g_autofree Weight *by_counter = g_new0(Weight, result->counter_count);
    for (uint32_t i = 1; i < result->counter_total_count; i++) {
        const ResultCounterTotal *total = &result->counter_totals[i];
        weight_add(&by_counter[total->counter_id], (Weight){total->count, total->samples});
    }
    for (uint32_t id = 1; id < result->counter_count; id++) {
        unsigned index = GPOINTER_TO_UINT(g_hash_table_lookup(indexes, result->counters[id].name));
        weight_add(&g_array_index(events, Event, index).sampled, by_counter[id]);
    }
}

GArray *counts_events(const Counts *counts)
{
    GArray *events = g_array_new(false, false, sizeof(Event));
    g_autoptr(GArray) pipelines = pipelines_of(counts);
    g_autoptr(GHashTable) indexes = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < counts->counter_count; i++) {
        const char *name = counts->counters[i].name;
        if (g_hash_table_contains(indexes, name))
            continue;
        g_hash_table_insert(indexes, (char *)name, GUINT_TO_POINTER(events->len));
        Event event = event_among(counts->counters, counts->counter_count, name);
        event.includes_idle = counts->includes_idle;
        event.is_of_pipeline = pipelines_use(pipelines, name);
        g_array_append_val(events, event);
    }
    if (counts->result)
        add_samples(counts->result, events, indexes);
    return events;
}

Event result_event(const Result *result, const char *name)
{
    Counts counts = counts_of_result(result);
    g_autoptr(GArray) events = counts_events(&counts);
    for (unsigned i = 0; i < events->len; i++)
        if (g_str_equal(event_at(events, i)->name, name))
            return *event_at(events, i);
    return (Event){.count = STORE_UNKNOWN};
}

bool events_have_any(const GArray *events)
{
    for (unsigned i = 0; i < events->len; i++)
        if (event_at(events, i)->count >= 0 || event_at(events, i)->is_sampled)
            return true;
    return false;
}

GArray *result_sampled_events(const Result *result)
{
    Counts counts = counts_of_result(result);
    GArray *events = counts_events(&counts);
    for (unsigned i = events->len; i-- > 0;)
        if (!event_at(events, i)->is_sampled || event_at(events, i)->is_of_pipeline)
            g_array_remove_index(events, i);
    return events;
}

bool event_is_kind(const char *name, const char *generic)
{
    size_t length = strcspn(name, ":");
    return length == strlen(generic) && strncmp(name, generic, length) == 0;
}

static bool has_modifier(const char *name, char modifier)
{
    return strchr(name + strcspn(name, ":"), modifier);
}

const Event *events_find_peer(const GArray *events, const char *generic, const char *peer)
{
    for (unsigned i = 0; i < events->len; i++) {
        const char *name = event_at(events, i)->name;
        if (event_is_kind(name, generic) && has_modifier(name, 'u') == has_modifier(peer, 'u') &&
            has_modifier(name, 'k') == has_modifier(peer, 'k'))
            return event_at(events, i);
    }
    return NULL;
}

static void fail_for_unknown_name(const Result *result, const char *name, GError **error)
{
    g_autoptr(GArray) events = result_sampled_events(result);
    g_autoptr(GString) sampled = g_string_new(NULL);
    for (unsigned i = 0; i < events->len; i++)
        g_string_append_printf(sampled, "%s%s", i ? ", " : "", event_at(events, i)->name);
    g_set_error(error, ANALYSIS_ERROR, ANALYSIS_ERROR_NO_MEASURE,
                "there is no measure '%s': use cpu, wait, idle or wall.\n"
                "For the heap: allocations, allocated, peak, leaked or short-lived.\n"
                "%s%s%s.\nTo record an event: dwell run -e EVENT COMMAND",
                name, result->path, sampled->len ? " has the events " : " has no sampled events",
                sampled->str);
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
        g_set_error(error, ANALYSIS_ERROR, ANALYSIS_ERROR_NO_MATCH, "%s: %s was not counted: %s",
                    result->path, name,
                    event.problem ? event.problem : "--view counters shows what was.");
    else
        g_set_error(error, ANALYSIS_ERROR, ANALYSIS_ERROR_NO_MATCH,
                    "%s: %s was counted, but not sampled, so it has no stacks.\n"
                    "--view counters shows its count.",
                    result->path, name);
    return NULL;
}

const char *event_identifier(const char *name, GHashTable *taken)
{
    g_autofree char *stem = g_strconcat(g_ascii_isalpha(*name) ? "" : "event_", name, NULL);
    char *identifier = g_strdup(g_strcanon(stem, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_'));
    for (unsigned number = 2; g_hash_table_contains(taken, identifier); number++) {
        g_free(identifier);
        identifier = g_strdup_printf("%s_%u", stem, number);
    }
    g_hash_table_add(taken, identifier);
    return identifier;
}
