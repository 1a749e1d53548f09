#include "analysis/calls/graph.h"

#include "analysis/callers.h"
#include "analysis/calls/variants.h"
#include "analysis/keys.h"
#include "analysis/quality.h"

#define NEVER_ENTERED "it ran, but was not entered at its start while calls were counted"

/* The stacks as the graph sees them: copies of a result and a selection that share most arrays. */
typedef struct {
    Result result;
    Selection selection;
    bool *is_outermost; /* by frame: it is no inlined one */
} Stacks;

typedef struct {
    const Selection *selection;
    Stacks stacks;
    CallGraph *graph;
    GArray *arcs;
} Builder;

static void fold_inlined_frames(Stacks *stacks)
{
    Result *result = &stacks->result;
    ResultLocation *locations = (ResultLocation *)result->locations;
    for (uint32_t id = 1; id < result->location_count; id++)
        locations[id].last_frame = locations[id].first_frame;
}

static void leave_out_probes(Stacks *stacks)
{
    const Result *result = &stacks->result;
    Selection *selection = &stacks->selection;
    g_autofree bool *in_probe = g_new0(bool, result->stack_count);
    for (uint32_t id = 1; id < result->stack_count; id++) {
        uint32_t leaf = stack_leaf_function(result, id);
        in_probe[id] = in_probe[result->stacks[id].parent_id] ||
                       function_is_stand_in(result, leaf, STORE_PROBE);
        if (in_probe[id])
            selection->by_stack[id] = (Weight){0};
    }
    selection_sum_upwards(selection);
}

static void stacks_init(Stacks *stacks, const Selection *selection, GraphGrain grain)
{
    const Result *result = selection->result;
    *stacks = (Stacks){*result, *selection, g_new0(bool, result->frame_count)};
    stacks->result.locations =
        g_memdup2(result->locations, result->location_count * sizeof(ResultLocation));
    stacks->result.stacks =
        grain == GRAPH_OF_MACHINE_CODE
            ? variants_rename(result)
            : g_memdup2(result->stacks, result->stack_count * sizeof(ResultStack));
    stacks->selection.result = &stacks->result;
    stacks->selection.by_stack =
        g_memdup2(selection->by_stack, result->stack_count * sizeof(Weight));
    for (uint32_t id = 1; id < result->location_count; id++)
        stacks->is_outermost[result->locations[id].first_frame] = true;
    if (grain == GRAPH_OF_MACHINE_CODE)
        fold_inlined_frames(stacks);
    leave_out_probes(stacks);
}

static void stacks_clear(Stacks *stacks)
{
    g_free((void *)stacks->result.locations);
    g_free((void *)stacks->result.stacks);
    g_free(stacks->selection.by_stack);
    g_free(stacks->selection.under_stack);
    g_free(stacks->is_outermost);
}

static uint32_t arc_id(const CallGraph *graph, uint32_t caller_id, uint32_t callee_id)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(graph->arc_ids, pair_key(caller_id, callee_id)));
}

static GraphArc arc_between(uint32_t caller_id, uint32_t callee_id)
{
    return (GraphArc){.caller_id = caller_id,
                      .callee_id = callee_id,
                      .is_inlined = callee_id != 0,
                      .calls = STORE_UNKNOWN,
                      .total_per_call_ns = STORE_UNKNOWN};
}

static uint32_t add_arc(Builder *builder, uint32_t caller_id, uint32_t callee_id, bool is_inlined)
{
    CallGraph *graph = builder->graph;
    uint32_t id = arc_id(graph, caller_id, callee_id);
    if (!id) {
        GraphArc arc = arc_between(caller_id, callee_id);
        id = graph->arc_count++;
        graph->arcs = (GraphArc *)g_array_append_val(builder->arcs, arc)->data;
        g_hash_table_insert(graph->arc_ids, pair_key(caller_id, callee_id), GUINT_TO_POINTER(id));
    }
    graph->arcs[id].is_inlined &= is_inlined;
    return id;
}

bool *counted_processes(const Selection *selection)
{
    const Result *result = selection->result;
    const bool *matched = selection->matched[FILTER_PROCESS];
    bool *counted = g_new0(bool, result->process_count);
    for (uint32_t id = 1; id < result->process_count; id++)
        counted[id] = !selection->matched[FILTER_THREAD] && (!matched || matched[id]);
    for (uint32_t id = 1; id < result->thread_count; id++)
        counted[result->threads[id].process_id] |= selection_admits_thread(selection, id);
    return counted;
}

bool counts_span_selection(const Selection *selection)
{
    return !selection_needs_times(selection) && !selection->matched[FILTER_THREAD];
}

static void add_counts(Builder *builder)
{
    const Result *result = builder->selection->result, *seen = &builder->stacks.result;
    CallGraph *graph = builder->graph;
    g_autofree bool *counted = counted_processes(builder->selection);
    g_autofree int64_t *most = g_new0(int64_t, result->call_count + 1); /* by arc, from one site */
    for (const StoreCall *call = result->calls + 1; call < result->calls + result->call_count;
         call++) {
        if (!counted[call->process_id] || call->calls == 0)
            continue;
        uint32_t callee_id = result_callee(result, call->callee_id);
        uint32_t caller_id = seen->frames[seen->locations[call->caller_id].last_frame].function_id;
        uint32_t id = add_arc(builder, caller_id, callee_id, false);
        GraphArc *arc = &graph->arcs[id];
        arc->calls = MAX(arc->calls, 0) + call->calls;
        if (call->calls > most[id]) {
            most[id] = call->calls;
            arc->site_frame = result->locations[call->caller_id].last_frame;
        }
        graph->calls += call->calls;
        graph->nodes[callee_id].calls += call->calls;
        if (result_callee(result, call->caller_id) == callee_id)
            graph->nodes[callee_id].recursive_calls += call->calls;
    }
}

static void add_sampled_arcs(Builder *builder)
{
    const Result *result = &builder->stacks.result;
    for (uint32_t id = 1; id < result->stack_count; id++) {
        if (weight_is_zero(builder->stacks.selection.under_stack[id]))
            continue;
        ResultLocation location = result->locations[result->stacks[id].location_id];
        uint32_t caller = result_leaf_frame(result, result->stacks[id].parent_id);
        for (uint32_t frame = location.first_frame; frame <= location.last_frame; caller = frame++)
            if (caller)
                add_arc(builder, result->frames[caller].function_id,
                        result->frames[frame].function_id, frame > location.first_frame);
    }
}

static Counting counting_of(const GraphNode *node, bool has_code, bool is_covered)
{
    if (!has_code)
        return COUNTING_INLINED;
    if (node->reason)
        return COUNTING_LEFT_OUT;
    if (node->calls > 0)
        return is_covered ? COUNTING_ALL : COUNTING_SOME;
    return is_covered ? COUNTING_LEFT_OUT : COUNTING_NONE;
}

static void judge_counts(Builder *builder)
{
    const Result *result = builder->selection->result;
    GraphNode *nodes = builder->graph->nodes;
    g_autofree bool *is_covered = g_new0(bool, result->module_count);
    g_autofree bool *has_code = g_new0(bool, result->function_count);
    for (uint32_t i = 1; i < result->coverage_count; i++)
        is_covered[result->coverage[i].module_id] = result->coverage[i].patched > 0;
    for (uint32_t id = 1; id < result->location_count; id++)
        has_code[result_callee(result, id)] = true;
    for (uint32_t i = 1; i < result->uncounted_count; i++)
        nodes[result_callee(result, result->uncounted[i].callee_id)].reason =
            result->uncounted[i].reason;
    for (uint32_t id = 0; id < result->function_count; id++) {
        GraphNode *node = &nodes[id];
        const ResultFunction *function = &result->functions[id];
        bool is_stub =
            id && g_str_has_suffix(function->name, "@plt"); /* its target has the count */
        node->counting =
            counting_of(node, has_code[id], is_covered[function->module_id] && !is_stub);
        if (node->counting == COUNTING_LEFT_OUT && !node->reason)
            node->reason = NEVER_ENTERED;
        if (node->counting != COUNTING_ALL && node->counting != COUNTING_SOME)
            node->calls = node->recursive_calls = STORE_UNKNOWN;
    }
}

static uint32_t arc_key(const Result *result, uint32_t frame, uint32_t caller, const void *context)
{
    const Builder *builder = context;
    return caller ? arc_id(builder->graph, result->frames[caller].function_id,
                           result->frames[frame].function_id)
                  : 0;
}

static uint32_t called_arc_key(const Result *result, uint32_t frame, uint32_t caller,
                               const void *context)
{
    const Builder *builder = context;
    return builder->stacks.is_outermost[frame] ? arc_key(result, frame, caller, context) : 0;
}

/* Passes over inlined copies, and over a library function's time under callers that do not count.
 */
static uint32_t counted_node_key(const Result *result, uint32_t frame, uint32_t caller,
                                 const void *context)
{
    const Builder *builder = context;
    uint32_t id = result->frames[frame].function_id;
    bool is_counted = builder->graph->nodes[id].counting == COUNTING_ALL ||
                      builder->graph->arcs[arc_key(result, frame, caller, context)].calls > 0;
    return builder->stacks.is_outermost[frame] && is_counted ? id : 0;
}

static bool is_chosen(const Selection *selection, uint32_t function_id)
{
    return !selection->matched[FILTER_FUNCTION] || selection->matched[FILTER_FUNCTION][function_id];
}

static bool is_in_module(const Selection *selection, uint32_t function_id)
{
    return selection_admits_module(selection, selection->result->functions[function_id].module_id);
}

static void add_times(Builder *builder)
{
    const Selection *selection = &builder->stacks.selection;
    CallGraph *graph = builder->graph;
    g_autofree Tally *by_function = tally_functions(selection);
    g_autofree Tally *by_arc = tally_by(selection, graph->arc_count, arc_key, builder);
    for (uint32_t id = 1; id < graph->result->function_count; id++) {
        GraphNode *node = &graph->nodes[id];
        node->time = by_function[id];
        node->self_per_call_ns = node->total_per_call_ns = STORE_UNKNOWN;
        bool has_time = !weight_is_zero(node->time.total);
        node->is_shown = is_in_module(selection, id) &&
                         (has_time || (node->calls > 0 && is_chosen(selection, id)));
    }
    for (uint32_t id = 1; id < graph->arc_count; id++) {
        GraphArc *arc = &graph->arcs[id];
        arc->time = by_arc[id];
        arc->is_shown =
            (is_in_module(selection, arc->caller_id) || is_in_module(selection, arc->callee_id)) &&
            (!weight_is_zero(arc->time.total) || is_chosen(selection, arc->caller_id) ||
             is_chosen(selection, arc->callee_id));
    }
}

/* Where no sample fell, the time is too short to tell, rather than none. */
static int64_t per_call(Weight time, int64_t calls)
{
    return calls > 0 && time.amount > 0 ? MAX((time.amount + calls / 2) / calls, 1) : STORE_UNKNOWN;
}

/* A function filter keeps all the time only of the chosen ones, and a module filter only self time.
 */
static void divide_times(Builder *builder)
{
    const Selection *selection = &builder->stacks.selection;
    CallGraph *graph = builder->graph;
    bool has_totals = !selection->matched[FILTER_MODULE];
    g_autofree Tally *by_function =
        tally_by(selection, graph->result->function_count, counted_node_key, builder);
    g_autofree Tally *by_arc = tally_by(selection, graph->arc_count, called_arc_key, builder);
    for (uint32_t id = 1; id < graph->result->function_count; id++) {
        GraphNode *node = &graph->nodes[id];
        if (!is_chosen(selection, id))
            continue;
        node->self_per_call_ns = per_call(by_function[id].self, node->calls);
        if (has_totals)
            node->total_per_call_ns =
                per_call(by_function[id].total, node->calls - node->recursive_calls);
    }
    for (uint32_t id = 1; has_totals && id < graph->arc_count; id++) {
        GraphArc *arc = &graph->arcs[id];
        bool is_whole = graph->nodes[arc->callee_id].counting != COUNTING_LEFT_OUT;
        if (is_whole && arc->caller_id != arc->callee_id &&
            (is_chosen(selection, arc->caller_id) || is_chosen(selection, arc->callee_id)))
            arc->total_per_call_ns = per_call(by_arc[id].total, arc->calls);
    }
}

CallGraph *call_graph_new(const Selection *selection, GraphGrain grain)
{
    GraphArc blank = arc_between(0, 0);
    CallGraph *graph = g_new(CallGraph, 1);
    Builder builder = {.selection = selection,
                       .graph = graph,
                       .arcs = g_array_new(false, false, sizeof(GraphArc))};
    stacks_init(&builder.stacks, selection, grain);
    *graph = (CallGraph){
        .result = selection->result,
        .nodes = g_new0(GraphNode, selection->result->function_count),
        .arcs = (GraphArc *)g_array_append_val(builder.arcs, blank)->data,
        .arc_count = 1,
        .time_ns = builder.stacks.selection.kept.amount,
        .probe_ns = selection->kept.amount - builder.stacks.selection.kept.amount,
        .arc_ids = pair_table_new(),
    };
    add_counts(&builder);
    add_sampled_arcs(&builder);
    judge_counts(&builder);
    add_times(&builder);
    if (graph->calls > 0 && counts_span_selection(selection) &&
        !measure_is_heap(selection->measure))
        divide_times(&builder);
    stacks_clear(&builder.stacks);
    graph->arcs = (GraphArc *)g_array_free(builder.arcs, false);
    return graph;
}

void call_graph_free(CallGraph *graph)
{
    if (!graph)
        return;
    g_free(graph->nodes);
    g_free(graph->arcs);
    g_hash_table_unref(graph->arc_ids);
    g_free(graph);
}

const char *counting_name(Counting counting)
{
    static const char *const names[] = {
        [COUNTING_NONE] = "none",       [COUNTING_ALL] = "all",           [COUNTING_SOME] = "some",
        [COUNTING_INLINED] = "inlined", [COUNTING_LEFT_OUT] = "left out",
    };
    return names[counting];
}
