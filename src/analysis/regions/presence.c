#include "analysis/regions/presence.h"

#include "analysis/regions/tree.h"

typedef struct {
    uint32_t owner;
    int64_t start_ns, end_ns;
} Interval;

struct RegionPresence {
    const Result *result;
    GArray *of_threads; /* of Interval, by owner and time, without overlaps; as is the next */
    GArray *of_processes;
};

typedef struct {
    RegionPresence *presence;
    const bool *within;
} Reading;

static void keep_stay(const StoreRegionStay *stay, void *context)
{
    const Reading *reading = context;
    Interval interval = {stay->thread_id, stay->start_ns, stay->end_ns};
    if (reading->within[stay->region_id])
        g_array_append_val(reading->presence->of_threads, interval);
}

static void keep_frame(const StoreRegionSpan *span, void *context)
{
    const Reading *reading = context;
    const Result *result = reading->presence->result;
    Interval interval = {result->threads[span->thread_id].process_id, span->start_ns, span->end_ns};
    if (reading->within[span->region_id] &&
        result_regions(result).regions[span->region_id].kind == STORE_REGION_FRAME)
        g_array_append_val(reading->presence->of_processes, interval);
}

static int by_owner_and_start(const void *left, const void *right)
{
    const Interval *a = left, *b = right;
    if (a->owner != b->owner)
        return a->owner < b->owner ? -1 : 1;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static void sort_and_join(GArray *intervals)
{
    g_array_sort(intervals, by_owner_and_start);
    Interval *all = (Interval *)intervals->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < intervals->len; i++) {
        Interval *last = kept ? &all[kept - 1] : NULL;
        if (last && last->owner == all[i].owner && last->end_ns >= all[i].start_ns)
            last->end_ns = MAX(last->end_ns, all[i].end_ns);
        else
            all[kept++] = all[i];
    }
    g_array_set_size(intervals, kept);
}

RegionPresence *region_presence_new(const Result *result, const bool *matched, GError **error)
{
    RegionPresence *presence = g_rc_box_new(RegionPresence);
    *presence = (RegionPresence){result, g_array_new(false, false, sizeof(Interval)),
                                 g_array_new(false, false, sizeof(Interval))};
    g_autofree bool *within = region_tree_within(result, matched);
    ResultRegions all = result_regions(result);
    bool has_frames = false;
    for (uint32_t id = 1; id < all.region_count; id++)
        has_frames |= within[id] && all.regions[id].kind == STORE_REGION_FRAME;
    Reading reading = {presence, within};
    if (!result_visit_region_stays(result, 0, INT64_MAX, keep_stay, &reading, error) ||
        (has_frames &&
         !result_visit_region_spans(result, 0, INT64_MAX, keep_frame, &reading, error))) {
        region_presence_unref(presence);
        return NULL;
    }
    sort_and_join(presence->of_threads);
    sort_and_join(presence->of_processes);
    return presence;
}

RegionPresence *region_presence_ref(RegionPresence *presence)
{
    return presence ? g_rc_box_acquire(presence) : NULL;
}

static void clear(void *data)
{
    RegionPresence *presence = data;
    g_array_unref(presence->of_threads);
    g_array_unref(presence->of_processes);
}

void region_presence_unref(RegionPresence *presence)
{
    if (presence)
        g_rc_box_release_full(presence, clear);
}

static int compare_with_moment(const void *key, const void *element)
{
    const Interval *moment = key, *interval = element;
    bool is_inside = moment->owner == interval->owner && moment->start_ns >= interval->start_ns &&
                     moment->start_ns < interval->end_ns;
    return is_inside ? 0 : by_owner_and_start(moment, interval) < 0 ? -1 : 1;
}

static bool covers(const GArray *intervals, uint32_t owner, int64_t time_ns)
{
    return intervals->len > 0 && bsearch(&(Interval){owner, time_ns}, intervals->data,
                                         intervals->len, sizeof(Interval), compare_with_moment);
}

bool region_presence_holds(const RegionPresence *presence, uint32_t thread_id, int64_t time_ns)
{
    return covers(presence->of_threads, thread_id, time_ns) ||
           covers(presence->of_processes, presence->result->threads[thread_id].process_id, time_ns);
}
