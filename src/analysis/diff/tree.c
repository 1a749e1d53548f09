#include "analysis/diff/tree.h"

#include "analysis/diff/inlining.h"
#include "analysis/diff/sampling_noise.h"
#include "analysis/keys.h"

/* Each round finds one more level of functions that were inlined into each other. */
#define MOST_INLINING_ROUNDS 6

typedef struct {
    GArray *nodes;
    GHashTable *children;      /* parent and function -> node */
    GHashTable *inlined_calls; /* of caller and callee */
} Builder;

Amounts amounts_new(uint32_t count, unsigned runs)
{
    size_t cells = (size_t)count * runs;
    return (Amounts){{g_new0(Amount, cells), g_new0(Amount, cells)}, count, runs};
}

void amounts_clear(Amounts *amounts)
{
    g_clear_pointer(&amounts->cells[SELF], g_free);
    g_clear_pointer(&amounts->cells[TOTAL], g_free);
}

void amounts_add(Amount *sum, const Amount *more, unsigned runs)
{
    for (unsigned run = 0; run < runs; run++) {
        sum[run].value += more[run].value;
        sum[run].variance += more[run].variance;
    }
}

double amounts_mean(const Amount *by_run, const Runs *runs, Side side)
{
    const Amount *own = by_run + (runs_first(runs, side) - runs->list);
    double sum = 0;
    for (unsigned i = 0; i < runs->on_side[side]; i++)
        sum += own[i].value;
    return sum / runs->on_side[side];
}

static uint32_t enter(Builder *builder, uint32_t parent, uint32_t function)
{
    DiffNode caller = g_array_index(builder->nodes, DiffNode, parent);
    if (caller.function == function ||
        g_hash_table_contains(builder->inlined_calls, pair_key(caller.function, function)))
        return parent;
    void *child = g_hash_table_lookup(builder->children, pair_key(parent, function));
    if (child)
        return GPOINTER_TO_UINT(child);
    g_hash_table_insert(builder->children, pair_key(parent, function),
                        GUINT_TO_POINTER(builder->nodes->len));
    DiffNode node = {function, parent, caller.depth + 1};
    return g_array_append_val(builder->nodes, node)->len - 1;
}

/* Returns the node of each stack. */
static uint32_t *place_stacks(Builder *builder, const Selection *selection, const uint32_t *common)
{
    const Result *result = selection->result;
    uint32_t *nodes = g_new0(uint32_t, result->stack_count);
    for (uint32_t id = 1; id < result->stack_count; id++) {
        if (selection->under_stack[id].amount == 0)
            continue;
        const ResultLocation *location = &result->locations[result->stacks[id].location_id];
        nodes[id] = nodes[result->stacks[id].parent_id];
        for (uint32_t at = location->first_frame; at <= location->last_frame; at++)
            nodes[id] = enter(builder, nodes[id], common[result->frames[at].function_id]);
    }
    return nodes;
}

static const Selection *selection_of(const Runs *runs, unsigned run, bool of_backdrops)
{
    return of_backdrops ? runs->list[run].backdrop : runs->list[run].selection;
}

/* Replaces the tree's nodes and times. Returns by run the node of each stack. */
static GPtrArray *grow(DiffTree *tree, const Runs *runs, const Matching *matching,
                       bool of_backdrops, GHashTable *inlined_calls)
{
    g_autoptr(GHashTable) children = pair_table_new();
    Builder builder = {g_array_set_size(g_array_new(false, true, sizeof(DiffNode)), 1), children,
                       inlined_calls};
    GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
    for (unsigned run = 0; run < runs->count; run++)
        g_ptr_array_add(places, place_stacks(&builder, selection_of(runs, run, of_backdrops),
                                             matching->common->pdata[run]));
    g_free(tree->nodes);
    amounts_clear(&tree->amounts);
    tree->count = builder.nodes->len;
    tree->nodes = (DiffNode *)g_array_free(builder.nodes, false);
    tree->amounts = amounts_new(tree->count, runs->count);

    for (unsigned run = 0; run < runs->count; run++) {
        const Selection *selection = selection_of(runs, run, of_backdrops);
        const uint32_t *nodes = places->pdata[run];
        for (uint32_t id = 1; id < selection->result->stack_count; id++)
            amounts_at(&tree->amounts, SELF, nodes[id])[run].value +=
                (double)selection->by_stack[id].amount;
    }
    for (uint32_t node = tree->count - 1; node > 0; node--) {
        Amount *total = amounts_at(&tree->amounts, TOTAL, node);
        amounts_add(total, amounts_at(&tree->amounts, SELF, node), runs->count);
        amounts_add(amounts_at(&tree->amounts, TOTAL, tree->nodes[node].parent), total,
                    runs->count);
    }
    return places;
}

static void mark_outermost(DiffTree *tree, uint32_t function_count)
{
    DiffNode *nodes = tree->nodes;
    g_autofree uint32_t *waiting = g_new0(uint32_t, tree->count); /* the next child to visit */
    g_autofree uint32_t *sibling = g_new0(uint32_t, tree->count);
    g_autofree bool *on_path = g_new0(bool, function_count);
    for (uint32_t node = 1; node < tree->count; node++) {
        sibling[node] = waiting[nodes[node].parent];
        waiting[nodes[node].parent] = node;
    }
    for (uint32_t node = 0; node || waiting[0];) {
        uint32_t child = waiting[node];
        if (child) {
            waiting[node] = sibling[child];
            nodes[child].is_outermost = !on_path[nodes[child].function];
        }
        if (child || nodes[node].is_outermost)
            on_path[nodes[child ? child : node].function] = child != 0;
        node = child ? child : nodes[node].parent;
    }
}

DiffTree *diff_tree_new(const Runs *runs, const Matching *matching, bool of_backdrops,
                        GError **error)
{
    g_autoptr(DiffTree) tree = g_new0(DiffTree, 1);
    tree->inlined = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GHashTable) inlined_calls = pair_table_new();
    g_autoptr(GPtrArray) places = grow(tree, runs, matching, of_backdrops, inlined_calls);
    for (int round = 0;
         round < MOST_INLINING_ROUNDS && inlining_find(tree, runs, matching, inlined_calls);
         round++) {
        g_ptr_array_unref(places);
        places = grow(tree, runs, matching, of_backdrops, inlined_calls);
    }
    mark_outermost(tree, matching->functions->len);
    bool is_sampled = runs->measure == MEASURE_CPU || !measure_is_time(runs->measure);
    for (unsigned run = 0; run < runs->count && is_sampled; run++)
        if (!sampling_noise_measure(tree, run, selection_of(runs, run, of_backdrops),
                                    places->pdata[run], error))
            return NULL;
    return g_steal_pointer(&tree);
}

void diff_tree_free(DiffTree *tree)
{
    if (!tree)
        return;
    g_free(tree->nodes);
    amounts_clear(&tree->amounts);
    g_array_unref(tree->inlined);
    g_free(tree);
}
