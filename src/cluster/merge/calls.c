/* What -a calls counted and timed. */
#include "cluster/merge/merging.h"
#include "cluster/merge/numbering.h"

static void copy_counts(StoreWriter *writer, const MergePart *part)
{
    const Result *result = part->result;
    for (uint32_t i = 1; i < result->call_count; i++) {
        const StoreCall *own = &result->calls[i];
        store_writer_add_call(writer, &(StoreCall){part->process_base + own->process_id,
                                                   part->location_ids[own->caller_id],
                                                   part->location_ids[own->callee_id], own->calls});
    }
    for (uint32_t i = 1; i < result->uncounted_count; i++) {
        StoreUncounted uncounted = result->uncounted[i];
        uncounted.callee_id = part->location_ids[uncounted.callee_id];
        store_writer_put_uncounted(writer, &uncounted);
    }
    for (uint32_t i = 1; i < result->timing_count; i++) {
        StoreTiming timing = result->timings[i];
        timing.callee_id = part->location_ids[timing.callee_id];
        store_writer_add_timing(writer, &timing);
    }
    for (uint32_t i = 1; i < result->timing_bucket_count; i++) {
        StoreTimingBucket bucket = result->timing_buckets[i];
        bucket.callee_id = part->location_ids[bucket.callee_id];
        store_writer_add_timing_bucket(writer, &bucket);
    }
}

/* A module's counts are only as whole as on the node that patched the least of it. */
static void copy_coverage(const Merge *merge)
{
    g_autoptr(Numbering) modules = numbering_new();
    FOR_EACH_PART (part, merge) {
        for (uint32_t i = 1; i < part->result->coverage_count; i++) {
            const StoreCoverage *row = &part->result->coverage[i];
            numbering_add(modules, (RowKey){part->module_ids[row->module_id]},
                          (Exemplar){part, i, -(int)MIN(row->patched, INT_MAX)});
        }
    }
    for (uint32_t id = 1; id <= numbering_last_id(modules); id++) {
        const Exemplar *least = numbering_exemplar(modules, id);
        StoreCoverage row = least->part->result->coverage[least->index];
        row.module_id = least->part->module_ids[row.module_id];
        store_writer_put_coverage(merge->writer, &row);
    }
}

static void copy_call_span(const StoreCallSpan *own, void *context)
{
    const Copy *copy = context;
    const MergePart *part = copy->part;
    StoreCallSpan span = {merged_time(part, own->start_ns), merged_time(part, own->end_ns),
                          part->thread_base + own->thread_id, part->location_ids[own->callee_id]};
    store_writer_add_call_span(copy->writer, &span);
}

bool merge_calls(Merge *merge, GError **error)
{
    copy_coverage(merge);
    FOR_EACH_PART (part, merge) {
        copy_counts(merge->writer, part);
        if (part->result->timing_count > 1 &&
            !result_visit_call_spans(part->result, 0, part_horizon(part), copy_call_span,
                                     &(Copy){merge->writer, part}, error))
            return false;
    }
    return true;
}
