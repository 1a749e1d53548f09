#include "output/calls/trace_calls.h"

#include "analysis/table.h"

typedef struct {
    const Selection *selection;
    GArray *spans;
} Reading;

static void keep_span(const StoreCallSpan *span, void *context)
{
    const Reading *reading = context;
    const Selection *selection = reading->selection;
    StoreCallSpan kept = *span;
    kept.start_ns = MAX(span->start_ns, selection->from_ns);
    kept.end_ns = MIN(span->end_ns, selection->to_ns);
    if (selection_admits_thread(selection, span->thread_id))
        g_array_append_val(reading->spans, kept);
}

static int by_thread_and_outermost_first(const void *left, const void *right)
{
    const StoreCallSpan *a = left, *b = right;
    if (a->thread_id != b->thread_id)
        return a->thread_id < b->thread_id ? -1 : 1;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    return (a->end_ns < b->end_ns) - (a->end_ns > b->end_ns);
}

GArray *trace_calls_read(const Selection *selection, GPtrArray *caveats, GError **error)
{
    const Result *result = selection->result;
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(StoreCallSpan));
    if (!result_visit_call_spans(result, selection->from_ns, selection->to_ns, keep_span,
                                 &(Reading){selection, spans}, error))
        return NULL;
    g_array_sort(spans, by_thread_and_outermost_first);
    if (result->run.dropped_call_spans > 0)
        messages_add(caveats, "%s timed calls have no slice; --view timings covers all.",
                     units_count(result->run.dropped_call_spans).text);
    return g_steal_pointer(&spans);
}

void trace_calls_write(Trace *trace, const Result *result, const GArray *spans)
{
    g_autoptr(TraceNest) nest = trace_nest_new(trace); /* Calls on two fibers need not nest. */
    for (unsigned i = 0; i < spans->len; i++) {
        const StoreCallSpan *span = &g_array_index(spans, StoreCallSpan, i);
        const char *name = result->functions[result_callee(result, span->callee_id)].name;
        trace_nest_add(nest, (Track){span->thread_id, TRACK_CALLS}, span->start_ns, span->end_ns,
                       trace_title("timed", name));
    }
}
