#include "analysis/quality.h"
#include "analysis/tally.h"
#include "analysis/view.h"

#define NOTABLE_SHARE 0.01

static const Column columns[] = {
    {"module", COLUMN_TEXT, "Module", false},
    {"self_ns", COLUMN_TIME, "Self", false},
    {"self_share", COLUMN_SHARE, "Share", false},
    {"total_ns", COLUMN_TIME, "Total", false},
    {"unnamed_ns", COLUMN_TIME, "Unnamed", false},
    {"samples", COLUMN_COUNT, NULL, false},
    {"names", COLUMN_TEXT, "Names from", false},
    {"path", COLUMN_TEXT, "Path", true},
    {"build_id", COLUMN_TEXT, NULL, false},
    {"debug_path", COLUMN_TEXT, NULL, false},
    {"problem", COLUMN_TEXT, NULL, false},
    {"remedy", COLUMN_TEXT, NULL, false},
    {0},
};

static bool fill(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    const Result *result = query->selection->result;
    g_autofree Tally *tallies = tally_modules(query->selection);
    g_autofree int64_t *unnamed_ns = quality_unnamed_by_module(query->selection);
    for (uint32_t id = 1; id < result->module_count; id++) {
        const StoreModule *module = &result->modules[id];
        Weight self = tallies[id].self;
        if (weight_is_zero(tallies[id].total) || !selection_admits_module(query->selection, id))
            continue;
        Cell share = share_cell(query, self.amount);
        TABLE_ADD(table, {.text = module->name}, {.integer = self.amount}, share,
                  {.integer = tallies[id].total.amount}, {.integer = unnamed_ns[id]},
                  samples_cell(query, self), {.text = module->names}, {.text = module->path},
                  {.text = module->build_id}, {.text = module->debug_path},
                  {.text = module->problem}, {.text = module->remedy});
        if (module->remedy && share.real >= NOTABLE_SHARE)
            messages_add(table->notes, "For more detail in %s: %s", module->name, module->remedy);
    }
    table_sort(table, "self_ns", "total_ns");
    return true;
}

const View view_modules = {
    .name = "modules",
    .purpose = "time in each program and library, and where its names came from",
    .columns = columns,
    .basis = BASIS_MEASURE,
    .fill = fill,
};
