#include "analysis/diff/regions.h"

#include <math.h>

/* Each name's sums, in an array by run that has NULL where the run lacks it. */
static GPtrArray *match_by_name(const Runs *runs, const GPtrArray *sums_of_runs)
{
    GPtrArray *matches = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned run = 0; run < runs->count; run++) {
        const GArray *sums = sums_of_runs->pdata[run];
        for (unsigned i = 0; i < sums->len; i++) {
            const RegionSum *sum = region_sum_at(sums, i);
            if (!region_has_length(sum->region->kind))
                continue;
            g_autofree char *key = g_strdup_printf("%d %s", sum->region->kind, sum->region->name);
            const RegionSum **by_run = g_hash_table_lookup(by_name, key);
            if (!by_run) {
                by_run = g_new0(const RegionSum *, runs->count);
                g_hash_table_insert(by_name, g_steal_pointer(&key), by_run);
                g_ptr_array_add(matches, by_run);
            }
            by_run[run] = sum;
        }
    }
    return matches;
}

static Verdict verdict_of(const Estimate *estimate)
{
    if (estimate->certainty == CERTAINTY_NONE)
        return VERDICT_NOISE;
    if (estimate->certainty == CERTAINTY_SURE)
        return estimate->change > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
    return estimate->change > 0 ? VERDICT_MAYBE_SLOWER : VERDICT_MAYBE_FASTER;
}

static RegionChange compare(const Runs *runs, const Noise *noise, const RegionSum *const *by_run)
{
    RegionChange change = {0};
    g_autofree Amount *totals = g_new0(Amount, runs->count);
    double with_lengths[SIDES] = {0};
    for (unsigned run = 0; run < runs->count; run++) {
        const RegionSum *sum = by_run[run];
        Side side = runs->list[run].side;
        if (!sum)
            continue;
        change.region = sum->region;
        change.is_on[side] = true;
        totals[run].value = (double)sum->total.total_ns;
        change.count[side] += (double)sum->total.count / runs->on_side[side];
        change.self_ns[side] += (double)sum->total.self_ns / runs->on_side[side];
        if (sum->median_ns == STORE_UNKNOWN)
            continue;
        with_lengths[side]++;
        change.median_ns[side] += (double)sum->median_ns;
        change.p99_ns[side] += (double)sum->p99_ns;
    }
    for (Side side = BEFORE; side < SIDES; side++) {
        change.median_ns[side] /= with_lengths[side];
        change.p99_ns[side] /= with_lengths[side];
    }
    change.total = noise_judge_elapsed(noise, totals);
    change.verdict = verdict_of(&change.total);
    return change;
}

static int most_important_first(const void *left, const void *right)
{
    const RegionChange *a = left, *b = right;
    if (a->verdict != b->verdict)
        return a->verdict < b->verdict ? -1 : 1;
    double lead = fabs(a->total.change) - fabs(b->total.change);
    return (lead < 0) - (lead > 0);
}

GArray *region_changes_find(const Runs *runs)
{
    g_autoptr(GPtrArray) sums = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (unsigned run = 0; run < runs->count; run++)
        g_ptr_array_add(sums, region_sums_by_name(runs->list[run].selection));
    g_autoptr(GPtrArray) matches = match_by_name(runs, sums);
    Noise noise = noise_of_elapsed(runs, matches->len);
    GArray *changes = g_array_new(false, false, sizeof(RegionChange));
    for (unsigned i = 0; i < matches->len; i++) {
        RegionChange change = compare(runs, &noise, matches->pdata[i]);
        g_array_append_val(changes, change);
    }
    g_array_sort(changes, most_important_first);
    return changes;
}

const char *region_change_novelty(const RegionChange *change)
{
    return !change->is_on[BEFORE] ? "new" : !change->is_on[AFTER] ? "gone" : NULL;
}
