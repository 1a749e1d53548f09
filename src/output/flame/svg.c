/* One result as a flame graph, coloured by module. */
#include "analysis/call_tree.h"
#include "analysis/tally.h"
#include "analysis/timeless.h"
#include "analysis/view.h"
#include "output/export.h"
#include "output/flame/layout.h"
#include "output/text.h"

/* Light enough for dark labels, and apart in lightness as well as in hue. */
static const char *const module_colours[] = {"#f7b267", "#8ec5ec", "#8fd3b6",
                                             "#e3a9cc", "#efe08a", "#b9b4ee"};

enum {
    PAINT_OTHER_MODULES = G_N_ELEMENTS(module_colours),
    PAINT_STAND_IN,
    PAINT_ROOT,
    PAINTS,
};

typedef struct {
    const Result *result;
    const CallTree *tree;
    Measure measure;
} Graph;

/* The modules with the most time of their own get the colours. Returns each module's paint. */
static unsigned *paint_modules(const Selection *selection, FlamePaint *paints)
{
    const Result *result = selection->result;
    g_autofree Tally *tallies = tally_modules(selection);
    unsigned *paint_of = g_new0(unsigned, result->module_count);
    for (uint32_t id = 1; id < result->module_count; id++)
        paint_of[id] = result->modules[id].names && !store_module_is_kernel(&result->modules[id])
                           ? PAINT_OTHER_MODULES
                           : PAINT_STAND_IN;
    for (unsigned paint = 0; paint < PAINT_OTHER_MODULES; paint++) {
        uint32_t best = 0;
        for (uint32_t id = 1; id < result->module_count; id++)
            if (paint_of[id] == PAINT_OTHER_MODULES && tallies[id].total.amount > 0 &&
                (!best || tallies[id].self.amount > tallies[best].self.amount))
                best = id;
        paint_of[best] = paint;
        paints[paint] = (FlamePaint){module_colours[paint], result->modules[best].name};
    }
    return paint_of;
}

static char *describe(uint32_t id, const void *context)
{
    const Graph *graph = context;
    const CallNode *node = &graph->tree->nodes[id];
    int64_t whole_amount = graph->tree->nodes[0].total;
    GString *text = g_string_new(NULL);
    if (id) {
        const ResultFunction *function = &graph->result->functions[node->function_id];
        const char *file = graph->result->files[function->file_id].path;
        g_autofree char *module = text_escape(graph->result->modules[function->module_id].name);
        g_autofree char *place = file ? text_source_line(file, function->line) : NULL;
        g_string_printf(text, "%s%s%s\n", module, place ? " · " : "", place ? place : "");
    }
    g_string_append_printf(text, "Total: %s, %s", measure_figure(graph->measure, node->total).text,
                           units_share(share_of(node->total, whole_amount)).text);
    if (node->self > 0)
        g_string_append_printf(text, "\nSelf: %s, %s",
                               measure_figure(graph->measure, node->self).text,
                               units_share(share_of(node->self, whole_amount)).text);
    return g_string_free(text, false);
}

static char *describe_selection(const Selection *selection)
{
    GString *text = g_string_new(NULL);
    const MeasureFacts *measure = measure_facts(selection->measure);
    g_string_printf(text, "%s %s%s",
                    measure_figure(selection->measure, selection->kept.amount).text,
                    measure->unit == UNIT_COUNT ? "" : "of ", measure->noun);
    if (selection_is_filtered(selection))
        g_string_append(text, " that the filters keep");
    if (selection->measure == MEASURE_CPU && selection_counts_samples(selection))
        g_string_append_printf(text, " · %s samples", units_count(selection->kept.samples).text);
    if (selection->result->run.elapsed_ns >= 0)
        g_string_append_printf(text, " · %s elapsed",
                               units_time(selection->result->run.elapsed_ns).text);
    return g_string_free(text, false);
}

/* Folds recursion only where the innermost frames would otherwise be lost. */
static CallTree *grow_tree(const Selection *selection)
{
    g_autoptr(CallTree) tree = call_tree_new(selection, (CallTreeOptions){0});
    for (uint32_t id = 1; id < tree->count; id++)
        if (tree->nodes[id].depth >= FLAME_MOST_ROWS)
            return call_tree_new(selection, (CallTreeOptions){.fold_recursion = true});
    return g_steal_pointer(&tree);
}

static FlameNode *lay_nodes(const Graph *graph, const unsigned *paint_of_module)
{
    FlameNode *nodes = g_new(FlameNode, graph->tree->count);
    nodes[0] = (FlameNode){"all", 0, graph->tree->nodes[0].total, PAINT_ROOT};
    for (uint32_t id = 1; id < graph->tree->count; id++) {
        const CallNode *node = &graph->tree->nodes[id];
        const ResultFunction *function = &graph->result->functions[node->function_id];
        nodes[id] = (FlameNode){function->name, node->parent, node->total,
                                paint_of_module[function->module_id]};
    }
    return nodes;
}

static bool write_svg(const Selection *selection, FILE *out, GError **error)
{
    const Result *result = selection->result;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    if (!view_warn_of_measure(selection, warnings, error))
        return false;
    g_autoptr(CallTree) tree = grow_tree(selection);
    if (tree->folded_recursion)
        messages_add(warnings, "Some stacks are too deep to draw, so recursion is folded: "
                               "main > a > b > a > c is drawn as main > a > c.");
    FlamePaint paints[PAINTS] = {
        [PAINT_OTHER_MODULES] = {"#d8cbb8", "other modules"},
        [PAINT_STAND_IN] = {"#c9ced4", "kernel, or unseen"},
        [PAINT_ROOT] = {"#e9ebee", NULL},
    };
    Graph graph = {result, tree, selection->measure};
    g_autofree unsigned *paint_of_module = paint_modules(selection, paints);
    g_autofree FlameNode *nodes = lay_nodes(&graph, paint_of_module);
    g_autofree char *subtitle = describe_selection(selection);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    messages_add(notes,
                 "Callers are above their callees. A frame's width is its %s; from left "
                 "to right, frames are in the order of their names, not of time.",
                 measure_facts(selection->measure)->amount);
    Flame flame = {
        .title = result->run.command ? result->run.command : result->path,
        .subtitle = subtitle,
        .nodes = nodes,
        .node_count = tree->count,
        .measure = selection->measure,
        .paints = paints,
        .paint_count = PAINTS,
        .varies_shade = true,
        .notes = notes,
        .warnings = warnings,
        .describe = describe,
        .context = &graph,
    };
    flame_write(&flame, out);
    return true;
}

const ExportFormat export_svg = {
    .name = "svg",
    .purpose = "a flame graph in one file, with zoom and search in a browser",
    .is_for_people = true,
    .unfit_for_terminal = true,
    .write = write_svg,
};
