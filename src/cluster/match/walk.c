/* The part that is furthest behind gives its next block. So no part is more than a block ahead,
 * and what waits for its other side is what is in flight, and at most a block for each part. */
#include "cluster/match/walk.h"

#include "store/mpi_reader.h"

#define LEAST_IN_FLIGHT (1 << 18)
#define IN_FLIGHT_PER_PART (1 << 14)

typedef struct {
    GArray *blocks; /* ResultBlocks, each with the earliest start of it and all that follow */
    unsigned next;
    int64_t reached_ns; /* on the common clock */
} Cursor;

typedef struct {
    Walk *walk;
    const MergePart *parts;
    Cursor *cursors;
    Roster *roster;
    Messages *messages;
    Collectives *collectives;
} Walker;

static bool cursor_open(Cursor *cursor, const MergePart *part, GError **error)
{
    *cursor = (Cursor){result_list_mpi_steps(part->result, error), 0, part_time(part, 0)};
    for (unsigned i = cursor->blocks ? cursor->blocks->len : 0; i > 1; i--) {
        ResultBlock *block = &g_array_index(cursor->blocks, ResultBlock, i - 2);
        block->first_ns = MIN(block->first_ns, block[1].first_ns);
    }
    return cursor->blocks != NULL;
}

static const ResultBlock *next_block(const Cursor *cursor)
{
    return cursor->next < cursor->blocks->len
               ? &g_array_index(cursor->blocks, ResultBlock, cursor->next)
               : NULL;
}

static bool may_have_more_steps(const Walker *walker, const RosterRank *rank)
{
    const ResultBlock *block =
        rank ? next_block(&walker->cursors[rank->part - walker->parts]) : NULL;
    return block && (rank->row->budget_spent_ns == STORE_UNKNOWN ||
                     block->first_ns <= rank->row->budget_spent_ns);
}

static SideGroup group_of(const StoreMpiStep *step)
{
    bool is_told = step->deed == STORE_DEED_COLLECTIVE && step->tag > 0 && step->tag < SIDE_GROUPS;
    return is_told ? (SideGroup)step->tag : SIDE_ONLY_GROUP;
}

static void take_step(Walker *walker, const MergePart *part, StoreMpiStep *step)
{
    step->start_ns = part_time(part, step->start_ns);
    step->end_ns = part_time(part, step->end_ns);
    step->posted_ns = step->begins ? step->start_ns : part_time(part, step->posted_ns);
    Call *call = walker->walk->step ? walker->walk->step(part, step, walker->walk->context) : NULL;
    if (step->deed == STORE_DEED_NONE || step->deed > STORE_DEED_COLLECTIVE)
        return;

    const RosterRank *rank =
        roster_rank_of(walker->roster, part, part->result->mpi_sites[step->site_id].process_id);
    Side side = {
        .part = part,
        .posted_ns = step->posted_ns,
        .end_ns = step->end_ns,
        .bytes = step->sent_bytes + step->received_bytes,
        .call = call,
        .rank = rank->row->rank,
        .thread_id = step->thread_id,
        .posted_site_id = step->posted_site_id ? step->posted_site_id : step->site_id,
        .site_id = step->site_id,
        .group = group_of(step),
    };
    if (step->deed != STORE_DEED_COLLECTIVE)
        messages_take(walker->messages, rank->world, step, &side,
                      may_have_more_steps(walker, roster_peer(walker->roster, rank, step->peer)));
    else if (step->ends)
        collectives_take(walker->collectives, rank->world, step, &side);
}

static bool take_block(Walker *walker, Cursor *cursor, GError **error)
{
    const MergePart *part = &walker->parts[cursor - walker->cursors];
    const ResultBlock *block = next_block(cursor);
    g_autoptr(GArray) steps = result_read_mpi_steps(part->result, block, error);
    for (unsigned i = 0; steps && i < steps->len; i++)
        take_step(walker, part, &g_array_index(steps, StoreMpiStep, i));
    cursor->reached_ns = MAX(cursor->reached_ns, part_time(part, block->last_ns));
    cursor->next++;
    return steps != NULL;
}

static int by_progress(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    const Cursor *a = left, *b = right;
    return a->reached_ns != b->reached_ns ? (a->reached_ns < b->reached_ns ? -1 : 1)
                                          : (a > b) - (a < b);
}

static bool take_blocks(Walker *walker, size_t count, GError **error)
{
    g_autoptr(GSequence) queue = g_sequence_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_sequence_insert_sorted(queue, &walker->cursors[i], by_progress, NULL);
    while (!g_sequence_is_empty(queue)) {
        GSequenceIter *first = g_sequence_get_begin_iter(queue);
        Cursor *cursor = g_sequence_get(first);
        if (!next_block(cursor))
            g_sequence_remove(first);
        else if (take_block(walker, cursor, error))
            g_sequence_sort_changed(first, by_progress, NULL);
        else
            return false;
    }
    return true;
}

bool walk_steps(const MergePart *parts, size_t count, Walk *walk, GError **error)
{
    g_autoptr(Roster) roster = roster_new(parts, count);
    g_autofree Cursor *cursors = g_new0(Cursor, count);
    size_t limit = LEAST_IN_FLIGHT + IN_FLIGHT_PER_PART * count;
    Walker walker = {
        .walk = walk,
        .parts = parts,
        .cursors = cursors,
        .roster = roster,
        .messages = messages_new(limit, walk->message, walk->context),
        .collectives = collectives_new(roster, limit, walk->collective, walk->context),
    };
    bool good = true;
    for (size_t i = 0; good && i < count; i++)
        good = cursor_open(&cursors[i], &parts[i], error);
    good = good && take_blocks(&walker, count, error);

    walk->unmatched = messages_finish(walker.messages);
    collectives_finish(walker.collectives);
    for (size_t i = 0; i < count; i++)
        g_clear_pointer(&cursors[i].blocks, g_array_unref);
    return good;
}
