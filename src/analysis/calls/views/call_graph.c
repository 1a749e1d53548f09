/* Each function is the root of a tree whose children are its callers, and then its callees. */
#include "analysis/calls/caveats.h"

#define BRIEF_FUNCTIONS 10
#define BRIEF_NEIGHBOURS 5
#define NOTABLE_SHARE_OF_CALLS 0.02

static const Column columns[] = {
    {"depth", COLUMN_DEPTH, NULL, false},
    {"entry", COLUMN_FUNCTION, NULL, false},
    {"relation", COLUMN_TEXT, "", false},
    {"function", COLUMN_FUNCTION, "Function", false},
    {"module", COLUMN_TEXT, "Module", true},
    {"total_ns", COLUMN_TIME, "Total", false},
    {"total_share", COLUMN_SHARE, "Share", false},
    {"self_ns", COLUMN_TIME, "Self", false},
    {"calls", COLUMN_COUNT, "Calls", false},
    {"total_per_call_ns", COLUMN_TIME, "Per call", false},
    {0},
};

/* The arcs at one end of each function, heaviest first. */
typedef struct {
    bool of_callers;
    uint32_t *first; /* by function */
    uint32_t *next;  /* by arc */
} Neighbours;

static int heavier_first(Tally a, int64_t a_calls, Tally b, int64_t b_calls)
{
    if (a.total.amount != b.total.amount)
        return a.total.amount < b.total.amount ? 1 : -1;
    return (a_calls < b_calls) - (a_calls > b_calls);
}

static int heavier_arc_first(const void *left, const void *right, void *arcs)
{
    const GraphArc *a = (GraphArc *)arcs + *(const uint32_t *)left;
    const GraphArc *b = (GraphArc *)arcs + *(const uint32_t *)right;
    return heavier_first(a->time, a->calls, b->time, b->calls);
}

static int heavier_node_first(const void *left, const void *right, void *nodes)
{
    const GraphNode *a = (GraphNode *)nodes + *(const uint32_t *)left;
    const GraphNode *b = (GraphNode *)nodes + *(const uint32_t *)right;
    return heavier_first(a->time, a->calls, b->time, b->calls);
}

static Neighbours neighbours_new(const CallGraph *graph, bool of_callers)
{
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t id = 1; id < graph->arc_count; id++)
        if (graph->arcs[id].is_shown)
            g_array_append_val(order, id);
    g_array_sort_with_data(order, heavier_arc_first, graph->arcs);
    Neighbours side = {of_callers, g_new0(uint32_t, graph->result->function_count),
                       g_new0(uint32_t, graph->arc_count)};
    for (unsigned i = order->len; i-- > 0;) {
        uint32_t id = g_array_index(order, uint32_t, i);
        uint32_t *first =
            &side.first[of_callers ? graph->arcs[id].callee_id : graph->arcs[id].caller_id];
        side.next[id] = *first;
        *first = id;
    }
    return side;
}

static void neighbours_clear(Neighbours *side)
{
    g_free(side->first);
    g_free(side->next);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Neighbours, neighbours_clear)

typedef struct {
    uint32_t entry_id, function_id;
    const char *relation; /* NULL in the entry's own row */
    Tally time;
    int64_t calls, per_call_ns;
} Row;

static void add_row(const CallGraph *graph, Row row, Table *table)
{
    const Result *result = graph->result;
    TABLE_ADD(
        table, {.integer = row.relation != NULL}, {.text = result->functions[row.entry_id].name},
        {.text = row.relation}, {.text = result->functions[row.function_id].name},
        {.text = result_module_of(result, row.function_id)->name},
        {.integer = row.time.total.amount},
        {.real = share_of(row.time.total.amount, graph->time_ns)},
        {.integer = row.time.self.amount}, {.integer = row.calls}, {.integer = row.per_call_ns});
}

/* Past the first `most`, only those with many calls. Returns whether any was left out. */
static bool add_neighbours(const CallGraph *graph, const Neighbours *side, uint32_t entry_id,
                           unsigned most, Table *table)
{
    bool is_cut = false;
    for (uint32_t id = side->first[entry_id], rank = 0; id; id = side->next[id], rank++) {
        const GraphArc *arc = &graph->arcs[id];
        if (rank >= most && !(share_of(arc->calls, graph->calls) >= NOTABLE_SHARE_OF_CALLS)) {
            is_cut = true;
            continue;
        }
        Row row = {entry_id,
                   side->of_callers ? arc->caller_id : arc->callee_id,
                   side->of_callers ? "called by" : "calls",
                   arc->time,
                   arc->calls,
                   arc->total_per_call_ns};
        add_row(graph, row, table);
    }
    return is_cut;
}

/* The chosen functions or, if all of those are inlined, whatever holds their time. */
static GArray *find_entries(const Query *query, const CallGraph *graph)
{
    const bool *chosen = query->selection->matched[FILTER_FUNCTION];
    GArray *entries = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t id = 1; chosen && id < graph->result->function_count; id++)
        if (chosen[id] && graph->nodes[id].is_shown)
            g_array_append_val(entries, id);
    bool takes_all = entries->len == 0;
    for (uint32_t id = 1; takes_all && id < graph->result->function_count; id++) {
        const GraphNode *node = &graph->nodes[id];
        bool says_little = node->counting == COUNTING_NONE ||
                           (node->counting != COUNTING_ALL && weight_is_zero(node->time.self));
        if (node->is_shown && !(query->brief && !chosen && says_little))
            g_array_append_val(entries, id);
    }
    g_array_sort_with_data(entries, heavier_node_first, graph->nodes);
    return entries;
}

static bool fill(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    g_autoptr(CallGraph) graph = calls_graph_for_view(query, table);
    if (!graph)
        return true;
    g_autoptr(GArray) entries = find_entries(query, graph);
    g_auto(Neighbours) callers = neighbours_new(graph, true);
    g_auto(Neighbours) callees = neighbours_new(graph, false);
    unsigned limit = query->brief ? BRIEF_FUNCTIONS : query->top ? query->top : entries->len;
    unsigned most = query->brief && entries->len > 1 ? BRIEF_NEIGHBOURS : G_MAXUINT;
    bool is_cut = false;
    for (unsigned i = 0; i < MIN(entries->len, limit); i++) {
        uint32_t id = g_array_index(entries, uint32_t, i);
        const GraphNode *node = &graph->nodes[id];
        add_row(graph, (Row){id, id, NULL, node->time, node->calls, node->total_per_call_ns},
                table);
        is_cut |= add_neighbours(graph, &callers, id, most, table);
        is_cut |= add_neighbours(graph, &callees, id, most, table);
    }
    messages_add(table->notes,
                 "Below each function, the figures are those of the calls between the two.");
    if (entries->len > limit)
        messages_add(table->notes, "The first %u of %s %sfunctions; --top N or --all shows more.",
                     limit, units_count(entries->len).text, query->brief ? "counted " : "");
    if (is_cut)
        messages_add(
            table->notes,
            "The %u heaviest callers and callees of each; --function NAME shows all of one's.",
            most);
    return true;
}

const View view_call_graph = {
    .name = "call-graph",
    .purpose = "each function with its callers and callees, their calls and time",
    .columns = columns,
    .basis = BASIS_MEASURE,
    .fill = fill,
};
