#include "analysis/regions/sums.h"

#include <math.h>

/* A total, and the sum that it goes to. */
typedef struct {
    uint32_t region_id, process_id;
    bool is_repeat; /* within a region of its own name */
    const StoreRegionTotal *total;
} Part;

const char *region_kind_name(StoreRegionKind kind)
{
    static const char *const names[STORE_REGION_KINDS] = {
        [STORE_REGION_NESTED] = "region",       [STORE_REGION_FRAME] = "frame",
        [STORE_REGION_MARK] = "mark",           [STORE_REGION_COUNTER] = "counter",
        [STORE_REGION_STRAY_END] = "stray-end",
    };
    return names[kind];
}

/* By region id, whether a kept ancestor has its name. */
static bool *find_repeats(const Result *result, const bool *kept, const uint32_t *namesakes)
{
    uint32_t count = result_regions(result).region_count;
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t id = 1; id < count; id++)
        if (kept[id])
            g_array_append_val(ids, id);
    g_autofree RegionPlace *places = region_tree_lay_out(result, ids);
    g_autofree uint32_t *listed = g_new0(uint32_t, count);
    for (uint32_t id = 1; id < count; id++)
        if (kept[id])
            listed[places[id].position] = id;

    bool *repeats = g_new0(bool, count);
    g_autofree uint32_t *open_until = g_new0(uint32_t, count);
    for (uint32_t position = 0; position < ids->len; position++) {
        uint32_t id = listed[position];
        repeats[id] = position < open_until[namesakes[id]];
        if (!repeats[id])
            open_until[namesakes[id]] = places[id].end;
    }
    return repeats;
}

static int by_sum(const void *left, const void *right)
{
    const Part *a = left, *b = right;
    if (a->region_id != b->region_id)
        return a->region_id < b->region_id ? -1 : 1;
    return (a->process_id > b->process_id) - (a->process_id < b->process_id);
}

static GArray *select_parts(const Selection *selection, bool by_name)
{
    const Result *result = selection->result;
    ResultRegions all = result_regions(result);
    g_autofree bool *kept = region_tree_within(result, selection->matched[FILTER_REGION]);
    g_autofree uint32_t *namesakes = region_tree_namesakes(result);
    g_autofree bool *repeats = find_repeats(result, kept, namesakes);
    GArray *parts = g_array_new(false, false, sizeof(Part));
    for (uint32_t i = 1; i < all.total_count; i++) {
        const StoreRegionTotal *total = &all.totals[i];
        uint32_t id = total->region_id;
        bool is_counter = all.regions[id].kind == STORE_REGION_COUNTER;
        Part part = {by_name ? namesakes[id] : id,
                     is_counter ? result->threads[total->thread_id].process_id : 0,
                     by_name && repeats[id], total};
        if (kept[id] && selection_admits_thread(selection, total->thread_id) &&
            total->count + total->unfinished > 0)
            g_array_append_val(parts, part);
    }
    g_array_sort(parts, by_sum);
    return parts;
}

static void add_ended(StoreRegionTotal *sum, const StoreRegionTotal *more)
{
    bool is_first = sum->count == 0;
    sum->count += more->count;
    sum->least_ns = is_first ? more->least_ns : MIN(sum->least_ns, more->least_ns);
    sum->most_ns = MAX(sum->most_ns, more->most_ns);
    sum->least_value = is_first ? more->least_value : fmin(sum->least_value, more->least_value);
    sum->most_value = is_first ? more->most_value : fmax(sum->most_value, more->most_value);
    double weight = (double)more->count / (double)sum->count;
    sum->mean_value = CLAMP(sum->mean_value * (1 - weight) + more->mean_value * weight,
                            sum->least_value, sum->most_value);
    if (more->last_ns >= sum->last_ns) {
        sum->last_ns = more->last_ns;
        sum->last_value = more->last_value;
    }
}

static int shortest_first(const void *left, const void *right)
{
    const StoreRegionBucket *a = left, *b = right;
    return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

/* By nearest rank: the middle of the bucket that holds it. */
static int64_t percentile(const GArray *buckets, const StoreRegionTotal *sum, int percent)
{
    const StoreRegionBucket *all = (const StoreRegionBucket *)buckets->data;
    __int128 count = 0, seen = 0;
    for (unsigned i = 0; i < buckets->len; i++)
        count += all[i].count;
    for (unsigned i = 0; i < buckets->len && sum->count > 0; i++) {
        seen += all[i].count;
        if (seen * 100 >= count * percent)
            return CLAMP(all[i].from_ns + (all[i].to_ns - all[i].from_ns) / 2, sum->least_ns,
                         sum->most_ns);
    }
    return STORE_UNKNOWN;
}

static RegionSum add_up(const Result *result, const Part *parts, unsigned count)
{
    RegionSum sum = {&result_regions(result).regions[parts->region_id], parts->process_id,
                     .total = {.least_ns = STORE_UNKNOWN, .most_ns = STORE_UNKNOWN}};
    g_autoptr(GArray) buckets = g_array_new(false, false, sizeof(StoreRegionBucket));
    int64_t ended_ns = 0;
    for (const Part *part = parts; part < parts + count; part++) {
        const StoreRegionTotal *more = part->total;
        sum.total.dropped += more->dropped;
        sum.total.unfinished += more->unfinished;
        sum.total.unfinished_ns += part->is_repeat ? 0 : more->unfinished_ns;
        sum.total.total_ns += part->is_repeat ? 0 : more->total_ns;
        sum.total.self_ns += more->self_ns;
        ended_ns += MAX(more->total_ns - more->unfinished_ns, 0);
        if (more->count > 0)
            add_ended(&sum.total, more);
        region_buckets_unpack(more, buckets);
    }
    g_array_sort(buckets, shortest_first);
    sum.mean_ns = sum.total.count > 0 ? ended_ns / sum.total.count : STORE_UNKNOWN;
    sum.median_ns = percentile(buckets, &sum.total, 50);
    sum.p99_ns = percentile(buckets, &sum.total, 99);
    return sum;
}

static int longest_first(const void *left, const void *right)
{
    const StoreRegionTotal *a = &((const RegionSum *)left)->total,
                           *b = &((const RegionSum *)right)->total;
    int64_t lead = a->total_ns != b->total_ns ? a->total_ns - b->total_ns : a->count - b->count;
    return (lead < 0) - (lead > 0);
}

static GArray *sums_of(const Selection *selection, bool by_name)
{
    g_autoptr(GArray) parts = select_parts(selection, by_name);
    const Part *all = (const Part *)parts->data;
    GArray *sums = g_array_new(false, false, sizeof(RegionSum));
    for (unsigned first = 0, end = 0; first < parts->len; first = end) {
        while (end < parts->len && by_sum(&all[first], &all[end]) == 0)
            end++;
        RegionSum sum = add_up(selection->result, all + first, end - first);
        g_array_append_val(sums, sum);
    }
    g_array_sort(sums, longest_first);
    return sums;
}

GArray *region_sums_by_name(const Selection *selection)
{
    return sums_of(selection, true);
}

GArray *region_sums_by_node(const Selection *selection)
{
    return sums_of(selection, false);
}
