#include "analysis/code/flow.h"

#include <string.h>

#include "analysis/callers.h"

#define LEAST_THREADED_JUMPS 8

typedef struct {
    uint32_t from, to;
} Edge;

/* What follows a call of one of these is another part of the function. */
static bool never_returns(const StoreInstruction *call)
{
    static const char *const names[] = {
        "abort", "exit", "_exit", "_Exit", "err", "errx", "longjmp", "siglongjmp", NULL,
    };
    static const char *const prefixes[] = {
        "__stack_chk_fail",
        "__libc_start_call_main",
        "__assert_fail",
        "__longjmp_chk",
        "_Unwind_Resume",
        "__cxa_throw",
        "__cxa_rethrow",
        "std::__throw_",
        "std::terminate",
        "core::panicking::",
        "core::slice::index::",
        "runtime.panic",
        "runtime.gopanic",
        "_gfortran_runtime_error",
        "_gfortran_os_error",
        "_gfortran_stop_",
        NULL,
    };
    const char *callee = strchrnul(call->text, ' ');
    callee += strspn(callee, " ");
    g_autofree char *name = g_strndup(callee, strcspn(callee, "@"));
    return g_strv_contains(names, name) || starts_with_any(name, prefixes);
}

static bool goes_on(const StoreInstruction *instruction)
{
    return instruction->flow == STORE_FLOW_NEXT || instruction->flow == STORE_FLOW_BRANCH ||
           (instruction->flow == STORE_FLOW_CALL && !never_returns(instruction));
}

/* One through a fixed place is a tail call. */
static bool may_be_switch(const StoreInstruction *instruction)
{
    return instruction->flow == STORE_FLOW_JUMP && !instruction->target &&
           !(instruction->traits & STORE_FIXED_PLACE);
}

static void add_edge(GArray *edges, uint32_t from, uint32_t to)
{
    g_array_append_vals(edges, &(Edge){from, to}, 1);
}

/* Returns the orphans: instructions that nothing is seen to lead to, other than padding. */
static GArray *add_plain_edges(const CodeRoutine *routine, GArray *edges)
{
    g_autofree bool *is_reached = g_new0(bool, routine->count + 1);
    is_reached[0] = true;
    for (uint32_t i = 0; i < routine->count; i++)
        if (routine->facts[i].target != CODE_NONE)
            is_reached[routine->facts[i].target] = true;

    GArray *orphans = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < routine->count; i++) {
        if (!is_reached[i] && (routine->instructions[i].traits & STORE_PADS))
            continue;
        if (!is_reached[i])
            g_array_append_val(orphans, i);
        if (i + 1 < routine->count && goes_on(&routine->instructions[i])) {
            add_edge(edges, i, i + 1);
            is_reached[i + 1] = true;
        }
        if (routine->facts[i].target != CODE_NONE)
            add_edge(edges, i, routine->facts[i].target);
    }
    return orphans;
}

/* Jump tables are not stored, so an orphan is taken for a case of the nearest switch above it. In
 * threaded code every jump may lead to every case; going through the first keeps the edges few. */
static void add_switch_edges(const CodeRoutine *routine, const GArray *orphans, GArray *edges,
                             Flow *flow)
{
    g_autoptr(GArray) switches = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < routine->count; i++)
        if (may_be_switch(&routine->instructions[i]))
            g_array_append_val(switches, i);
    const uint32_t *jumps = (const uint32_t *)switches->data;
    flow->is_threaded = switches->len >= MAX(LEAST_THREADED_JUMPS, orphans->len / 2);
    for (unsigned i = 1; flow->is_threaded && i < switches->len; i++)
        add_edge(edges, jumps[i], jumps[0]);
    for (unsigned i = 0, nearest = 0; switches->len > 0 && i < orphans->len; i++) {
        uint32_t orphan = g_array_index(orphans, uint32_t, i);
        while (!flow->is_threaded && nearest + 1 < switches->len && jumps[nearest + 1] < orphan)
            nearest++;
        add_edge(edges, jumps[nearest], orphan);
    }
}

/* Each node's edges keep their order. */
static FlowEdges index_edges(const GArray *edges, uint32_t count, bool backwards)
{
    const Edge *list = (const Edge *)edges->data;
    FlowEdges index = {g_new0(uint32_t, count + 1), g_new(uint32_t, edges->len + 1)};
    for (unsigned i = 0; i < edges->len; i++)
        index.start[backwards ? list[i].to : list[i].from]++;
    for (uint32_t node = 1; node <= count; node++)
        index.start[node] += index.start[node - 1];
    for (unsigned i = edges->len; i-- > 0;)
        index.nodes[--index.start[backwards ? list[i].to : list[i].from]] =
            backwards ? list[i].from : list[i].to;
    return index;
}

static void search(Flow *flow, uint32_t count)
{
    g_autofree uint32_t *next_edge = g_memdup2(flow->successors.start, count * sizeof(uint32_t));
    g_autofree uint32_t *path = g_new(uint32_t, count);
    g_autofree bool *is_seen = g_new0(bool, count);
    uint32_t entered = 0, left = 0;
    for (uint32_t root = 0; root < count; root++) {
        path[0] = root;
        for (uint32_t depth = !is_seen[root]; depth > 0;) {
            uint32_t node = path[depth - 1];
            if (!is_seen[node]) {
                is_seen[node] = true;
                flow->root[node] = root;
                flow->rank[node] = entered;
                flow->preorder[entered++] = node;
            } else if (next_edge[node] == flow->successors.start[node + 1]) {
                flow->last_rank[node] = entered - 1;
                flow->postorder[left++] = node;
                depth--;
            } else {
                uint32_t next = flow->successors.nodes[next_edge[node]++];
                if (!is_seen[next])
                    path[depth++] = next;
            }
        }
    }
}

Flow *flow_new(const CodeRoutine *routine)
{
    uint32_t count = routine->count;
    Flow *flow = g_new(Flow, 1);
    *flow = (Flow){
        .preorder = g_new(uint32_t, count),
        .postorder = g_new(uint32_t, count),
        .rank = g_new(uint32_t, count),
        .last_rank = g_new(uint32_t, count),
        .root = g_new(uint32_t, count),
    };
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(Edge));
    g_autoptr(GArray) orphans = add_plain_edges(routine, edges);
    add_switch_edges(routine, orphans, edges, flow);
    flow->successors = index_edges(edges, count, false);
    flow->predecessors = index_edges(edges, count, true);
    search(flow, count);
    return flow;
}

void flow_free(Flow *flow)
{
    g_free(flow->successors.start);
    g_free(flow->successors.nodes);
    g_free(flow->predecessors.start);
    g_free(flow->predecessors.nodes);
    g_free(flow->preorder);
    g_free(flow->postorder);
    g_free(flow->rank);
    g_free(flow->last_rank);
    g_free(flow->root);
    g_free(flow);
}
