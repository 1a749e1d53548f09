/* Counts of calls, which are the whole run's, and the calls that were timed. */
#include "analysis/calls/graph.h"
#include "analysis/calls/timings.h"
#include "output/page/parts.h"

static void add_counts(Page *page)
{
    PageTable *nodes = page_table(page, "callCounts", "+fn calls selfPerCall totalPerCall");
    PageTable *arcs = page_table(page, "callArcs", "caller callee calls");
    json_t *remarks = json_object();
    page_put(page, "callRemarks", remarks);
    if (!result_has_analysis(page->result, "calls"))
        return;
    g_autoptr(CallGraph) graph = call_graph_new(page->whole_run, GRAPH_OF_SOURCE);
    for (uint32_t id = 1; id < page->result->function_count; id++) {
        const GraphNode *node = &graph->nodes[id];
        if (node->calls >= 0)
            PAGE_ROW(nodes, id, node->calls, node->self_per_call_ns, node->total_per_call_ns);
        const char *remark = node->counting == COUNTING_SOME ? "only those from counted modules"
                             : node->counting == COUNTING_INLINED ? "it is inlined"
                                                                  : node->reason;
        g_autofree char *key = remark ? g_strdup_printf("%u", id) : NULL;
        if (remark)
            json_object_set_new(remarks, key, page_text(remark));
    }
    for (const GraphArc *arc = graph->arcs + 1; arc < graph->arcs + graph->arc_count; arc++)
        if (arc->calls > 0)
            PAGE_ROW(arcs, arc->caller_id, arc->callee_id, arc->calls);
}

static json_t *value_of_timing(const FunctionTiming *timing)
{
    json_t *buckets = json_array();
    for (unsigned i = 0; i < timing->buckets->len; i++) {
        const StoreTimingBucket *bucket = &g_array_index(timing->buckets, StoreTimingBucket, i);
        json_array_append_new(
            buckets, json_pack("[II]", (json_int_t)bucket->from_ns, (json_int_t)bucket->calls));
    }
    const StoreTiming *sum = &timing->sum;
    return json_pack("{si so so so so so so so so so}", "fn", timing->function_id, "calls",
                     page_amount(sum->calls), "abandoned", page_amount(sum->abandoned), "totalNs",
                     page_amount(sum->total_ns), "leastNs", page_amount(sum->least_ns), "medianNs",
                     page_amount(timing->median_ns), "p99Ns", page_amount(timing->p99_ns), "mostNs",
                     page_amount(sum->most_ns), "probeNs", page_amount(sum->probe_ns), "buckets",
                     buckets);
}

typedef struct {
    const Result *result;
    PageTable *table;
} Spans;

static void add_span(const StoreCallSpan *span, void *context)
{
    const Spans *spans = context;
    PAGE_ROW(spans->table, span->end_ns, span->end_ns - span->start_ns, span->thread_id,
             result_callee(spans->result, span->callee_id));
}

bool page_add_calls(Page *page, GError **error)
{
    add_counts(page);
    g_autoptr(GArray) timings = timings_select(page->whole_run);
    json_t *values = json_array();
    for (unsigned i = 0; i < timings->len; i++)
        json_array_append_new(values, value_of_timing(&g_array_index(timings, FunctionTiming, i)));
    page_put(page, "timings", values);
    page_put(page, "droppedCallSpans", page_amount(page->result->run.dropped_call_spans));
    Spans spans = {page->result, page_table(page, "callSpans", "+end length thread fn")};
    return result_visit_call_spans(page->result, 0, FILTER_NO_END, add_span, &spans, error);
}
