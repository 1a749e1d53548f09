#include "analysis/diff/gate.h"

#include <math.h>

#include "analysis/heap/caveats.h"

#define LEAST_SAMPLES 100
#define WAY_TO_CERTAINTY "Record more runs a side to settle it."

static char *find_unfit_run(const Runs *runs)
{
    int64_t expected_status = runs->list[0].result->run.exit_status;
    for (unsigned i = 0; i < runs->count; i++) {
        const Result *result = runs->list[i].result;
        if (result->run.finished != 1)
            return g_strdup_printf("cannot tell: %s is unfinished.", result->path);
        if (result->run.exit_status != expected_status)
            return g_strdup_printf("cannot tell: the program ended otherwise in %s than in %s.",
                                   result->path, runs->list[0].result->path);
        HeapCensus heaps = heap_census(runs->list[i].selection);
        if (measure_is_heap(runs->measure) && result->heap_count <= 1)
            return g_strdup_printf("cannot tell: %s has no heap.\nRecord with -a heap.",
                                   result->path);
        if (runs->measure == MEASURE_LEAKED && heaps.count > 0 &&
            heaps.by_end[STORE_HEAP_EXITED] == 0)
            return g_strdup_printf(
                "cannot tell: no process exited in %s, so its leaks are unknown.", result->path);
        if (runs->measure != MEASURE_CPU && !measure_is_heap(runs->measure) &&
            !(result_has_analysis(result, "threading") && result->run.wait_source))
            return g_strdup_printf("cannot tell: %s has no waits.\nRecord with -a threading.",
                                   result->path);
    }
    return NULL;
}

static char *find_thin_side(const Runs *runs)
{
    for (Side side = BEFORE; side < SIDES && runs->measure == MEASURE_CPU; side++) {
        int64_t samples = runs_kept(runs, side).samples;
        if (samples < LEAST_SAMPLES)
            return g_strdup_printf("cannot tell: there are only %d samples %s, and %d are needed.\n"
                                   "Give the program more work, raise -F or record more runs.",
                                   (int)samples, side_name(side), LEAST_SAMPLES);
    }
    return NULL;
}

static char *describe_rise(const Diff *diff, const char *subject, const Estimate *estimate,
                           double limit)
{
    bool is_sure = estimate->certainty == CERTAINTY_SURE;
    g_autofree char *rise =
        estimate->base_ns > 0
            ? g_strconcat("changed by ", figure_of_change(estimate_change(estimate)).text, NULL)
            : g_strdup("rose from nothing");
    return g_strdup_printf("%s%s %s (%s), above the limit of %g%%.%s",
                           is_sure ? "" : "cannot tell: ", subject, rise,
                           figure_of_gain(diff->runs->measure, estimate->change_ns).text,
                           limit * 100, is_sure ? "" : "\nThat may be noise. " WAY_TO_CERTAINTY);
}

static char *find_slower_function(const Diff *diff, double limit, Certainty certainty)
{
    for (unsigned i = 0; i < diff->functions->len; i++) {
        const Change *change = change_at(diff->functions, i);
        const Estimate *estimate = change_estimate(change);
        /* A new function may be an old one renamed. If it adds time, its callers show that. */
        if (estimate->certainty != certainty || change_novelty(change) ||
            estimate_change(estimate) <= limit)
            continue;
        const CommonFunction *function = matching_function(diff->matching, change->function);
        g_autofree char *subject =
            g_strdup_printf("the %s %s of %s", change->scope == SELF ? "self" : "total",
                            measure_facts(diff->runs->measure)->amount, function->name);
        return describe_rise(diff, subject, estimate, limit);
    }
    return NULL;
}

static char *find_slower_whole(const Diff *diff, double limit)
{
    if (estimate_change(&diff->whole) <= limit)
        return NULL;
    g_autofree char *subject =
        g_strdup_printf("the whole %s", measure_facts(diff->runs->measure)->noun);
    return describe_rise(diff, subject, &diff->whole, limit);
}

static char *describe_pass(const Diff *diff, double limit)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "nothing was seen to rise by more than %g%%.", limit * 100);
    double hidden_ns = 0;
    for (unsigned i = 0; i < diff->functions->len; i++) {
        const Estimate *self = &change_at(diff->functions, i)->estimates[SELF];
        hidden_ns += self->hint_ns > limit * self->base_ns ? self->ns[BEFORE] : 0;
    }
    if (hidden_ns > 0)
        g_string_append_printf(
            text, "\nIn functions with %s of the %s, %s",
            units_share(fmin(hidden_ns / diff->whole.ns[BEFORE], 1)).text,
            measure_facts(diff->runs->measure)->amount,
            runs_are_noiseless(diff->runs)
                ? "such a rise is too small a part of the whole to be marked. --function compares "
                  "them alone."
                : "noise could hide such a rise. Longer or more runs would show it.");
    return g_string_free(text, false);
}

bool gate_passes(const Diff *diff, double limit, char **reason)
{
    bool fails = (*reason = find_unfit_run(diff->runs)) || (*reason = find_thin_side(diff->runs)) ||
                 (*reason = find_slower_function(diff, limit, CERTAINTY_SURE)) ||
                 (*reason = find_slower_whole(diff, limit)) ||
                 (*reason = find_slower_function(diff, limit, CERTAINTY_MAYBE));
    if (!fails)
        *reason = describe_pass(diff, limit);
    return !fails;
}
