/* What -a heap saw. All of it is one process's, so nothing is summed. */
#include "cluster/merge/merging.h"

static void copy_tables(StoreWriter *writer, const MergePart *part)
{
    const Result *result = part->result;
    for (uint32_t i = 1; i < result->heap_site_count; i++) {
        StoreHeapSite site = result->heap_sites[i];
        site.process_id += part->process_base;
        site.stack_id = part->stack_ids[site.stack_id];
        store_writer_put_heap_site(writer, &site);
    }
    for (uint32_t i = 1; i < result->heap_count; i++) {
        StoreHeap heap = result->heaps[i];
        heap.process_id += part->process_base;
        heap.peak_ns = merged_time(part, heap.peak_ns);
        store_writer_put_heap(writer, &heap);
    }
    for (uint32_t i = 1; i < result->heap_size_count; i++) {
        StoreHeapSize size = result->heap_sizes[i];
        size.process_id += part->process_base;
        store_writer_put_heap_size(writer, &size);
    }
}

static void copy_level(const StoreHeapLevel *own, void *context)
{
    const Copy *copy = context;
    StoreHeapLevel level = *own;
    level.time_ns = merged_time(copy->part, own->time_ns);
    level.process_id += copy->part->process_base;
    store_writer_add_heap_level(copy->writer, &level);
}

bool merge_heaps(Merge *merge, GError **error)
{
    FOR_EACH_PART (part, merge) {
        copy_tables(merge->writer, part);
        if (part->result->heap_count > 1 &&
            !result_visit_heap_levels(part->result, 0, part_horizon(part), copy_level,
                                      &(Copy){merge->writer, part}, error))
            return false;
    }
    return true;
}
