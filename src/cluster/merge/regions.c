/* What the programs said of themselves. One path of names is one region for all nodes. */
#include "cluster/merge/merging.h"
#include "cluster/merge/numbering.h"
#include "store/region_reader.h"
#include "store/region_writer.h"

typedef struct {
    StoreWriter *writer;
    const MergePart *part;
    uint32_t *ids; /* by the part's indexes */
} RegionCopy;

static void copy_regions(const RegionCopy *copy, ResultRegions own, Numbering *numbering)
{
    for (uint32_t index = 1; index < own.region_count; index++) {
        StoreRegion region = own.regions[index];
        uint32_t last_id = numbering_last_id(numbering);
        region.parent_id = copy->ids[region.parent_id];
        region.id = copy->ids[index] =
            numbering_add(numbering, (RowKey){region.parent_id, region.kind, region.name},
                          (Exemplar){copy->part});
        if (region.id > last_id)
            store_writer_add_region(copy->writer, &region);
    }
}

static void copy_totals(const RegionCopy *copy, ResultRegions own, uint32_t *last_id)
{
    for (uint32_t index = 1; index < own.total_count; index++) {
        StoreRegionTotal total = own.totals[index];
        total.id = ++*last_id;
        total.region_id = copy->ids[total.region_id];
        total.thread_id += copy->part->thread_base;
        total.last_ns = merged_time(copy->part, total.last_ns);
        store_writer_put_region_total(copy->writer, &total);
    }
}

static void copy_span(const StoreRegionSpan *own, void *context)
{
    const RegionCopy *copy = context;
    StoreRegionSpan span = {
        merged_time(copy->part, own->start_ns), merged_time(copy->part, own->end_ns),
        copy->part->thread_base + own->thread_id, copy->ids[own->region_id], .value = own->value};
    store_writer_add_region_span(copy->writer, &span);
}

static int64_t moved_like_sample(const MergePart *part, int64_t time_ns)
{
    return merged_time(part, MAX(time_ns, 0)) / STORE_STAY_TICK_NS * STORE_STAY_TICK_NS;
}

static void copy_stay(const StoreRegionStay *own, void *context)
{
    const RegionCopy *copy = context;
    StoreRegionStay stay = {moved_like_sample(copy->part, own->start_ns),
                            moved_like_sample(copy->part, own->end_ns - STORE_STAY_TICK_NS) +
                                STORE_STAY_TICK_NS,
                            copy->part->thread_base + own->thread_id, copy->ids[own->region_id]};
    store_writer_add_region_stay(copy->writer, &stay);
}

bool merge_regions(Merge *merge, GError **error)
{
    g_autoptr(Numbering) numbering = numbering_new();
    uint32_t last_total_id = 0;
    FOR_EACH_PART (part, merge) {
        ResultRegions own = result_regions(part->result);
        if (own.region_count == 1)
            continue;
        g_autofree uint32_t *ids = g_new0(uint32_t, own.region_count);
        RegionCopy copy = {merge->writer, part, ids};
        copy_regions(&copy, own, numbering);
        copy_totals(&copy, own, &last_total_id);
        int64_t horizon_ns = part_horizon(part);
        if (!result_visit_region_spans(part->result, 0, horizon_ns, copy_span, &copy, error) ||
            !result_visit_region_stays(part->result, 0, horizon_ns, copy_stay, &copy, error))
            return false;
    }
    return true;
}
