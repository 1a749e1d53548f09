/* The stalls that a result's ranks were in when they were last seen. */
#include "analysis/callers.h"
#include "analysis/stall/stall.h"
#include "analysis/waits/hang.h"
#include "store/mpi_reader.h"

#define LONG_CALL_NS 1000000000
/* A launcher ends all ranks at about the same time. One that went this much sooner went alone. */
#define ENDED_TOGETHER_NS 500000000
/* A node's recorder that is stopped short loses up to a second. */
#define SILENCE_NS 2000000000
#define LAST_SAMPLES_NS 500000000
#define MOST_FRAMES 12

/* The leading candidate of a majority vote on the function that a process was in. */
typedef struct {
    uint32_t stack_id;
    int64_t lead;
} Vote;

typedef struct {
    const Result *result;
    GArray **calls; /* by process: the StallCalls that had been open for long, or NULL */
    Vote *votes;    /* by process */
    GHashTable *stack_texts;
} Scene;

static const char *stack_text(const Scene *scene, uint32_t stack_id)
{
    char *text = g_hash_table_lookup(scene->stack_texts, GUINT_TO_POINTER(stack_id));
    if (!text && stack_id) {
        text = hang_describe_stack(scene->result, stack_id, MOST_FRAMES);
        g_hash_table_insert(scene->stack_texts, GUINT_TO_POINTER(stack_id), text);
    }
    return text;
}

/* Adds to `worlds` those that have any. */
static void gather_calls(Scene *scene, GHashTable *worlds)
{
    const Result *result = scene->result;
    for (uint32_t i = 1; i < result->mpi_open_call_count; i++) {
        const StoreMpiOpenCall *open = &result->mpi_open_calls[i];
        const StoreMpiSite *site = &result->mpi_sites[open->site_id];
        const StoreRank *rank = result_rank_of(result, site->process_id);
        if (!rank || rank->end == STORE_RANK_FINALIZED || rank->end == STORE_RANK_ABORTED ||
            rank->end_ns - open->since_ns < LONG_CALL_NS)
            continue;
        StallCall call = {site->call,    rank->end_ns - open->since_ns,
                          open->need,    open->leeway,
                          open->peers,   open->communicator,
                          open->ordinal, stack_text(scene, site->stack_id)};
        GArray **calls = &scene->calls[rank->process_id];
        *calls = g_array_append_val(*calls ?: g_array_new(false, false, sizeof call), call);
        if (!g_hash_table_contains(worlds, &rank->world))
            g_hash_table_insert(worlds, (void *)&rank->world, g_ptr_array_new());
    }
}

static void vote(const StoreSample *sample, void *context)
{
    const Scene *scene = context;
    const Result *result = scene->result;
    const StoreRank *rank = result_rank_of(result, result->threads[sample->thread_id].process_id);
    if (!rank || !sample->is_sample || sample->time_ns < rank->end_ns - LAST_SAMPLES_NS)
        return;
    Vote *leader = &scene->votes[rank->process_id];
    if (leader->lead == 0)
        leader->stack_id = sample->stack_id;
    uint32_t leading = stack_leaf_function(result, leader->stack_id);
    leader->lead += stack_leaf_function(result, sample->stack_id) == leading ? 1 : -1;
}

static Standing standing_of(const Scene *scene, const StoreRank *rank, int64_t last_ns)
{
    if (rank->end == STORE_RANK_FINALIZED)
        return STANDING_FINALIZED;
    if (rank->end == STORE_RANK_ABORTED)
        return STANDING_ABORTED;
    if (rank->end == STORE_RANK_RUNNING && last_ns - rank->end_ns > SILENCE_NS)
        return STANDING_UNHEARD;
    if (scene->calls[rank->process_id])
        return STANDING_WAITING;
    return rank->end == STORE_RANK_DIED && last_ns - rank->end_ns > ENDED_TOGETHER_NS
               ? STANDING_DIED
               : STANDING_COMPUTING;
}

static Stall *explain_world(const Scene *scene, const GPtrArray *members)
{
    int32_t size = 0;
    int64_t last_ns = 0;
    for (unsigned i = 0; i < members->len; i++) {
        const StoreRank *rank = members->pdata[i];
        size = CLAMP(rank->size, size, STALL_MOST_RANKS);
        last_ns = MAX(last_ns, rank->end_ns);
    }
    g_autofree StallRank *ranks = g_new0(StallRank, size);
    for (unsigned i = 0; i < members->len; i++) {
        const StoreRank *rank = members->pdata[i];
        if (rank->rank < 0 || rank->rank >= size)
            continue;
        const GArray *calls = scene->calls[rank->process_id];
        StallRank told = {standing_of(scene, rank, last_ns)};
        if (told.standing == STANDING_WAITING)
            told = (StallRank){STANDING_WAITING, (const StallCall *)calls->data, calls->len};
        else if (told.standing == STANDING_COMPUTING)
            told.place = stack_text(scene, scene->votes[rank->process_id].stack_id);
        ranks[rank->rank] = told;
    }
    return stall_explain(ranks, size);
}

static int compare_gravity(const void *one, const void *other)
{
    const Stall *a = *(Stall *const *)one, *b = *(Stall *const *)other;
    return (int)b->verdict - (int)a->verdict ?: (int)(b->waiting_ranks - a->waiting_ranks);
}

static bool explain_worlds(Scene *scene, GHashTable *worlds, GPtrArray *stalls, GError **error)
{
    const Result *result = scene->result;
    int64_t from_ns = INT64_MAX;
    for (uint32_t i = 1; i < result->rank_count; i++) {
        const StoreRank *rank = &result->ranks[i];
        GPtrArray *members = g_hash_table_lookup(worlds, &rank->world);
        if (members)
            g_ptr_array_add(members, (void *)rank);
        if (members && !scene->calls[rank->process_id] && rank->end != STORE_RANK_FINALIZED)
            from_ns = MIN(from_ns, MAX(rank->end_ns - LAST_SAMPLES_NS, 0));
    }
    if (from_ns < INT64_MAX &&
        !result_visit_samples(result, from_ns, INT64_MAX, vote, scene, error))
        return false;
    g_autoptr(GList) all = g_hash_table_get_values(worlds);
    for (const GList *world = all; world; world = world->next) {
        Stall *stall = explain_world(scene, world->data);
        if (stall)
            g_ptr_array_add(stalls, stall);
    }
    g_ptr_array_sort(stalls, compare_gravity);
    return true;
}

GPtrArray *stalls_of_result(const Result *result, GError **error)
{
    g_autofree GArray **calls = g_new0(GArray *, result->process_count);
    g_autofree Vote *votes = g_new0(Vote, result->process_count);
    g_autoptr(GHashTable) stack_texts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) worlds =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) stalls = g_ptr_array_new_with_free_func((GDestroyNotify)stall_free);
    Scene scene = {result, calls, votes, stack_texts};
    gather_calls(&scene, worlds);
    bool is_read = explain_worlds(&scene, worlds, stalls, error);
    for (uint32_t i = 0; i < result->process_count; i++)
        g_clear_pointer(&calls[i], g_array_unref);
    return is_read ? g_steal_pointer(&stalls) : NULL;
}

const Stall *stalls_find_hang(const GPtrArray *stalls, int64_t elapsed_ns)
{
    for (unsigned i = 0; i < stalls->len; i++) {
        const Stall *stall = stalls->pdata[i];
        if (stall->verdict == STALL_DEADLOCK ||
            stall->for_ns >= MIN(STALL_USUAL_NS, elapsed_ns / 4))
            return stall;
    }
    return NULL;
}
