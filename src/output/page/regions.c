/* The program's own regions, marks and counters, and what the region filter needs. */
#include "analysis/regions/sums.h"
#include "analysis/view.h"
#include "output/page/parts.h"

static void add_tree(Page *page)
{
    ResultRegions all = result_regions(page->result);
    g_autofree uint32_t *namesakes = region_tree_namesakes(page->result);
    json_t *values = json_array();
    for (uint32_t id = 0; id < all.region_count; id++) {
        const StoreRegion *region = &all.regions[id];
        json_array_append_new(values,
                              json_pack("{so ss si si}", "name", page_text(region->name ?: ""),
                                        "kind", region_kind_name(region->kind), "parent",
                                        region->parent_id, "namesake", namesakes[id]));
    }
    page_put(page, "regions", values);
}

static void add_totals(Page *page)
{
    ResultRegions all = result_regions(page->result);
    PageTable *totals =
        page_table(page, "regionTotals",
                   "region thread count dropped unfinished total self least most buckets");
    PageTable *histograms = page_table(page, "regionBuckets", "+middle count");
    g_autoptr(GArray) buckets = g_array_new(false, false, sizeof(StoreRegionBucket));
    for (uint32_t i = 1; i < all.total_count; i++) {
        const StoreRegionTotal *total = &all.totals[i];
        g_array_set_size(buckets, 0);
        region_buckets_unpack(total, buckets);
        PAGE_ROW(totals, total->region_id, total->thread_id, total->count, total->dropped,
                 total->unfinished, total->total_ns, total->self_ns, total->least_ns,
                 total->most_ns, buckets->len);
        for (unsigned at = 0; at < buckets->len; at++) {
            const StoreRegionBucket *bucket = &g_array_index(buckets, StoreRegionBucket, at);
            PAGE_ROW(histograms, bucket->from_ns + (bucket->to_ns - bucket->from_ns) / 2,
                     bucket->count);
        }
    }
}

typedef struct {
    const StoreRegion *regions;
    PageTable *spans, *values;
} Tables;

static void add_span(const StoreRegionSpan *span, void *context)
{
    const Tables *tables = context;
    if (tables->regions[span->region_id].kind == STORE_REGION_COUNTER)
        PAGE_ROW(tables->values, span->end_ns, span->thread_id, span->region_id,
                 (int64_t)(span->value_bits >> 32), (int64_t)(span->value_bits & UINT32_MAX));
    else
        PAGE_ROW(tables->spans, span->end_ns, span->end_ns - span->start_ns, span->thread_id,
                 span->region_id);
}

static void add_stay(const StoreRegionStay *stay, void *table)
{
    PAGE_ROW(table, stay->start_ns, stay->end_ns - stay->start_ns, stay->thread_id,
             stay->region_id);
}

bool page_add_regions(Page *page, GError **error)
{
    add_tree(page);
    add_totals(page);
    json_t *names = json_array();
    for (const View *const *view = views; *view; view++)
        if (view_ignores_region(*view))
            json_array_append_new(names, json_string((*view)->name));
    page_put(page, "viewsIgnoringRegion", names);
    Tables tables = {result_regions(page->result).regions,
                     page_table(page, "regionSpans", "+end length thread region"),
                     page_table(page, "counterValues", "+time thread region highBits lowBits")};
    return result_visit_region_spans(page->result, 0, FILTER_NO_END, add_span, &tables, error) &&
           result_visit_region_stays(page->result, 0, FILTER_NO_END, add_stay,
                                     page_table(page, "regionStays", "+start length thread region"),
                                     error);
}
