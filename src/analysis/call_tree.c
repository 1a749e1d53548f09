#include "analysis/call_tree.h"

#include "analysis/keys.h"

typedef struct {
    GArray *nodes;
    GHashTable *calls; /* parent and function -> node */
    bool *has_node;    /* by function; NULL unless recursion is folded */
    bool folded;
} Builder;

static Builder builder_new(void)
{
    return (Builder){
        .nodes = g_array_set_size(g_array_new(false, true, sizeof(CallNode)), 1),
        .calls = pair_table_new(),
    };
}

static CallNode *node_at(const Builder *builder, uint32_t index)
{
    return &g_array_index(builder->nodes, CallNode, index);
}

static uint32_t find_on_path(const Builder *builder, uint32_t node, uint32_t function)
{
    while (node && node_at(builder, node)->function_id != function)
        node = node_at(builder, node)->parent;
    return node;
}

static uint32_t descend(Builder *builder, uint32_t parent, uint32_t function)
{
    void *call = pair_key(parent, function);
    uint32_t node = GPOINTER_TO_UINT(g_hash_table_lookup(builder->calls, call));
    if (node)
        return node;
    if (builder->has_node) {
        node = builder->has_node[function] ? find_on_path(builder, parent, function) : 0;
        builder->has_node[function] = true;
        builder->folded |= node != 0;
    }
    if (!node) {
        node = builder->nodes->len;
        CallNode added = {
            .function_id = function,
            .parent = parent,
            .depth = node_at(builder, parent)->depth + 1,
        };
        g_array_append_val(builder->nodes, added);
    }
    g_hash_table_insert(builder->calls, call, GUINT_TO_POINTER(node));
    return node;
}

static int lightest_first(const void *left, const void *right, void *nodes)
{
    const CallNode *a = (CallNode *)nodes + *(const uint32_t *)left;
    const CallNode *b = (CallNode *)nodes + *(const uint32_t *)right;
    if (a->total != b->total)
        return a->total < b->total ? -1 : 1;
    return (a->function_id < b->function_id) - (a->function_id > b->function_id);
}

static void sort_children(CallNode *nodes, uint32_t parent, GArray *children)
{
    g_array_set_size(children, 0);
    for (uint32_t child = nodes[parent].first_child; child; child = nodes[child].next_sibling)
        g_array_append_val(children, child);
    g_array_sort_with_data(children, lightest_first, nodes);
    nodes[parent].first_child = 0;
    for (unsigned i = 0; i < children->len; i++) {
        uint32_t child = g_array_index(children, uint32_t, i);
        nodes[child].next_sibling = nodes[parent].first_child;
        nodes[parent].first_child = child;
    }
}

static CallTree *builder_finish(Builder *builder)
{
    CallTree *tree = g_new(CallTree, 1);
    tree->count = builder->nodes->len;
    tree->folded_recursion = builder->folded;
    CallNode *nodes = tree->nodes = (CallNode *)g_array_free(builder->nodes, false);
    g_hash_table_unref(builder->calls);
    g_free(builder->has_node);

    g_autoptr(GArray) children = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t node = tree->count - 1; node > 0; node--) {
        CallNode *parent = &nodes[nodes[node].parent];
        nodes[node].total += nodes[node].self;
        parent->total += nodes[node].total;
        nodes[node].next_sibling = parent->first_child;
        parent->first_child = node;
    }
    for (uint32_t node = 0; node < tree->count; node++)
        if (nodes[nodes[node].first_child].next_sibling)
            sort_children(nodes, node, children);
    return tree;
}

CallTree *call_tree_new(const Selection *selection, CallTreeOptions options)
{
    const Result *result = selection->result;
    Builder builder = builder_new();
    builder.has_node = options.fold_recursion ? g_new0(bool, result->function_count) : NULL;
    g_autofree uint32_t *node_of_stack = g_new0(uint32_t, result->stack_count);
    for (uint32_t id = 1; id < result->stack_count; id++) {
        if (selection->under_stack[id].amount == 0)
            continue;
        ResultLocation location = result->locations[result->stacks[id].location_id];
        uint32_t node = node_of_stack[result->stacks[id].parent_id];
        for (uint32_t frame = location.first_frame; frame <= location.last_frame; frame++) {
            uint32_t function = result->frames[frame].function_id;
            node = descend(&builder, node, options.aliases ? options.aliases[function] : function);
        }
        node_of_stack[id] = node;
        node_at(&builder, node)->self += selection->by_stack[id].amount;
    }
    return builder_finish(&builder);
}

CallTree *call_tree_invert(const CallTree *tree, uint32_t depth_limit)
{
    Builder builder = builder_new();
    builder.folded = tree->folded_recursion;
    for (uint32_t leaf = 1; leaf < tree->count; leaf++) {
        if (tree->nodes[leaf].self == 0)
            continue;
        uint32_t node = 0;
        for (uint32_t at = leaf, depth = 0; at && depth < depth_limit; depth++) {
            node = descend(&builder, node, tree->nodes[at].function_id);
            at = tree->nodes[at].parent;
        }
        node_at(&builder, node)->self += tree->nodes[leaf].self;
    }
    return builder_finish(&builder);
}

void call_tree_free(CallTree *tree)
{
    if (tree)
        g_free(tree->nodes);
    g_free(tree);
}

uint32_t call_tree_next(const CallTree *tree, uint32_t node)
{
    if (tree->nodes[node].first_child)
        return tree->nodes[node].first_child;
    while (node && !tree->nodes[node].next_sibling)
        node = tree->nodes[node].parent;
    return tree->nodes[node].next_sibling;
}
