/* How long the traced calls took: in a few figures, and as a histogram. */
#include "analysis/calls/timings.h"
#include "analysis/view.h"

#define BRIEF_BARS 24

static const Column timing_columns[] = {
    {"function", COLUMN_FUNCTION, "Function", false},
    {"module", COLUMN_TEXT, "Module", true},
    {"calls", COLUMN_COUNT, "Calls", false},
    {"min_ns", COLUMN_TIME, "Min", false, .shows_zero = true},
    {"median_ns", COLUMN_TIME, "Median", false, .shows_zero = true},
    {"mean_ns", COLUMN_TIME, "Mean", true, .shows_zero = true},
    {"p99_ns", COLUMN_TIME, "p99", false, .shows_zero = true},
    {"max_ns", COLUMN_TIME, "Max", false, .shows_zero = true},
    {"total_ns", COLUMN_TIME, "Total", false},
    {"abandoned", COLUMN_COUNT, "Abandoned", true},
    {"untimed", COLUMN_COUNT, NULL, false},
    {"probe_ns", COLUMN_TIME, NULL, false},
    {0},
};

static const Column histogram_columns[] = {
    {"function", COLUMN_FUNCTION, "Function", false},
    {"module", COLUMN_TEXT, NULL, false},
    {"from_ns", COLUMN_TIME, "From", false, .shows_zero = true},
    {"to_ns", COLUMN_TIME, "To", false},
    {"calls", COLUMN_COUNT, "Calls", false},
    {"share", COLUMN_BAR, "Share", false},
    {0},
};

static GArray *select_and_warn(const Selection *selection, Table *table)
{
    GArray *timings = timings_select(selection);
    if (selection->result->timing_count <= 1)
        messages_add(table->warnings,
                     "No calls were timed in this recording. Choose functions with "
                     "`dwell run --trace PATTERN COMMAND`.");
    timings_warn(selection, timings, table->warnings);
    return timings;
}

static bool fill_timings(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    const Result *result = query->selection->result;
    g_autoptr(GArray) timings = select_and_warn(query->selection, table);
    int64_t probe_ns = 0, abandoned = 0;
    for (unsigned i = 0; i < timings->len; i++) {
        const FunctionTiming *timing = &g_array_index(timings, FunctionTiming, i);
        const StoreTiming *sum = &timing->sum;
        TABLE_ADD(
            table, {.text = result->functions[timing->function_id].name},
            {.text = result_module_of(result, timing->function_id)->name}, {.integer = sum->calls},
            {.integer = sum->least_ns}, {.integer = timing->median_ns},
            {.integer = sum->calls ? sum->total_ns / sum->calls : STORE_UNKNOWN},
            {.integer = timing->p99_ns}, {.integer = sum->most_ns}, {.integer = sum->total_ns},
            {.integer = sum->abandoned}, {.integer = sum->untimed}, {.integer = sum->probe_ns});
        probe_ns = MAX(probe_ns, sum->probe_ns);
        abandoned += sum->abandoned;
    }
    if (timings->len > 0)
        messages_add(table->notes,
                     "Elapsed time from entry to return, less the probe's %s. The median and p99 "
                     "are within %s.",
                     units_time(probe_ns).text, units_share(TIMING_PERCENTILE_ERROR).text);
    if (abandoned > 0)
        messages_add(table->notes,
                     "Abandoned calls (%s) have no length: an exception or longjmp left them, or "
                     "they were still running at the end.",
                     units_count(abandoned).text);
    return true;
}

/* The range of all lengths that share their first `bits` binary digits with the bucket's. */
static StoreTimingBucket widen(StoreTimingBucket bucket, int bits)
{
    int64_t width = INT64_C(1) << MAX((int)g_bit_storage((gulong)bucket.from_ns) - bits, 0);
    bucket.from_ns -= bucket.from_ns % width;
    bucket.to_ns = MAX(bucket.to_ns, bucket.from_ns + width);
    return bucket;
}

static GArray *merge_buckets(const GArray *buckets, int bits)
{
    GArray *bars = g_array_new(false, false, sizeof(StoreTimingBucket));
    for (unsigned i = 0; i < buckets->len; i++) {
        StoreTimingBucket bar = widen(g_array_index(buckets, StoreTimingBucket, i), bits);
        StoreTimingBucket *last = i ? &g_array_index(bars, StoreTimingBucket, bars->len - 1) : NULL;
        if (last && last->from_ns == bar.from_ns) {
            last->to_ns = MAX(last->to_ns, bar.to_ns);
            last->calls += bar.calls;
        } else {
            g_array_append_val(bars, bar);
        }
    }
    return bars;
}

/* The finest bars of which there are at most `most`, or else one for each power of two. */
static GArray *bars_of(const FunctionTiming *timing, unsigned most)
{
    GArray *bars = merge_buckets(timing->buckets, 64);
    for (int bits = 4; bits > 0 && bars->len > most; bits--) {
        g_array_unref(bars);
        bars = merge_buckets(timing->buckets, bits);
    }
    return bars;
}

static bool fill_histogram(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    const Result *result = query->selection->result;
    g_autoptr(GArray) timings = select_and_warn(query->selection, table);
    for (unsigned i = 0; i < timings->len; i++) {
        const FunctionTiming *timing = &g_array_index(timings, FunctionTiming, i);
        g_autoptr(GArray) bars =
            bars_of(timing, query->brief ? BRIEF_BARS / timings->len : G_MAXUINT);
        for (unsigned at = 0; at < bars->len; at++) {
            const StoreTimingBucket *bar = &g_array_index(bars, StoreTimingBucket, at);
            TABLE_ADD(table, {.text = result->functions[timing->function_id].name},
                      {.text = result_module_of(result, timing->function_id)->name},
                      {.integer = bar->from_ns}, {.integer = bar->to_ns}, {.integer = bar->calls},
                      {.real = share_of(bar->calls, MAX(timing->sum.calls, bar->calls))});
        }
    }
    if (timings->len > 0)
        messages_add(table->notes, "Ranges widen with the length, and empty ones are left out.%s",
                     timings->len > 1 ? " --function NAME shows one function." : "");
    return true;
}

const View view_timings = {
    .name = "timings",
    .purpose = "how long the calls of each --trace function took",
    .columns = timing_columns,
    .basis = BASIS_WAITS,
    .ignores_region = true,
    .fill = fill_timings,
};

const View view_timing_histogram = {
    .name = "timing-histogram",
    .purpose = "those calls by their length",
    .columns = histogram_columns,
    .basis = BASIS_WAITS,
    .ignores_region = true,
    .fill = fill_histogram,
};
