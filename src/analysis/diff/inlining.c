#include "analysis/diff/inlining.h"

#include <math.h>

#include "analysis/keys.h"

/* A smaller call may be missing from one side by chance. */
#define LEAST_NS 10e6
#define LEAST_SHARE 0.005
#define LEAST_FOUND_AGAIN 0.5

typedef struct {
    uint32_t caller, callee;
    uint32_t next; /* the caller's next call */
    double value[SIDES];
} Call;

typedef struct {
    GArray *calls;        /* the first is blank */
    GHashTable *by_pair;  /* caller and callee -> index */
    uint32_t *first_call; /* by function */
    double (*self_amount)[SIDES];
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
        call_at(graph, index)->value[side] +=
            amounts_mean(amounts_at(&tree->amounts, TOTAL, node), runs, side);
        graph->self_amount[callee][side] +=
            amounts_mean(amounts_at(&tree->amounts, SELF, node), runs, side);
    }
}

/* The time that the caller gives to the callee's callees on the side without the call. */
static double bypassing_amount(const CallGraph *graph, const Call *call, Side with, Side without)
{
    double value = 0;
    for (uint32_t at = graph->first_call[call->callee]; at; at = call_at(graph, at)->next) {
        const Call *inner = call_at(graph, at);
        const Call *direct = call_at(graph, find_call(graph, call->caller, inner->callee));
        value += fmin(fmax(direct->value[without] - direct->value[with], 0), inner->value[with]);
    }
    return value;
}

/* What it finds of the caller's own time is spent, so that it explains no second call. */
static bool take_as_inlined(CallGraph *graph, const Call *call, const double whole_amount[SIDES],
                            double least_amount)
{
    Side with = call->value[BEFORE] > 0 ? BEFORE : AFTER, without = with == BEFORE ? AFTER : BEFORE;
    double value = call->value[with];
    if (call->value[without] > 0 || value < fmax(least_amount, LEAST_SHARE * whole_amount[with]))
        return false;
    double *self_amount = graph->self_amount[call->caller];
    double drift = fmax(whole_amount[without] / whole_amount[with], 1);
    double gained_amount = fmax(self_amount[without] - self_amount[with] * drift, 0);
    double bypassed_amount = bypassing_amount(graph, call, with, without);
    if (gained_amount + bypassed_amount < LEAST_FOUND_AGAIN * value)
        return false;
    self_amount[without] -= fmin(gained_amount, fmax(value - bypassed_amount, 0));
    return true;
}

static int longest_first(const void *left, const void *right)
{
    const Call *a = left, *b = right;
    double excess = a->value[BEFORE] + a->value[AFTER] - b->value[BEFORE] - b->value[AFTER];
    return (excess < 0) - (excess > 0);
}

bool inlining_find(DiffTree *tree, const Runs *runs, const Matching *matching, GHashTable *calls)
{
    uint32_t functions = matching->functions->len;
    g_autoptr(GArray) list = g_array_set_size(g_array_new(false, true, sizeof(Call)), 1);
    g_autoptr(GHashTable) by_pair = pair_table_new();
    g_autofree uint32_t *first_call = g_new0(uint32_t, functions);
    g_autofree void *self_amount = g_new0(double, (size_t)functions *SIDES);
    CallGraph graph = {list, by_pair, first_call, self_amount};
    for (uint32_t node = 1; node < tree->count; node++)
        add_node(&graph, tree, runs, node);

    const Amount *whole = amounts_at(&tree->amounts, TOTAL, 0);
    double whole_amount[] = {amounts_mean(whole, runs, BEFORE), amounts_mean(whole, runs, AFTER)};
    g_autoptr(GArray) sorted = g_array_copy(list);
    g_array_sort(sorted, longest_first);
    double least_amount = measure_is_time(runs->measure) ? LEAST_NS : 1;
    unsigned known = tree->inlined->len;
    for (unsigned i = 0; i < sorted->len; i++) {
        const Call *call = &g_array_index(sorted, Call, i);
        /* A call into another module cannot be inlined. */
        bool is_within_module = matching_function(matching, call->caller)->module_index ==
                                matching_function(matching, call->callee)->module_index;
        if (call->caller && is_within_module &&
            take_as_inlined(&graph, call, whole_amount, least_amount)) {
            g_hash_table_add(calls, pair_key(call->caller, call->callee));
            g_array_append_val(tree->inlined, call->callee);
        }
    }
    return tree->inlined->len > known;
}
