/* The call graph for Graphviz, pruned to what a person can take in. */
#include <math.h>

#include "analysis/calls/graph.h"
#include "analysis/table.h"
#include "output/export.h"
#include "output/exports/labels.h"
#include "output/text.h"

#define MOST_BY_TIME 40
#define MOST_BY_CALLS 10
#define MOST_ARCS 100
#define LEAST_NODE_SHARE 0.005
#define LEAST_ARC_SHARE 0.001
#define NAME_WIDTH 40
#define NOTE_WIDTH 100

typedef struct {
    const CallGraph *graph;
    Measure measure;
    FILE *out;
    bool *has_node; /* by function */
    bool *has_arc;
} Drawing;

typedef struct {
    uint32_t id;
    double score;
} Candidate;

static int best_first(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return (a->score < b->score) - (a->score > b->score);
}

static void propose(GArray *candidates, uint32_t id, double score)
{
    g_array_append_vals(candidates, &(Candidate){id, score}, 1);
}

static void choose_best(GArray *candidates, unsigned most, bool *chosen)
{
    g_array_sort(candidates, best_first);
    for (unsigned i = 0; i < MIN(candidates->len, most); i++)
        chosen[g_array_index(candidates, Candidate, i).id] = true;
}

static double time_share(const CallGraph *graph, Weight time)
{
    return fmax(share_of(time.amount, graph->time_ns), 0);
}

static double call_share(const CallGraph *graph, int64_t calls)
{
    return fmax(share_of(calls, graph->calls), 0);
}

/* Self time counts extra, or a long chain of callers would crowd out the functions that work. */
static void choose_nodes(Drawing *drawing)
{
    const CallGraph *graph = drawing->graph;
    g_autoptr(GArray) by_time = g_array_new(false, false, sizeof(Candidate));
    g_autoptr(GArray) by_calls = g_array_new(false, false, sizeof(Candidate));
    for (uint32_t id = 1; id < graph->result->function_count; id++) {
        const GraphNode *node = &graph->nodes[id];
        double share = time_share(graph, node->time.total);
        if (share >= LEAST_NODE_SHARE)
            propose(by_time, id, share + 4 * time_share(graph, node->time.self));
        if (node->is_shown && call_share(graph, node->calls) >= LEAST_NODE_SHARE)
            propose(by_calls, id, (double)node->calls);
    }
    choose_best(by_time, MOST_BY_TIME, drawing->has_node);
    choose_best(by_calls, MOST_BY_CALLS, drawing->has_node);
}

static double arc_score(const CallGraph *graph, const GraphArc *arc)
{
    return fmax(time_share(graph, arc->time.total), call_share(graph, arc->calls));
}

/* Or a function that is drawn for its calls might float alone. */
static void add_busiest_callers(Drawing *drawing)
{
    const CallGraph *graph = drawing->graph;
    g_autofree bool *was_chosen =
        g_memdup2(drawing->has_node, graph->result->function_count * sizeof(bool));
    for (uint32_t id = 1; id < graph->arc_count; id++) {
        const GraphArc *arc = &graph->arcs[id];
        if (arc->caller_id && was_chosen[arc->callee_id] &&
            call_share(graph, arc->calls) >= LEAST_NODE_SHARE &&
            2 * arc->calls > graph->nodes[arc->callee_id].calls)
            drawing->has_node[arc->caller_id] = true;
    }
}

/* A function keeps its weightiest drawn caller, however light that is. */
static void choose_arcs(Drawing *drawing)
{
    const CallGraph *graph = drawing->graph;
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(Candidate));
    g_autofree uint32_t *best_in = g_new0(uint32_t, graph->result->function_count);
    for (uint32_t id = 1; id < graph->arc_count; id++) {
        const GraphArc *arc = &graph->arcs[id];
        if (!drawing->has_node[arc->caller_id] || !drawing->has_node[arc->callee_id])
            continue;
        double score = arc_score(graph, arc);
        if (score >= LEAST_ARC_SHARE)
            propose(candidates, id, score);
        uint32_t *best = &best_in[arc->callee_id];
        if (arc->caller_id != arc->callee_id && score >= arc_score(graph, &graph->arcs[*best]))
            *best = id;
    }
    choose_best(candidates, MOST_ARCS, drawing->has_arc);
    for (uint32_t id = 1; id < graph->result->function_count; id++)
        drawing->has_arc[best_in[id]] = best_in[id] != 0;
}

/* Within a quoted label, Graphviz also reads backslashes and HTML entities. */
static void write_text(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fputc('\\', out);
        fputc(*text, out);
        if (*text == '&')
            fputs("amp;", out);
    }
}

static void write_name(FILE *out, const char *raw)
{
    g_autofree char *name = text_escape(raw);
    g_autofree char *fitted = text_shorten_function(name, NAME_WIDTH, "…");
    write_text(out, fitted);
}

static void write_calls(FILE *out, const char *lead, int64_t calls)
{
    if (calls != STORE_UNKNOWN)
        fprintf(out, "%s%s call%s", lead, units_count(calls).text, calls == 1 ? "" : "s");
}

static void write_node(const Drawing *drawing, uint32_t id)
{
    const CallGraph *graph = drawing->graph;
    const GraphNode *node = &graph->nodes[id];
    const ResultFunction *function = &graph->result->functions[id];
    const char *module = result_module_of(graph->result, id)->name;
    FILE *out = drawing->out;
    fprintf(out, "  f%u [label=\"", id);
    write_name(out, function->name);
    if (!g_str_has_prefix(function->name, module)) {
        fputs("\\n", out);
        write_name(out, module);
    }
    if (node->time.total.amount > 0)
        fprintf(out, "\\ntotal %s (%s)",
                measure_figure(drawing->measure, node->time.total.amount).text,
                units_share(time_share(graph, node->time.total)).text);
    if (node->time.self.amount > 0)
        fprintf(out, "\\nself %s (%s)",
                measure_figure(drawing->measure, node->time.self.amount).text,
                units_share(time_share(graph, node->time.self)).text);
    write_calls(out, node->counting == COUNTING_SOME ? "\\nat least " : "\\n", node->calls);
    double heat = sqrt(time_share(graph, node->time.self));
    fprintf(out, "\", fillcolor=\"#ff%02lx%02lx\", fontsize=%ld];\n", lround(250 - 120 * heat),
            lround(240 - 170 * heat), lround(11 + 7 * heat));
}

static void write_arc(const Drawing *drawing, const GraphArc *arc)
{
    FILE *out = drawing->out;
    bool has_time = arc->time.total.amount > 0;
    long heft = lround(5 * sqrt(time_share(drawing->graph, arc->time.total)));
    fprintf(out, "  f%u -> f%u [label=\" %s", arc->caller_id, arc->callee_id,
            has_time ? measure_figure(drawing->measure, arc->time.total.amount).text : "");
    write_calls(out, has_time ? "\\n " : "", arc->calls);
    fprintf(out, "\", penwidth=%ld, weight=%ld%s];\n", MAX(heft, 1), heft + 1,
            arc->is_inlined ? ", style=dashed" : "");
}

/* Graphviz does not wrap. */
static void write_note(FILE *out, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", 0);
    int column = 0;
    for (char **word = words; *word; word++) {
        g_autofree char *fitted = text_cut_end(*word, NOTE_WIDTH, "…");
        if (column > 0 && column + text_width(fitted) > NOTE_WIDTH) {
            fputs("\\l", out);
            column = 0;
        }
        write_text(out, fitted);
        fputc(' ', out);
        column += text_width(fitted) + 1;
    }
    fputs("\\l", out);
}

static void note_pruning(const Drawing *drawing, GPtrArray *notes)
{
    const CallGraph *graph = drawing->graph;
    int64_t nodes = 0, drawn_nodes = 0, arcs = 0, drawn_arcs = 0;
    for (uint32_t id = 1; id < graph->result->function_count; id++) {
        nodes += graph->nodes[id].is_shown || drawing->has_node[id];
        drawn_nodes += drawing->has_node[id];
    }
    for (uint32_t id = 1; id < graph->arc_count; id++) {
        arcs += graph->arcs[id].is_shown || drawing->has_arc[id];
        drawn_arcs += drawing->has_arc[id];
    }
    if (drawn_nodes < nodes || drawn_arcs < arcs)
        messages_add(notes,
                     "Drawn: the weightiest %s of %s functions, and %s of %s arrows. --function "
                     "NAME draws one part.",
                     units_count(drawn_nodes).text, units_count(nodes).text,
                     units_count(drawn_arcs).text, units_count(arcs).text);
}

static void write_legend(const Drawing *drawing, const GPtrArray *caveats)
{
    const CallGraph *graph = drawing->graph;
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *command = label_of_command(graph->result);
    g_ptr_array_add(notes, text_cut_end(command, NOTE_WIDTH, "…"));
    messages_add(notes, "%s of %s%s. %s", measure_figure(drawing->measure, graph->time_ns).text,
                 measure_facts(drawing->measure)->noun,
                 graph->probe_ns > 0 ? ", without Dwell's probes" : "",
                 graph->result->call_count > 1
                     ? "Inlined code belongs to the function that holds it."
                     : "A dashed arrow leads to inlined code.");
    note_pruning(drawing, notes);
    fputs("  label=\"", drawing->out);
    for (unsigned i = 0; i < notes->len; i++)
        write_note(drawing->out, notes->pdata[i]);
    for (unsigned i = 0; i < caveats->len; i++)
        write_note(drawing->out, caveats->pdata[i]);
    fputs("\\l\";\n", drawing->out);
}

static bool write_dot(const Selection *selection, FILE *out, GError **error)
{
    const Result *result = selection->result;
    g_autoptr(GPtrArray) caveats = labels_of_counted_caveats(selection, error);
    if (!caveats)
        return false;
    g_autoptr(CallGraph) graph =
        call_graph_new(selection, result->call_count > 1 ? GRAPH_OF_MACHINE_CODE : GRAPH_OF_SOURCE);
    g_autofree bool *has_node = g_new0(bool, result->function_count);
    g_autofree bool *has_arc = g_new0(bool, graph->arc_count);
    Drawing drawing = {graph, selection->measure, out, has_node, has_arc};
    choose_nodes(&drawing);
    add_busiest_callers(&drawing);
    choose_arcs(&drawing);

    fputs("digraph calls {\n"
          "  graph [fontname=Helvetica, fontsize=12, labelloc=t, labeljust=l, ranksep=0.3];\n"
          "  node [fontname=Helvetica, shape=box, style=\"filled,rounded\", color=\"#888888\"];\n"
          "  edge [fontname=Helvetica, fontsize=10, color=\"#777777\", arrowsize=0.7];\n",
          out);
    write_legend(&drawing, caveats);
    for (uint32_t id = 1; id < result->function_count; id++)
        if (has_node[id])
            write_node(&drawing, id);
    for (uint32_t id = 1; id < graph->arc_count; id++)
        if (has_arc[id])
            write_arc(&drawing, &graph->arcs[id]);
    fputs("}\n", out);
    return true;
}

const ExportFormat export_dot = {
    .name = "dot",
    .purpose = "a drawn call graph, with times and counts, for Graphviz",
    .write = write_dot,
};
