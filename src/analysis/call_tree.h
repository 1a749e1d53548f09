/* Stacks merged by function, with inlined functions as nodes of their own. */
#pragma once

#include "analysis/selection.h"

/* A parent's index is lower than its children's. Siblings are linked heaviest first. */
typedef struct {
    uint32_t function_id;
    uint32_t parent;
    uint32_t first_child;
    uint32_t next_sibling;
    uint32_t depth; /* 1 for the children of node 0 */
    int64_t self;
    int64_t total;
} CallNode;

/* Node 0 is no function: it is the parent of the roots. */
typedef struct {
    CallNode *nodes;
    uint32_t count;
    bool folded_recursion; /* whether there was any to fold */
} CallTree;

typedef struct {
    /* A call to a function that is already on the path goes back to its node, so that
     * main > a > b > a > c counts as main > a > c. */
    bool fold_recursion;
    /* By function id, the function that it counts as; or NULL. */
    const uint32_t *aliases;
} CallTreeOptions;

CallTree *call_tree_new(const Selection *selection, CallTreeOptions options);

/* Functions with self time are the roots, and their callers the children, down to `depth_limit`.
 * A node's total is the self time of its root that came by way of it. */
CallTree *call_tree_invert(const CallTree *tree, uint32_t depth_limit);

void call_tree_free(CallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

/* The node after `node` in depth-first order. Node 0 comes both first and last. */
uint32_t call_tree_next(const CallTree *tree, uint32_t node);
