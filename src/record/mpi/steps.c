#include "record/mpi/steps.h"

enum {
    /* The writer keeps up with so many. More would pile up in memory, and make the result late. */
    BATCH_STEP_LIMIT = 1500000,
};

static int64_t calls_of(const WireMpiStep *step)
{
    return step->role == WIRE_MPI_RUN ? (int64_t)MIN(step->polls, INT32_MAX)
                                      : step->role == WIRE_MPI_FIRST;
}

static void describe_deed(Rank *rank, const WireMpiStep *step, StoreMpiStep *row)
{
    const WireMpiBook *book = rank->book;
    const StoreMpiSite *posted_site = rank_site(rank, step->posted_site);
    row->begins = step->begins != 0;
    row->ends = step->ends != 0;
    row->deed = step->deed < STORE_DEEDS ? step->deed : STORE_DEED_NONE;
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

static void add_step(Rank *rank, const WireMpiStep *step, uint32_t thread_id)
{
    RankContext *context = rank->context;
    const StoreMpiSite *site = rank_site(rank, step->site);
    if (!site || thread_id == 0 || rank->steps_left == 0) {
        rank->dropped_calls += calls_of(step);
        return;
    }
    rank->steps_left--;
    StoreMpiStep row = {.start_ns = rank_time(rank, step->start_tick),
                        .thread_id = thread_id,
                        .site_id = site->id,
                        .calls = calls_of(step),
                        .posted_site_id = site->id,
                        .peer = STORE_UNKNOWN};
    int64_t end_ns = rank_time(rank, step->end_tick);
    row.end_ns = MAX(end_ns, row.start_ns);
    row.posted_ns = row.start_ns;
    if (step->role == WIRE_MPI_RUN)
        row.gap_ns =
            MIN(tick_map_length_ns(&context->ticks, step->gap_ticks), row.end_ns - row.start_ns);
    else
        describe_deed(rank, step, &row);
    g_array_append_val(context->profile->batch->mpi.steps, row);
}

static bool is_early(const Rank *rank, const WireMpiStep *step, uint32_t thread_id)
{
    const WireMpiBook *book = rank->book;
    if (step->site >= rank->sites->len)
        return rank_awaits_records(rank, book->sites[rank->sites->len % WIRE_MPI_SITES].sequence);
    return thread_id == 0 && rank_awaits_records(rank, book->joined_sequence);
}

void steps_take(Rank *rank)
{
    WireMpiBook *book = rank->book;
    bool is_final = rank->is_gone || rank->context->is_last_look;
    if (rank->was_damaged ||
        (rank->context->profile->batch->mpi.steps->len > BATCH_STEP_LIMIT && !is_final))
        return;
    rank->context->rings_fill_fast |= rank->head - rank->tail > WIRE_MPI_STEPS / 16;
    uint32_t number = 0;
    uint32_t thread_id = 0;
    for (; rank->tail != rank->head; rank->tail++) {
        WireMpiStep step = book->steps[rank->tail % WIRE_MPI_STEPS];
        atomic_signal_fence(memory_order_seq_cst); /* or the compiler may read it again */
        if (step.thread != number)
            thread_id = rank_thread_id(rank, number = step.thread);
        if (is_early(rank, &step, thread_id))
            break;
        add_step(rank, &step, thread_id);
    }
    if (book->tail != rank->tail)
        book->tail = rank->tail;
}

void steps_take_last_polls(Rank *rank)
{
    uint32_t count = rank->book->thread_count;
    for (uint32_t i = 0; i < MIN(count, WIRE_MPI_THREADS); i++) {
        WireMpiStep run = rank->book->threads[i].run;
        atomic_signal_fence(memory_order_seq_cst);
        if (run.polls > 0)
            add_step(rank, &run, rank_thread_id(rank, run.thread));
    }
}
