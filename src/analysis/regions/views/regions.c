/* How long regions and frames took: by name, by their nesting, and one by one. */
#include "analysis/regions/caveats.h"
#include "analysis/regions/spans.h"
#include "analysis/regions/sums.h"
#include "analysis/view.h"

#define BRIEF_TREE_ROWS 100
#define STRAY_END "[stray end]"

/* clang-format off */
#define SUM_COLUMNS \
    {"name", COLUMN_FUNCTION, "Region", false}, \
    {"kind", COLUMN_TEXT, "Kind", false}, \
    {"count", COLUMN_COUNT, "Count", false}, \
    {"total_ns", COLUMN_TIME, "Total", false}, \
    {"self_ns", COLUMN_TIME, "Self", false}, \
    {"min_ns", COLUMN_TIME, "Min", true, .shows_zero = true}, \
    {"median_ns", COLUMN_TIME, "Median", false, .shows_zero = true}, \
    {"mean_ns", COLUMN_TIME, "Mean", true, .shows_zero = true}, \
    {"p99_ns", COLUMN_TIME, "p99", false, .shows_zero = true}, \
    {"max_ns", COLUMN_TIME, "Max", false, .shows_zero = true}, \
    {"unfinished", COLUMN_COUNT, "Open", false}, \
    {"unfinished_ns", COLUMN_TIME, NULL, false}
/* clang-format on */

static const Column name_columns[] = {SUM_COLUMNS, {0}};
static const Column tree_columns[] = {{"depth", COLUMN_DEPTH, NULL, false}, SUM_COLUMNS, {0}};

static const Column instance_columns[] = {
    {"name", COLUMN_FUNCTION, "Region", false},
    {"kind", COLUMN_TEXT, NULL, false},
    {"elapsed_ns", COLUMN_TIME, "Elapsed", false, .shows_zero = true},
    {"start_ns", COLUMN_TIME, "Start", false, .shows_zero = true},
    {"end_ns", COLUMN_TIME, NULL, false},
    {"pid", COLUMN_ID, NULL, false},
    {"tid", COLUMN_ID, "TID", false},
    {"thread", COLUMN_TEXT, "Thread", true},
    {0},
};

static void add_row(Table *table, const RegionSum *sum, uint32_t depth)
{
    const StoreRegionTotal *total = &sum->total;
    StoreRegionKind kind = sum->region->kind;
    bool has_length = region_has_length(kind);
    const Cell cells[] = {
        {.integer = depth},
        {.text = kind == STORE_REGION_STRAY_END ? STRAY_END : sum->region->name},
        {.text = region_kind_name(kind)},
        {.integer = total->count},
        {.integer = total->total_ns},
        {.integer = total->self_ns},
        {.integer = has_length ? total->least_ns : STORE_UNKNOWN},
        {.integer = has_length ? sum->median_ns : STORE_UNKNOWN},
        {.integer = has_length ? sum->mean_ns : STORE_UNKNOWN},
        {.integer = has_length ? sum->p99_ns : STORE_UNKNOWN},
        {.integer = has_length ? total->most_ns : STORE_UNKNOWN},
        {.integer = total->unfinished},
        {.integer = total->unfinished_ns},
    };
    table_add(table, cells + !table_is_tree(table), table->column_count);
}

/* Text goes without the columns that would say the same in every row. */
static void prepare(Table *table, const GArray *sums)
{
    bool has_kinds = false, has_open = false;
    for (unsigned i = 0; i < sums->len; i++) {
        has_kinds |= region_sum_at(sums, i)->region->kind != STORE_REGION_NESTED;
        has_open |= region_sum_at(sums, i)->total.unfinished > 0;
    }
    table_set_columns(table, table->columns);
    for (Column *column = table->own_columns; column->name; column++)
        if ((!has_kinds && g_str_equal(column->name, "kind")) ||
            (!has_open && g_str_equal(column->name, "unfinished")))
            column->heading = NULL;
    if (sums->len > 0)
        messages_add(table->notes,
                     "Elapsed time, summed over threads. The median and p99 are within %s.%s "
                     "--region NAME narrows other views to a region.",
                     units_share(REGION_PERCENTILE_ERROR).text,
                     has_open ? " Open instances are only in the total and self time." : "");
}

static bool fill_names(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GArray) all = region_sums_by_name(query->selection);
    g_autoptr(GArray) sums = g_array_new(false, false, sizeof(RegionSum));
    for (unsigned i = 0; i < all->len; i++)
        if (region_has_length(region_sum_at(all, i)->region->kind))
            g_array_append_vals(sums, region_sum_at(all, i), 1);
    regions_warn_of_totals(query->selection, table->warnings);
    prepare(table, sums);
    for (unsigned i = 0; i < sums->len; i++)
        add_row(table, region_sum_at(sums, i), 0);
    return true;
}

static int worthiest_first(const void *left, const void *right, void *context)
{
    const int64_t *worth = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (worth[a] < worth[b]) - (worth[a] > worth[b]);
}

/* The ids of the regions that have a sum. None is worth less than its children, so parents lead. */
static GArray *rank_nodes(ResultRegions all, const RegionSum *const *by_id)
{
    g_autofree int64_t *worth = g_new0(int64_t, all.region_count);
    for (uint32_t id = all.region_count - 1; id > 0; id--) {
        worth[id] = MAX(worth[id], by_id[id] ? by_id[id]->total.total_ns : 0);
        worth[all.regions[id].parent_id] = MAX(worth[all.regions[id].parent_id], worth[id]);
    }
    GArray *ids = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t id = 1; id < all.region_count; id++)
        if (by_id[id])
            g_array_append_val(ids, id);
    g_array_sort_with_data(ids, worthiest_first, worth);
    return ids;
}

static bool fill_tree(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    const Result *result = query->selection->result;
    ResultRegions all = result_regions(result);
    g_autoptr(GArray) sums = region_sums_by_node(query->selection);
    g_autofree const RegionSum **by_id = g_new0(const RegionSum *, all.region_count);
    for (unsigned i = 0; i < sums->len; i++)
        if (region_sum_at(sums, i)->region->kind != STORE_REGION_COUNTER)
            by_id[region_sum_at(sums, i)->region - all.regions] = region_sum_at(sums, i);
    g_autoptr(GArray) ids = rank_nodes(all, by_id);
    unsigned limit = query->brief ? BRIEF_TREE_ROWS : query->top;
    if (limit && ids->len > limit) {
        messages_add(table->notes, "The %u longest of %s rows; --top N or --all shows more.", limit,
                     units_count(ids->len).text);
        g_array_set_size(ids, limit);
    }

    g_autofree RegionPlace *places = region_tree_lay_out(result, ids);
    g_autoptr(GArray) listed = g_array_new(false, false, sizeof(RegionSum));
    g_array_set_size(listed, ids->len);
    for (uint32_t id = 1; id < all.region_count; id++)
        if (by_id[id] && places[id].end)
            g_array_index(listed, RegionSum, places[id].position) = *by_id[id];
    regions_warn_of_totals(query->selection, table->warnings);
    prepare(table, listed);
    for (unsigned i = 0; i < listed->len; i++) {
        const RegionSum *sum = region_sum_at(listed, i);
        add_row(table, sum, places[sum->region - all.regions].depth);
    }
    return true;
}

static void note_way_in(const Result *result, const StoreRegionSpan *span, Table *table)
{
    bool is_frame = result_regions(result).regions[span->region_id].kind == STORE_REGION_FRAME;
    const StoreThread *thread = &result->threads[span->thread_id];
    messages_add(table->notes,
                 "To see what the longest did: --view top-down --%s %d --from %.6f --to %.6f",
                 is_frame ? "process" : "thread",
                 is_frame ? result->processes[thread->process_id].pid : thread->tid,
                 (double)span->start_ns / 1e9, (double)span->end_ns / 1e9 + 1e-6);
}

static bool fill_instances(const Query *query, Table *table, GError **error)
{
    const Selection *selection = query->selection;
    const Result *result = selection->result;
    const bool *matched = selection->matched[FILTER_REGION];
    g_autoptr(GArray) spans = region_spans_read(selection, error);
    if (!spans)
        return false;
    const StoreRegionSpan *longest = NULL;
    for (unsigned i = 0; i < spans->len; i++) {
        const StoreRegionSpan *span = &g_array_index(spans, StoreRegionSpan, i);
        const StoreRegion *region = &result_regions(result).regions[span->region_id];
        const StoreThread *thread = &result->threads[span->thread_id];
        if (!region_has_length(region->kind) || (matched && !matched[span->region_id]))
            continue;
        if (!longest || span->end_ns - span->start_ns > longest->end_ns - longest->start_ns)
            longest = span;
        TABLE_ADD(table, {.text = region->name}, {.text = region_kind_name(region->kind)},
                  {.integer = span->end_ns - span->start_ns}, {.integer = span->start_ns},
                  {.integer = span->end_ns}, {.integer = result->processes[thread->process_id].pid},
                  {.integer = thread->tid}, {.text = thread->name});
    }
    table_sort(table, "elapsed_ns", "start_ns");
    regions_warn_of_stacks(selection, table->warnings);
    if (region_spans_dropped(selection, STORE_REGION_NESTED) +
            region_spans_dropped(selection, STORE_REGION_FRAME) >
        0)
        messages_add(table->warnings, "Of short and frequent instances, only some were kept one by "
                                      "one. --view regions covers all.");
    if (longest)
        note_way_in(result, longest, table);
    return true;
}

const View view_regions = {
    .name = "regions",
    .purpose = "how long the program's own regions and frames took",
    .columns = name_columns,
    .basis = BASIS_REGIONS,
    .fill = fill_names,
};

const View view_region_tree = {
    .name = "region-tree",
    .purpose = "those regions, and marks, by their nesting",
    .columns = tree_columns,
    .basis = BASIS_REGIONS,
    .fill = fill_tree,
};

const View view_region_instances = {
    .name = "region-instances",
    .purpose = "single instances of them, the longest first",
    .columns = instance_columns,
    .basis = BASIS_REGIONS,
    .fill = fill_instances,
};
