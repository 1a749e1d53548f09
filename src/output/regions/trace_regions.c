#include "output/regions/trace_regions.h"

#include "analysis/regions/spans.h"
#include "analysis/table.h"

/* A parent's id is lower than its children's. */
static int outermost_first(const void *left, const void *right)
{
    const StoreRegionSpan *a = left, *b = right;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    if (a->end_ns != b->end_ns)
        return a->end_ns > b->end_ns ? -1 : 1;
    return (a->region_id > b->region_id) - (a->region_id < b->region_id);
}

static int by_thread(const void *left, const void *right)
{
    const StoreRegionSpan *a = left, *b = right;
    return (a->thread_id > b->thread_id) - (a->thread_id < b->thread_id) ?: outermost_first(a, b);
}

GArray *trace_regions_read(const Selection *selection, GPtrArray *caveats, GError **error)
{
    GArray *spans = region_spans_read(selection, error);
    if (spans)
        g_array_sort(spans, by_thread);
    int64_t dropped = 0;
    for (StoreRegionKind kind = 0; kind < STORE_REGION_STRAY_END; kind++)
        dropped += region_spans_dropped(selection, kind);
    if (dropped > 0)
        messages_add(caveats,
                     "%s short and frequent regions, marks and values are not drawn; --view "
                     "region-tree counts all.",
                     units_count(dropped).text);
    return spans;
}

void trace_regions_write(Trace *trace, const Selection *selection, const GArray *spans)
{
    const StoreRegion *regions = result_regions(selection->result).regions;
    g_autoptr(TraceNest) nest = trace_nest_new(trace);
    for (unsigned i = 0; i < spans->len; i++) {
        const StoreRegionSpan *span = &g_array_index(spans, StoreRegionSpan, i);
        const StoreRegion *region = &regions[span->region_id];
        Track track = {span->thread_id, TRACK_REGIONS};
        int64_t start_ns = MAX(span->start_ns, selection->from_ns);
        int64_t end_ns = MIN(span->end_ns, selection->to_ns);
        if (region->kind == STORE_REGION_NESTED)
            trace_nest_add(nest, track, start_ns, end_ns, trace_title("region", region->name));
        else if (region->kind == STORE_REGION_FRAME)
            trace_overlapping(trace, track, start_ns, end_ns,
                              trace_fields("frame", region->name, NULL));
        else if (region->kind == STORE_REGION_MARK)
            trace_instant(trace, track, end_ns, trace_fields("mark", region->name, NULL));
        else if (region->kind == STORE_REGION_COUNTER)
            trace_value(trace, track, end_ns, span->value,
                        trace_fields("counter", region->name, NULL));
    }
}
