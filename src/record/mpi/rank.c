#include "record/mpi/rank.h"

#include <sys/shm.h>

#include "record/clock.h"
#include "record/mpi/open_calls.h"
#include "record/mpi/steps.h"
#include "record/mpi/totals.h"

#define SHORTEST_SLICE_NS (10 * NS_PER_MS)
#define USUAL_SLICE_NS (100 * NS_PER_MS)

enum {
    /* A slice is the first of these parts of the rank's age, up to the usual length; and once the
     * second part is longer than that, the second. */
    EARLY_SLICE_PART = 16,
    LATE_SLICE_PART = 4096,
};

static WireMpiBook *attach(int segment, uint64_t cookie)
{
    struct shmid_ds status;
    if (shmctl(segment, IPC_STAT, &status) != 0)
        return NULL;
    errno = EINVAL;
    WireMpiBook *book = status.shm_segsz == sizeof *book ? shmat(segment, NULL, 0) : (void *)-1;
    if (book == (void *)-1)
        return NULL;
    if (book->cookie == cookie)
        return book;
    shmdt(book);
    return NULL;
}

Rank *rank_new(RankContext *context, const WireMpiJoined *record, const Thread *thread)
{
    WireMpiBook *book = attach(record->segment, context->cookie);
    if (!book)
        return NULL;
    book->is_attached = true;
    Rank *rank = g_new(Rank, 1);
    *rank = (Rank){
        .context = context,
        .segment = record->segment,
        .book = book,
        .thread_ids = g_hash_table_new(NULL, NULL),
        .first_thread_id = thread->row.id,
        .pid = thread->process->id.id,
        .jit = jit_process_ref(thread->process->jit),
        .shares_pids = thread->process->id.namespace == 0,
        .row = {.process_id = thread->row.process_id,
                .node_id = context->node_id,
                .budget_spent_ns = STORE_UNKNOWN},
        .sites = g_array_new(false, true, sizeof(RankSite)),
        .pairs = g_array_new(false, true, sizeof(RankPair)),
        .members_put = 1,
        .threads_in_calls = g_array_new(false, false, sizeof(uint32_t)),
    };
    g_array_set_size(rank->sites, 1);
    if (!context->ticks.clock.counts_cycles)
        rank->tick_shift = (uint64_t)record->header.time_ns - (uint64_t)record->clock_ns;
    if (context->resumed_tick != 0)
        book->resumed_tick = context->resumed_tick - rank->tick_shift;
    return rank;
}

void rank_free(Rank *rank)
{
    shmdt(rank->book);
    jit_process_unref(rank->jit);
    g_hash_table_unref(rank->thread_ids);
    g_array_unref(rank->sites);
    g_array_unref(rank->pairs);
    g_array_unref(rank->threads_in_calls);
    g_free(rank);
}

bool rank_awaits_records(const Rank *rank, uint64_t sequence)
{
    const WireShared *shared = rank->context->records->shared;
    return sequence > shared->sequence_read && sequence <= shared->sequence &&
           !rank->context->is_last_look;
}

uint32_t rank_thread_id(const Rank *rank, uint32_t number)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(rank->thread_ids, GUINT_TO_POINTER(number)));
}

const char *rank_text(const char *text)
{
    g_autofree char *copy = g_strndup(text, WIRE_MPI_TEXT_SIZE);
    g_autofree char *valid = g_utf8_make_valid(copy, -1);
    return g_intern_string(valid);
}

/* Unlike its process id, this works in any PID namespace, and tells of an exec. */
static bool has_let_go(const Rank *rank)
{
    struct shmid_ds status;
    return shmctl(rank->segment, IPC_STAT, &status) != 0 || status.shm_nattch < 2;
}

static RankCounts read_counts(const WireMpiBook *book)
{
    return (RankCounts){READ_ONCE(book->progress),
                        READ_ONCE(book->calls),
                        {READ_ONCE(book->sent.messages), READ_ONCE(book->sent.bytes)},
                        READ_ONCE(book->untraced_calls),
                        READ_ONCE(book->untraced_ticks),
                        book->losses};
}

static bool is_sound(const Rank *rank, const RankCounts *counts)
{
    const WireMpiBook *book = rank->book;
    uint64_t untraced_ns = tick_map_length_ns(&rank->context->ticks, counts->untraced_ticks);
    return book->cookie == rank->context->cookie && book->end < STORE_RANK_DIED &&
           counts->losses <= WIRE_MPI_ALL_LOSSES && rank->head - rank->tail <= WIRE_MPI_STEPS &&
           book->site_count <= WIRE_MPI_SITES && book->pair_count <= WIRE_MPI_PAIRS &&
           book->communicator_count <= WIRE_MPI_COMMUNICATORS &&
           book->thread_count <= WIRE_MPI_THREADS && counts->calls >= rank->counts.calls &&
           rank_is_amount(counts->progress | counts->calls | counts->sent.messages |
                          counts->untraced_calls | untraced_ns);
}

void rank_prepare_look(Rank *rank)
{
    const WireMpiBook *book = rank->book;
    /* This comes first, so that what is read of one that has gone is final. */
    if (rank->context->is_last_look)
        rank->is_gone = rank->is_gone || book->has_exited || has_let_go(rank);
    else if (rank->was_damaged || READ_ONCE(book->progress) == rank->counts.progress)
        rank->is_gone = rank->is_gone || has_let_go(rank);
    RankCounts counts = read_counts(book);
    rank->head = book->head;
    rank->was_damaged = rank->was_damaged || !is_sound(rank, &counts);
    if (!rank->was_damaged)
        rank->counts = counts;
}

static void begin(Rank *rank, uint64_t start_tick)
{
    RankContext *context = rank->context;
    WireMpiIdentity told = rank->book->identity;
    if (told.rank < 0 || told.rank >= told.size) {
        rank->was_damaged = true;
        return;
    }
    StoreRank *row = &rank->row;
    row->world = told.world;
    row->rank = told.rank;
    row->size = told.size;
    row->library = rank_text(told.library);
    row->start_ns = row->end_ns = rank_time(rank, start_tick);
    rank->has_other_threads = told.has_other_threads;
    rank->mark.tick = start_tick;
    rank->emptied_ns = context->now.time_ns;
    rank->steps_left = wire_mpi_budget(context->trace_budget, told.size);
    context->profile->run.trace_budget = MAX(context->profile->run.trace_budget, rank->steps_left);
}

static RankMark read_mark(const Rank *rank, uint64_t tick)
{
    const WireMpiBook *book = rank->book;
    uint64_t inside = book->inside;
    return (RankMark){tick, (inside + (inside & 1 ? 2 * tick : 0)) / 2, READ_ONCE(book->calls),
                      READ_ONCE(book->sent.bytes)};
}

static int64_t growth(uint64_t before, uint64_t after)
{
    return after > before && after <= INT64_MAX / 2 ? rank_amount(after - before) : 0;
}

/* From the mark to `tick`, where `after` then is. */
static StoreMpiSlice measure_slice(Rank *rank, uint64_t tick, RankMark *after)
{
    RankMark before = rank->mark;
    *after = read_mark(rank, MAX(tick, before.tick));
    int64_t ticks = growth(before.tick, after->tick);
    /* The rank has run on since the clock was read. What it has added belongs to the next slice. */
    int64_t inside_ticks = MIN(growth(before.inside_ticks, after->inside_ticks), ticks);
    after->inside_ticks = before.inside_ticks + (uint64_t)inside_ticks;
    int64_t length_ns = MAX(rank_time(rank, after->tick) - rank->row.end_ns, 0);
    return (StoreMpiSlice){
        .start_ns = rank->row.end_ns,
        .end_ns = rank->row.end_ns + length_ns,
        .process_id = rank->row.process_id,
        .mpi_ns = (int64_t)((double)length_ns * ((double)inside_ticks / (double)MAX(ticks, 1))),
        .calls = growth(before.calls, after->calls),
        .sent_bytes = growth(before.sent_bytes, after->sent_bytes),
    };
}

static StoreRank row_with(const Rank *rank, StoreMpiSlice slice)
{
    StoreRank row = rank->row;
    row.end_ns = slice.end_ns;
    if (rank->context->is_delayed)
        row.start_ns = slice.end_ns;
    else if (rank->context->is_paused)
        row.paused_ns += slice.end_ns - slice.start_ns;
    else
        row.mpi_ns += slice.mpi_ns;
    return row;
}

/* With the slice that has yet to be cut. */
static StoreRank present_row(Rank *rank)
{
    if (rank->row.end != STORE_RANK_RUNNING || rank->was_damaged)
        return rank->row;
    return row_with(rank, measure_slice(rank, rank->seen_tick, &(RankMark){0}));
}

static void cut_slice(Rank *rank, uint64_t tick)
{
    RankContext *context = rank->context;
    if (!rank_has_begun(rank) || rank->row.end != STORE_RANK_RUNNING || rank->was_damaged)
        return;
    StoreMpiSlice slice = measure_slice(rank, tick, &rank->mark);
    rank->row = row_with(rank, slice);
    if (!context->is_paused && (slice.end_ns > slice.start_ns || slice.calls > 0))
        g_array_append_val(context->profile->batch->mpi.slices, slice);
    int64_t age_ns = rank->row.end_ns - rank->row.start_ns;
    int64_t length_ns = CLAMP(age_ns / EARLY_SLICE_PART, SHORTEST_SLICE_NS, USUAL_SLICE_NS);
    rank->slice_due_ns = context->now.time_ns + MAX(length_ns, age_ns / LATE_SLICE_PART);
}

void rank_turn_pause(Rank *rank)
{
    cut_slice(rank, rank->seen_tick);
    if (rank->context->is_paused)
        rank->book->resumed_tick = rank->seen_tick;
}

static void look_for_end(Rank *rank)
{
    uint32_t end = rank->book->end;
    uint64_t end_tick = rank->book->end_tick;
    bool was_told = end == STORE_RANK_FINALIZED || end == STORE_RANK_ABORTED;
    bool is_final = rank->is_gone || rank->context->is_last_look;
    /* One that ended after the clock was read has its turn at the next look. */
    if (was_told ? end_tick <= rank->seen_tick || is_final : rank->is_gone) {
        cut_slice(rank, end_tick != 0 ? end_tick : rank->seen_tick);
        rank->row.end = was_told ? (uint8_t)end : STORE_RANK_DIED;
    }
}

void rank_look(Rank *rank)
{
    RankContext *context = rank->context;
    if (rank->gone_sequence == 0) {
        rank->seen_tick = context->now.tick - rank->tick_shift;
        rank->gone_sequence = rank->is_gone ? context->records->shared->sequence : 0;
    }
    uint64_t start_tick = rank->book->start_tick;
    if (!rank_has_begun(rank) && !rank->was_damaged && start_tick != 0 &&
        start_tick <= rank->seen_tick)
        begin(rank, start_tick);
    if (!rank_has_begun(rank))
        return;
    totals_find_sites(rank);
    steps_take(rank);
    if (rank->row.end == STORE_RANK_RUNNING)
        look_for_end(rank);
    if (context->now.time_ns >= rank->slice_due_ns || context->is_last_look)
        cut_slice(rank, rank->seen_tick);
}

bool rank_settle(Rank *rank)
{
    RankContext *context = rank->context;
    bool is_done = rank->is_gone && !rank_awaits_records(rank, rank->gone_sequence);
    if (!rank_has_begun(rank))
        return is_done;
    StoreRank *row = &rank->row;
    if ((is_done || context->is_last_look) && !rank->was_damaged)
        steps_take_last_polls(rank);
    row->untraced_calls = rank_amount(rank->counts.untraced_calls) + rank->dropped_calls;
    row->untraced_ns = tick_map_length_ns(&context->ticks, rank->counts.untraced_ticks);
    uint64_t spent_tick = rank->book->budget_spent_tick;
    if (spent_tick != 0 && !rank->was_damaged)
        row->budget_spent_ns = rank_time(rank, spent_tick);
    StoreRank present = present_row(rank);
    g_array_append_val(context->profile->batch->mpi.ranks, present);
    totals_put(rank);
    open_calls_put(rank);
    return is_done;
}

void rank_glance(Rank *rank, Glance *glance)
{
    if (!rank_has_begun(rank))
        return;
    StoreRank row = present_row(rank);
    RankGlance seen = {
        .world = row.world,
        .rank = row.rank,
        .size = row.size,
        .pid = rank->pid,
        .end = row.end,
        .elapsed_ns = row.end_ns - row.start_ns - row.paused_ns,
        .mpi_ns = row.mpi_ns,
        .calls = rank_amount(rank->counts.calls),
        .sent_messages = rank_amount(rank->counts.sent.messages),
        .sent_bytes = rank_amount(rank->counts.sent.bytes),
        .progress = rank_amount(rank->counts.progress),
        .has_other_threads = rank->has_other_threads,
    };
    StackNames *names = rank->context->names;
    uint32_t work = stack_names_latest_work(names, rank->first_thread_id);
    seen.work_frames = stack_names_frames(names, work, glance, &seen.work_frame_count);
    seen.open_calls = open_calls_glance(rank, glance, &seen.open_call_count);
    g_array_append_val(glance->ranks, seen);
    totals_glance(rank, glance);
}
