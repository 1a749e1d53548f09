#include "ui/monitor/standstill.h"

#include "ui/monitor/picture.h"

#define MOST_FRAMES 12

typedef struct {
    int64_t now_ns;
    /* Reports differ in age. Only calls that were open from this time on were all open at once. */
    int64_t began_by_ns;
    GString *text;
    GStringChunk *strings;
    GPtrArray *call_lists;
} Reading;

static bool is_current(const BoardRank *rank, int64_t now_ns)
{
    return rank && rank->glance.end == STORE_RANK_RUNNING && !rank->node->is_finished &&
           !picture_node_is_silent(rank->node, now_ns);
}

static bool is_long(const Reading *reading, const BoardRank *rank, const GlanceCall *call)
{
    return call->for_ns >= rank->heard_ns - reading->began_by_ns;
}

/* "main > run > exchange (ring.c:41)" */
static const char *stack_text(Reading *reading, const GlanceFrame *frames, size_t count)
{
    if (count == 0 || !frames->function)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (g_strcmp0(frames[i].function, "main") == 0)
            count = i + 1;
    g_string_assign(reading->text, count > MOST_FRAMES ? "... > " : "");
    for (size_t i = MIN(count, MOST_FRAMES) - 1; i > 0; i--)
        g_string_append_printf(reading->text, "%s > ", frames[i].function ?: "?");
    picture_append_frame(reading->text, frames);
    return g_string_chunk_insert_const(reading->strings, reading->text->str);
}

static StallRank read_rank(Reading *reading, const BoardRank *rank)
{
    static const Standing ends[STORE_RANK_ENDS] = {[STORE_RANK_FINALIZED] = STANDING_FINALIZED,
                                                   [STORE_RANK_ABORTED] = STANDING_ABORTED,
                                                   [STORE_RANK_DIED] = STANDING_DIED};
    if (!is_current(rank, reading->now_ns))
        return (StallRank){rank ? ends[rank->glance.end] : STANDING_UNHEARD};
    const RankGlance *glance = &rank->glance;
    if (glance->open_call_count == 0)
        return (StallRank){STANDING_COMPUTING, .place = stack_text(reading, glance->work_frames,
                                                                   glance->work_frame_count)};
    StallCall *calls = g_new(StallCall, glance->open_call_count);
    g_ptr_array_add(reading->call_lists, calls);
    uint8_t threads = glance->has_other_threads ? STORE_LEEWAY_THREADS : 0;
    for (size_t i = 0; i < glance->open_call_count; i++) {
        const GlanceCall *open = &glance->open_calls[i];
        if (!is_long(reading, rank, open))
            return (StallRank){STANDING_CALLING};
        calls[i] = (StallCall){open->call,    open->for_ns,
                               open->need,    open->leeway | threads,
                               open->peers,   open->communicator,
                               open->ordinal, stack_text(reading, open->frames, open->frame_count)};
    }
    return (StallRank){STANDING_WAITING, calls, (unsigned)glance->open_call_count};
}

Stall *standstill_find(const BoardWorld *world, int64_t now_ns, int64_t patience_ns)
{
    int64_t oldest_ns = now_ns, progressed_ns = 0, first_call_ns = INT64_MAX;
    for (int32_t number = 0; number < world->size; number++) {
        const BoardRank *rank = world->ranks[number];
        if (!is_current(rank, now_ns))
            continue;
        oldest_ns = MIN(oldest_ns, rank->heard_ns);
        progressed_ns = MAX(progressed_ns, rank->progressed_ns);
        for (size_t i = 0; i < rank->glance.open_call_count; i++)
            first_call_ns = MIN(first_call_ns, rank->heard_ns - rank->glance.open_calls[i].for_ns);
    }
    int64_t began_by_ns = oldest_ns - patience_ns;
    if (first_call_ns > began_by_ns)
        return NULL;

    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1024);
    g_autoptr(GPtrArray) call_lists = g_ptr_array_new_with_free_func(g_free);
    Reading reading = {now_ns, began_by_ns, text, strings, call_lists};
    g_autofree StallRank *ranks = g_new(StallRank, world->size);
    bool is_still = progressed_ns <= began_by_ns;
    for (int32_t number = 0; number < world->size; number++) {
        ranks[number] = read_rank(&reading, world->ranks[number]);
        is_still &= ranks[number].standing != STANDING_CALLING;
    }
    g_autoptr(Stall) stall = stall_explain(ranks, world->size);
    return stall && (is_still || stall->verdict == STALL_DEADLOCK) ? g_steal_pointer(&stall) : NULL;
}
