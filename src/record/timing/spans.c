#include "record/timing/spans.h"

static void add_if_whole(GArray *spans, WireCallSpan span)
{
    if (span.seal == wire_span_seal(&span) && span.start_tick <= span.end_tick)
        g_array_append_val(spans, span);
}

static int by_start(const void *left, const void *right)
{
    const WireCallSpan *a = left;
    const WireCallSpan *b = right;
    if (a->start_tick != b->start_tick)
        return a->start_tick < b->start_tick ? -1 : 1;
    if (a->end_tick != b->end_tick)
        return a->end_tick > b->end_tick ? -1 : 1;
    return (a->seal > b->seal) - (a->seal < b->seal);
}

GArray *spans_gather(const WireTimingArea *area)
{
    GArray *spans = g_array_new(false, false, sizeof(WireCallSpan));
    for (size_t i = 0; i < TIMING_RESERVOIRS; i++)
        for (size_t j = 0; j < MIN(area->admitted[i], TIMING_RESERVOIR_SIZE); j++)
            add_if_whole(spans, area->reservoirs[i][j]);
    for (size_t i = 0; i < MIN(area->tallies_used, TIMING_TALLY_LIMIT); i++)
        add_if_whole(spans, area->tallies[i].longest);
    g_array_sort(spans, by_start);

    WireCallSpan *all = (WireCallSpan *)spans->data;
    guint kept = 0;
    for (guint i = 0; i < spans->len; i++)
        if (kept == 0 || by_start(&all[kept - 1], &all[i]) != 0)
            all[kept++] = all[i];
    return g_array_set_size(spans, kept);
}
