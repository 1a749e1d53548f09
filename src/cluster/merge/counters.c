/* What -a hardware saw. An event on one kind of core is one counter for all nodes. */
#include <math.h>

#include "cluster/merge/merging.h"
#include "cluster/merge/numbering.h"
#include "cluster/merge/warnings.h"
#include "store/counter_writer.h"

#define BATCH_SAMPLES 65536

typedef struct {
    StoreWriter *writer;
    const MergePart *part;
    const uint32_t *ids; /* by the part's indexes */
    const StoreCounter *sums;
    double *remainders; /* of rounding, by the part's indexes */
    GArray *batch;
} SampleCopy;

static void add_counter(StoreCounter *sum, const StoreCounter *more)
{
    if (more->count >= 0)
        sum->count = merged_sum(MAX(sum->count, 0), more->count);
    sum->problem = sum->problem ?: more->problem;
    sum->enabled_ns = merged_sum(sum->enabled_ns, more->enabled_ns);
    sum->running_ns = merged_sum(sum->running_ns, more->running_ns);
    sum->lost_samples = merged_sum(sum->lost_samples, more->lost_samples);
    sum->is_sampled |= more->is_sampled;
    sum->is_precise &= more->is_precise;
    sum->sees_kernel &= more->sees_kernel;
}

/* Returns the id of each of the part's counters. */
static uint32_t *sum_counters(Merge *merge, const MergePart *part, Numbering *numbering,
                              GArray *sums)
{
    uint32_t *ids = g_new0(uint32_t, part->result->counter_count);
    for (uint32_t index = 1; index < part->result->counter_count; index++) {
        StoreCounter own = part->result->counters[index];
        g_autofree char *name = g_strconcat(own.name, "\n", own.pmu, NULL);
        RowKey key = {.text = g_string_chunk_insert_const(merge->text, name)};
        own.id = ids[index] = numbering_add(numbering, key, (Exemplar){part});
        if (own.id < sums->len)
            add_counter(&g_array_index(sums, StoreCounter, own.id), &own);
        else
            g_array_append_val(sums, own);
    }
    return ids;
}

static bool has_counted(const Result *result, const char *name)
{
    for (uint32_t index = 1; index < result->counter_count; index++)
        if (result->counters[index].count >= 0 && g_str_equal(result->counters[index].name, name))
            return true;
    return false;
}

static void warn_of_partial_counts(const Merge *merge, const GArray *sums)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    const char *example = NULL;
    FOR_EACH_PART (part, merge) {
        for (guint id = 1; id < sums->len; id++) {
            const StoreCounter *sum = &g_array_index(sums, StoreCounter, id);
            if (sum->count >= 0 && !has_counted(part->result, sum->name)) {
                example = example ?: sum->name;
                g_ptr_array_add(nodes, part);
                break;
            }
        }
    }
    if (example)
        merge_warn_of_nodes(merge, "nodes-counters", nodes,
                            "Some events, such as %s, were not counted. Their counts are those of "
                            "the other nodes, so rates and ratios are off.",
                            example);
}

static double scale_of(const StoreCounter *counter)
{
    return store_counter_is_scaled(counter)
               ? (double)counter->enabled_ns / (double)counter->running_ns
               : 1;
}

static void write_batch(SampleCopy *copy)
{
    store_writer_add_counter_samples(copy->writer, (StoreCounterSample *)copy->batch->data,
                                     copy->batch->len);
    g_array_set_size(copy->batch, 0);
}

/* A sample was scaled up by its own counter, and will be again by the merged one. */
static void copy_sample(const StoreCounterSample *own, void *context)
{
    SampleCopy *copy = context;
    uint32_t id = copy->ids[own->counter_id];
    double scale = scale_of(&copy->part->result->counters[own->counter_id]);
    double *remainder = &copy->remainders[own->counter_id];
    double count =
        round((double)own->count / scale) * (scale / scale_of(&copy->sums[id])) + *remainder;
    StoreCounterSample sample = {merged_time(copy->part, own->time_ns), llround(count), id,
                                 merged_id(copy->part->thread_base, own->thread_id),
                                 copy->part->stack_ids[own->stack_id]};
    *remainder = count - (double)sample.count;
    if (g_array_append_val(copy->batch, sample)->len == BATCH_SAMPLES)
        write_batch(copy);
}

bool merge_counters(Merge *merge, GError **error)
{
    g_autoptr(Numbering) numbering = numbering_new();
    g_autoptr(GArray) sums = g_array_set_size(g_array_new(false, true, sizeof(StoreCounter)), 1);
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH_PART (part, merge)
        g_ptr_array_add(ids, sum_counters(merge, part, numbering, sums));
    if (numbering_last_id(numbering) > STORE_MOST_COUNTERS) {
        g_set_error(
            error, STORE_ERROR, STORE_ERROR_CANNOT_WRITE,
            "the nodes counted more than %d different events, which one result cannot hold.\n"
            "Merge fewer of them.",
            STORE_MOST_COUNTERS);
        return false;
    }
    for (guint id = 1; id < sums->len; id++)
        store_writer_put_counter(merge->writer, &g_array_index(sums, StoreCounter, id));
    warn_of_partial_counts(merge, sums);

    g_autoptr(GArray) batch = g_array_new(false, false, sizeof(StoreCounterSample));
    FOR_EACH_PART (part, merge) {
        g_autofree double *remainders = g_new0(double, part->result->counter_count);
        SampleCopy copy = {
            merge->writer, part, ids->pdata[part - merge->parts], (StoreCounter *)sums->data,
            remainders,    batch};
        if (part->result->counter_total_count > 1 &&
            !result_visit_counter_samples(part->result, 0, part_horizon(part), copy_sample, &copy,
                                          error))
            return false;
        write_batch(&copy);
    }
    return true;
}
