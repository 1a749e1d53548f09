#include "analysis/diff/sampling_noise.h"

#include <math.h>

#include "analysis/hardware/event.h"
#include "analysis/heap/sites.h"
#include "analysis/timeless.h"

/* A sample alone adds its squared weight to the variance. This is what it adds besides, in the same
 * unit, if it also follows 1, 2, 3 and 4 samples in the same place. A stretch of 4 or more thus
 * counts as a quarter of a sample, and a tenth of each: a loop in step with the sampler makes long
 * stretches too. */
static const double continuations[] = {-0.9, 0, -0.65, 0.65};

/* In samples. A run of fewer than LEAST_WINDOWS windows says too little about its own evenness. */
#define WINDOW 64
#define WINDOW_STEP 16
#define LEAST_WINDOWS 4
/* What the windows show is itself uncertain, and blind to errors slower than a window. */
#define EVENNESS_CAUTION 2
#define LEAST_VARIANCE_PER_SAMPLE 0.05

typedef struct {
    int64_t time_ns;
    double value;
    uint32_t thread_id;
    uint32_t node; /* 0 if the filters drop it */
} Tick;

typedef struct {
    const Selection *selection;
    const uint32_t *node_of_stack;
    GArray *ticks;
} Collection;

static void collect(const StoreSample *sample, void *context)
{
    const Collection *collection = context;
    bool is_kept = selection_admits_at(collection->selection, sample->thread_id, sample->stack_id,
                                       sample->time_ns);
    Tick tick = {sample->time_ns, (double)sample->cpu_ns, sample->thread_id,
                 is_kept ? collection->node_of_stack[sample->stack_id] : 0};
    if (sample->is_sample)
        g_array_append_val(collection->ticks, tick);
}

static int by_thread_and_time(const void *left, const void *right)
{
    const Tick *a = left, *b = right;
    if (a->thread_id != b->thread_id)
        return a->thread_id < b->thread_id ? -1 : 1;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

/* For each node an ancestor, such that any other is a logarithmic number of jumps and steps away.
 * Nodes of one depth jump equally far. */
static uint32_t *lay_jumps(const DiffTree *tree)
{
    const DiffNode *nodes = tree->nodes;
    uint32_t *jumps = g_new0(uint32_t, tree->count);
    for (uint32_t node = 1; node < tree->count; node++) {
        uint32_t parent = nodes[node].parent, near = jumps[parent], far = jumps[near];
        bool doubles =
            nodes[parent].depth - nodes[near].depth == nodes[near].depth - nodes[far].depth;
        jumps[node] = doubles ? far : parent;
    }
    return jumps;
}

static uint32_t common_caller(const DiffNode *nodes, const uint32_t *jumps, uint32_t a, uint32_t b)
{
    if (nodes[a].depth < nodes[b].depth)
        return common_caller(nodes, jumps, b, a);
    while (nodes[a].depth > nodes[b].depth)
        a = nodes[jumps[a]].depth >= nodes[b].depth ? jumps[a] : nodes[a].parent;
    while (a != b) {
        bool may_jump = jumps[a] != jumps[b];
        a = may_jump ? jumps[a] : nodes[a].parent;
        b = may_jump ? jumps[b] : nodes[b].parent;
    }
    return a;
}

/* A total's part is noted at the innermost node that has all those samples under it. */
static void add_tick(DiffTree *tree, const uint32_t *jumps, unsigned run, const Tick *tick,
                     unsigned earlier_ticks)
{
    for (Scope scope = SELF; scope < SCOPES; scope++)
        amounts_at(&tree->amounts, scope, tick->node)[run].variance += tick->value * tick->value;
    uint32_t caller = tick->node;
    bool has_stayed = true;
    for (unsigned back = 1; back <= MIN(earlier_ticks, G_N_ELEMENTS(continuations)); back++) {
        const Tick *earlier = tick - back;
        if (earlier->thread_id != tick->thread_id)
            return;
        double part = continuations[back - 1] * pow(fmin(tick[-1].value, tick->value), 2);
        caller = common_caller(tree->nodes, jumps, earlier->node, caller);
        has_stayed &= earlier->node == tick->node;
        amounts_at(&tree->amounts, TOTAL, caller)[run].variance += part;
        amounts_at(&tree->amounts, SELF, caller)[run].variance += has_stayed ? part : 0;
    }
}

/* Adds, by node, the square of how far its time leans to one half of the window. The weights are a
 * sine, scaled so that the result is a variance per sample. `leans` is all 0, before and after. */
static void add_window(const Tick *ticks, double *leans, double *squares)
{
    for (unsigned i = 0; i < WINDOW; i++)
        leans[ticks[i].node] += ticks[i].value * sin(2 * M_PI * (i + 0.5) / WINDOW);
    for (unsigned i = 0; i < WINDOW; i++) {
        squares[ticks[i].node] += pow(leans[ticks[i].node], 2) / (WINDOW / 2.0);
        leans[ticks[i].node] = 0;
    }
}

/* A steady loop gives each function its turn, so its samples fall more evenly than by chance, and
 * its self times are that much surer. */
static void credit_evenness(DiffTree *tree, unsigned run, const GArray *ticks)
{
    if (ticks->len < LEAST_WINDOWS * WINDOW)
        return;
    const Tick *list = (const Tick *)ticks->data;
    g_autofree double *leans = g_new0(double, tree->count);
    g_autofree double *squares = g_new0(double, tree->count);
    g_autofree double *least = g_new0(double, tree->count);
    unsigned windows = 0;
    for (unsigned first = 0; first + WINDOW <= ticks->len; first += WINDOW_STEP, windows++)
        add_window(list + first, leans, squares);
    for (unsigned i = 0; i < ticks->len; i++)
        least[list[i].node] += LEAST_VARIANCE_PER_SAMPLE * pow(list[i].value, 2);
    for (uint32_t node = 1; node < tree->count; node++) {
        Amount *self = amounts_at(&tree->amounts, SELF, node) + run;
        double seen = EVENNESS_CAUTION * squares[node] / windows * ticks->len;
        self->variance = fmin(self->variance, fmax(seen, least[node]));
    }
}

static void sum_totals(DiffTree *tree, unsigned run)
{
    for (uint32_t node = tree->count - 1; node > 0; node--)
        amounts_at(&tree->amounts, TOTAL, tree->nodes[node].parent)[run].variance +=
            amounts_at(&tree->amounts, TOTAL, node)[run].variance;
}

typedef struct {
    const Amounts *amounts;
    unsigned run;
    Measure measure;
    const uint32_t *node_of_stack;
} HeapNoise;

static void add_site(const StoreHeapSite *site, const HeapSum *sum, void *context)
{
    const HeapNoise *noise = context;
    for (Scope scope = SELF; scope < SCOPES; scope++)
        amounts_at(noise->amounts, scope, noise->node_of_stack[site->stack_id])[noise->run]
            .variance += sum->variances[noise->measure];
}

/* Samples of an event come by chance, unless each event has one. */
static void measure_event(DiffTree *tree, unsigned run, const Selection *selection,
                          const uint32_t *node_of_stack)
{
    for (uint32_t id = 1; id < selection->result->stack_count; id++) {
        Weight weight = selection->by_stack[id];
        if (weight.samples == 0)
            continue;
        double period = fmax((double)weight.amount / (double)weight.samples, 1);
        for (Scope scope = SELF; scope < SCOPES; scope++)
            amounts_at(&tree->amounts, scope, node_of_stack[id])[run].variance +=
                (double)weight.amount * (period - 1);
    }
    sum_totals(tree, run);
    /* The whole was counted, and is in doubt only by what the samples leave out. */
    Event event = result_event(selection->result, measure_name(selection->measure));
    if (!selection_is_filtered(selection) && event.count >= 0)
        amounts_at(&tree->amounts, TOTAL, 0)[run].variance =
            pow((double)(event.count - event.sampled.amount), 2);
}

/* Without their order, the samples are taken to have come by chance; so is their number. */
static void measure_sums(DiffTree *tree, unsigned run, const Selection *selection,
                         const uint32_t *node_of_stack)
{
    for (uint32_t id = 1; id < selection->result->stack_count; id++) {
        Weight weight = selection->by_stack[id];
        for (Scope scope = SELF; scope < SCOPES && weight.samples > 0; scope++)
            amounts_at(&tree->amounts, scope, node_of_stack[id])[run].variance +=
                pow((double)weight.amount, 2) / (double)weight.samples;
    }
    sum_totals(tree, run);
}

bool sampling_noise_measure(DiffTree *tree, unsigned run, const Selection *selection,
                            const uint32_t *node_of_stack, GError **error)
{
    if (measure_is_heap(selection->measure)) {
        heap_visit_sites(selection, true, add_site,
                         &(HeapNoise){&tree->amounts, run, selection->measure, node_of_stack});
        sum_totals(tree, run);
        return true;
    }
    if (store_run_is_timeless(&selection->result->run)) {
        if (selection_counts_samples(selection))
            measure_sums(tree, run, selection, node_of_stack);
        return true;
    }
    if (measure_is_event(selection->measure)) {
        measure_event(tree, run, selection, node_of_stack);
        return true;
    }
    g_autoptr(GArray) ticks = g_array_new(false, false, sizeof(Tick));
    if (!result_visit_samples(selection->result, selection->from_ns, selection->to_ns, collect,
                              &(Collection){selection, node_of_stack, ticks}, error))
        return false;
    g_array_sort(ticks, by_thread_and_time);

    const Amounts *amounts = &tree->amounts;
    g_autofree uint32_t *jumps = lay_jumps(tree);
    for (unsigned i = 0; i < ticks->len; i++)
        add_tick(tree, jumps, run, &g_array_index(ticks, Tick, i), i);
    credit_evenness(tree, run, ticks);
    sum_totals(tree, run);
    /* The whole is read from clocks. */
    amounts_at(amounts, TOTAL, 0)[run].variance = 0;
    return true;
}
