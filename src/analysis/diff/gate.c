#include "analysis/diff/gate.h"

#include <math.h>

#include "analysis/heap/caveats.h"
#include "analysis/timeless.h"

#define LEAST_SAMPLES 100
/* 95%, one-sided. Clearing many functions takes no higher bar than clearing one. */
#define CLEARING_SCORE 1.645
/* Shares of the whole. */
#define LEAST_ROOM 0.01
#define MOST_HIDDEN 0.5
#define MOST_SUSPECT 0.25
#define NOTABLE_SHARE 0.05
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
        if (runs->measure != MEASURE_CPU && measure_is_time(runs->measure) &&
            !(result_has_analysis(result, "threading") && result->run.wait_source))
            return g_strdup_printf("cannot tell: %s has no waits.\nRecord with -a threading.",
                                   result->path);
    }
    return NULL;
}

static char *find_unlike_units(const Runs *runs)
{
    const char *first = NULL;
    for (const Run *run = runs->list; run < runs->list + runs->count; run++) {
        unsigned at = 0;
        if (!g_ptr_array_find_with_equal_func(run->result->warning_topics, STORE_TOPIC_UNIT,
                                              g_str_equal, &at))
            continue;
        first = first ?: run->result->warnings->pdata[at];
        if (!g_str_equal(first, run->result->warnings->pdata[at]))
            return g_strdup("cannot tell: different units were assumed for the imported weights.\n"
                            "Import all sides with one --unit.");
    }
    return NULL;
}

static char *find_thin_side(const Runs *runs)
{
    bool is_sampled = runs->measure == MEASURE_CPU || measure_is_event(runs->measure);
    for (Side side = BEFORE; side < SIDES && is_sampled; side++) {
        int64_t samples = runs_kept(runs, side).samples;
        bool has_every_event = samples > 0 && samples == runs_kept(runs, side).amount;
        if (samples < LEAST_SAMPLES && !has_every_event &&
            selection_counts_samples(runs_first(runs, side)->selection))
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
        estimate->base > 0
            ? g_strconcat("changed by ", figure_of_change(estimate_change(estimate)).text, NULL)
            : g_strdup("rose from nothing");
    return g_strdup_printf("%s%s %s (%s), above the limit of %g%%.%s",
                           is_sure ? "" : "cannot tell: ", subject, rise,
                           figure_of_gain(diff->runs->measure, estimate->change).text, limit * 100,
                           is_sure ? "" : "\nThat may be noise. " WAY_TO_CERTAINTY);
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
        g_strdup_printf("the whole %s%s", measure_is_event(diff->runs->measure) ? "count of " : "",
                        measure_facts(diff->runs->measure)->noun);
    return describe_rise(diff, subject, &diff->whole, limit);
}

/* The share of the time before that is in functions whose rise may be above the limit, given that
 * none rose by more than `ceiling_amount`. */
static double share_in_doubt(const Diff *diff, double limit, double ceiling_amount)
{
    double whole_amount = diff->whole.value[BEFORE], doubted_amount = 0;
    for (unsigned i = 0; i < diff->functions->len; i++) {
        const Estimate *self = &change_at(diff->functions, i)->estimates[SELF];
        double allowed_amount = fmax(limit * self->base, NOISE_LEAST_SHARE * whole_amount);
        double most_amount = fmin(self->change + CLEARING_SCORE * self->error, ceiling_amount);
        doubted_amount += most_amount > allowed_amount ? self->value[BEFORE] : 0;
    }
    return doubted_amount > 0 ? fmin(doubted_amount / whole_amount, 1) : 0;
}

/* The whole is read from clocks, so what marked functions leave of its change is the room for a
 * hidden rise. A fall leaves as much room: it shows that something could offset one. */
static double hidden_share(const Diff *diff, double limit)
{
    double unexplained_amount = diff->whole.change;
    for (unsigned i = 0; i < diff->functions->len; i++) {
        const Estimate *self = &change_at(diff->functions, i)->estimates[SELF];
        if (self->certainty != CERTAINTY_NONE)
            unexplained_amount -= self->value[AFTER] - self->value[BEFORE];
    }
    double room_amount = fabs(unexplained_amount) + CLEARING_SCORE * diff->whole.error;
    return share_in_doubt(diff, limit, fmax(room_amount, LEAST_ROOM * diff->whole.value[BEFORE]));
}

/* The share of the time before that is in functions whose rise was measured above the limit. */
static double suspect_share(const Diff *diff, double limit)
{
    double suspect_amount = 0;
    for (unsigned i = 0; i < diff->functions->len; i++) {
        const Estimate *self = &change_at(diff->functions, i)->estimates[SELF];
        suspect_amount += self->change > limit * self->base ? self->value[BEFORE] : 0;
    }
    return suspect_amount / diff->whole.value[BEFORE];
}

/* Noise alone fails no gate, or an unchanged program would seldom pass on a shared machine. */
static char *find_hidden_majority(const Diff *diff, double limit)
{
    double hidden = hidden_share(diff, limit);
    if (hidden <= MOST_HIDDEN || suspect_share(diff, limit) <= MOST_SUSPECT ||
        runs_are_noiseless(diff->runs))
        return NULL;
    return g_strdup_printf("cannot tell: in functions with %s of the %s, noise could hide a rise "
                           "of more than %g%%.\nRecord longer or more runs, or raise the limit.",
                           units_share(hidden).text, measure_facts(diff->runs->measure)->amount,
                           limit * 100);
}

static void add_unmarkable(GString *text, const Diff *diff, double limit)
{
    double small_amount = 0;
    for (unsigned i = 0; i < diff->functions->len; i++) {
        const Estimate *self = &change_at(diff->functions, i)->estimates[SELF];
        small_amount += NOISE_LEAST_SHARE * diff->whole.value[BEFORE] > limit * self->base
                            ? self->value[BEFORE]
                            : 0;
    }
    double share = small_amount > 0 ? fmin(small_amount / diff->whole.value[BEFORE], 1) : 0;
    if (share > (runs_are_noiseless(diff->runs) ? 0 : NOTABLE_SHARE))
        g_string_append_printf(text,
                               "\nIn functions with %s of the %s, such a rise is too small a part "
                               "of the whole to be marked. --function compares them alone.",
                               units_share(share).text, measure_facts(diff->runs->measure)->amount);
}

static char *describe_pass(const Diff *diff, double limit)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "nothing was seen to rise by more than %g%%.", limit * 100);
    const char *amount = measure_facts(diff->runs->measure)->amount;
    double hidden = hidden_share(diff, limit);
    double inferred = share_in_doubt(diff, limit, INFINITY) - hidden;
    if (hidden > NOTABLE_SHARE)
        g_string_append_printf(text,
                               "\nIn functions with %s of the %s, noise could hide such a rise. "
                               "Longer or more runs would show it.",
                               units_share(hidden).text, amount);
    if (inferred > NOTABLE_SHARE)
        g_string_append_printf(text,
                               "\nFunctions with %s of the %s pass only because the whole, at %s, "
                               "leaves no room for such a rise unless something else fell.",
                               units_share(inferred).text, amount,
                               figure_of_change(estimate_change(&diff->whole)).text);
    add_unmarkable(text, diff, limit);
    return g_string_free(text, false);
}

bool gate_passes(const Diff *diff, double limit, char **reason)
{
    bool fails = (*reason = find_unfit_run(diff->runs)) ||
                 (*reason = find_unlike_units(diff->runs)) ||
                 (*reason = find_thin_side(diff->runs)) ||
                 (*reason = find_slower_function(diff, limit, CERTAINTY_SURE)) ||
                 (*reason = find_slower_whole(diff, limit)) ||
                 (*reason = find_slower_function(diff, limit, CERTAINTY_MAYBE)) ||
                 (*reason = find_hidden_majority(diff, limit));
    if (!fails)
        *reason = describe_pass(diff, limit);
    return !fails;
}
