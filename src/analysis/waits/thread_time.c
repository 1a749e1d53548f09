#include "analysis/waits/thread_time.h"

#include <math.h>

#include "analysis/units.h"

ThreadTime thread_time_sum(const Selection *selection, int64_t least_cpu_ns)
{
    const Result *result = selection->result;
    bool whole_lives = !selection_needs_times(selection) && !selection->matched[FILTER_MODULE] &&
                       !selection->matched[FILTER_FUNCTION];
    ThreadTime sum = {0};
    for (uint32_t id = 1; whole_lives && id < result->thread_count; id++) {
        const StoreThread *thread = &result->threads[id];
        if (thread->blocked_ns < 0 || !selection_admits_thread(selection, id) ||
            selection->by_thread[id].amount < least_cpu_ns)
            continue;
        sum.threads++;
        sum.running_ns += selection->by_thread[id].amount;
        sum.ready_ns += MAX(thread->ready_ns, 0);
        sum.blocked_ns += thread->blocked_ns;
    }
    if (sum.threads == 0)
        sum.ready_ns = sum.blocked_ns = STORE_UNKNOWN;
    return sum;
}

double stolen_share(const StoreRun *run)
{
    if (run->stolen_ns < 0 || run->machine_busy_ns <= 0)
        return NAN;
    return (double)run->stolen_ns / ((double)run->stolen_ns + (double)run->machine_busy_ns);
}
