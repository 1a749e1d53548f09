/* Havlak's method. A node that a descendant leads back to is a head. Heads are taken from the
 * innermost out, and each loop is collapsed into its head, so that an edge is followed once. */
#include "analysis/code/passes.h"

/* These two keep the time near linear, whatever the code. */
#define DEEPEST_NEST 64
#define MOST_HANDOVERS 16

/* An edge into a loop that passes by its head. To the loops outside, it leads to the head. */
typedef struct {
    uint32_t from;
    uint32_t handovers;
    uint32_t next; /* of the same head, or 0 */
} SideEntry;

typedef struct {
    uint32_t collapsed_into; /* itself, or a head; a forest for union-find */
    uint32_t owner;          /* the head of the innermost loop around it, or CODE_NONE */
    uint32_t side_entries;
    bool is_head;
    uint32_t depth, nest_size, next_id; /* of a head */
} Node;

typedef struct {
    const Flow *flow;
    Node *nodes;
    GArray *side_entries;
    GArray *body; /* of the loop in hand: the nodes whose predecessors are yet to be added */
} Nester;

static uint32_t find_outermost(Node *nodes, uint32_t node)
{
    while (nodes[node].collapsed_into != node) {
        nodes[node].collapsed_into = nodes[nodes[node].collapsed_into].collapsed_into;
        node = nodes[node].collapsed_into;
    }
    return node;
}

static void absorb(Nester *nester, uint32_t head, uint32_t from, uint32_t handovers)
{
    Node *nodes = nester->nodes;
    uint32_t node = find_outermost(nodes, from);
    /* An exception's handler goes back into a loop, but seems to come from nowhere. */
    if (node == head || nester->flow->root[node] != nester->flow->root[head])
        return;
    if (flow_descends(nester->flow, node, head)) {
        nodes[node].collapsed_into = nodes[node].owner = head;
        g_array_append_val(nester->body, node);
    } else if (handovers < MOST_HANDOVERS) {
        SideEntry entry = {from, handovers + 1, nodes[head].side_entries};
        nodes[head].side_entries = nester->side_entries->len;
        g_array_append_val(nester->side_entries, entry);
    }
}

static void collapse(Nester *nester, uint32_t head)
{
    const Flow *flow = nester->flow;
    g_array_set_size(nester->body, 0);
    FLOW_EACH (from, flow->predecessors, head) {
        if (flow_descends(flow, *from, head)) {
            nester->nodes[head].is_head = true;
            absorb(nester, head, *from, 0);
        }
    }
    for (unsigned i = 0; i < nester->body->len; i++) {
        uint32_t node = g_array_index(nester->body, uint32_t, i);
        FLOW_EACH (from, flow->predecessors, node)
            absorb(nester, head, *from, 0);
        for (uint32_t at = nester->nodes[node].side_entries; at;) {
            SideEntry entry = g_array_index(nester->side_entries, SideEntry, at);
            absorb(nester, head, entry.from, entry.handovers);
            at = entry.next;
        }
    }
}

/* Returns how many loops there are, once those that lie too deep are part of their parents. */
static uint32_t measure_nests(Node *nodes, const Flow *flow, uint32_t count)
{
    for (uint32_t rank = 0; rank < count; rank++) {
        Node *node = &nodes[flow->preorder[rank]];
        if (node->owner != CODE_NONE && !nodes[node->owner].is_head)
            node->owner = nodes[node->owner].owner;
        node->depth = node->owner == CODE_NONE ? 1 : nodes[node->owner].depth + 1;
        node->is_head &= node->depth <= DEEPEST_NEST;
    }
    uint32_t loops = 0;
    for (uint32_t rank = count; rank-- > 0;) {
        Node *node = &nodes[flow->preorder[rank]];
        node->nest_size += node->is_head;
        *(node->owner == CODE_NONE ? &loops : &nodes[node->owner].nest_size) += node->nest_size;
    }
    return loops;
}

static void number_loops(CodeRoutine *routine, Node *nodes, const Flow *flow)
{
    routine->loop_count = 1 + measure_nests(nodes, flow, routine->count);
    routine->loops = g_new0(CodeLoop, routine->loop_count);
    for (uint32_t rank = 0, next_outer_id = 1; rank < routine->count; rank++) {
        uint32_t index = flow->preorder[rank];
        Node *node = &nodes[index];
        uint32_t around = node->owner == CODE_NONE ? 0 : routine->facts[node->owner].loop;
        routine->facts[index].loop = around;
        if (!node->is_head)
            continue;
        uint32_t *next_id = around ? &nodes[node->owner].next_id : &next_outer_id;
        routine->facts[index].loop = *next_id;
        routine->loops[*next_id] = (CodeLoop){.parent = around,
                                              .depth = node->depth,
                                              .head = index,
                                              .inner_loops = node->nest_size - 1,
                                              .is_innermost = node->nest_size == 1,
                                              .is_irreducible = node->side_entries != 0};
        node->next_id = *next_id + 1;
        *next_id += node->nest_size;
    }
}

void nest_find_loops(CodeRoutine *routine, const Flow *flow)
{
    g_autofree Node *nodes = g_new(Node, routine->count);
    g_autoptr(GArray) side_entries = g_array_new(false, true, sizeof(SideEntry));
    g_autoptr(GArray) body = g_array_new(false, false, sizeof(uint32_t));
    Nester nester = {flow, nodes, g_array_set_size(side_entries, 1), body};
    for (uint32_t i = 0; i < routine->count; i++)
        nodes[i] = (Node){.collapsed_into = i, .owner = CODE_NONE};
    for (uint32_t rank = routine->count; rank-- > 0;)
        collapse(&nester, flow->preorder[rank]);
    number_loops(routine, nodes, flow);
}
