#include "analysis/calls/timings.h"

#include "analysis/table.h"
#include "analysis/units.h"

static void clear_timing(void *data)
{
    g_array_unref(((FunctionTiming *)data)->buckets);
}

static void add_timing(StoreTiming *sum, const StoreTiming *more)
{
    if (more->calls > 0) {
        sum->least_ns = sum->calls > 0 ? MIN(sum->least_ns, more->least_ns) : more->least_ns;
        sum->most_ns = MAX(sum->most_ns, more->most_ns);
    }
    sum->calls += more->calls;
    sum->abandoned += more->abandoned;
    sum->untimed += more->untimed;
    sum->total_ns += more->total_ns;
    sum->probe_ns = MAX(sum->probe_ns, more->probe_ns);
}

static int shortest_first(const void *left, const void *right)
{
    const StoreTimingBucket *a = left, *b = right;
    return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

/* The length that `percent` of the calls do not exceed. */
static int64_t percentile(const FunctionTiming *timing, int percent)
{
    const StoreTimingBucket *buckets = (const StoreTimingBucket *)timing->buckets->data;
    int64_t calls = 0;
    for (unsigned i = 0; i < timing->buckets->len; i++)
        calls += buckets[i].calls;
    if (calls == 0 || timing->sum.calls == 0)
        return STORE_UNKNOWN;
    int64_t rank = (int64_t)(((__int128)calls * percent + 99) / 100);
    if (rank == calls)
        return timing->sum.most_ns;
    for (; rank > buckets->calls; buckets++)
        rank -= buckets->calls;
    return CLAMP((buckets->from_ns + buckets->to_ns) / 2, timing->sum.least_ns,
                 timing->sum.most_ns);
}

static int longest_total_first(const void *left, const void *right)
{
    const FunctionTiming *a = left, *b = right;
    return (a->sum.total_ns < b->sum.total_ns) - (a->sum.total_ns > b->sum.total_ns);
}

static bool admits(const Selection *selection, uint32_t function_id)
{
    const bool *chosen = selection->matched[FILTER_FUNCTION];
    return (!chosen || chosen[function_id]) &&
           selection_admits_module(selection, selection->result->functions[function_id].module_id);
}

GArray *timings_select(const Selection *selection)
{
    const Result *result = selection->result;
    GArray *timings = g_array_new(false, false, sizeof(FunctionTiming));
    g_array_set_clear_func(timings, clear_timing);
    g_autofree unsigned *places = g_new0(unsigned, result->function_count); /* counted from 1 */
    for (uint32_t i = 1; i < result->timing_count; i++) {
        uint32_t id = result_callee(result, result->timings[i].callee_id);
        if (!admits(selection, id))
            continue;
        if (!places[id]) {
            FunctionTiming added = {
                .function_id = id,
                .sum = {.least_ns = STORE_UNKNOWN, .most_ns = STORE_UNKNOWN},
                .buckets = g_array_new(false, false, sizeof(StoreTimingBucket)),
            };
            places[id] = g_array_append_val(timings, added)->len;
        }
        add_timing(&g_array_index(timings, FunctionTiming, places[id] - 1).sum,
                   &result->timings[i]);
    }
    for (uint32_t i = 1; i < result->timing_bucket_count; i++) {
        const StoreTimingBucket *bucket = &result->timing_buckets[i];
        unsigned place = places[result_callee(result, bucket->callee_id)];
        if (place && bucket->calls > 0)
            g_array_append_vals(g_array_index(timings, FunctionTiming, place - 1).buckets, bucket,
                                1);
    }
    for (unsigned i = 0; i < timings->len; i++) {
        FunctionTiming *timing = &g_array_index(timings, FunctionTiming, i);
        g_array_sort(timing->buckets, shortest_first);
        timing->median_ns = percentile(timing, 50);
        timing->p99_ns = percentile(timing, 99);
    }
    g_array_sort(timings, longest_total_first);
    return timings;
}

void timings_warn(const Selection *selection, const GArray *timings, GPtrArray *warnings)
{
    int64_t untimed = 0;
    for (unsigned i = 0; i < timings->len; i++)
        untimed += g_array_index(timings, FunctionTiming, i).sum.untimed;
    if (untimed > 0)
        messages_add(warnings,
                     "%s of the traced calls could not be timed, and are in none of the lengths.",
                     units_count(untimed).text);
    if (timings->len > 0 && (selection->has_range || selection->matched[FILTER_THREAD] ||
                             selection->matched[FILTER_PROCESS]))
        messages_add(warnings, "Timings are of the whole recording: they do not follow --thread, "
                               "--process, --from or --to.");
}
