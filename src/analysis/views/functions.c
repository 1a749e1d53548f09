#include <math.h>

#include "analysis/calls/caveats.h"
#include "analysis/quality.h"
#include "analysis/tally.h"
#include "analysis/view.h"

static const Column columns[] = {
    {"function", COLUMN_FUNCTION, "Function", false},
    {"module", COLUMN_TEXT, "Module", false},
    {"self_ns", COLUMN_TIME, "Self", false},
    {"self_share", COLUMN_SHARE, "Share", false},
    {"self_share_error", COLUMN_MARGIN, "Error", false},
    {"total_ns", COLUMN_TIME, "Total", false},
    {"total_share", COLUMN_SHARE, "Share", false},
    {"total_share_error", COLUMN_MARGIN, NULL, false},
    {"samples", COLUMN_COUNT, NULL, false},
    {"file", COLUMN_PATH, "Defined at", true},
    {"line", COLUMN_LINE, NULL, false},
    {"signature", COLUMN_FUNCTION, NULL, false},
    {"calls", COLUMN_COUNT, "Calls", false},
    {0},
};

static Cell margin_cell(const Query *query, const Quality *quality, uint32_t id, Weight weight)
{
    const Selection *selection = query->selection;
    if (selection->measure != MEASURE_CPU ||
        function_is_stand_in(selection->result, id, STORE_NOT_SAMPLED))
        return (Cell){.real = NAN};
    return (Cell){.real = quality_share_margin(selection, quality, weight.samples)};
}

static bool fill(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    const Result *result = query->selection->result;
    Quality quality = quality_measure(query->selection);
    g_autofree Tally *tallies = tally_functions(query->selection);
    g_autoptr(CallGraph) graph = calls_graph_for_column(query->selection, table);
    for (uint32_t id = 1; id < result->function_count; id++) {
        const ResultFunction *function = &result->functions[id];
        Weight self = tallies[id].self, total = tallies[id].total;
        if (weight_is_zero(total) ||
            !selection_admits_module(query->selection, function->module_id))
            continue;
        TABLE_ADD(table, {.text = function->name}, {.text = result_module_of(result, id)->name},
                  {.integer = self.amount}, share_cell(query, self.amount),
                  margin_cell(query, &quality, id, self), {.integer = total.amount},
                  share_cell(query, total.amount), margin_cell(query, &quality, id, total),
                  samples_cell(query, self), {.text = result->files[function->file_id].path},
                  line_cell(function->line), {.text = function->signature},
                  {.integer = graph ? graph->nodes[id].calls : STORE_UNKNOWN});
    }
    table_sort(table, "self_ns", "total_ns");
    return true;
}

const View view_functions = {
    .name = "functions",
    .purpose = "time in each function, and in all that it calls",
    .columns = columns,
    .basis = BASIS_MEASURE,
    .fill = fill,
};
