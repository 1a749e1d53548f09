#include "analysis/mpi/efficiency.h"

#include <math.h>

#include "analysis/units.h"
#include "store/mpi_reader.h"

#define NEARLY_WHOLE 0.95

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

static bool is_cut_short(const Result *result, const RankTime *time, int64_t elapsed_ns)
{
    return time->rank->end == STORE_RANK_RUNNING &&
           !result->nodes[time->rank->node_id].is_finished &&
           share_of(time->elapsed_ns, elapsed_ns) < NEARLY_WHOLE;
}

static void judge(const Result *result, Efficiency *world, const RankTime *first)
{
    int64_t compute_ns = 0;
    for (const RankTime *time = first; time < first + world->ranks; time++) {
        if (is_cut_short(result, time, world->elapsed_ns)) {
            world->cut_ranks++;
            continue;
        }
        if (!world->busiest.rank || rank_compute_ns(time) > rank_compute_ns(&world->busiest))
            world->busiest = *time;
        if (!world->idlest.rank || rank_compute_ns(time) < rank_compute_ns(&world->idlest))
            world->idlest = *time;
        compute_ns += rank_compute_ns(time);
    }
    world->mean_compute_ns = compute_ns / MAX(world->ranks - world->cut_ranks, 1);
    int64_t most_ns = rank_compute_ns(&world->busiest);
    world->load_balance = share_of(world->mean_compute_ns, most_ns);
    world->communication = share_of(most_ns, world->elapsed_ns);
    world->parallel = share_of(world->mean_compute_ns, world->elapsed_ns);
}

/* Of the first, and of those that follow it in its world. */
static Efficiency sum_world(const Result *result, const RankTime *first, const RankTime *end)
{
    Efficiency world = {.start_ns = first->rank->start_ns};
    g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);
    for (const RankTime *time = first; time < end && time->rank->world == first->rank->world;
         time++) {
        world.ranks++;
        world.nodes += g_hash_table_add(nodes, GUINT_TO_POINTER(time->rank->node_id));
        world.start_ns = MIN(world.start_ns, time->rank->start_ns);
        world.elapsed_ns = MAX(world.elapsed_ns, time->elapsed_ns);
        world.compute_ns += rank_compute_ns(time);
        world.mpi_ns += time->mpi_ns;
    }
    judge(result, &world, first);
    return world;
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
    for (unsigned i = 0; i < times->len;) {
        const RankTime *all = (const RankTime *)times->data;
        Efficiency world = sum_world(result, all + i, all + times->len);
        g_array_append_val(worlds, world);
        i += world.ranks;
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
