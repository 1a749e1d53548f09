#include "record/mpi/steps.h"

#include "record/clock.h"
#include "store/mpi_writer.h"

#define SHORTEST_WAIT_NS (2 * NS_PER_MS)

enum {
    /* More in one batch would keep this thread from the samples. */
    BATCH_BLOCK_LIMIT = 1500000 / STORE_MPI_BLOCK_STEPS,
    STEPS_AHEAD = 16, /* are fetched early, as they are in another CPU's cache */
};

static int64_t calls_of(const WireMpiStep *step)
{
    return step->role == WIRE_MPI_RUN ? (int64_t)MIN(step->polls, INT32_MAX)
                                      : step->role == WIRE_MPI_FIRST;
}

/* Field by field, since clearing a row first would take as long as all the rest. */
static void describe_deed(Rank *rank, const WireMpiStep *step, StoreMpiStep *row)
{
    const WireMpiBook *book = rank->book;
    const StoreMpiSite *posted_site = rank_site(rank, step->posted_site);
    row->gap_ns = 0;
    row->begins = step->begins != 0;
    row->ends = step->ends != 0;
    row->deed = step->deed < STORE_DEEDS ? step->deed : STORE_DEED_NONE;
    row->posted_ns = row->start_ns;
    if (step->posted_tick != step->start_tick)
        row->posted_ns = MIN(rank_time(rank, step->posted_tick), row->start_ns);
    row->posted_site_id = posted_site ? posted_site->id : row->site_id;
    row->peer = step->peer >= 0 && step->peer < rank->row.size ? step->peer : STORE_UNKNOWN;
    row->tag = step->tag;
    row->communicator = book->communicators[step->communicator % WIRE_MPI_COMMUNICATORS].id;
    row->ordinal = rank_amount((uint64_t)step->ordinal);
    row->sent_bytes = rank_amount((uint64_t)step->sent_bytes);
    row->received_bytes = rank_amount((uint64_t)step->received_bytes);
}

static void describe_run(Rank *rank, const WireMpiStep *run, StoreMpiStep *row)
{
    int64_t gap_ns = tick_map_length_ns(&rank->context->ticks, run->gap_ticks);
    *row = (StoreMpiStep){.start_ns = row->start_ns,
                          .end_ns = row->end_ns,
                          .thread_id = row->thread_id,
                          .site_id = row->site_id,
                          .calls = row->calls,
                          .gap_ns = MIN(gap_ns, row->end_ns - row->start_ns),
                          .posted_ns = row->start_ns,
                          .posted_site_id = row->site_id,
                          .peer = STORE_UNKNOWN};
}

/* Fails if the step is of no use. */
static bool describe_step(Rank *rank, const WireMpiStep *step, uint32_t thread_id,
                          StoreMpiStep *row)
{
    const StoreMpiSite *site = rank_site(rank, step->site);
    rank->was_damaged |= !rank_is_amount((uint64_t)(step->sent_bytes | step->received_bytes));
    if (rank->was_damaged)
        return false;
    if (!site || thread_id == 0 || rank->steps_left == 0) {
        rank->dropped_calls += calls_of(step);
        return false;
    }
    rank->steps_left--;
    row->start_ns = rank_time(rank, step->start_tick);
    int64_t end_ns = rank_time(rank, step->end_tick);
    row->end_ns = MAX(end_ns, row->start_ns);
    row->thread_id = thread_id;
    row->site_id = site->id;
    row->calls = calls_of(step);
    if (step->role == WIRE_MPI_RUN)
        describe_run(rank, step, row);
    else
        describe_deed(rank, step, row);
    return true;
}

static bool is_early(const Rank *rank, const WireMpiStep *step, uint32_t thread_id)
{
    const WireMpiBook *book = rank->book;
    if (step->site >= rank->sites->len)
        return rank_awaits_records(rank, book->sites[rank->sites->len % WIRE_MPI_SITES].sequence);
    return thread_id == 0 && rank_awaits_records(rank, book->joined_sequence);
}

/* Fills `rows` up to a block. Returns false if it has met a step that must wait. */
static bool take_some(Rank *rank, GArray *rows)
{
    const WireMpiStep *ring = rank->book->steps;
    guint count = rows->len;
    g_array_set_size(rows, MIN(count + (rank->head - rank->tail), STORE_MPI_BLOCK_STEPS));
    uint64_t end = rank->tail + (rows->len - count);
    uint32_t number = 0;
    uint32_t thread_id = 0;
    for (; rank->tail != end; rank->tail++) {
        __builtin_prefetch(&ring[(rank->tail + STEPS_AHEAD) % WIRE_MPI_STEPS]);
        WireMpiStep step = ring[rank->tail % WIRE_MPI_STEPS];
        atomic_signal_fence(memory_order_seq_cst); /* or the compiler may read it again */
        if (step.thread != number)
            thread_id = rank_thread_id(rank, number = step.thread);
        if (is_early(rank, &step, thread_id))
            break;
        count += describe_step(rank, &step, thread_id, &g_array_index(rows, StoreMpiStep, count));
    }
    g_array_set_size(rows, count);
    return rank->tail == end;
}

/* Here, while they are in the cache: fresh pages for them all would cost more than packing does. */
static void pack_if_full(BatchMpi *batch)
{
    if (batch->steps->len < STORE_MPI_BLOCK_STEPS)
        return;
    StoreMpiStepBlock block = store_mpi_step_block_pack(batch->steps);
    g_array_append_val(batch->step_blocks, block);
    g_array_set_size(batch->steps, 0);
}

/* Each look costs the rank that it displaces, so the next is when a quarter of the ring is full. */
static void plan_next_look(Rank *rank)
{
    RankContext *context = rank->context;
    int64_t waiting = MAX((int64_t)(rank->head - rank->tail), 1);
    int64_t wait_ns = (context->now.time_ns - rank->emptied_ns) / waiting * (WIRE_MPI_STEPS / 4);
    context->patience_ns = MIN(context->patience_ns, MAX(wait_ns, SHORTEST_WAIT_NS));
    rank->emptied_ns = context->now.time_ns;
}

void steps_take(Rank *rank)
{
    BatchMpi *batch = &rank->context->profile->batch->mpi;
    bool is_final = rank->is_gone || rank->context->is_last_look;
    if (rank->was_damaged || (batch->step_blocks->len > BATCH_BLOCK_LIMIT && !is_final))
        return;
    plan_next_look(rank);
    for (bool goes_on = true; goes_on && rank->tail != rank->head;) {
        goes_on = take_some(rank, batch->steps);
        rank->book->tail = rank->tail;
        pack_if_full(batch);
    }
}

void steps_take_last_polls(Rank *rank)
{
    BatchMpi *batch = &rank->context->profile->batch->mpi;
    uint32_t count = rank->book->thread_count;
    for (uint32_t i = 0; i < MIN(count, WIRE_MPI_THREADS); i++) {
        WireMpiStep run = rank->book->threads[i].run;
        atomic_signal_fence(memory_order_seq_cst);
        StoreMpiStep row;
        if (run.polls > 0 && describe_step(rank, &run, rank_thread_id(rank, run.thread), &row))
            g_array_append_val(batch->steps, row);
        pack_if_full(batch);
    }
}
