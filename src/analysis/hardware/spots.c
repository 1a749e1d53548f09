#include "analysis/hardware/spots.h"

#include <math.h>
#include <string.h>

#include "analysis/hardware/caveats.h"
#include "analysis/keys.h"

typedef struct {
    const Result *result;
    SpotGrain grain;
    GPtrArray *spots;
    GHashTable *by_place;
} Gathering;

static ResultFrame place_of(const Gathering *gathering, uint32_t stack_id)
{
    ResultFrame leaf = gathering->result->frames[result_leaf_frame(gathering->result, stack_id)];
    bool has_line = gathering->grain == SPOTS_BY_LINE && leaf.file_id && leaf.line;
    return has_line ? leaf : (ResultFrame){leaf.function_id};
}

static void add_events(const ResultCounterTotal *row, void *context)
{
    const Gathering *gathering = context;
    ResultFrame place = place_of(gathering, row->stack_id);
    Spot *spot = g_hash_table_lookup(gathering->by_place, &place);
    if (!spot) {
        spot = g_malloc0(sizeof *spot + gathering->result->counter_count * sizeof(Weight));
        spot->place = place;
        g_hash_table_insert(gathering->by_place, &spot->place, spot);
        g_ptr_array_add(gathering->spots, spot);
    }
    weight_add(&spot->by_counter[row->counter_id], (Weight){row->count, row->samples});
}

static void add_cpu_time(const Gathering *gathering, const Selection *cpu)
{
    for (uint32_t id = 1; id < gathering->result->stack_count; id++) {
        if (cpu->by_stack[id].amount == 0)
            continue;
        ResultFrame place = place_of(gathering, id);
        Spot *spot = g_hash_table_lookup(gathering->by_place, &place);
        if (spot)
            spot->cpu_ns += cpu->by_stack[id].amount;
    }
}

GPtrArray *spots_new(const Selection *selection, SpotGrain grain, GError **error)
{
    g_autoptr(GPtrArray) spots = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_place = g_hash_table_new(hash_frame_key, frame_keys_are_equal);
    Gathering gathering = {selection->result, grain, spots, by_place};
    g_autoptr(Selection) cpu = NULL;
    if (!selection_visit_events(selection, add_events, &gathering, error) ||
        (selection->measure != MEASURE_CPU &&
         !(cpu = selection_reweigh(selection, MEASURE_CPU, error))))
        return NULL;
    add_cpu_time(&gathering, cpu ?: selection);
    return g_steal_pointer(&spots);
}

Weight spot_weight(const Result *result, const Spot *spot, const Event *event)
{
    Weight sum = {0};
    for (uint32_t id = 1; event && id < result->counter_count; id++)
        if (!weight_is_zero(spot->by_counter[id]) &&
            g_str_equal(result->counters[id].name, event->name))
            weight_add(&sum, spot->by_counter[id]);
    return sum;
}

int64_t spots_sum(const Result *result, const GPtrArray *spots, const Event *event)
{
    int64_t sum = 0;
    for (unsigned i = 0; i < spots->len; i++)
        sum += spot_weight(result, spots->pdata[i], event).amount;
    return sum;
}

typedef struct {
    const Result *result;
    const Event *event;
} Order;

static int heaviest_first(const void *left, const void *right, void *context)
{
    const Order *order = context;
    const Spot *a = *(Spot *const *)left, *b = *(Spot *const *)right;
    int64_t lead = spot_weight(order->result, b, order->event).amount -
                   spot_weight(order->result, a, order->event).amount;
    lead = lead ? lead : b->cpu_ns - a->cpu_ns;
    return (lead > 0) - (lead < 0);
}

void spots_sort(const Result *result, GPtrArray *spots, const Event *event)
{
    g_ptr_array_sort_with_data(spots, heaviest_first, &(Order){result, event});
}

double spot_ratio(const Result *result, const Spot *spot, const Event *event, const Event *divisor)
{
    Weight above = spot_weight(result, spot, event), below = spot_weight(result, spot, divisor);
    if (!event || !divisor || event->problem || divisor->problem ||
        MIN(above.samples, below.samples) < EVENT_ENOUGH_SAMPLES)
        return NAN;
    return share_of(above.amount, below.amount);
}

double spot_ratio_error(const Result *result, const Spot *spot, const Event *event,
                        const Event *divisor)
{
    double variance = share_of(1, spot_weight(result, spot, event).samples) +
                      share_of(1, spot_weight(result, spot, divisor).samples);
    return 1.96 * sqrt(variance) * spot_ratio(result, spot, event, divisor);
}

UsualEvents usual_events(const GArray *events)
{
    const char *peer = "";
    for (unsigned i = events->len; i-- > 0;)
        if (event_is_kind(event_at(events, i)->name, "cycles"))
            peer = event_at(events, i)->name;
    return (UsualEvents){
        events_find_peer(events, "cycles", peer),
        events_find_peer(events, "instructions", peer),
        events_find_peer(events, "cache-misses", peer),
        events_find_peer(events, "branch-misses", peer),
    };
}
