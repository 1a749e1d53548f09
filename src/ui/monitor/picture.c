#include "ui/monitor/picture.h"

#include <math.h>
#include <string.h>

#include "analysis/table.h"
#include "ui/monitor/standstill.h"

#define SILENCE_NS 3000000000
#define MOST_NAMED_NODES 3

int64_t picture_now_ns(void)
{
    return g_get_monotonic_time() * 1000;
}

static bool is_running(const BoardWorld *world)
{
    for (int32_t number = 0; number < world->size; number++) {
        const BoardRank *rank = world->ranks[number];
        if (rank && rank->glance.end == STORE_RANK_RUNNING && !rank->node->is_finished)
            return true;
    }
    return false;
}

const BoardWorld *picture_world(const Board *board)
{
    const GPtrArray *worlds = board->worlds;
    for (unsigned i = worlds->len; i-- > 0;)
        if (is_running(worlds->pdata[i]))
            return worlds->pdata[i];
    return worlds->len ? worlds->pdata[worlds->len - 1] : NULL;
}

const Activity *picture_activity(const Picture *picture, int32_t rank)
{
    static const Activity unknown = {"not heard from"};
    return rank < picture->size ? picture->activity_of[rank] : &unknown;
}

bool picture_node_is_silent(const BoardNode *node, int64_t now_ns)
{
    return !node->is_finished && now_ns - node->heard_ns > SILENCE_NS;
}

void picture_append_frame(GString *text, const GlanceFrame *frame)
{
    g_string_append(text, frame->function ?: "?");
    const char *slash = frame->file ? strrchr(frame->file, '/') : NULL;
    if (frame->file && frame->line)
        g_string_append_printf(text, " (%s:%u)", slash ? slash + 1 : frame->file, frame->line);
}

static void activity_free(void *activity)
{
    g_array_unref(((Activity *)activity)->ranks);
    g_free(activity);
}

static Activity read_activity(const BoardRank *rank, int64_t now_ns, bool is_paused, GString *place)
{
    static const char *const ends[STORE_RANK_ENDS] = {[STORE_RANK_FINALIZED] = "finalized",
                                                      [STORE_RANK_ABORTED] = "aborted",
                                                      [STORE_RANK_DIED] = "died"};
    if (!rank)
        return (Activity){"not heard from"};
    const RankGlance *glance = &rank->glance;
    if (glance->end != STORE_RANK_RUNNING)
        return (Activity){ends[glance->end]};
    if (rank->node->is_finished || picture_node_is_silent(rank->node, now_ns))
        return (Activity){"silent"};
    if (glance->open_call_count > 0) {
        const GlanceCall *call = glance->open_calls;
        if (call->frame_count > 0)
            picture_append_frame(place, call->frames);
        return (Activity){call->call, .is_in_mpi = true, .longest_ns = call->for_ns};
    }
    if (is_paused)
        return (Activity){"not collected"};
    if (glance->work_frame_count > 0)
        picture_append_frame(place, glance->work_frames);
    return (Activity){"computing"};
}

static int compare_activities(const void *one, const void *other)
{
    return (int)((*(Activity *const *)other)->rank_count - (*(Activity *const *)one)->rank_count);
}

static void add_activities(Picture *picture, const BoardWorld *world, int64_t now_ns)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) place = g_string_new(NULL);
    picture->activity_of = g_new(const Activity *, world->size);
    for (int32_t rank = 0; rank < world->size; rank++) {
        Activity own = read_activity(world->ranks[rank], now_ns, picture->wants_pause,
                                     g_string_truncate(place, 0));
        g_autofree char *key = g_strconcat(own.what, " ", place->str, NULL);
        Activity *shared = g_hash_table_lookup(known, key);
        if (!shared) {
            own.what = g_string_chunk_insert(picture->strings, own.what);
            own.place = place->len ? g_string_chunk_insert(picture->strings, place->str) : NULL;
            own.ranks = rank_set_new();
            shared = g_memdup2(&own, sizeof own);
            g_hash_table_insert(known, g_steal_pointer(&key), shared);
            g_ptr_array_add(picture->activities, shared);
        }
        rank_set_append(shared->ranks, rank, rank);
        shared->rank_count++;
        shared->longest_ns = MAX(shared->longest_ns, own.longest_ns);
        picture->activity_of[rank] = shared;
    }
    g_ptr_array_sort(picture->activities, compare_activities);
}

static void add_saturating(int64_t *sum, int64_t more)
{
    if (__builtin_add_overflow(*sum, more, sum))
        *sum = INT64_MAX;
}

static void add_totals(Picture *picture, const BoardWorld *world, int64_t now_ns)
{
    double elapsed = 0, in_mpi = 0, lately = 0, lately_in_mpi = 0;
    for (int32_t number = 0; number < world->size; number++) {
        const BoardRank *rank = world->ranks[number];
        if (!rank)
            continue;
        const RankGlance *glance = &rank->glance;
        elapsed += (double)glance->elapsed_ns;
        in_mpi += (double)glance->mpi_ns;
        if (glance->end == STORE_RANK_RUNNING && !picture_node_is_silent(rank->node, now_ns)) {
            lately += (double)rank->lately_ns;
            lately_in_mpi += (double)rank->lately_mpi_ns;
        }
        add_saturating(&picture->calls, glance->calls);
        add_saturating(&picture->sent_messages, glance->sent_messages);
        add_saturating(&picture->sent_bytes, glance->sent_bytes);
        double share = share_of(glance->mpi_ns, glance->elapsed_ns);
        if (!isnan(share) && !(share >= picture->busiest_share)) {
            picture->busiest_rank = number;
            picture->busiest_share = share;
        }
    }
    picture->mpi_share = elapsed > 0 ? MIN(in_mpi / elapsed, 1) : NAN;
    picture->recent_mpi_share = lately > 0 ? CLAMP(lately_in_mpi / lately, 0, 1) : NAN;
}

static PictureNode read_node(Picture *picture, const BoardNode *node, int64_t now_ns)
{
    int64_t length_ns = node->load.end_ns - node->load.start_ns;
    PictureNode told = {
        .name = g_string_chunk_insert(picture->strings, node->name),
        .state = "reporting",
        .is_silent = picture_node_is_silent(node, now_ns),
        .age_ns = MAX(now_ns - node->heard_ns, 0),
        .cpus = node->cpus,
        .used_bytes = node->load.used_bytes,
        .memory_bytes = node->memory_bytes,
        .busy = share_of(node->load.busy_ns, length_ns) / (double)MAX(node->cpus, 1),
        .received_per_s = share_of(node->load.received_bytes, length_ns) * 1e9,
        .sent_per_s = share_of(node->load.sent_bytes, length_ns) * 1e9,
    };
    told.busy = told.busy > 1 ? 1 : told.busy; /* The kernel counts it in ticks. */
    if (told.is_silent || node->is_finished)
        told.state = told.is_silent ? "silent" : "finished";
    return told;
}

static int compare_nodes(const void *one, const void *other)
{
    const PictureNode *a = one, *b = other;
    return b->is_silent - a->is_silent ?: strverscmp(a->name, b->name);
}

static void add_nodes(Picture *picture, const Board *board, int64_t now_ns)
{
    const BoardWorld *world = picture_world(board);
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    for (int32_t rank = 0; world && rank < world->size; rank++) {
        void *node = world->ranks[rank] ? (void *)world->ranks[rank]->node : NULL;
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, node));
        g_hash_table_insert(counts, node, GUINT_TO_POINTER(count + 1));
    }
    for (unsigned i = 0; i < board->nodes->len; i++) {
        const BoardNode *heard = board->nodes->pdata[i];
        PictureNode node = read_node(picture, heard, now_ns);
        node.number = i;
        node.rank_count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, heard));
        picture->silent_nodes += node.is_silent;
        picture->lagging_nodes +=
            !heard->is_finished && (heard->deferred_ranks > 0 || heard->deferred_pairs > 0);
        if (node.rank_count > 0 || !heard->is_finished)
            g_array_append_val(picture->nodes, node);
    }
    g_array_sort(picture->nodes, compare_nodes);
}

Picture *picture_take(Board *board, int64_t patience_ns)
{
    Picture *picture = g_new(Picture, 1);
    board_lock(board);
    int64_t now_ns = picture_now_ns();
    const BoardWorld *world = picture_world(board);
    *picture = (Picture){
        .elapsed_ns = now_ns - board->start_ns,
        .world_count = board->worlds->len,
        .size = world ? world->size : 0,
        .wants_pause = board->wants_pause,
        .mpi_share = NAN,
        .recent_mpi_share = NAN,
        .busiest_rank = STORE_UNKNOWN,
        .busiest_share = NAN,
        .refused_peers = board->refused_peers,
        .malformed_messages = board->malformed_messages,
        .nodes = g_array_new(false, false, sizeof(PictureNode)),
        .activities = g_ptr_array_new_with_free_func(activity_free),
        .strings = g_string_chunk_new(1024),
    };
    add_nodes(picture, board, now_ns);
    if (world) {
        add_totals(picture, world, now_ns);
        add_activities(picture, world, now_ns);
        picture->stall = standstill_find(world, now_ns, patience_ns);
    }
    board_unlock(board);
    return picture;
}

void picture_free(Picture *picture)
{
    g_clear_pointer(&picture->stall, stall_free);
    g_array_unref(picture->nodes);
    g_ptr_array_unref(picture->activities);
    g_free(picture->activity_of);
    g_string_chunk_free(picture->strings);
    g_free(picture);
}

static void warn_of_silence(const Picture *picture, GPtrArray *warnings)
{
    g_autoptr(GString) names = g_string_new(NULL);
    int64_t age_ns = INT64_MAX;
    for (unsigned i = 0; i < picture->silent_nodes; i++) {
        const PictureNode *node = &g_array_index(picture->nodes, PictureNode, i);
        age_ns = MIN(age_ns, node->age_ns);
        if (i < MOST_NAMED_NODES)
            g_string_append_printf(names, "%s%s", i ? ", " : "", node->name);
    }
    if (picture->silent_nodes > MOST_NAMED_NODES)
        g_string_append_printf(names, " and %u more", picture->silent_nodes - MOST_NAMED_NODES);
    messages_add(warnings, "No word from %s for %s. The ranks there may well be running.",
                 names->str, units_time(age_ns).text);
}

GPtrArray *picture_warnings(const Picture *picture)
{
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    if (picture->silent_nodes)
        warn_of_silence(picture, warnings);
    if (picture->lagging_nodes)
        messages_add(warnings,
                     "Nodes with more to tell than a report holds: %u. Their figures lag here, "
                     "above all in the matrix; the result will have all.",
                     picture->lagging_nodes);
    if (picture->refused_peers)
        messages_add(warnings, "Connections refused for want of the job's keys: %s.",
                     units_count(picture->refused_peers).text);
    if (picture->malformed_messages)
        messages_add(warnings, "Malformed messages dropped: %s.",
                     units_count(picture->malformed_messages).text);
    if (picture->world_count > 1)
        messages_add(warnings, "This is one of %u MPI programs so far. The result will hold all.",
                     picture->world_count);
    return warnings;
}
