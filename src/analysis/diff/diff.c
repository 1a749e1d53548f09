#include "analysis/diff/diff.h"

#include <math.h>

#include "analysis/diff/cautions.h"

#define NOTABLE_DRIFT 0.02

static Drift *find_drift(const Diff *diff, GError **error)
{
    /* What the filters keep may be the very thing that changed. */
    if (!diff->runs->list[0].backdrop)
        return drift_new(diff->tree, diff->runs, diff->matching);
    g_autoptr(DiffTree) backdrop = diff_tree_new(diff->runs, diff->matching, true, error);
    return backdrop ? drift_new(backdrop, diff->runs, diff->matching) : NULL;
}

Diff *diff_new(char *const *const paths[SIDES], const Filter *filter, GError **error)
{
    g_autoptr(Diff) diff = g_new0(Diff, 1);
    diff->warnings = g_ptr_array_new_with_free_func(g_free);
    diff->runs = runs_open(paths, filter, diff->warnings, error);
    if (!diff->runs)
        return NULL;
    diff->matching = matching_new(diff->runs);
    diff->tree = diff_tree_new(diff->runs, diff->matching, false, error);
    diff->drift = diff->tree ? find_drift(diff, error) : NULL;
    if (!diff->drift)
        return NULL;
    diff->whole = noise_judge_whole(diff->runs, amounts_at(&diff->tree->amounts, TOTAL, 0));
    diff->functions =
        changes_find(diff->tree, diff->runs, diff->matching, diff->drift, BY_FUNCTION);
    diff->regions = region_changes_find(diff->runs);
    return cautions_collect(diff, error) ? g_steal_pointer(&diff) : NULL;
}

void diff_free(Diff *diff)
{
    if (!diff)
        return;
    g_clear_pointer(&diff->functions, g_array_unref);
    g_clear_pointer(&diff->regions, g_array_unref);
    g_ptr_array_unref(diff->warnings);
    drift_free(diff->drift);
    diff_tree_free(diff->tree);
    matching_free(diff->matching);
    runs_free(diff->runs);
    g_free(diff);
}

GArray *diff_stacks(const Diff *diff)
{
    return changes_find(diff->tree, diff->runs, diff->matching, diff->drift, BY_STACK);
}

Verdict diff_whole_verdict(const Diff *diff)
{
    if (diff->whole.certainty != CERTAINTY_SURE)
        return VERDICT_NOISE;
    return diff->whole.change > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
}

static void add_count(GString *text, Measure measure, unsigned slower, unsigned faster,
                      const char *verb)
{
    unsigned first = slower ? slower : faster;
    g_string_append_printf(text, "%u function%s %s %s", first, first == 1 ? "" : "s", verb,
                           verdict_name(slower ? VERDICT_SLOWER : VERDICT_FASTER, measure));
    if (slower && faster)
        g_string_append_printf(text, ", and %u %s", faster, verdict_name(VERDICT_FASTER, measure));
}

char *diff_headline(const Diff *diff)
{
    Measure measure = diff->runs->measure;
    if (diff->functions->len == 0)
        return g_strdup_printf("There is %s to compare.",
                               measure_is_time(measure) ? "no time" : "nothing");
    unsigned counts[VERDICTS];
    for (Verdict verdict = 0; verdict < VERDICTS; verdict++)
        counts[verdict] = changes_count(diff->functions, verdict);
    GString *text = g_string_new(NULL);
    Verdict whole = diff_whole_verdict(diff), first = change_at(diff->functions, 0)->verdict;
    if (whole != VERDICT_NOISE) {
        g_string_printf(text, "%s as a whole. ", verdict_name(whole, measure));
        text->str[0] = g_ascii_toupper(text->str[0]);
    }
    if (first <= VERDICT_FASTER) {
        add_count(text, measure, counts[VERDICT_SLOWER], counts[VERDICT_FASTER], "became");
    } else if (first <= VERDICT_MAYBE_FASTER) {
        g_string_append(text, whole == VERDICT_NOISE ? "Nothing is certain, but " : "");
        add_count(text, measure, counts[VERDICT_MAYBE_SLOWER], counts[VERDICT_MAYBE_FASTER],
                  "may be");
    } else {
        g_string_append(text, whole != VERDICT_NOISE           ? "No one function stands out"
                              : runs_are_noiseless(diff->runs) ? "No change"
                                                               : "No change beyond noise");
    }
    return g_string_free(g_string_append_c(text, '.'), false);
}

char *diff_grounds(const Diff *diff)
{
    const Drift *drift = diff->drift;
    GString *text = g_string_new(NULL);
    if (fabs(drift->factor - 1) >= NOTABLE_DRIFT)
        g_string_printf(text, "Most of the program changed alike, by %s. %s ",
                        figure_of_change(drift->factor - 1).text,
                        drift->is_removed
                            ? "The machine alone can do that, so changes are net of this drift."
                            : "That is more than noise, so changes include it.");
    if (runs_repeats(diff->runs) > 0)
        g_string_append_printf(text, "Noise from run to run was measured on %u and %u runs.",
                               diff->runs->on_side[BEFORE], diff->runs->on_side[AFTER]);
    else if (measure_is_heap(diff->runs->measure))
        g_string_append_printf(text,
                               "The figures are %s. One run a side cannot show whether the program "
                               "itself allocates differently from run to run.",
                               runs_are_noiseless(diff->runs)
                                   ? "exact, so any change of 0.5% of the whole is marked"
                                   : "estimates, and the noise is that of their sampling");
    else if (runs_count_steady_event(diff->runs))
        g_string_append(text,
                        "The count hardly depends on the machine's speed, so the noise is taken "
                        "to be that of sampling. One run a side cannot show whether the "
                        "program itself does different work from run to run.");
    else
        g_string_append(text, "One run a side cannot show how much runs vary, so only a change of "
                              "several times is certain, and a program that became slower "
                              "throughout looks like a slower machine.");
    return g_string_free(text, false);
}

Figure figure_of_change(double fraction)
{
    Figure figure = {"new"};
    if (isfinite(fraction))
        g_snprintf(figure.text, sizeof figure.text, "%+.*f%%", fabs(fraction) < 0.0995,
                   fraction * 100);
    return figure;
}

Figure figure_of_gain(Measure measure, double amount)
{
    Figure figure;
    g_snprintf(figure.text, sizeof figure.text, "%c%s", amount < 0 ? '-' : '+',
               measure_figure(measure, llround(fabs(amount))).text);
    return figure;
}
