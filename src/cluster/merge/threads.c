/* Processes and threads, with their CPU time and their states. */
#include "cluster/merge/merging.h"
#include "store/system_tables.h"
#include "store/timeline_copy.h"

/* What has no end lasts as long as the result, which may be longer than its node's part. */
static int64_t end_within(const Merge *merge, const MergePart *part, int64_t start_ns,
                          int64_t end_ns)
{
    if (end_ns == STORE_UNKNOWN && part_end(part) < merge->run.elapsed_ns)
        return MAX(part_end(part), start_ns);
    return merged_time(part, end_ns);
}

static void copy_processes(const Merge *merge, const MergePart *part)
{
    for (uint32_t index = 1; index < part->result->process_count; index++) {
        StoreProcess process = part->result->processes[index];
        process.id = part->process_base + index;
        process.parent_id = merged_id(part->process_base, process.parent_id);
        process.start_ns = merged_time(part, MAX(process.start_ns, 0));
        process.end_ns = end_within(merge, part, process.start_ns, process.end_ns);
        process.node_id = merge->count > 1 ? part->node.id : 0;
        store_writer_put_process(merge->writer, &process);
    }
}

static void close_present_state(const Merge *merge, StoreThread *thread)
{
    StoreSpan span = {thread->state_since_ns, thread->end_ns, .thread_id = thread->id};
    span.ns[thread->state] = span.end_ns - span.start_ns;
    if (span.start_ns < span.end_ns)
        store_writer_add_spans(merge->writer, &span, 1);
    thread->state = STORE_STATE_UNKNOWN;
}

static void copy_threads(const Merge *merge, const MergePart *part)
{
    for (uint32_t index = 1; index < part->result->thread_count; index++) {
        StoreThread thread = part->result->threads[index];
        thread.id = part->thread_base + index;
        thread.process_id += part->process_base;
        thread.creator_id = merged_id(part->thread_base, thread.creator_id);
        thread.start_ns = merged_time(part, MAX(thread.start_ns, 0));
        thread.end_ns = end_within(merge, part, thread.start_ns, thread.end_ns);
        thread.state_since_ns = merged_time(part, thread.state_since_ns);
        if (thread.state != STORE_STATE_UNKNOWN && thread.end_ns != STORE_UNKNOWN)
            close_present_state(merge, &thread);
        store_writer_put_thread(merge->writer, &thread);
    }
}

static void move_sample(StoreSample *sample, const void *context)
{
    const MergePart *part = context;
    sample->time_ns = merged_time(part, sample->time_ns);
    sample->thread_id = merged_id(part->thread_base, sample->thread_id);
    sample->stack_id = part->stack_ids[sample->stack_id];
}

/* Drift changes a span's length, and its longest state takes the difference. */
static void copy_span(const StoreSpan *own, void *context)
{
    const Copy *copy = context;
    StoreSpan span = {merged_time(copy->part, own->start_ns), merged_time(copy->part, own->end_ns),
                      .thread_id = copy->part->thread_base + own->thread_id};
    int64_t left_ns = span.end_ns - span.start_ns;
    if (left_ns <= 0)
        return;
    StoreState most = STORE_STATE_UNKNOWN;
    for (StoreState state = STORE_STATE_UNKNOWN; state < STORE_STATES; state++) {
        most = own->ns[state] > own->ns[most] ? state : most;
        span.ns[state] = MIN(own->ns[state], left_ns);
        left_ns -= span.ns[state];
    }
    span.ns[most] += left_ns;
    store_writer_add_spans(copy->writer, &span, 1);
}

/* All parts' totals in the order of the table's key, which is several times quicker to write. */
static GArray *order_totals(const Merge *merge)
{
    uint32_t last_stack_id = merge->last_stack_id;
    g_autofree guint *places = g_new0(guint, last_stack_id + 2);
    FOR_EACH_PART (part, merge)
        for (uint32_t i = 1; i < part->result->total_count; i++)
            places[part->stack_ids[part->result->totals[i].stack_id] + 1]++;
    for (uint32_t id = 1; id <= last_stack_id + 1; id++)
        places[id] += places[id - 1];

    GArray *totals = g_array_new(false, false, sizeof(ResultTotal));
    g_array_set_size(totals, places[last_stack_id + 1]);
    FOR_EACH_PART (part, merge) {
        for (uint32_t i = 1; i < part->result->total_count; i++) {
            ResultTotal total = part->result->totals[i];
            total.stack_id = part->stack_ids[total.stack_id];
            total.thread_id = merged_id(part->thread_base, total.thread_id);
            g_array_index(totals, ResultTotal, places[total.stack_id]++) = total;
        }
    }
    return totals;
}

static void copy_totals(const Merge *merge)
{
    g_autoptr(GArray) totals = order_totals(merge);
    for (guint i = 0; i < totals->len; i++) {
        const ResultTotal *total = &g_array_index(totals, ResultTotal, i);
        StoreSample key = {.stack_id = total->stack_id, .thread_id = total->thread_id};
        store_writer_add_total(merge->writer, &key, total->samples, total->cpu_ns);
    }
    FOR_EACH_PART (part, merge) {
        for (uint32_t i = 1; i < part->result->bin_total_count; i++) {
            const ResultBinTotal *total = &part->result->bin_totals[i];
            StoreSample key = {.stack_id = part->stack_ids[total->stack_id],
                               .thread_id = merged_id(part->thread_base, total->thread_id),
                               .bin = total->bin};
            store_writer_add_bin_total(merge->writer, &key, total->cpu_ns);
        }
    }
}

/* A node's CPUs are numbered on from those of the last. */
static bool copy_cpu_times(const Merge *merge, GError **error)
{
    int64_t next_cpu = 0;
    FOR_EACH_PART (part, merge) {
        g_autoptr(GArray) times = result_read_cpu_times(part->result, error);
        if (!times)
            return false;
        int64_t base = next_cpu;
        for (guint i = 0; i < times->len; i++) {
            StoreCpuTime *time = &g_array_index(times, StoreCpuTime, i);
            time->cpu = (int32_t)MIN(base + time->cpu, INT32_MAX);
            next_cpu = (int64_t)time->cpu + 1;
            store_writer_put_cpu_time(merge->writer, time);
        }
    }
    return true;
}

bool merge_threads(Merge *merge, GError **error)
{
    g_autoptr(TimelineCopier) timeline = timeline_copier_new(merge->writer, error);
    if (!timeline)
        return false;
    SampleChange *change =
        merge->count > 1 ? move_sample : NULL; /* A lone part keeps its ids and its clock. */
    FOR_EACH_PART (part, merge) {
        Copy copy = {merge->writer, part};
        if (!timeline_copier_copy(timeline, part->result, part_horizon(part), change, part,
                                  error) ||
            !result_visit_spans(part->result, 0, part_horizon(part), copy_span, &copy, error))
            return false;
        copy_processes(merge, part);
        copy_threads(merge, part);
    }
    copy_totals(merge);
    return copy_cpu_times(merge, error);
}
