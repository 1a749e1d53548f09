#include "analysis/regions/caveats.h"

#include "analysis/regions/tree.h"
#include "analysis/table.h"

bool regions_require(const Result *result, GPtrArray *warnings)
{
    if (!result_has_regions(result) && result->run.imported_format)
        messages_add(warnings, "An imported file has no regions, marks or counters of the "
                               "program's own. `dwell run` records them.");
    else if (!result_has_regions(result))
        messages_add(warnings, "The program told of no region, mark or counter. Wrap code in "
                               "libdwell's dwell_region_begin and dwell_region_end, or record one "
                               "that uses ITT with `dwell run -a regions`.");
    return result_has_regions(result);
}

void regions_warn_of_stacks(const Selection *selection, GPtrArray *warnings)
{
    for (int kind = FILTER_MODULE; kind <= FILTER_FUNCTION; kind++)
        if (selection->matched[kind])
            messages_add(warnings,
                         "--%s is not applied to regions, marks and counters: they have no stacks.",
                         filter_noun(kind));
}

void regions_warn_of_totals(const Selection *selection, GPtrArray *warnings)
{
    regions_warn_of_stacks(selection, warnings);
    if (selection->has_range)
        messages_add(warnings,
                     "--from and --to are not applied to regions, marks and counters: their "
                     "figures are sums over the whole run. --view region-instances takes them.");
}

void regions_warn_of_filter(const Selection *selection, GPtrArray *warnings)
{
    const bool *matched = selection->matched[FILTER_REGION];
    ResultRegions all = result_regions(selection->result);
    int64_t dropped = 0, count = 0;
    for (uint32_t i = 1; matched && i < all.total_count; i++) {
        const StoreRegionTotal *total = &all.totals[i];
        if (matched[total->region_id] && all.regions[total->region_id].kind == STORE_REGION_FRAME) {
            dropped += total->dropped;
            count += total->count;
        }
    }
    if (dropped > 0)
        messages_add(warnings,
                     "--region misses the time in %s of %s frames, which were too short and "
                     "frequent to be kept one by one. A task or region around them has it all.",
                     units_count(dropped).text, units_count(count).text);
}

void regions_note_other_threads(const Selection *selection, GPtrArray *notes)
{
    const bool *matched = selection->matched[FILTER_REGION];
    ResultRegions all = result_regions(selection->result);
    bool has_nested = false;
    for (uint32_t id = 1; matched && id < all.region_count; id++)
        has_nested |= matched[id] && all.regions[id].kind == STORE_REGION_NESTED;
    if (has_nested && selection->result->thread_count > selection->result->process_count)
        messages_add(notes, "A region holds only the thread that began it, and not those that "
                            "work for it meanwhile.");
}

void regions_warn_unapplied(const Selection *selection, const char *what, GPtrArray *warnings)
{
    if (selection->matched[FILTER_REGION])
        messages_add(warnings, "--region is not applied to %s: that is not recorded by region.",
                     what);
}
