/* A routine's control-flow graph, with an instruction for each node. */
#pragma once

#include "analysis/code/routine.h"

/* The neighbours of node n are nodes[start[n]] up to nodes[start[n + 1]]. */
typedef struct {
    uint32_t *start;
    uint32_t *nodes;
} FlowEdges;

typedef struct {
    FlowEdges successors, predecessors;
    bool is_threaded; /* an interpreter in which each case jumps to the next by itself */

    /* A depth-first search from the entry, and then from whatever that did not reach. */
    uint32_t *preorder, *postorder; /* the nodes, in these orders */
    uint32_t *rank;                 /* by node: its place in the preorder */
    uint32_t *last_rank;            /* by node: that of its last descendant */
    uint32_t *root;                 /* by node: where the search that found it began */
} Flow;

/* The routine's facts must have their targets. */
Flow *flow_new(const CodeRoutine *routine);
void flow_free(Flow *flow);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Flow, flow_free)

/* A node descends from itself. */
static inline bool flow_descends(const Flow *flow, uint32_t node, uint32_t ancestor)
{
    return flow->rank[node] >= flow->rank[ancestor] &&
           flow->rank[node] <= flow->last_rank[ancestor];
}

#define FLOW_EACH(name, edges, node)                                                               \
    for (const uint32_t *(name) = (edges).nodes + (edges).start[node];                             \
         (name) < (edges).nodes + (edges).start[(node) + 1]; (name)++)
