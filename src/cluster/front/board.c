#include "cluster/front/board.h"

#include "cluster/front/board_intake.h"
#include "cluster/front/check.h"
#include "cluster/front/history.h"

/* Hours in a batch queue would leave the history no columns for the job itself. */
#define LONGEST_LEAD_NS (30 * NS_PER_SECOND)

/* Each of these begins with the part that readers see. */

typedef struct {
    BoardNode shown;
    uint64_t id;
    uint64_t sequence; /* of its latest report */
} Node;

typedef struct {
    BoardRank shown;
    uint64_t glance;
} Rank;

typedef struct {
    BoardWorld shown;
    GHashTable **pair_places; /* for each rank: peer -> its index in `pairs`, plus 1 */
} World;

typedef struct {
    Board shown;
    GHashTable *nodes_by_id;
    GStringChunk *names; /* of hosts, calls, functions and files, once each */
} WholeBoard;

static void clear_glance(RankGlance *glance)
{
    for (size_t i = 0; i < glance->open_call_count; i++) {
        g_free((void *)glance->open_calls[i].peers);
        g_free((void *)glance->open_calls[i].frames);
    }
    g_free((void *)glance->open_calls);
    g_free((void *)glance->work_frames);
}

static void free_world(void *data)
{
    World *world = data;
    for (int32_t i = 0; i < world->shown.size; i++) {
        if (world->shown.ranks[i])
            clear_glance(&world->shown.ranks[i]->glance);
        g_free(world->shown.ranks[i]);
        g_clear_pointer(&world->pair_places[i], g_hash_table_unref);
    }
    g_free(world->shown.ranks);
    g_array_unref(world->shown.pairs);
    g_free(world->pair_places);
    g_free(world);
}

Board *board_new(void)
{
    WholeBoard *board = g_new(WholeBoard, 1);
    *board = (WholeBoard){
        .shown = {.start_ns = clock_now_ns(),
                  .column_ns = PROTOCOL_REPORT_PERIOD_NS,
                  .nodes = g_ptr_array_new_with_free_func(g_free),
                  .worlds = g_ptr_array_new_with_free_func(free_world)},
        .nodes_by_id = g_hash_table_new(g_int64_hash, g_int64_equal),
        .names = g_string_chunk_new(4096),
    };
    g_mutex_init(&board->shown.mutex);
    return &board->shown;
}

void board_free(Board *board)
{
    WholeBoard *whole = (WholeBoard *)board;
    g_ptr_array_unref(board->worlds);
    g_ptr_array_unref(board->nodes);
    g_mutex_clear(&board->mutex);
    g_hash_table_unref(whole->nodes_by_id);
    g_string_chunk_free(whole->names);
    g_free(whole);
}

void board_lock(Board *board)
{
    g_mutex_lock(&board->mutex);
}

void board_unlock(Board *board)
{
    g_mutex_unlock(&board->mutex);
}

void board_ask_for_pause(Board *board, bool is_wanted)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    board->wants_pause = is_wanted;
}

Link__Answer board_answer(Board *board)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    Link__Answer answer = LINK__ANSWER__INIT;
    answer.front_ns = clock_now_ns();
    answer.wants_pause = board->wants_pause;
    return answer;
}

static World *find_world(Board *board, const Link__World *said)
{
    for (guint i = board->worlds->len; i-- > 0;) {
        World *world = board->worlds->pdata[i];
        if (world->shown.id == said->id && world->shown.size == said->size)
            return world;
    }
    World *world = g_new(World, 1);
    *world = (World){
        .shown = {.id = said->id,
                  .size = said->size,
                  .ranks = g_new0(BoardRank *, said->size),
                  .pairs = g_array_new(false, false, sizeof(GlancePair))},
        .pair_places = g_new0(GHashTable *, said->size),
    };
    g_ptr_array_add(board->worlds, world);
    return world;
}

static GlanceFrame *read_stack(const uint32_t *indexes, size_t count, const GlanceFrame *frames)
{
    GlanceFrame *stack = g_new(GlanceFrame, count);
    for (size_t i = 0; i < count; i++)
        stack[i] = frames[indexes[i]];
    return stack;
}

static GlanceCall read_call(WholeBoard *board, const Link__Call *said, const GlanceFrame *frames)
{
    return (GlanceCall){
        .call = g_string_chunk_insert_const(board->names, said->name),
        .for_ns = said->for_ns,
        .need = said->need,
        .peers = *said->peers ? g_strdup(said->peers) : NULL,
        .communicator = said->communicator,
        .ordinal = said->ordinal,
        .frames = read_stack(said->frames, said->n_frames, frames),
        .frame_count = said->n_frames,
        .leeway = said->leeway,
    };
}

static RankGlance read_glance(WholeBoard *board, const BoardWorld *world, const Link__Rank *said,
                              const GlanceFrame *frames)
{
    GlanceCall *calls = g_new(GlanceCall, said->n_open_calls);
    for (size_t i = 0; i < said->n_open_calls; i++)
        calls[i] = read_call(board, said->open_calls[i], frames);
    return (RankGlance){
        .world = world->id,
        .rank = said->rank,
        .size = world->size,
        .pid = said->pid,
        .end = said->end,
        .elapsed_ns = said->elapsed_ns,
        .mpi_ns = said->mpi_ns,
        .calls = said->calls,
        .sent_messages = said->sent_messages,
        .sent_bytes = said->sent_bytes,
        .progress = said->progress,
        .has_other_threads = said->has_other_threads,
        .open_calls = calls,
        .open_call_count = said->n_open_calls,
        .work_frames = read_stack(said->work_frames, said->n_work_frames, frames),
        .work_frame_count = said->n_work_frames,
    };
}

static void advance_rank(const Board *board, BoardRank *rank, RankGlance glance, const Node *node)
{
    int64_t heard_ns = node->shown.heard_ns;
    int64_t from_ns = rank->node ? rank->heard_ns : heard_ns - glance.elapsed_ns;
    if (!rank->node || glance.progress != rank->glance.progress)
        rank->progressed_ns = heard_ns;
    rank->lately_ns = MAX(glance.elapsed_ns - rank->glance.elapsed_ns, 0);
    rank->lately_mpi_ns = CLAMP(glance.mpi_ns - rank->glance.mpi_ns, 0, rank->lately_ns);
    clear_glance(&rank->glance);
    rank->glance = glance;
    rank->node = &node->shown;
    rank->heard_ns = heard_ns;
    history_add(board, rank, from_ns);
}

static void take_ranks(WholeBoard *board, const Node *node, const Link__Report *report,
                       World **worlds)
{
    g_autofree GlanceFrame *frames = g_new(GlanceFrame, report->n_frames);
    for (size_t i = 0; i < report->n_frames; i++) {
        const Link__Frame *said = report->frames[i];
        frames[i] = (GlanceFrame){
            .function = g_string_chunk_insert_const(board->names, said->function),
            .file = *said->file ? g_string_chunk_insert_const(board->names, said->file) : NULL,
            .line = said->line,
        };
    }
    for (size_t i = 0; i < report->n_ranks; i++) {
        const Link__Rank *said = report->ranks[i];
        BoardWorld *world = &worlds[said->world]->shown;
        Rank *rank = (Rank *)world->ranks[said->rank];
        if (!rank) {
            rank = g_new0(Rank, 1);
            world->ranks[said->rank] = &rank->shown;
            world->heard++;
        }
        if (rank->shown.node != &node->shown || rank->glance != report->glance)
            advance_rank(&board->shown, &rank->shown, read_glance(board, world, said, frames),
                         node);
        rank->glance = report->glance;
    }
}

static void take_pair(World *world, const Link__Pair *said)
{
    GHashTable **places = &world->pair_places[said->rank];
    *places = *places ?: g_hash_table_new(NULL, NULL);
    GArray *pairs = world->shown.pairs;
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(*places, GINT_TO_POINTER(said->peer)));
    if (!place) {
        place = g_array_set_size(pairs, pairs->len + 1)->len;
        g_hash_table_insert(*places, GINT_TO_POINTER(said->peer), GUINT_TO_POINTER(place));
    }
    g_array_index(pairs, GlancePair, place - 1) =
        (GlancePair){said->rank, said->peer, said->messages, said->bytes, world->shown.id};
}

static void take_report(WholeBoard *board, Node *node, const Link__Report *report)
{
    const Link__Node *said = report->node;
    BoardNode *shown = &node->shown;
    shown->name = g_string_chunk_insert_const(board->names, said->name);
    shown->cpus = said->cpus;
    shown->memory_bytes = said->memory_bytes;
    shown->heard_ns = shown->spoke_ns - report->age_ns;
    shown->is_finished = said->is_finished;
    shown->load = (StoreNodeLoad){
        .start_ns = shown->heard_ns - said->load_ns,
        .end_ns = shown->heard_ns,
        .busy_ns = said->busy_ns,
        .used_bytes = said->used_bytes,
        .received_bytes = said->received_bytes,
        .sent_bytes = said->sent_bytes,
    };
    shown->clock_offset_ns = said->clock_offset_ns;
    shown->clock_error_ns = said->clock_error_ns ?: STORE_UNKNOWN;
    shown->deferred_ranks = report->deferred_ranks;
    shown->deferred_pairs = report->deferred_pairs;

    World *worlds[PROTOCOL_MOST_WORLDS];
    for (size_t i = 0; i < report->n_worlds; i++)
        worlds[i] = find_world(&board->shown, report->worlds[i]);
    history_make_room(&board->shown, shown->spoke_ns);
    take_ranks(board, node, report, worlds);
    for (size_t i = 0; i < report->n_pairs; i++)
        take_pair(worlds[report->pairs[i]->world], report->pairs[i]);
}

static Node *add_node(WholeBoard *board, uint64_t id)
{
    if (board->shown.nodes->len == 0)
        board->shown.start_ns = MAX(board->shown.start_ns, clock_now_ns() - LONGEST_LEAD_NS);
    Node *node = g_new0(Node, 1);
    node->id = id;
    g_hash_table_insert(board->nodes_by_id, &node->id, node);
    g_ptr_array_add(board->shown.nodes, node);
    return node;
}

Link__Request *board_take(Board *board, GBytes *message, bool is_through_folder)
{
    Link__Request *request = check_request(message);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    board->received_messages++;
    board->received_bytes += (int64_t)g_bytes_get_size(message);
    board->malformed_messages += !request;
    if (!request)
        return NULL;

    WholeBoard *whole = (WholeBoard *)board;
    bool is_report = request->body_case == LINK__REQUEST__BODY_REPORT;
    Node *node = g_hash_table_lookup(whole->nodes_by_id, &request->sender);
    if (!node && !is_report)
        return request;
    node = node ?: add_node(whole, request->sender);
    node->shown.spoke_ns = clock_now_ns();
    if (request->body_case == LINK__REQUEST__BODY_CHUNK)
        node->shown.sent_result_ns = node->shown.spoke_ns;
    /* One that was held up in the folder, or on a line since given up, may come after a newer. */
    if (is_report && request->sequence > node->sequence) {
        node->sequence = request->sequence;
        node->shown.is_through_folder = is_through_folder;
        take_report(whole, node, request->report);
    }
    return request;
}
