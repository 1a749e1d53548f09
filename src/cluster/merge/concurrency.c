/* How many threads ran at once in the whole job. A node does not say in which order things happened
 * within its slices, so of each slice only the mean is known: it becomes the two nearest counts. */
#include <math.h>

#include "cluster/merge/merging.h"

#define SHORTEST_SLICE_NS 10000000
#define MOST_SLICES (1 << 18)

typedef struct {
    double thread_ns;
    double oversubscribed_ns; /* the part of that on nodes with more threads than CPUs */
} Slice;

typedef struct {
    const Merge *merge;
    const MergePart *part;
    int64_t slice_ns;
    Slice *slices;
} Sum;

static void add_row(const StoreConcurrency *row, void *context)
{
    const Sum *sum = context;
    int64_t start_ns = merged_time(sum->part, row->start_ns);
    int64_t end_ns = MIN(merged_time(sum->part, row->end_ns), sum->merge->run.elapsed_ns);
    if (row->running == 0 || start_ns >= end_ns)
        return;
    double mean = (double)row->running * (double)row->elapsed_ns / (double)(end_ns - start_ns);
    for (int64_t at_ns = start_ns; at_ns < end_ns;) {
        int64_t index = at_ns / sum->slice_ns;
        int64_t until_ns = MIN((index + 1) * sum->slice_ns, end_ns);
        double thread_ns = mean * (double)(until_ns - at_ns);
        sum->slices[index].thread_ns += thread_ns;
        sum->slices[index].oversubscribed_ns += row->bin == STORE_BIN_OVER ? thread_ns : 0;
        at_ns = until_ns;
    }
}

static void write_count(const Merge *merge, const Slice *slice, StoreConcurrency row)
{
    row.bin = row.running > 0 && slice->oversubscribed_ns > slice->thread_ns / 2
                  ? STORE_BIN_OVER
                  : store_bin_of(row.running, merge->run.usable_millicpus);
    if (row.elapsed_ns > 0)
        store_writer_add_concurrency(merge->writer, &row, 1);
}

static void write_slice(const Merge *merge, const Slice *slice, int64_t start_ns, int64_t end_ns)
{
    double length_ns = (double)(end_ns - start_ns);
    double mean = MIN(slice->thread_ns / length_ns, INT32_MAX);
    int64_t upper_ns = llround((mean - floor(mean)) * length_ns);
    write_count(merge, slice,
                (StoreConcurrency){start_ns, end_ns, end_ns - start_ns - upper_ns, (uint32_t)mean});
    write_count(merge, slice, (StoreConcurrency){start_ns, end_ns, upper_ns, (uint32_t)mean + 1});
}

static void copy_row(const StoreConcurrency *row, void *writer)
{
    store_writer_add_concurrency(writer, row, 1);
}

bool merge_concurrency(Merge *merge, GError **error)
{
    if (merge->count == 1)
        return result_visit_concurrency(merge->parts->result, 0, part_horizon(merge->parts),
                                        copy_row, merge->writer, error);

    int64_t elapsed_ns = merge->run.elapsed_ns;
    Sum sum = {merge, .slice_ns = MAX(SHORTEST_SLICE_NS, elapsed_ns / MOST_SLICES + 1)};
    g_autofree Slice *slices = sum.slices = g_new0(Slice, elapsed_ns / sum.slice_ns + 1);
    FOR_EACH_PART (part, merge) {
        if (part->result->concurrency_count == 1)
            continue;
        sum.part = part;
        if (!result_visit_concurrency(part->result, 0, part_horizon(part), add_row, &sum, error))
            return false;
    }
    for (int64_t at_ns = 0; sum.part && at_ns < elapsed_ns; at_ns += sum.slice_ns)
        write_slice(merge, &slices[at_ns / sum.slice_ns], at_ns,
                    MIN(at_ns + sum.slice_ns, elapsed_ns));
    return true;
}
