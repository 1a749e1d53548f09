#include "analysis/diff/tables.h"

#include <math.h>

#include "analysis/regions/caveats.h"

/* So that the text of all stacks grows no faster than the tree. */
#define MOST_FRAMES 256

#define CHANGE_COLUMNS                                                                             \
    {"function", COLUMN_FUNCTION}, {"module", COLUMN_TEXT}, {"verdict", COLUMN_TEXT},              \
        {"presence", COLUMN_TEXT}, {"scope", COLUMN_TEXT}, {"change", COLUMN_SHARE},               \
        {"margin", COLUMN_SHARE}, {"maybe_margin", COLUMN_SHARE}, {"before_self_ns", COLUMN_TIME}, \
        {"after_self_ns", COLUMN_TIME}, {"before_total_ns", COLUMN_TIME},                          \
        {"after_total_ns", COLUMN_TIME}, {"file", COLUMN_PATH}, {"line", COLUMN_LINE},             \
    {                                                                                              \
        "signature", COLUMN_FUNCTION                                                               \
    }

static const Column function_columns[] = {CHANGE_COLUMNS, {0}};
static const Column stack_columns[] = {CHANGE_COLUMNS, {"stack", COLUMN_TEXT}, {0}};

#define WHOLE_COLUMNS(more, less)                                                                  \
    {"verdict", COLUMN_TEXT}, {"change", COLUMN_SHARE}, {"margin", COLUMN_SHARE},                  \
        {"before_ns", COLUMN_TIME}, {"after_ns", COLUMN_TIME}, {"before_runs", COLUMN_COUNT},      \
        {"after_runs", COLUMN_COUNT}, {"drift", COLUMN_SHARE}, {"drift_removed", COLUMN_FLAG},     \
        {more, COLUMN_COUNT}, {less, COLUMN_COUNT}, {"maybe_" more, COLUMN_COUNT},                 \
    {                                                                                              \
        "maybe_" less, COLUMN_COUNT                                                                \
    }

static const Column whole_columns[] = {WHOLE_COLUMNS("slower", "faster"), {0}};
static const Column amount_columns[] = {WHOLE_COLUMNS("larger", "smaller"), {0}};

static const Column region_columns[] = {
    {"name", COLUMN_TEXT},
    {"kind", COLUMN_TEXT},
    {"verdict", COLUMN_TEXT},
    {"presence", COLUMN_TEXT},
    {"change", COLUMN_SHARE},
    {"margin", COLUMN_SHARE},
    {"maybe_margin", COLUMN_SHARE},
    {"before_count", COLUMN_NUMBER},
    {"after_count", COLUMN_NUMBER},
    {"before_total_ns", COLUMN_TIME},
    {"after_total_ns", COLUMN_TIME},
    {"before_self_ns", COLUMN_TIME},
    {"after_self_ns", COLUMN_TIME},
    {"before_median_ns", COLUMN_TIME},
    {"after_median_ns", COLUMN_TIME},
    {"before_p99_ns", COLUMN_TIME},
    {"after_p99_ns", COLUMN_TIME},
    {0},
};

static Table *start_table(const Diff *diff, const char *view, const Column *columns)
{
    Table *table = table_new(view, columns);
    for (unsigned i = 0; i < diff->warnings->len; i++)
        g_ptr_array_add(table->warnings, g_strdup(diff->warnings->pdata[i]));
    if (columns != region_columns)
        table_set_unit(table, measure_facts(diff->runs->measure)->unit);
    return table;
}

static Cell amount_cell(double value)
{
    return (Cell){.integer = isnan(value) ? STORE_UNKNOWN : llround(value)};
}

static void add_change(Table *table, const Diff *diff, const Change *change, const char *stack)
{
    const CommonFunction *function = matching_function(diff->matching, change->function);
    const Estimate *estimate = change_estimate(change);
    const Cell cells[] = {
        {.text = function->name},
        {.text = function->module},
        {.text = verdict_name(change->verdict, diff->runs->measure)},
        {.text = change_novelty(change) ? change_novelty(change) : "both"},
        {.text = change->scope == SELF ? "self" : "total"},
        {.real = estimate_change(estimate)},
        {.real = estimate->margin / estimate->base},
        {.real = estimate->hint / estimate->base},
        amount_cell(change->estimates[SELF].value[BEFORE]),
        amount_cell(change->estimates[SELF].value[AFTER]),
        amount_cell(change->estimates[TOTAL].value[BEFORE]),
        amount_cell(change->estimates[TOTAL].value[AFTER]),
        {.text = function->file},
        {.integer = function->line ? (int64_t)function->line : STORE_UNKNOWN},
        {.text = function->signature},
        {.text = stack},
    };
    table_add(table, cells, table->column_count);
}

Table *diff_table_of_functions(const Diff *diff, unsigned top)
{
    Table *table = start_table(diff, "functions", function_columns);
    for (unsigned i = 0; i < diff->functions->len && (!top || i < top); i++)
        add_change(table, diff, change_at(diff->functions, i), NULL);
    return table;
}

static char *spell_stack(const Diff *diff, uint32_t node)
{
    const DiffNode *nodes = diff->tree->nodes;
    const char *names[MOST_FRAMES + 2] = {0};
    unsigned first = MOST_FRAMES + 1;
    for (; node && first > 1; node = nodes[node].parent)
        names[--first] = matching_function(diff->matching, nodes[node].function)->name;
    g_autofree char *rest = g_strdup_printf("[%u more]", nodes[node].depth);
    if (node)
        names[--first] = rest;
    return g_strjoinv(" > ", (char **)names + first);
}

bool diff_lists_stack(const Change *change)
{
    const double *self_amount = change->estimates[SELF].value;
    return self_amount[BEFORE] + self_amount[AFTER] > 0 || change->verdict < VERDICT_FOLLOWS;
}

Table *diff_table_of_stacks(const Diff *diff, unsigned top)
{
    Table *table = start_table(diff, "stacks", stack_columns);
    g_autoptr(GArray) stacks = diff_stacks(diff);
    for (unsigned i = 0; i < stacks->len && (!top || table->rows->len < top); i++) {
        const Change *change = change_at(stacks, i);
        if (diff_lists_stack(change))
            add_change(table, diff, change, table_keep(table, spell_stack(diff, change->key)));
    }
    return table;
}

Table *diff_table_of_regions(const Diff *diff, unsigned top)
{
    Table *table = start_table(diff, "regions", region_columns);
    const Run *after = runs_first(diff->runs, AFTER);
    if (diff->regions->len > 0 || regions_require(after->result, table->warnings))
        regions_warn_of_totals(after->selection, table->warnings);
    for (unsigned i = 0; i < diff->regions->len && (!top || i < top); i++) {
        const RegionChange *change = &g_array_index(diff->regions, RegionChange, i);
        const Estimate *total = &change->total;
        TABLE_ADD(
            table, {.text = change->region->name}, {.text = region_kind_name(change->region->kind)},
            {.text = verdict_name(change->verdict, MEASURE_CPU)},
            {.text = region_change_novelty(change) ?: "both"}, {.real = estimate_change(total)},
            {.real = total->margin / total->base}, {.real = total->hint / total->base},
            {.real = change->count[BEFORE]}, {.real = change->count[AFTER]},
            amount_cell(total->value[BEFORE]), amount_cell(total->value[AFTER]),
            amount_cell(change->self_ns[BEFORE]), amount_cell(change->self_ns[AFTER]),
            amount_cell(change->median_ns[BEFORE]), amount_cell(change->median_ns[AFTER]),
            amount_cell(change->p99_ns[BEFORE]), amount_cell(change->p99_ns[AFTER]));
    }
    return table;
}

Table *diff_table_of_whole(const Diff *diff, G_GNUC_UNUSED unsigned top)
{
    Table *table = start_table(
        diff, "summary", measure_is_time(diff->runs->measure) ? whole_columns : amount_columns);
    const Estimate *whole = &diff->whole;
    TABLE_ADD(table, {.text = verdict_name(diff_whole_verdict(diff), diff->runs->measure)},
              {.real = estimate_change(whole)}, {.real = whole->margin / whole->base},
              amount_cell(whole->value[BEFORE]), amount_cell(whole->value[AFTER]),
              {.integer = diff->runs->on_side[BEFORE]}, {.integer = diff->runs->on_side[AFTER]},
              {.real = diff->drift->factor - 1}, {.integer = diff->drift->is_removed},
              {.integer = changes_count(diff->functions, VERDICT_SLOWER)},
              {.integer = changes_count(diff->functions, VERDICT_FASTER)},
              {.integer = changes_count(diff->functions, VERDICT_MAYBE_SLOWER)},
              {.integer = changes_count(diff->functions, VERDICT_MAYBE_FASTER)});
    return table;
}
