/* Files, pipes and sockets that hold the program up, and pages that come from disk. */
#include "analysis/findings/rules.h"
#include "analysis/waits/thread_time.h"

#define LEAST_BLOCKED_SHARE 0.25
#define BUSY_CORES 0.8
#define LEAST_TINY_CALLS 10000
#define TINY_BYTES 128
#define LEAST_SHARE 0.05
/* Rough costs, which only decide whether to speak and in what order. */
#define CALL_NS 1000
#define FAULT_NS 100000

typedef int64_t IoMeasure(const StoreIo *io);

static int64_t wait_of(const StoreIo *io)
{
    return io->wait_ns;
}

static int64_t tiny_reads_of(const StoreIo *io)
{
    return io->read_bytes / TINY_BYTES < io->reads ? io->reads : 0;
}

static int64_t tiny_writes_of(const StoreIo *io)
{
    return io->written_bytes / TINY_BYTES < io->writes ? io->writes : 0;
}

/* The sum of the rows that have any of the measure, for the object that has most of it. Its stack
 * is that of the greatest row. */
static StoreIo find_greatest(const Result *result, IoMeasure *measure)
{
    g_autofree int64_t *by_object = g_new0(int64_t, result->object_count + 1);
    for (uint32_t i = 1; i < result->io_total_count; i++)
        if (result->io_totals[i].object_id)
            by_object[result->io_totals[i].object_id] += measure(&result->io_totals[i]);
    StoreIo sum = {.object_id = index_of_greatest(by_object, result->object_count)};
    int64_t greatest = 0;
    for (uint32_t i = 1; sum.object_id && i < result->io_total_count; i++) {
        const StoreIo *io = &result->io_totals[i];
        if (io->object_id != sum.object_id || (measure != wait_of && measure(io) == 0))
            continue;
        sum.stack_id = measure(io) > greatest ? io->stack_id : sum.stack_id;
        greatest = MAX(greatest, measure(io));
        sum.reads += io->reads;
        sum.read_bytes += io->read_bytes;
        sum.writes += io->writes;
        sum.written_bytes += io->written_bytes;
        sum.wait_ns += io->wait_ns;
    }
    return sum;
}

/* While a program keeps a CPU busy, a stage that waits for its pipe is only faster than the next.
 */
static void find_blocking(const Inquiry *inquiry)
{
    const Result *result = inquiry->result;
    StoreIo io = find_greatest(result, wait_of);
    int64_t wanted_ns = inquiry->cpu_ns + MAX(thread_time_sum(inquiry->selection, 0).ready_ns, 0);
    if (!is_notable(io.wait_ns, LEAST_BLOCKED_SHARE, inquiry->elapsed_ns) ||
        share_of(wanted_ns, inquiry->elapsed_ns) >= BUSY_CORES)
        return;
    g_autofree char *object = object_display_name(result, io.object_id);
    g_autofree char *place = frame_describe(result, caller_frame(result, io.stack_id));
    int64_t cost_ns = MIN(io.wait_ns, inquiry->elapsed_ns - wanted_ns);
    inquiry_add(inquiry, (Finding){.kind = "io", .cost_ns = cost_ns, .view = "io-stacks"},
                "%s of a run of %s is spent blocked on %s, in %s, to read %s and write %s.",
                units_time(io.wait_ns).text, units_time(inquiry->elapsed_ns).text, object,
                io.stack_id ? place : STORE_NO_STACK, units_bytes(io.read_bytes).text,
                units_bytes(io.written_bytes).text);
}

static void find_tiny_calls(const Inquiry *inquiry, bool reading)
{
    const Result *result = inquiry->result;
    StoreIo io = find_greatest(result, reading ? tiny_reads_of : tiny_writes_of);
    int64_t calls = reading ? io.reads : io.writes;
    int64_t cost_ns = MIN(calls, inquiry->elapsed_ns / CALL_NS) * CALL_NS;
    if (calls < LEAST_TINY_CALLS || share_of(cost_ns, inquiry->elapsed_ns) < LEAST_SHARE)
        return;
    g_autofree char *object = object_display_name(result, io.object_id);
    g_autofree char *place = frame_describe(result, caller_frame(result, io.stack_id));
    inquiry_add(inquiry, (Finding){.kind = "tiny-io", .cost_ns = cost_ns, .view = "io-stacks"},
                "%s %s %s average %s each, in %s. A buffer would save most of those calls.",
                units_count(calls).text, reading ? "reads from" : "writes to", object,
                units_bytes((reading ? io.read_bytes : io.written_bytes) / calls).text,
                io.stack_id ? place : STORE_NO_STACK);
}

static void find_major_faults(const Inquiry *inquiry)
{
    int64_t faults = inquiry->result->run.major_faults;
    int64_t cost_ns = MIN(faults, inquiry->elapsed_ns / FAULT_NS) * FAULT_NS;
    const char *view = result_has_analysis(inquiry->result, "io") ? "io-stacks" : "threads";
    if (is_notable(cost_ns, LEAST_SHARE, inquiry->elapsed_ns))
        inquiry_add(inquiry, (Finding){.kind = "page-faults", .cost_ns = cost_ns, .view = view},
                    "%s major page faults had to wait for the disk: mapped files were not cached, "
                    "or memory is short.",
                    units_count(faults).text);
}

void find_io_faults(const Inquiry *inquiry)
{
    find_blocking(inquiry);
    find_tiny_calls(inquiry, true);
    find_tiny_calls(inquiry, false);
    find_major_faults(inquiry);
}
