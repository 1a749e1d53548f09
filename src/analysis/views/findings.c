#include "analysis/findings.h"
#include "analysis/view.h"

static const Column columns[] = {
    {"kind", COLUMN_TEXT, "Kind", false},
    {"cost_ns", COLUMN_TIME, "At stake", false},
    {"view", COLUMN_TEXT, "See view", false},
    {"finding", COLUMN_TEXT, NULL, false},
    {"function", COLUMN_FUNCTION, "Function", true},
    {"module", COLUMN_TEXT, NULL, false},
    {"record_with", COLUMN_TEXT, "Or record with", true},
    {0},
};

static bool fill(const Query *query, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    g_autoptr(Findings) findings = findings_new(query->selection, error);
    if (!findings)
        return false;
    if (selection_is_filtered(query->selection))
        messages_add(table->warnings, "Findings are about the whole run. Leave out the filters.");
    for (unsigned i = 0; i < findings->list->len; i++) {
        const Finding *finding = &g_array_index(findings->list, Finding, i);
        TABLE_ADD(table, {.text = finding->kind}, {.integer = finding->cost_ns},
                  {.text = finding->view}, {.text = table_keep(table, g_strdup(finding->text))},
                  {.text = result->functions[finding->function_id].name},
                  {.text = result_module_of(result, finding->function_id)->name},
                  {.text = finding->record_with});
        messages_add(table->notes, "%s: %s", finding->kind, finding->text);
    }
    return true;
}

const View view_findings = {
    .name = "findings",
    .purpose = "what held the program up, in plain words",
    .columns = columns,
    .basis = BASIS_WAITS,
    .fill = fill,
};
