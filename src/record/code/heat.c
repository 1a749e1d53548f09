#include "record/code/heat.h"

enum {
    CPU_TIME
}; /* the measure that comes before the counters, which go by their ids */

typedef struct {
    int64_t weight;
    int64_t samples;
} Tally;

typedef struct {
    Routine routine;
    Tally total;
    uint64_t last_counted; /* the serial number of a sample, so that recursion counts once */
    GArray *own;           /* Tally, by measure; NULL if it was never innermost */
    bool is_settled;
} Candidate;

typedef struct {
    uint32_t parent_id;
    uint32_t candidate; /* an index */
} Node;

/* The first two candidates stand for code that cannot be listed. */
enum {
    ELSEWHERE, /* the kernel's, say: its time is also that of the code that called it */
    GENERATED,
    FIRST_ROUTINE,
};

struct Heat {
    Namer *namer;
    GPtrArray *candidates;
    GHashTable *by_start; /* Routine -> index */
    GArray *by_location;  /* uint32_t index */
    GArray *nodes;        /* by stack */
    GArray *whole;        /* as a Candidate's `own` */
    uint64_t serial;
};

HeatNews heat_news_of(const Batch *batch)
{
    return (HeatNews){g_array_ref(batch->locations), g_array_ref(batch->stacks),
                      g_array_ref(batch->samples), g_array_ref(batch->counter_samples),
                      batch->run.finished};
}

void heat_news_clear(HeatNews *news)
{
    g_array_unref(news->locations);
    g_array_unref(news->stacks);
    g_array_unref(news->samples);
    g_array_unref(news->counter_samples);
}

static void candidate_free(void *data)
{
    Candidate *candidate = data;
    g_clear_pointer(&candidate->own, g_array_unref);
    g_free(candidate);
}

static guint hash_routine(const void *key)
{
    return g_direct_hash(((const Routine *)key)->code.bytes);
}

static gboolean is_same_routine(const void *left, const void *right)
{
    const Routine *a = left, *b = right;
    return a->code.bytes == b->code.bytes && a->code.size == b->code.size;
}

Heat *heat_new(Namer *namer)
{
    Heat *heat = g_new(Heat, 1);
    *heat = (Heat){
        .namer = namer,
        .candidates = g_ptr_array_new_with_free_func(candidate_free),
        .by_start = g_hash_table_new(hash_routine, is_same_routine),
        .by_location = g_array_new(false, true, sizeof(uint32_t)),
        .nodes = g_array_new(false, true, sizeof(Node)),
        .whole = g_array_new(false, true, sizeof(Tally)),
    };
    while (heat->candidates->len < FIRST_ROUTINE)
        g_ptr_array_add(heat->candidates, g_new0(Candidate, 1));
    return heat;
}

void heat_free(Heat *heat)
{
    g_hash_table_unref(heat->by_start);
    g_ptr_array_unref(heat->candidates);
    g_array_unref(heat->by_location);
    g_array_unref(heat->nodes);
    g_array_unref(heat->whole);
    g_free(heat);
}

static void *element(GArray *array, size_t index)
{
    if (index >= array->len)
        g_array_set_size(array, (guint)index + 1);
    return array->data + index * g_array_get_element_size(array);
}

static uint32_t find_candidate(Heat *heat, const NewLocation *location, Symbols *symbols)
{
    if (location->module->id == MODULE_ANONYMOUS)
        return GENERATED;
    Routine routine = {*location};
    if (symbols)
        routine.code = symbols_routine_at(symbols, location->address);
    if (routine.code.size == 0)
        return ELSEWHERE;
    uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(heat->by_start, &routine));
    if (index)
        return index;
    Candidate *candidate = g_new(Candidate, 1);
    *candidate = (Candidate){.routine = routine};
    index = heat->candidates->len;
    g_ptr_array_add(heat->candidates, candidate);
    g_hash_table_insert(heat->by_start, &candidate->routine, GUINT_TO_POINTER(index));
    return index;
}

static void name_candidates(Heat *heat, guint first)
{
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(NewLocation));
    g_autoptr(GArray) no_objects = g_array_new(false, false, sizeof(NewObject));
    Candidate **added = (Candidate **)heat->candidates->pdata + first;
    for (guint i = 0; first + i < heat->candidates->len; i++)
        g_array_append_val(places, added[i]->routine.sampled);
    g_autoptr(Names) names = namer_name(heat->namer, places, no_objects);
    for (guint i = 0; i < places->len; i++) {
        guint outermost = g_array_index(names->locations, NamedLocation, i).first_frame;
        added[i]->routine.function = g_array_index(names->frames, StoreFrame, outermost);
    }
}

static void add_locations(Heat *heat, const GArray *locations)
{
    guint known = heat->candidates->len;
    /* The namer looks at the file each time that it is asked. */
    g_autoptr(GHashTable) opened = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < locations->len; i++) {
        const NewLocation *location = &g_array_index(locations, NewLocation, i);
        void *symbols = NULL;
        if (!g_hash_table_lookup_extended(opened, location->module, NULL, &symbols)) {
            symbols = namer_symbols(heat->namer, location->module);
            g_hash_table_insert(opened, (void *)location->module, symbols);
        }
        *(uint32_t *)element(heat->by_location, location->id) =
            find_candidate(heat, location, symbols);
    }
    name_candidates(heat, known);
}

static void count(Tally *tally, int64_t weight)
{
    tally->weight += weight;
    tally->samples++;
}

static void count_own(Heat *heat, uint32_t stack_id, uint32_t measure, int64_t weight)
{
    count(element(heat->whole, measure), weight);
    const Node *node = element(heat->nodes, stack_id);
    while (node->candidate == ELSEWHERE && node->parent_id)
        node = &g_array_index(heat->nodes, Node, node->parent_id);
    Candidate *candidate = heat->candidates->pdata[node->candidate];
    if (!candidate->own)
        candidate->own = g_array_new(false, true, sizeof(Tally));
    count(element(candidate->own, measure), weight);
}

static void count_callers(Heat *heat, uint32_t stack_id, int64_t weight)
{
    heat->serial++;
    while (stack_id) {
        const Node *node = &g_array_index(heat->nodes, Node, stack_id);
        Candidate *candidate = heat->candidates->pdata[node->candidate];
        if (candidate->last_counted != heat->serial)
            count(&candidate->total, weight);
        candidate->last_counted = heat->serial;
        stack_id = node->parent_id;
    }
}

void heat_add(Heat *heat, const HeatNews *news)
{
    add_locations(heat, news->locations);
    for (guint i = 0; i < news->stacks->len; i++) {
        const NewStack *stack = &g_array_index(news->stacks, NewStack, i);
        const uint32_t *candidate = element(heat->by_location, stack->location_id);
        *(Node *)element(heat->nodes, stack->id) = (Node){stack->parent_id, *candidate};
    }
    for (guint i = 0; i < news->samples->len; i++) {
        const StoreSample *sample = &g_array_index(news->samples, StoreSample, i);
        if (!sample->is_sample)
            continue;
        count_own(heat, sample->stack_id, CPU_TIME, sample->cpu_ns);
        count_callers(heat, sample->stack_id, sample->cpu_ns);
    }
    for (guint i = 0; i < news->counter_samples->len; i++) {
        const StoreCounterSample *sample =
            &g_array_index(news->counter_samples, StoreCounterSample, i);
        count_own(heat, sample->stack_id, sample->counter_id, sample->count);
    }
}

static Evidence weigh(const Heat *heat, Tally tally, guint measure)
{
    if (tally.samples < 2)
        return (Evidence){0};
    int64_t whole = MAX(g_array_index(heat->whole, Tally, measure).weight, 1);
    return (Evidence){(double)tally.weight / (double)whole, tally.samples};
}

GArray *heat_survey(const Heat *heat)
{
    GArray *found = g_array_new(false, false, sizeof(Warmth));
    for (guint i = FIRST_ROUTINE; i < heat->candidates->len; i++) {
        const Candidate *candidate = heat->candidates->pdata[i];
        if (candidate->is_settled)
            continue;
        Warmth warmth = {&candidate->routine, .total = weigh(heat, candidate->total, CPU_TIME)};
        for (guint measure = 0; candidate->own && measure < candidate->own->len; measure++) {
            Evidence own = weigh(heat, g_array_index(candidate->own, Tally, measure), measure);
            if (own.share > warmth.own.share)
                warmth.own = own;
        }
        if (warmth.own.samples || warmth.total.samples)
            g_array_append_val(found, warmth);
    }
    return found;
}

void heat_settle(Heat *heat, const Routine *routine)
{
    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(heat->by_start, routine));
    ((Candidate *)heat->candidates->pdata[index])->is_settled = true;
}
