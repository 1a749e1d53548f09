/* What a program said of single moments: its marks, and its counters' values. */
#include "analysis/regions/caveats.h"
#include "analysis/regions/spans.h"
#include "analysis/regions/sums.h"
#include "analysis/view.h"

static const Column mark_columns[] = {
    {"name", COLUMN_TEXT, "Mark", false},
    {"count", COLUMN_COUNT, "Count", false},
    {"first_ns", COLUMN_TIME, "First", false, .shows_zero = true},
    {"last_ns", COLUMN_TIME, "Last", false, .shows_zero = true},
    {0},
};

static const Column counter_columns[] = {
    {"name", COLUMN_TEXT, "Counter", false},   {"pid", COLUMN_ID, "PID", true},
    {"process", COLUMN_TEXT, "Process", true}, {"count", COLUMN_COUNT, "Values", false},
    {"min", COLUMN_NUMBER, "Min", false},      {"mean", COLUMN_NUMBER, "Mean", false},
    {"max", COLUMN_NUMBER, "Max", false},      {"last", COLUMN_NUMBER, "Last", false},
    {"last_ns", COLUMN_TIME, NULL, false},     {0},
};

typedef struct {
    int64_t count, first_ns, last_ns;
} Sightings;

/* By the first region of each name; NULL if the result is damaged. */
static Sightings *find_sightings(const Selection *selection, GError **error)
{
    Selection whole_run = *selection;
    whole_run.from_ns = 0;
    whole_run.to_ns = FILTER_NO_END;
    g_autoptr(GArray) spans = region_spans_read(&whole_run, error);
    if (!spans)
        return NULL;
    g_autofree uint32_t *namesakes = region_tree_namesakes(selection->result);
    Sightings *all = g_new0(Sightings, result_regions(selection->result).region_count);
    for (unsigned i = 0; i < spans->len; i++) {
        const StoreRegionSpan *span = &g_array_index(spans, StoreRegionSpan, i);
        Sightings *seen = &all[namesakes[span->region_id]];
        seen->first_ns = seen->count++ ? MIN(seen->first_ns, span->end_ns) : span->end_ns;
        seen->last_ns = MAX(seen->last_ns, span->end_ns);
    }
    return all;
}

static bool fill_marks(const Query *query, Table *table, GError **error)
{
    const Selection *selection = query->selection;
    g_autofree Sightings *sightings = find_sightings(selection, error);
    if (!sightings)
        return false;
    g_autoptr(GArray) sums = region_sums_by_name(selection);
    for (unsigned i = 0; i < sums->len; i++) {
        const RegionSum *sum = region_sum_at(sums, i);
        Sightings seen = sightings[sum->region - result_regions(selection->result).regions];
        if (sum->region->kind == STORE_REGION_MARK)
            TABLE_ADD(table, {.text = sum->region->name}, {.integer = sum->total.count},
                      {.integer = seen.count ? seen.first_ns : STORE_UNKNOWN},
                      {.integer = seen.count >= sum->total.count ? seen.last_ns : STORE_UNKNOWN});
    }
    regions_warn_of_totals(selection, table->warnings);
    if (region_spans_dropped(selection, STORE_REGION_MARK) > 0)
        messages_add(table->notes, "Frequent marks are all counted, but only some have a time.");
    return true;
}

static bool fill_counters(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GArray) sums = region_sums_by_name(query->selection);
    for (unsigned i = 0; i < sums->len; i++) {
        const RegionSum *sum = region_sum_at(sums, i);
        const StoreRegionTotal *total = &sum->total;
        const StoreProcess *process = &query->selection->result->processes[sum->process_id];
        if (sum->region->kind == STORE_REGION_COUNTER)
            TABLE_ADD(table, {.text = sum->region->name}, {.integer = process->pid},
                      {.text = process->name}, {.integer = total->count},
                      {.real = total->least_value}, {.real = total->mean_value},
                      {.real = total->most_value}, {.real = total->last_value},
                      {.integer = total->last_ns});
    }
    regions_warn_of_totals(query->selection, table->warnings);
    if (table->rows->len > 0)
        messages_add(table->notes,
                     "The mean is of the values that were set, however long each held.");
    return true;
}

const View view_marks = {
    .name = "marks",
    .purpose = "the moments that the program marked",
    .columns = mark_columns,
    .basis = BASIS_REGIONS,
    .fill = fill_marks,
};

const View view_user_counters = {
    .name = "user-counters",
    .purpose = "the values of the program's own counters",
    .columns = counter_columns,
    .basis = BASIS_REGIONS,
    .ignores_region = true,
    .fill = fill_counters,
};
