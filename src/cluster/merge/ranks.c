/* What -a mpi saw, but for the steps, which are the matching's. Clock readings have served. */
#include "cluster/merge/merging.h"
#include "store/mpi_reader.h"
#include "store/mpi_writer.h"

static void copy_node(StoreWriter *writer, const MergePart *part)
{
    StoreNode node = part->node;
    node.start_ns = merged_time(part, part->result->nodes[1].start_ns);
    node.end_ns = merged_time(part, part->result->nodes[1].end_ns);
    store_writer_put_node(writer, &node);
}

static void copy_ranks(StoreWriter *writer, const MergePart *part)
{
    const Result *result = part->result;
    for (uint32_t i = 1; i < result->rank_count; i++) {
        StoreRank rank = result->ranks[i];
        rank.process_id += part->process_base;
        rank.node_id = part->node.id;
        rank.start_ns = merged_time(part, rank.start_ns);
        rank.end_ns = merged_time(part, rank.end_ns);
        rank.budget_spent_ns = merged_time(part, rank.budget_spent_ns);
        store_writer_put_rank(writer, &rank);
    }
    for (uint32_t i = 1; i < result->mpi_pair_count; i++) {
        StoreMpiPair pair = result->mpi_pairs[i];
        pair.process_id += part->process_base;
        store_writer_put_mpi_pair(writer, &pair);
    }
    for (uint32_t i = 1; i < result->mpi_member_count; i++) {
        StoreMpiMember member = result->mpi_members[i];
        member.process_id += part->process_base;
        store_writer_put_mpi_member(writer, &member);
    }
}

static void copy_sites(StoreWriter *writer, const MergePart *part)
{
    const Result *result = part->result;
    for (uint32_t i = 1; i < result->mpi_site_count; i++) {
        StoreMpiSite site = result->mpi_sites[i];
        site.id = part->site_base + i;
        site.process_id += part->process_base;
        site.stack_id = part->stack_ids[site.stack_id];
        store_writer_put_mpi_site(writer, &site);
    }
    for (uint32_t i = 1; i < result->mpi_size_count; i++) {
        StoreMpiSize size = result->mpi_sizes[i];
        size.site_id += part->site_base;
        store_writer_put_mpi_size(writer, &size);
    }
    for (uint32_t i = 1; i < result->mpi_open_call_count; i++) {
        StoreMpiOpenCall call = result->mpi_open_calls[i];
        call.thread_id += part->thread_base;
        call.site_id += part->site_base;
        call.since_ns = merged_time(part, call.since_ns);
        store_writer_put_mpi_open_call(writer, &call);
    }
}

static void copy_load(const StoreNodeLoad *own, void *context)
{
    const Copy *copy = context;
    StoreNodeLoad load = *own;
    load.start_ns = merged_time(copy->part, own->start_ns);
    load.end_ns = merged_time(copy->part, own->end_ns);
    load.node_id = copy->part->node.id;
    store_writer_add_node_load(copy->writer, &load);
}

static void copy_slice(const StoreMpiSlice *own, void *context)
{
    const Copy *copy = context;
    StoreMpiSlice slice = *own;
    slice.start_ns = merged_time(copy->part, own->start_ns);
    slice.end_ns = merged_time(copy->part, own->end_ns);
    slice.mpi_ns = MIN(own->mpi_ns, slice.end_ns - slice.start_ns);
    slice.process_id += copy->part->process_base;
    store_writer_add_mpi_slice(copy->writer, &slice);
}

bool merge_ranks(Merge *merge, GError **error)
{
    FOR_EACH_PART (part, merge) {
        Copy copy = {merge->writer, part};
        copy_node(merge->writer, part);
        copy_ranks(merge->writer, part);
        copy_sites(merge->writer, part);
        if (!result_visit_node_loads(part->result, 0, part_horizon(part), copy_load, &copy,
                                     error) ||
            !result_visit_mpi_slices(part->result, 0, part_horizon(part), copy_slice, &copy, error))
            return false;
    }
    return true;
}
