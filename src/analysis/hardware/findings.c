/* Functions that the counters show to wait for memory, or to pay for mispredicted branches. */
#include "analysis/hardware/findings.h"

#include "analysis/hardware/spots.h"

#define LEAST_SHARE_OF_TIME 0.1

#define LEAST_CPI 2.0
#define LEAST_CACHE_MPKI 10.0

#define CYCLES_OF_MISPREDICTION 15 /* the usual cost is 10 to 20 */
#define LEAST_SHARE_MISPREDICTING 0.25

static void find_cache_misses(const Inquiry *inquiry, const UsualEvents *usual, const Spot *spot)
{
    const Result *result = inquiry->result;
    double cpi = spot_ratio(result, spot, usual->cycles, usual->instructions);
    double mpki = 1000 * spot_ratio(result, spot, usual->cache_misses, usual->instructions);
    if (!(cpi >= LEAST_CPI && mpki >= LEAST_CACHE_MPKI))
        return;
    inquiry_add(inquiry,
                (Finding){.kind = "cache-misses",
                          .cost_ns = (int64_t)((double)spot->cpu_ns * (1 - 1 / cpi)),
                          .view = "hardware-lines",
                          .function_id = spot->place.function_id},
                "%s (%s of the CPU time) waits for memory: %s cache misses per 1,000 instructions, "
                "and %s cycles for each. Make its data smaller, or visit it in order.",
                result->functions[spot->place.function_id].name,
                percent_of(spot->cpu_ns, inquiry->cpu_ns).text, units_ratio(mpki).text,
                units_ratio(cpi).text);
}

static void find_mispredictions(const Inquiry *inquiry, const UsualEvents *usual, const Spot *spot)
{
    const Result *result = inquiry->result;
    double per_cycle = spot_ratio(result, spot, usual->branch_misses, usual->cycles);
    double share = CYCLES_OF_MISPREDICTION * per_cycle;
    if (!(share >= LEAST_SHARE_MISPREDICTING))
        return;
    inquiry_add(
        inquiry,
        (Finding){.kind = "branch-misses",
                  .cost_ns = (int64_t)((double)spot->cpu_ns * MIN(share, 1)),
                  .view = "hardware-lines",
                  .function_id = spot->place.function_id},
        "%s (%s of the CPU time) mispredicts a branch every %s cycles, and each costs about "
        "%d. Sort its input, or replace the branch with arithmetic.",
        result->functions[spot->place.function_id].name,
        percent_of(spot->cpu_ns, inquiry->cpu_ns).text, units_ratio(1 / per_cycle).text,
        CYCLES_OF_MISPREDICTION);
}

bool find_counter_faults(const Inquiry *inquiry, GError **error)
{
    if (inquiry->result->counter_total_count <= 1)
        return true;
    g_autoptr(GArray) events = result_sampled_events(inquiry->result);
    g_autoptr(GPtrArray) spots = spots_new(inquiry->selection, SPOTS_BY_FUNCTION, error);
    if (!spots)
        return false;
    UsualEvents usual = usual_events(events);
    spots_sort(inquiry->result, spots, NULL);
    for (unsigned i = 0; i < spots->len; i++) {
        const Spot *spot = spots->pdata[i];
        if (!is_notable(spot->cpu_ns, LEAST_SHARE_OF_TIME, inquiry->cpu_ns))
            break;
        if (!inquiry_has(inquiry, "cache-misses"))
            find_cache_misses(inquiry, &usual, spot);
        if (!inquiry_has(inquiry, "branch-misses"))
            find_mispredictions(inquiry, &usual, spot);
    }
    return true;
}
