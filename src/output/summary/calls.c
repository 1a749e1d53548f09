/* The summary's section about counted and timed calls. */
#include "analysis/calls/graph.h"
#include "analysis/calls/timings.h"
#include "output/summary/sections.h"

#define MOST_FACTS 3

typedef int64_t Rank(const GraphNode *node);

static int64_t by_calls(const GraphNode *node)
{
    return node->calls;
}

static int64_t by_self_time(const GraphNode *node)
{
    return node->self_per_call_ns > 0 ? node->time.self.amount : 0;
}

/* Fills `ids` with the highest ranked functions, and leaves 0 where there are too few. */
static void find_first(const CallGraph *graph, Rank *rank, uint32_t ids[MOST_FACTS])
{
    for (uint32_t id = 1; id < graph->result->function_count; id++) {
        uint32_t moving = graph->nodes[id].is_shown && rank(&graph->nodes[id]) > 0 ? id : 0;
        for (unsigned i = 0; moving && i < MOST_FACTS; i++) {
            uint32_t held = ids[i];
            if (!held || rank(&graph->nodes[moving]) > rank(&graph->nodes[held])) {
                ids[i] = moving;
                moving = held;
            }
        }
    }
}

static void put_coverage(const Screen *screen, const CallGraph *graph)
{
    const Result *result = screen->result;
    Terminal *terminal = screen->terminal;
    int64_t functions = 0, patched = 0;
    for (uint32_t i = 1; i < result->coverage_count; i++) {
        functions += result->coverage[i].functions;
        patched += result->coverage[i].patched;
    }
    screen_put_fact(terminal, STYLE_PLAIN, "%s counted", units_count(graph->calls).text);
    if (functions > 0)
        screen_put_fact(terminal, STYLE_PLAIN, "%s of %s functions patched",
                        units_count(patched).text, units_count(functions).text);
    if (graph->probe_ns > 0)
        screen_put_fact(terminal, STYLE_PLAIN, "%s in probes", units_time(graph->probe_ns).text);
    terminal_end_line(terminal);
}

static void put_leaders(const Screen *screen, const CallGraph *graph)
{
    const ResultFunction *functions = screen->result->functions;
    uint32_t busiest[MOST_FACTS] = {0}, hottest[MOST_FACTS] = {0};
    find_first(graph, by_calls, busiest);
    find_first(graph, by_self_time, hottest);
    ScreenLine line = {.terminal = screen->terminal, .label = "most called"};
    for (unsigned i = 0; i < MOST_FACTS && busiest[i]; i++)
        screen_line_add(&line, functions[busiest[i]].name,
                        units_count(graph->nodes[busiest[i]].calls).text);
    screen_line_end(&line);
    line = (ScreenLine){.terminal = screen->terminal, .label = "self per call"};
    for (unsigned i = 0; i < MOST_FACTS && hottest[i]; i++)
        screen_line_add(&line, functions[hottest[i]].name,
                        units_time(graph->nodes[hottest[i]].self_per_call_ns).text);
    screen_line_end(&line);
}

static void put_timings(const Screen *screen)
{
    g_autoptr(GArray) timings = timings_select(screen->selection);
    for (unsigned i = 0; i < MIN(timings->len, MOST_FACTS); i++) {
        const FunctionTiming *timing = &g_array_index(timings, FunctionTiming, i);
        ScreenLine line = {.terminal = screen->terminal, .label = i == 0 ? "traced" : ""};
        g_autofree char *calls = g_strdup_printf("%s timed", units_count(timing->sum.calls).text);
        screen_line_add(&line, screen->result->functions[timing->function_id].name, calls);
        if (timing->median_ns != STORE_UNKNOWN) {
            screen_line_add(&line, "median", units_time(timing->median_ns).text);
            screen_line_add(&line, "p99", units_time(timing->p99_ns).text);
            screen_line_add(&line, "max", units_time(timing->sum.most_ns).text);
        }
        screen_line_end(&line);
    }
}

void screen_put_calls(const Screen *screen)
{
    if (screen->result->call_count <= 1 && screen->result->timing_count <= 1)
        return;
    g_autoptr(CallGraph) graph = call_graph_new(screen->selection, GRAPH_OF_MACHINE_CODE);
    screen_put_heading(screen->terminal, "Calls",
                       selection_is_filtered(screen->selection) ? "of whole processes" : "");
    put_coverage(screen, graph);
    put_leaders(screen, graph);
    put_timings(screen);
}
