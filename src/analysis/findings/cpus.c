/* CPUs that stand idle, are too few, or are wasted. */
#include "analysis/findings/rules.h"
#include "analysis/system/kernel_time.h"
#include "analysis/waits/thread_time.h"

#define LEAST_POOR_SHARE 0.3
#define LEAST_PARALLEL_SHARE 0.05
#define LEAST_READY_SHARE 0.3
#define LEAST_SPIN_SHARE 0.1
#define LEAST_IMBALANCE 0.2
#define LEAST_REGION_SHARE 0.1
#define LEAST_WAITING_NS 200000000

/* The CPU time in one bin, and the function that has most of it. */
typedef struct {
    int64_t cpu_ns;
    int64_t top_ns;
    const char *top;
} BinTime;

static BinTime measure_bin(const Result *result, StoreBin bin)
{
    BinTime time = {0};
    g_autofree int64_t *by_function = g_new0(int64_t, result->function_count);
    for (uint32_t i = 1; i < result->bin_total_count; i++) {
        const ResultBinTotal *total = &result->bin_totals[i];
        if (total->bin != bin)
            continue;
        uint32_t frame =
            bin == STORE_BIN_SPIN
                ? caller_frame(result, total->stack_id)
                : result_leaf_frame(result, kernel_entry_stack(result, total->stack_id));
        by_function[result->frames[frame].function_id] += total->cpu_ns;
        time.cpu_ns += total->cpu_ns;
    }
    uint32_t top = index_of_greatest(by_function, result->function_count);
    time.top_ns = by_function[top];
    time.top = top ? result->functions[top].name : STORE_NO_STACK;
    return time;
}

static int64_t elapsed_in_bin(const Result *result, StoreBin bin)
{
    int64_t ns = 0;
    for (uint32_t i = 1; i < result->concurrency_count; i++)
        ns += result->concurrency[i].bin == bin ? result->concurrency[i].elapsed_ns : 0;
    return ns;
}

/* A program that never works in parallel is not faulted for that. */
static void find_serial_work(const Inquiry *inquiry)
{
    const Result *result = inquiry->result;
    int64_t poor_ns = elapsed_in_bin(result, STORE_BIN_POOR), parallel_ns = 0;
    for (uint32_t i = 1; i < result->concurrency_count; i++)
        parallel_ns += result->concurrency[i].running > 1 ? result->concurrency[i].elapsed_ns : 0;
    BinTime poor = measure_bin(result, STORE_BIN_POOR);
    if (!is_notable(poor_ns, LEAST_POOR_SHARE, inquiry->elapsed_ns) || poor.cpu_ns == 0 ||
        !is_notable(parallel_ns, LEAST_PARALLEL_SHARE, inquiry->elapsed_ns))
        return;
    /* It ranks below a lock or an imbalance, which would be its cause. */
    inquiry_add(inquiry, (Finding){.kind = "serial", .cost_ns = poor_ns / 4, .view = "utilization"},
                "For %s of the elapsed time, at most half of the %g CPUs are in use; %s of the "
                "work done then is in %s.",
                percent_of(poor_ns, inquiry->elapsed_ns).text,
                (double)result->run.usable_millicpus / 1000,
                percent_of(poor.top_ns, poor.cpu_ns).text, poor.top);
}

static void find_lack_of_cpus(const Inquiry *inquiry)
{
    const Result *result = inquiry->result;
    ThreadTime time = thread_time_sum(inquiry->selection, 0);
    int64_t wanted_ns = time.running_ns + time.ready_ns;
    if (!is_notable(time.ready_ns, LEAST_READY_SHARE, wanted_ns) ||
        !is_notable(time.ready_ns, LEAST_READY_SHARE, inquiry->elapsed_ns))
        return;
    double cpus = (double)result->run.usable_millicpus / 1000;
    double demand = share_of(wanted_ns, inquiry->elapsed_ns);
    Figure share = percent_of(time.ready_ns, wanted_ns);
    Finding finding = {.kind = "ready", .view = "threads"};
    double crowding = share_of(time.ready_ns, wanted_ns) * MIN(demand, 1);
    finding.cost_ns = (int64_t)(crowding * (double)inquiry->elapsed_ns / 2);
    if (cpus > 0 && demand > 1.25 * cpus) {
        finding.kind = "oversubscription";
        inquiry_add(inquiry, finding,
                    "On average %.1f threads want to run on %g CPU%s, so they queue for %s of "
                    "that time (%s).",
                    demand, cpus, cpus == 1 ? "" : "s", share.text, units_time(time.ready_ns).text);
    } else {
        inquiry_add(inquiry, finding,
                    "Threads are ready but have no CPU for %s of the time that they could run "
                    "(%s): other work, or a quota, keeps them from it.",
                    share.text, units_time(time.ready_ns).text);
    }
}

static void find_spinning(const Inquiry *inquiry)
{
    BinTime spin = measure_bin(inquiry->result, STORE_BIN_SPIN);
    if (!is_notable(spin.cpu_ns, LEAST_SPIN_SHARE, inquiry->cpu_ns))
        return;
    int64_t cost_ns = MIN(spin.cpu_ns, inquiry->elapsed_ns) / 4;
    inquiry_add(inquiry, (Finding){.kind = "spinning", .cost_ns = cost_ns, .view = "utilization"},
                "%s of the CPU time (%s) is spent spinning in waits, most of all in %s.",
                percent_of(spin.cpu_ns, inquiry->cpu_ns).text, units_time(spin.cpu_ns).text,
                spin.top);
}

static void find_imbalance(const Inquiry *inquiry)
{
    const Result *result = inquiry->result;
    g_autofree int64_t *by_region = g_new0(int64_t, result->object_count + 1);
    for (uint32_t i = 1; i < result->wait_total_count; i++) {
        const ResultWaitTotal *total = &result->wait_totals[i];
        if (total->object_id && result->objects[total->object_id].thread_ns > 0 &&
            g_str_equal(total->reason, "barrier"))
            by_region[total->object_id] += total->wait_ns;
    }
    uint32_t id = index_of_greatest(by_region, result->object_count);
    if (!id)
        return;
    const StoreObject *region = &result->objects[id];
    if (!is_notable(by_region[id], LEAST_IMBALANCE, region->thread_ns) ||
        !is_notable(region->elapsed_ns, LEAST_REGION_SHARE, inquiry->elapsed_ns))
        return;
    double imbalance = MIN(share_of(by_region[id], region->thread_ns), 1);
    int64_t cost_ns = (int64_t)(imbalance * (double)region->elapsed_ns);
    uint32_t frame = result_leaf_frame(result, region->origin_stack_id);
    g_autofree char *line = phrase_line(result, frame);
    inquiry_add(
        inquiry, (Finding){.kind = "imbalance", .cost_ns = cost_ns, .view = "parallel-regions"},
        "The parallel region in %s%s is imbalanced: its threads wait at barriers for %s of "
        "its %s.",
        phrase_function(result, frame), line, percent_of(by_region[id], region->thread_ns).text,
        units_time(region->elapsed_ns).text);
}

/* Either the program as a whole is mostly off the CPUs, or the threads that do its work are. */
static void find_unexplained_waiting(const Inquiry *inquiry)
{
    if (result_has_analysis(inquiry->result, "threading") || inquiry_has(inquiry, "io") ||
        inquiry->result->rank_count > 1)
        return;
    ThreadTime time = thread_time_sum(inquiry->selection, 0);
    bool is_mostly_idle = time.running_ns + time.ready_ns < inquiry->elapsed_ns / 2;
    if (!is_mostly_idle)
        time = thread_time_sum(inquiry->selection, inquiry->cpu_ns / 20);
    int64_t life_ns = time.running_ns + time.ready_ns + time.blocked_ns;
    if (time.blocked_ns < LEAST_WAITING_NS || time.blocked_ns < life_ns / 2 ||
        (!is_mostly_idle && inquiry->result->process_count > 2))
        return;
    double cpus = (double)inquiry->result->run.usable_millicpus / 1000;
    if (cpus > 0 && share_of(time.running_ns + time.ready_ns, inquiry->elapsed_ns) > 0.75 * cpus)
        return;
    int64_t cost_ns = MIN(time.blocked_ns / time.threads, inquiry->elapsed_ns);
    inquiry_add(inquiry,
                (Finding){.kind = "waiting", .cost_ns = cost_ns, .record_with = "-a threading"},
                "%s of the %sthreads' time is spent blocked, which CPU samples cannot explain.",
                percent_of(time.blocked_ns, life_ns).text, is_mostly_idle ? "" : "working ");
}

void find_cpu_faults(const Inquiry *inquiry)
{
    find_imbalance(inquiry);
    find_serial_work(inquiry);
    find_lack_of_cpus(inquiry);
    find_spinning(inquiry);
    find_unexplained_waiting(inquiry);
}
