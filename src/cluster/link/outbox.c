#include "cluster/link/outbox.h"

enum {
    /* Ranks are added until this much is used. The last may add its frames and its calls, which
     * still leaves an eighth of the report to pairs. */
    RANKS_BYTES = 30 * 1024,
    RANK_FRAMES_BYTES = 8 * 1024,
    WORK_STACKS_BYTES = RANKS_BYTES / 2, /* they differ most, and would crowd ranks out */
    FIELD_BYTES = 4,                     /* a nested message's tag and length, at most */
    RESERVED_BYTES = 2048,               /* for the envelope, the node and the worlds */
};

/* Until a call has lasted this long, nobody asks how the rank got there. */
#define WHOLE_STACK_AFTER_NS NS_PER_SECOND

typedef struct {
    uint64_t id;
    int32_t size;
} World;

typedef struct {
    GlancePair totals;
    int32_t world_size;
    bool is_queued;
} Pair;

struct Outbox {
    Glance *glance;
    uint64_t glances;
    int64_t glance_ns;
    size_t next_rank;
    GHashTable *pairs; /* a set of Pairs */
    GQueue queue;      /* those whose totals the front end lacks */
    GPtrArray *unconfirmed;
};

/* A report in the making. */
typedef struct {
    GPtrArray *worlds, *frames, *ranks, *pairs;
    GHashTable *frame_numbers; /* Link__Frame -> its index plus 1 */
    GPtrArray *memory;
    size_t bytes;
} Draft;

static guint hash_pair(gconstpointer key)
{
    const Pair *pair = key;
    return (guint)pair->totals.rank * 2654435761U + (guint)pair->totals.peer;
}

static gboolean equal_pairs(gconstpointer left, gconstpointer right)
{
    const Pair *a = left, *b = right;
    return a->totals.world == b->totals.world && a->totals.rank == b->totals.rank &&
           a->totals.peer == b->totals.peer;
}

Outbox *outbox_new(void)
{
    Outbox *outbox = g_new0(Outbox, 1);
    outbox->pairs = g_hash_table_new_full(hash_pair, equal_pairs, g_free, NULL);
    outbox->unconfirmed = g_ptr_array_new();
    return outbox;
}

void outbox_free(Outbox *outbox)
{
    g_clear_pointer(&outbox->glance, glance_free);
    g_hash_table_unref(outbox->pairs);
    g_queue_clear(&outbox->queue);
    g_ptr_array_unref(outbox->unconfirmed);
    g_free(outbox);
}

static void queue_pair(Outbox *outbox, Pair *pair)
{
    if (!pair->is_queued)
        g_queue_push_tail(&outbox->queue, pair);
    pair->is_queued = true;
}

static bool is_in_world(int32_t rank, int32_t size)
{
    return rank >= 0 && rank < size && size <= PROTOCOL_MOST_RANKS;
}

/* Nor does anybody ask that of a rank which gets on, or is in a call. */
static void trim_work_stacks(GArray *ranks, const GArray *earlier)
{
    for (guint i = 0; i < ranks->len; i++) {
        RankGlance *rank = &g_array_index(ranks, RankGlance, i);
        bool is_still = earlier && i < earlier->len &&
                        g_array_index(earlier, RankGlance, i).progress == rank->progress;
        if (!is_still || rank->open_call_count > 0)
            rank->work_frame_count = MIN(rank->work_frame_count, 1);
    }
}

static void take_pairs(Outbox *outbox, const Glance *glance)
{
    g_autoptr(GHashTable) members = g_hash_table_new(g_int64_hash, g_int64_equal); /* by world */
    for (guint i = 0; i < glance->ranks->len; i++) {
        RankGlance *rank = &g_array_index(glance->ranks, RankGlance, i);
        g_hash_table_insert(members, &rank->world, rank);
    }
    for (guint i = 0; i < glance->pairs->len; i++) {
        GlancePair totals = g_array_index(glance->pairs, GlancePair, i);
        const RankGlance *member = g_hash_table_lookup(members, &totals.world);
        if (!member || !is_in_world(totals.rank, member->size) ||
            !is_in_world(totals.peer, member->size))
            continue;
        Pair key = {.totals = totals, .world_size = member->size};
        Pair *pair = g_hash_table_lookup(outbox->pairs, &key);
        if (!pair)
            g_hash_table_add(outbox->pairs, pair = g_memdup2(&key, sizeof key));
        pair->totals = totals;
        queue_pair(outbox, pair);
    }
}

void outbox_put(Outbox *outbox, Glance *glance)
{
    trim_work_stacks(glance->ranks, outbox->glance ? outbox->glance->ranks : NULL);
    take_pairs(outbox, glance);
    g_clear_pointer(&outbox->glance, glance_free);
    outbox->glance = glance;
    outbox->glances++;
    outbox->glance_ns = clock_now_ns();
}

static void *keep(Draft *draft, void *memory)
{
    g_ptr_array_add(draft->memory, memory);
    return memory;
}

static void *add_message(Draft *draft, GPtrArray *list, const ProtobufCMessage *message)
{
    void *copy = keep(draft, g_memdup2(message, message->descriptor->sizeof_message));
    g_ptr_array_add(list, copy);
    draft->bytes += protobuf_c_message_get_packed_size(message) + FIELD_BYTES;
    return copy;
}

static char *fit_text(Draft *draft, const char *text)
{
    static const char mark[] = "...";
    char *valid = keep(draft, g_utf8_make_valid(text ?: "", -1));
    if (strlen(valid) > PROTOCOL_TEXT_BYTES)
        memcpy(g_utf8_find_prev_char(valid, valid + PROTOCOL_TEXT_BYTES - sizeof mark), mark,
               sizeof mark);
    return valid;
}

static bool find_world(Draft *draft, World world, uint32_t *index)
{
    for (*index = 0; *index < draft->worlds->len; ++*index) {
        const Link__World *known = draft->worlds->pdata[*index];
        if (known->id == world.id && known->size == world.size)
            return true;
    }
    if (*index == PROTOCOL_MOST_WORLDS)
        return false;
    Link__World message = LINK__WORLD__INIT;
    message.id = world.id;
    message.size = world.size;
    g_ptr_array_add(draft->worlds, keep(draft, g_memdup2(&message, sizeof message)));
    return true;
}

static guint hash_frame(gconstpointer key)
{
    const Link__Frame *frame = key;
    return g_str_hash(frame->function) + frame->line;
}

static gboolean equal_frames(gconstpointer left, gconstpointer right)
{
    const Link__Frame *a = left, *b = right;
    return a->line == b->line && g_str_equal(a->function, b->function) &&
           g_str_equal(a->file, b->file);
}

/* Ranks mostly run the same code, so they share their frames. Returns the index. */
static uint32_t number_frame(Draft *draft, const GlanceFrame *frame)
{
    Link__Frame message = LINK__FRAME__INIT;
    message.function = fit_text(draft, frame->function);
    message.file = fit_text(draft, frame->file);
    message.line = frame->line;
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(draft->frame_numbers, &message));
    if (number)
        return number - 1;
    Link__Frame *added = add_message(draft, draft->frames, &message.base);
    g_hash_table_insert(draft->frame_numbers, added, GUINT_TO_POINTER(draft->frames->len));
    return draft->frames->len - 1;
}

/* Returns how many `indexes` there are. The stack is cut where the draft passes the limit. */
static size_t number_stack(Draft *draft, const GlanceFrame *frames, size_t depth,
                           size_t limit_bytes, uint32_t **indexes)
{
    *indexes = keep(draft, g_new(uint32_t, MIN(depth, PROTOCOL_MOST_FRAMES)));
    size_t count = 0;
    for (bool is_cut = false; count < depth && !is_cut; count++) {
        is_cut = (count > 0 && draft->bytes > limit_bytes) ||
                 (count + 1 == PROTOCOL_MOST_FRAMES && count + 1 < depth);
        const GlanceFrame *frame = is_cut ? &(GlanceFrame){STORE_TRUNCATED} : &frames[count];
        (*indexes)[count] = number_frame(draft, frame);
    }
    return count;
}

static Link__Call *describe_call(Draft *draft, const GlanceCall *call, size_t limit_bytes)
{
    Link__Call *message = keep(draft, g_new(Link__Call, 1));
    link__call__init(message);
    message->name = fit_text(draft, call->call);
    message->for_ns = MAX(call->for_ns, 0);
    message->need = call->need;
    message->leeway = call->leeway;
    /* Part of a list would mislead, so one that is too long counts as unknown. */
    if (call->peers && strlen(call->peers) <= PROTOCOL_PEERS_BYTES)
        message->peers = (char *)call->peers;
    message->communicator = call->communicator;
    message->ordinal = MAX(call->ordinal, 0);

    size_t depth =
        call->for_ns < WHOLE_STACK_AFTER_NS ? MIN(call->frame_count, 1) : call->frame_count;
    message->n_frames = number_stack(draft, call->frames, depth, limit_bytes, &message->frames);
    return message;
}

static bool add_rank(Draft *draft, const RankGlance *rank)
{
    Link__Rank message = LINK__RANK__INIT;
    if (!is_in_world(rank->rank, rank->size))
        return true;
    if (draft->bytes > RANKS_BYTES ||
        !find_world(draft, (World){rank->world, rank->size}, &message.world))
        return false;
    message.rank = rank->rank;
    message.pid = rank->pid;
    message.end = rank->end;
    message.elapsed_ns = MAX(rank->elapsed_ns, 0);
    message.mpi_ns = CLAMP(rank->mpi_ns, 0, message.elapsed_ns);
    message.calls = rank->calls;
    message.sent_messages = rank->sent_messages;
    message.sent_bytes = rank->sent_bytes;
    message.progress = rank->progress;
    message.n_open_calls = MIN(rank->open_call_count, PROTOCOL_MOST_OPEN_CALLS);
    message.has_other_threads =
        rank->has_other_threads || message.n_open_calls < rank->open_call_count;
    message.n_work_frames = number_stack(draft, rank->work_frames, rank->work_frame_count,
                                         WORK_STACKS_BYTES, &message.work_frames);

    size_t limit_bytes = draft->bytes + RANK_FRAMES_BYTES;
    message.open_calls = keep(draft, g_new(Link__Call *, message.n_open_calls));
    for (size_t i = 0; i < message.n_open_calls; i++)
        message.open_calls[i] = describe_call(draft, &rank->open_calls[i], limit_bytes);
    add_message(draft, draft->ranks, &message.base);
    return true;
}

/* Returns how many are left. */
static uint32_t add_ranks(Outbox *outbox, Draft *draft)
{
    const GArray *ranks = outbox->glance ? outbox->glance->ranks : NULL;
    uint32_t left = ranks ? ranks->len : 0;
    for (; left > 0; left--, outbox->next_rank++) {
        if (!add_rank(draft, &g_array_index(ranks, RankGlance, outbox->next_rank % ranks->len)))
            break;
    }
    return left;
}

static void add_pairs(Outbox *outbox, Draft *draft)
{
    for (guint i = 0; i < outbox->unconfirmed->len; i++)
        queue_pair(outbox, outbox->unconfirmed->pdata[i]);
    outbox_confirm(outbox);

    for (Pair *pair; (pair = g_queue_peek_head(&outbox->queue));) {
        Link__Pair message = LINK__PAIR__INIT;
        if (draft->bytes > PROTOCOL_REPORT_BYTES - RESERVED_BYTES ||
            !find_world(draft, (World){pair->totals.world, pair->world_size}, &message.world))
            break;
        message.rank = pair->totals.rank;
        message.peer = pair->totals.peer;
        message.messages = pair->totals.messages;
        message.bytes = pair->totals.bytes;
        add_message(draft, draft->pairs, &message.base);
        pair->is_queued = false;
        g_ptr_array_add(outbox->unconfirmed, g_queue_pop_head(&outbox->queue));
    }
}

GBytes *outbox_pack(Outbox *outbox, Link__Request envelope, Link__Node node)
{
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) worlds = g_ptr_array_new(), frames = g_ptr_array_new();
    g_autoptr(GPtrArray) ranks = g_ptr_array_new(), pairs = g_ptr_array_new();
    g_autoptr(GHashTable) frame_numbers = g_hash_table_new(hash_frame, equal_frames);
    Draft draft = {worlds, frames, ranks, pairs, frame_numbers, memory};

    Link__Report report = LINK__REPORT__INIT;
    node.name = fit_text(&draft, node.name);
    report.node = &node;
    report.glance = outbox->glances;
    report.age_ns = outbox->glance ? clock_now_ns() - outbox->glance_ns : 0;
    report.deferred_ranks = add_ranks(outbox, &draft);
    add_pairs(outbox, &draft);
    report.deferred_pairs = outbox->queue.length;

    report.worlds = (Link__World **)worlds->pdata;
    report.n_worlds = worlds->len;
    report.frames = (Link__Frame **)frames->pdata;
    report.n_frames = frames->len;
    report.ranks = (Link__Rank **)ranks->pdata;
    report.n_ranks = ranks->len;
    report.pairs = (Link__Pair **)pairs->pdata;
    report.n_pairs = pairs->len;
    envelope.body_case = LINK__REQUEST__BODY_REPORT;
    envelope.report = &report;
    return protocol_pack(&envelope.base);
}

void outbox_confirm(Outbox *outbox)
{
    g_ptr_array_set_size(outbox->unconfirmed, 0);
}
