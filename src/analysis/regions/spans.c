#include "analysis/regions/spans.h"

typedef struct {
    const Selection *selection;
    const bool *kept;
    GArray *spans;
} Reading;

static void keep_span(const StoreRegionSpan *span, void *context)
{
    const Reading *reading = context;
    if (reading->kept[span->region_id] &&
        selection_admits_thread(reading->selection, span->thread_id))
        g_array_append_vals(reading->spans, span, 1);
}

GArray *region_spans_read(const Selection *selection, GError **error)
{
    const Result *result = selection->result;
    g_autofree bool *kept = region_tree_within(result, selection->matched[FILTER_REGION]);
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(StoreRegionSpan));
    return result_visit_region_spans(result, selection->from_ns, selection->to_ns, keep_span,
                                     &(Reading){selection, kept, spans}, error)
               ? g_steal_pointer(&spans)
               : NULL;
}

int64_t region_spans_dropped(const Selection *selection, StoreRegionKind kind)
{
    ResultRegions all = result_regions(selection->result);
    g_autofree bool *kept =
        region_tree_within(selection->result, selection->matched[FILTER_REGION]);
    int64_t dropped = 0;
    for (uint32_t i = 1; i < all.total_count; i++) {
        const StoreRegionTotal *total = &all.totals[i];
        if (kept[total->region_id] && all.regions[total->region_id].kind == kind &&
            selection_admits_thread(selection, total->thread_id))
            dropped += total->dropped;
    }
    return dropped;
}
