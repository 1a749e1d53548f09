#include "analysis/mpi/efficiency.h"

#include <math.h>

#include "analysis/units.h"
#include "store/mpi_reader.h"

typedef struct {
    const Selection *selection;
    RankTime *by_process;
} Sums;

static void add_slice(const StoreMpiSlice *slice, void *context)
{
    const Sums *sums = context;
    RankTime *time = &sums->by_process[slice->process_id];
    int64_t length_ns = slice->end_ns - slice->start_ns;
    time->elapsed_ns += selection_clip(sums->selection, slice->start_ns, slice->end_ns, length_ns);
    time->mpi_ns += selection_clip(sums->selection, slice->start_ns, slice->end_ns,
                                   MIN(slice->mpi_ns, length_ns));
}

static int by_world_and_rank(const void *left, const void *right)
{
    const StoreRank *a = ((const RankTime *)left)->rank, *b = ((const RankTime *)right)->rank;
    if (a->world != b->world)
        return a->world < b->world ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

GArray *rank_times(const Selection *selection, GError **error)
{
    const Result *result = selection->result;
    g_autofree RankTime *in_range = g_new0(RankTime, result->process_count);
    if (selection->has_range &&
        !result_visit_mpi_slices(result, selection->from_ns, selection->to_ns, add_slice,
                                 &(Sums){selection, in_range}, error))
        return NULL;
    GArray *times = g_array_new(false, false, sizeof(RankTime));
    for (uint32_t i = 1; i < result->rank_count; i++) {
        const StoreRank *rank = &result->ranks[i];
        RankTime time = {.elapsed_ns = rank->end_ns - rank->start_ns - rank->paused_ns,
                         .mpi_ns = rank->mpi_ns};
        time = selection->has_range ? in_range[rank->process_id] : time;
        time.rank = rank;
        if (selection_admits_process(selection, rank->process_id) &&
            (time.elapsed_ns > 0 || !selection->has_range))
            g_array_append_val(times, time);
    }
    g_array_sort(times, by_world_and_rank);
    return times;
}

static void add_rank(Efficiency *world, const RankTime *time)
{
    if (world->ranks == 0 || time->rank->start_ns < world->start_ns)
        world->start_ns = time->rank->start_ns;
    if (world->ranks == 0 || rank_compute_ns(time) > rank_compute_ns(&world->busiest))
        world->busiest = *time;
    if (world->ranks++ == 0 || rank_compute_ns(time) < rank_compute_ns(&world->idlest))
        world->idlest = *time;
    world->elapsed_ns = MAX(world->elapsed_ns, time->elapsed_ns);
    world->compute_ns += rank_compute_ns(time);
    world->mpi_ns += time->mpi_ns;

    int64_t mean_ns = world->compute_ns / world->ranks, most_ns = rank_compute_ns(&world->busiest);
    world->load_balance = share_of(mean_ns, most_ns);
    world->communication = share_of(most_ns, world->elapsed_ns);
    world->parallel = share_of(mean_ns, world->elapsed_ns);
}

static int largest_first(const void *left, const void *right)
{
    const Efficiency *a = left, *b = right;
    int64_t a_ns = a->compute_ns + a->mpi_ns, b_ns = b->compute_ns + b->mpi_ns;
    return (a_ns < b_ns) - (a_ns > b_ns);
}

GArray *efficiencies_of(const Result *result, const GArray *times)
{
    GArray *worlds = g_array_new(false, true, sizeof(Efficiency));
    g_autofree unsigned *counted_in = g_new0(unsigned, result->node_count);
    for (unsigned i = 0; i < times->len; i++) {
        const RankTime *time = &g_array_index(times, RankTime, i);
        if (i == 0 || time->rank->world != time[-1].rank->world)
            g_array_set_size(worlds, worlds->len + 1);
        Efficiency *world = &g_array_index(worlds, Efficiency, worlds->len - 1);
        add_rank(world, time);
        world->nodes += counted_in[time->rank->node_id] != worlds->len;
        counted_in[time->rank->node_id] = worlds->len;
    }
    g_array_sort(worlds, largest_first);
    return worlds;
}

Efficiency efficiency_of(const Selection *selection)
{
    const Result *result = selection->result;
    g_autoptr(GArray) times = result->rank_count > 1 ? rank_times(selection, NULL) : NULL;
    if (!times || times->len == 0)
        return (Efficiency){.load_balance = NAN, .communication = NAN, .parallel = NAN};
    g_autoptr(GArray) worlds = efficiencies_of(result, times);
    return g_array_index(worlds, Efficiency, 0);
}
