#include "output/diff/graph.h"

#include <math.h>

#include "output/flame/flame.h"
#include "output/text.h"

enum {
    PAINT_ABOVE_SLOWER = VERDICT_FOLLOWS,
    PAINT_ABOVE_FASTER,
    PAINT_NOISE,
    PAINTS,
};

/* Red against blue, and light against dark: both survive colour blindness. */
static const FlamePaint paints[PAINTS] = {
    [VERDICT_SLOWER] = {"#ea6f58", "slower"},
    [VERDICT_FASTER] = {"#55a0d8", "faster"},
    [VERDICT_MAYBE_SLOWER] = {"#f6b198", "maybe slower"},
    [VERDICT_MAYBE_FASTER] = {"#a3cdea", "maybe faster"},
    [PAINT_ABOVE_SLOWER] = {"#fde3d6", "calls or is called by slower"},
    [PAINT_ABOVE_FASTER] = {"#dcecf8", "calls or is called by faster"},
    [PAINT_NOISE] = {"#dfe1e4", "within noise"},
};

static const char *const amount_meanings[PAINTS] = {
    [VERDICT_SLOWER] = "larger",
    [VERDICT_FASTER] = "smaller",
    [VERDICT_MAYBE_SLOWER] = "maybe larger",
    [VERDICT_MAYBE_FASTER] = "maybe smaller",
    [PAINT_ABOVE_SLOWER] = "calls or is called by larger",
    [PAINT_ABOVE_FASTER] = "calls or is called by smaller",
    [PAINT_NOISE] = "no marked change",
};

typedef struct {
    const Diff *diff;
    const Change **of_node;
    const Change **of_function;
    FlamePaint paints[PAINTS];
} Lookup;

static const Change **index_by_key(const GArray *changes, uint32_t count)
{
    const Change **index = g_new0(const Change *, count);
    for (unsigned i = 0; i < changes->len; i++)
        index[change_at(changes, i)->key] = change_at(changes, i);
    return index;
}

/* A change that is spread over many stacks may stand out in none, yet show in their function. */
static bool takes_functions_verdict(const Change *stack, const Change *function)
{
    return function->verdict < MIN(stack->verdict, VERDICT_FOLLOWS) &&
           stack->estimates[function->scope].change * change_estimate(function)->change > 0;
}

static unsigned paint_of(const Change *stack, const Change *function)
{
    if (takes_functions_verdict(stack, function))
        return function->verdict;
    if (stack->verdict == VERDICT_FOLLOWS)
        return change_estimate(stack)->change > 0 ? PAINT_ABOVE_SLOWER : PAINT_ABOVE_FASTER;
    return stack->verdict == VERDICT_NOISE ? PAINT_NOISE : stack->verdict;
}

static void describe_estimate(GString *text, const Runs *runs, const char *scope,
                              const Estimate *estimate)
{
    if (estimate->value[BEFORE] + estimate->value[AFTER] == 0)
        return;
    g_string_append_printf(text, "\n%s: %s → %s", scope,
                           measure_figure(runs->measure, llround(estimate->value[BEFORE])).text,
                           measure_figure(runs->measure, llround(estimate->value[AFTER])).text);
    if (estimate->value[BEFORE] == 0 || estimate->value[AFTER] == 0)
        return;
    g_string_append_printf(text, ", %s", figure_of_change(estimate_change(estimate)).text);
    if (!runs_are_noiseless(runs))
        g_string_append_printf(text, " with noise of ±%.0f%%",
                               ceil(100 * estimate_noise(estimate)));
}

static char *describe(uint32_t node, const void *context)
{
    const Lookup *lookup = context;
    if (node == 0) {
        g_autoptr(GString) text = g_string_new("The whole");
        describe_estimate(text, lookup->diff->runs, "Total", &lookup->diff->whole);
        return g_strdup(text->str);
    }
    const Change *stack = lookup->of_node[node], *function = lookup->of_function[stack->function];
    g_autofree char *module =
        text_escape(matching_function(lookup->diff->matching, stack->function)->module);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s · %s", module, lookup->paints[paint_of(stack, function)].meaning);
    if (takes_functions_verdict(stack, function))
        g_string_append(text, ", over all its stacks");
    if (change_novelty(stack) && stack->verdict != VERDICT_NOISE)
        g_string_append_printf(text, " · %s", change_novelty(stack));
    describe_estimate(text, lookup->diff->runs, "Total", &stack->estimates[TOTAL]);
    describe_estimate(text, lookup->diff->runs, "Self", &stack->estimates[SELF]);
    return g_string_free(text, false);
}

/* A frame's width is the mean of both sides, so that what has vanished keeps a place. */
static FlameNode *lay_nodes(const Lookup *lookup)
{
    const Diff *diff = lookup->diff;
    FlameNode *nodes = g_new0(FlameNode, diff->tree->count);
    for (uint32_t id = diff->tree->count - 1; id > 0; id--) {
        const Change *stack = lookup->of_node[id];
        const double *self_amount = stack->estimates[SELF].value;
        nodes[id] = (FlameNode){
            .name = matching_function(diff->matching, stack->function)->name,
            .parent = diff->tree->nodes[id].parent,
            .amount = nodes[id].amount + llround((self_amount[BEFORE] + self_amount[AFTER]) / 2),
            .paint = paint_of(stack, lookup->of_function[stack->function]),
            .is_outlined = change_novelty(stack) && stack->verdict != VERDICT_NOISE,
        };
        nodes[nodes[id].parent].amount += nodes[id].amount;
    }
    Verdict whole = diff_whole_verdict(diff);
    nodes[0].name = "all";
    nodes[0].paint = whole == VERDICT_NOISE ? PAINT_NOISE : whole;
    return nodes;
}

static const char *command_of(const Diff *diff, Side side)
{
    const Result *result = runs_first(diff->runs, side)->result;
    return result->run.command ? result->run.command : result->path;
}

void output_diff_graph(const Diff *diff, FILE *out)
{
    g_autoptr(GArray) stacks = diff_stacks(diff);
    g_autofree const Change **of_node = index_by_key(stacks, diff->tree->count);
    g_autofree const Change **of_function =
        index_by_key(diff->functions, diff->matching->functions->len);
    Lookup lookup = {diff, of_node, of_function};
    Measure measure = diff->runs->measure;
    for (int paint = 0; paint < PAINTS; paint++)
        lookup.paints[paint] =
            (FlamePaint){paints[paint].colour,
                         measure_is_time(measure) ? paints[paint].meaning : amount_meanings[paint]};
    g_autofree FlameNode *nodes = lay_nodes(&lookup);

    const char *before = command_of(diff, BEFORE), *after = command_of(diff, AFTER);
    g_autofree char *title =
        g_str_equal(before, after) ? g_strdup(after) : g_strconcat(before, " → ", after, NULL);
    g_autofree char *headline = diff_headline(diff);
    g_autofree char *subtitle =
        g_strdup_printf("%s In all, %s %s → %s (%s)%s", headline, measure_facts(measure)->noun,
                        measure_figure(measure, llround(diff->whole.value[BEFORE])).text,
                        measure_figure(measure, llround(diff->whole.value[AFTER])).text,
                        figure_of_change(estimate_change(&diff->whole)).text,
                        selection_is_filtered(diff->runs->list[0].selection) ? ", filtered" : "");
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    messages_add(
        notes,
        "Callers are above their callees. A frame's width is the mean of its %s before and after.",
        measure_facts(measure)->amount);
    g_ptr_array_add(notes, diff_grounds(diff));
    Flame flame = {
        .title = title,
        .subtitle = subtitle,
        .nodes = nodes,
        .node_count = diff->tree->count,
        .measure = measure,
        .paints = lookup.paints,
        .paint_count = PAINTS,
        .outline_meaning = "new or gone",
        .notes = notes,
        .warnings = diff->warnings,
        .describe = describe,
        .context = &lookup,
    };
    flame_write(&flame, out);
}
