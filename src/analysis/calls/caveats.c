#include "analysis/calls/caveats.h"

#include "analysis/languages.h"
#include "analysis/waits/waiting.h"

#define LEAST_GOOD_COVERAGE 0.95
#define FEW_FUNCTIONS 5 /* start-up code alone is a large part of a small program */

static void warn_of_coverage(const Result *result, GPtrArray *warnings)
{
    for (uint32_t i = 1; i < result->coverage_count; i++) {
        const StoreCoverage *row = &result->coverage[i];
        const char *module = result->modules[row->module_id].name;
        if (row->problem)
            messages_add(warnings, "Calls within %s were not counted: %s.", module, row->problem);
        else if (share_of(row->patched, row->functions) < LEAST_GOOD_COVERAGE &&
                 row->functions - row->patched > FEW_FUNCTIONS)
            messages_add(
                warnings,
                "Only %s of the %s functions in %s were counted; --view uncounted says why.",
                units_count(row->patched).text, units_count(row->functions).text, module);
    }
}

void calls_warn(const Selection *selection, GPtrArray *warnings)
{
    warn_of_coverage(selection->result, warnings);
    if (result_has_analysis(selection->result, "calls"))
        languages_warn(selection->result, "calls", warnings);
    if (selection->result->call_count <= 1)
        return;
    if (!counts_span_selection(selection))
        messages_add(warnings,
                     "Calls are counted for whole processes over their whole lives. Only the times "
                     "follow --thread,%s --from and --to, so there is no time per call.",
                     selection->presence ? " --region," : "");
}

CallGraph *calls_graph_for_column(const Selection *selection, Table *table)
{
    if (selection->result->call_count <= 1)
        return NULL;
    calls_warn(selection, table->warnings);
    return call_graph_new(selection, GRAPH_OF_SOURCE);
}

CallGraph *calls_graph_for_view(const Query *query, Table *table)
{
    const Selection *selection = query->selection;
    if (!waiting_require_analysis(selection->result, "calls", table->warnings))
        return NULL;
    CallGraph *graph = call_graph_new(selection, GRAPH_OF_MACHINE_CODE);
    calls_warn(selection, table->warnings);
    if (selection->matched[FILTER_FUNCTION] || selection->matched[FILTER_MODULE])
        messages_add(table->notes,
                     "A count is of all such calls, also those whose time the filters leave out.");
    messages_add(table->notes,
                 "Inlined code belongs to the function that holds it. A blank count is not known.");
    if (graph->probe_ns > 0)
        messages_add(table->notes,
                     "Times and shares are without the %s (%s) spent in Dwell's probes.",
                     units_time(graph->probe_ns).text,
                     units_share(share_of(graph->probe_ns, selection->kept.amount)).text);
    return graph;
}
