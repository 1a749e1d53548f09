#include "analysis/diff/inlining.h"

#include <math.h>

/* A smaller call may be missing from one side by chance. */
#define LEAST_NS 10e6
#define LEAST_SHARE 0.005
#define LEAST_FOUND_AGAIN 0.5

typedef struct {
    uint32_t caller, callee;
    uint32_t next; /* the caller's next call */
    double ns[SIDES];
} Call;

typedef struct {
    GArray *calls;        /* the first is blank */
    GHashTable *by_pair;  /* caller and callee -> index */
    uint32_t *first_call; /* by function */
    double (*self_ns)[SIDES];
} CallGraph;

static Call *call_at(const CallGraph *graph, uint32_t index)
{
    return &g_array_index(graph->calls, Call, index);
}

static uint32_t find_call(const CallGraph *graph, uint32_t caller, uint32_t callee)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(graph->by_pair, pair_key(caller, callee)));
}

static void add_node(CallGraph *graph, const DiffTree *tree, const Runs *runs, uint32_t node)
{
    uint32_t callee = tree->nodes[node].function;
    uint32_t caller = tree->nodes[tree->nodes[node].parent].function;
    uint32_t index = find_call(graph, caller, callee);
    if (!index) {
        Call call = {caller, callee, graph->first_call[caller]};
        index = graph->first_call[caller] = graph->calls->len;
        g_array_append_val(graph->calls, call);
        g_hash_table_insert(graph->by_pair, pair_key(caller, callee), GUINT_TO_POINTER(index));
    }
    for (Side side = BEFORE; side < SIDES; side++) {
        call_at(graph, index)->ns[side] +=
            amounts_mean(amounts_at(&tree->amounts, TOTAL, node), runs, side);
        graph->self_ns[callee][side] +=
            amounts_mean(amounts_at(&tree->amounts, SELF, node), runs, side);
    }
}

/* The time that the caller gives to the callee's callees on the side without the call. */
static double bypassing_ns(const CallGraph *graph, const Call *call, Side with, Side without)
{
    double ns = 0;
    for (uint32_t at = graph->first_call[call->callee]; at; at = call_at(graph, at)->next) {
        const Call *inner = call_at(graph, at);
        const Call *direct = call_at(graph, find_call(graph, call->caller, inner->callee));
        ns += fmin(fmax(direct->ns[without] - direct->ns[with], 0), inner->ns[with]);
    }
    return ns;
}

/* What it finds of the caller's own time is spent, so that it explains no second call. */
static bool take_as_inlined(CallGraph *graph, const Call *call, const double whole_ns[SIDES],
                            double least_ns)
{
    Side with = call->ns[BEFORE] > 0 ? BEFORE : AFTER, without = with == BEFORE ? AFTER : BEFORE;
    double ns = call->ns[with];
    if (call->ns[without] > 0 || ns < fmax(least_ns, LEAST_SHARE * whole_ns[with]))
        return false;
    double *self_ns = graph->self_ns[call->caller];
    double drift = fmax(whole_ns[without] / whole_ns[with], 1);
    double gained_ns = fmax(self_ns[without] - self_ns[with] * drift, 0);
    double bypassed_ns = bypassing_ns(graph, call, with, without);
    if (gained_ns + bypassed_ns < LEAST_FOUND_AGAIN * ns)
        return false;
    self_ns[without] -= fmin(gained_ns, fmax(ns - bypassed_ns, 0));
    return true;
}

static int longest_first(const void *left, const void *right)
{
    const Call *a = left, *b = right;
    double excess = a->ns[BEFORE] + a->ns[AFTER] - b->ns[BEFORE] - b->ns[AFTER];
    return (excess < 0) - (excess > 0);
}

bool inlining_find(DiffTree *tree, const Runs *runs, const Matching *matching, GHashTable *calls)
{
    uint32_t functions = matching->functions->len;
    g_autoptr(GArray) list = g_array_set_size(g_array_new(false, true, sizeof(Call)), 1);
    g_autoptr(GHashTable) by_pair = pair_table_new();
    g_autofree uint32_t *first_call = g_new0(uint32_t, functions);
    g_autofree void *self_ns = g_new0(double, (size_t)functions *SIDES);
    CallGraph graph = {list, by_pair, first_call, self_ns};
    for (uint32_t node = 1; node < tree->count; node++)
        add_node(&graph, tree, runs, node);

    const Amount *whole = amounts_at(&tree->amounts, TOTAL, 0);
    double whole_ns[] = {amounts_mean(whole, runs, BEFORE), amounts_mean(whole, runs, AFTER)};
    g_autoptr(GArray) sorted = g_array_copy(list);
    g_array_sort(sorted, longest_first);
    double least_ns = measure_is_heap(runs->measure) ? 1 : LEAST_NS;
    unsigned known = tree->inlined->len;
    for (unsigned i = 0; i < sorted->len; i++) {
        const Call *call = &g_array_index(sorted, Call, i);
        /* A call into another module cannot be inlined. */
        bool is_within_module = matching_function(matching, call->caller)->module_index ==
                                matching_function(matching, call->callee)->module_index;
        if (call->caller && is_within_module && take_as_inlined(&graph, call, whole_ns, least_ns)) {
            g_hash_table_add(calls, pair_key(call->caller, call->callee));
            g_array_append_val(tree->inlined, call->callee);
        }
    }
    return tree->inlined->len > known;
}
