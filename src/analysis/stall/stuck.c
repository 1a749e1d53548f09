/* Ranks that can go on release those that wait for them; whoever is left is stuck.
 *
 * So that a range of peers costs a logarithm, two binary trees stand over the ranks. A gate of one
 * opens once all ranks below it are released, and a gate of the other once any is. */
#include "analysis/stall/waits.h"

typedef struct {
    int32_t missing;     /* how many more of its inputs must open before it does */
    unsigned first_wire; /* of those that lead from it; 0 for none */
} Gate;

typedef struct {
    unsigned to, next;
} Wire;

typedef struct {
    unsigned size;
    Gate *gates; /* the tree for all, the ranks, the tree for any, and the needs */
    GArray *wires;
    GArray *opened; /* gates whose wires are yet to be followed */
} Circuit;

/* Each tree has its root at 1, and rank R at `size` + R. */
static unsigned tree_gate(const Circuit *circuit, bool takes_any, unsigned node)
{
    return takes_any && node < circuit->size ? 2 * circuit->size + node : node;
}

static unsigned need_gate(const Circuit *circuit, const Need *need)
{
    return 3 * circuit->size + need->index;
}

static void join(Circuit *circuit, unsigned from, unsigned to, bool takes_any)
{
    g_array_append_vals(circuit->wires, (&(Wire){to, circuit->gates[from].first_wire}), 1);
    circuit->gates[from].first_wire = circuit->wires->len - 1;
    circuit->gates[to].missing = takes_any ? 1 : circuit->gates[to].missing + 1;
}

static void feed(Circuit *circuit, unsigned gate)
{
    if (--circuit->gates[gate].missing == 0)
        g_array_append_val(circuit->opened, gate);
}

static void add_trees(Circuit *circuit)
{
    for (int takes_any = 0; takes_any < 2; takes_any++)
        for (unsigned node = 2; node < 2 * circuit->size; node++)
            join(circuit, tree_gate(circuit, takes_any, node),
                 tree_gate(circuit, takes_any, node / 2), takes_any);
}

static void add_need(Circuit *circuit, const Need *need)
{
    unsigned gate = need_gate(circuit, need);
    bool any = need->takes_any;
    EACH_RANGE (range, need->awaited) {
        unsigned from = circuit->size + range->first, to = circuit->size + range->last + 1;
        for (; from < to; from /= 2, to /= 2) {
            if (from % 2)
                join(circuit, tree_gate(circuit, any, from++), gate, any);
            if (to % 2)
                join(circuit, tree_gate(circuit, any, --to), gate, any);
        }
    }
    if (need->awaited->len == 0) {
        circuit->gates[gate].missing = 1;
        feed(circuit, gate);
    }
}

static void add_rank(Circuit *circuit, const Waits *waits, int32_t rank, bool heeds_doubts)
{
    unsigned gate = circuit->size + rank;
    bool is_free = waits->ranks[rank].standing < STANDING_WAITING;
    for (unsigned i = waits->first_of[rank]; i < waits->first_of[rank + 1]; i++) {
        const Wait *wait = &waits->all[i];
        if (!wait->need || (heeds_doubts && wait->doubt))
            is_free = true;
        else
            join(circuit, need_gate(circuit, wait->need), gate, true);
    }
    circuit->gates[gate].missing = 1;
    if (is_free)
        feed(circuit, gate);
}

bool *waits_find_stuck(const Waits *waits, bool heeds_doubts)
{
    g_autofree Gate *gates = g_new0(Gate, 3 * waits->size + waits->needs->len);
    g_autoptr(GArray) wires = g_array_set_size(g_array_new(false, true, sizeof(Wire)), 1);
    g_autoptr(GArray) opened = g_array_new(false, false, sizeof(unsigned));
    Circuit circuit = {(unsigned)waits->size, gates, wires, opened};
    add_trees(&circuit);
    for (unsigned i = 0; i < waits->needs->len; i++)
        if (!((const Need *)waits->needs->pdata[i])->is_mismatched)
            add_need(&circuit, waits->needs->pdata[i]);
    for (int32_t rank = 0; rank < waits->size; rank++)
        add_rank(&circuit, waits, rank, heeds_doubts);

    for (unsigned i = 0; i < opened->len; i++)
        for (unsigned wire = gates[g_array_index(opened, unsigned, i)].first_wire; wire;
             wire = g_array_index(wires, Wire, wire).next)
            feed(&circuit, g_array_index(wires, Wire, wire).to);

    bool *stuck = g_new(bool, waits->size);
    for (int32_t rank = 0; rank < waits->size; rank++)
        stuck[rank] = gates[waits->size + rank].missing > 0;
    return stuck;
}
