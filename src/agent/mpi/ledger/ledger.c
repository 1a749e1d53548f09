/* A call's way through the books, from entering to leaving. */
#include "agent/mpi/ledger/ledger.h"

#include "agent/family.h"
#include "agent/mpi/ledger/entries.h"

#define PUBLISH(place, value) atomic_store_explicit(place, value, memory_order_release)
#define PEEK(place) atomic_load_explicit(place, memory_order_relaxed)

enum {
    STEPS_AHEAD = 4, /* are fetched early, or MPI's own stores would queue behind their misses */
};

HOT void step_inside(MpiCall *call)
{
    call->is_inside = books.is_running && call->kind != STORE_MPI_SETUP;
    if (call->is_inside && books.threads_inside++ == 0)
        PUBLISH(&books.book->inside, PEEK(&books.book->inside) + 1 - 2 * call->start_tick);
}

HOT void step_outside(const MpiCall *call)
{
    if (call->is_inside && --books.threads_inside == 0)
        PUBLISH(&books.book->inside, PEEK(&books.book->inside) - 1 + 2 * call->end_tick);
}

static bool is_on_own_stack(uint64_t address)
{
    return current_thread && current_thread->stack.top - address <= current_thread->stack.size;
}

/* An error handler may jump or throw out of a call. Then the next one's stack no longer leads
 * through it, as that of one from within the call, or from a signal handler, does. */
static bool is_abandoned(MpiCall *call, const Caller *next)
{
    if (!is_on_own_stack(next->stack_pointer) || call->is_walking_inner_trail)
        return false;
    if (next->stack_pointer >= call->stack_pointer)
        return true;
    call->is_walking_inner_trail = true;
    bool is_gone =
        trail_lacks(&call->inner_trail, next, &(Caller){call->return_address, call->stack_pointer});
    call->is_walking_inner_trail = false;
    return is_gone;
}

__attribute__((noinline)) static bool end_abandoned_call(MpiCall *call, const Caller *caller)
{
    if (!is_abandoned(call, caller))
        return false;
    dwell_mpi_leave(call);
    return true;
}

MpiCall *dwell_mpi_enter(const MpiFunction *function, const Caller *caller)
{
    if (!agent_is_recording())
        return NULL;
    MpiCall *call = own_call ?: books_join(function->kind == STORE_MPI_SETUP);
    if (!call || !books.book || (call->stack_pointer && !end_abandoned_call(call, caller)))
        return NULL;
    call->return_address = caller->return_address;
    call->stack_pointer = caller->stack_pointer;
    if (!books_lock(call)) {
        call->stack_pointer = 0;
        return NULL;
    }
    call->site_number = entries_site(call, function, caller);
    call->site = &books.book->sites[call->site_number];
    call->kind = function->kind;
    call->step_count = 0;
    call->end_tick = 0;
    WireMpiOpenCall *open = &call->shown->call;
    open->site = call->site_number;
    open->need = STORE_NEEDS_UNKNOWN;
    open->communicator = open->peer_count = 0;
    call->start_tick = books_now_tick();
    PUBLISH(&open->since_tick, call->start_tick);
    step_inside(call);
    books_unlock(call);
    return call;
}

void dwell_mpi_awaits_peer(MpiCall *call, uint8_t need, int32_t peer)
{
    if (!books.book)
        return;
    WireMpiOpenCall *open = &call->shown->call;
    uint32_t count = open->peer_count;
    open->need = need;
    if (count - 1 < WIRE_MPI_AWAITED_PEERS && open->peers[count - 1] == peer)
        return;
    if (count < WIRE_MPI_AWAITED_PEERS)
        open->peers[count] = peer;
    __atomic_store_n(&open->peer_count, count + 1, __ATOMIC_RELEASE);
}

void dwell_mpi_awaits_group(MpiCall *call, uint8_t need, MpiCommunicator *communicator,
                            int64_t ordinal)
{
    if (!books_lock(call))
        return;
    WireMpiOpenCall *open = &call->shown->call;
    open->ordinal = ordinal;
    open->communicator = entries_communicator(communicator);
    open->need = need;
    books_unlock(call);
}

int64_t dwell_mpi_take_ordinal(uint8_t deed, uint64_t communicator, int32_t peer, int32_t tag)
{
    MpiCall *call = own_call;
    if (!call || !books_lock(call))
        return 0;
    int64_t ordinal = entries_ordinal(deed == STORE_DEED_SEND, communicator, peer, tag, true);
    books_unlock(call);
    return ordinal;
}

/* Ends the call's time, if that is still to do, and takes the lock. */
HOT bool lock_after_return(MpiCall *call)
{
    if (!books.book)
        return false;
    if (call->end_tick == 0) {
        uint64_t now = books_now_tick();
        call->end_tick = now > call->start_tick ? now : call->start_tick;
        call->is_counted = !PEEK(&books.settings->is_paused);
    }
    return books_lock(call);
}

HOT void add_traffic(WireMpiTraffic *traffic, uint64_t bytes)
{
    traffic->messages++;
    traffic->bytes += bytes;
}

HOT void count_size(WireMpiSite *site, uint64_t bytes)
{
    size_t bucket = bytes ? 64 - (size_t)__builtin_clzl(bytes) : 0;
    add_traffic(&site->sizes[bucket < WIRE_MPI_BUCKETS ? bucket : WIRE_MPI_BUCKETS - 1], bytes);
    site->sums.transfers++;
}

HOT void count_receive(const MpiDeed *deed)
{
    WireMpiSite *site = &books.book->sites[deed->posted_site % WIRE_MPI_SITES];
    site->sums.received_bytes += (uint64_t)deed->received_bytes;
    count_size(site, (uint64_t)deed->received_bytes);
}

HOT void count_beginning(const MpiCall *call, const MpiDeed *deed)
{
    uint64_t sent = (uint64_t)deed->sent_bytes;
    uint64_t received = (uint64_t)deed->received_bytes;
    call->site->sums.sent_bytes += sent;
    call->site->sums.received_bytes += received;
    books.book->sent.bytes += sent;
    if (deed->deed == STORE_DEED_SEND || deed->deed == STORE_DEED_PUT) {
        WireMpiWay way = deed->deed == STORE_DEED_SEND ? WIRE_MPI_SENT : WIRE_MPI_PUT;
        add_traffic(&entries_pair(deed->peer)->ways[way], sent);
        books.book->sent.messages++;
    } else if (deed->deed == STORE_DEED_GET) {
        add_traffic(&entries_pair(deed->peer)->ways[WIRE_MPI_GOT], received);
    } else if (sent + received == 0) {
        return;
    }
    count_size(call->site, sent ?: received);
}

HOT void give_ordinal(MpiDeed *deed)
{
    bool is_sent = deed->deed == STORE_DEED_SEND;
    bool is_due =
        is_sent ? deed->begins : deed->deed == STORE_DEED_RECEIVE || deed->deed == STORE_DEED_PROBE;
    if (deed->ordinal == 0 && is_due && deed->communicator)
        deed->ordinal = entries_ordinal(is_sent, deed->communicator->id, deed->peer, deed->tag,
                                        deed->deed != STORE_DEED_PROBE);
}

HOT WireMpiStep plain_step(const MpiCall *call)
{
    return (WireMpiStep){.start_tick = call->start_tick,
                         .end_tick = call->end_tick,
                         .posted_tick = call->start_tick,
                         .peer = -1,
                         .thread = call->number,
                         .site = (uint16_t)call->site_number,
                         .posted_site = (uint16_t)call->site_number};
}

HOT void fill_step(WireMpiStep *step, const MpiCall *call, const MpiDeed *deed, WireMpiRole role)
{
    *step = (WireMpiStep){.start_tick = call->start_tick,
                          .end_tick = call->end_tick,
                          .posted_tick = deed->posted_tick,
                          .ordinal = deed->ordinal,
                          .sent_bytes = deed->sent_bytes,
                          .received_bytes = deed->received_bytes,
                          .peer = deed->peer,
                          .tag = deed->tag,
                          .communicator = entries_communicator(deed->communicator),
                          .thread = call->number,
                          .site = (uint16_t)call->site_number,
                          .posted_site = (uint16_t)deed->posted_site,
                          .deed = deed->deed,
                          .begins = deed->begins,
                          .ends = deed->ends,
                          .role = role};
}

HOT void draft_step(MpiCall *call, const MpiDeed *deed)
{
    uint32_t at = call->step_count++;
    if (books.steps_left > 0 && at < CALL_STEP_LIMIT)
        fill_step(&call->steps[at], call, deed, at > 0 ? WIRE_MPI_FURTHER : WIRE_MPI_FIRST);
}

HOT void note_posting(const MpiCall *call, MpiDeed *deed)
{
    deed->posted_site = call->site_number;
    deed->posted_tick = call->start_tick;
}

HOT void count_deed(const MpiCall *call, const MpiDeed *deed)
{
    if (deed->deed == STORE_DEED_RECEIVE)
        count_receive(deed);
    else if (deed->begins && deed->deed != STORE_DEED_PROBE)
        count_beginning(call, deed);
}

void dwell_mpi_deed(MpiCall *call, MpiDeed *deed)
{
    if (!lock_after_return(call))
        return;
    if (deed->begins)
        note_posting(call, deed);
    bool is_receive = deed->deed == STORE_DEED_RECEIVE;
    if (deed->begins != deed->ends && (is_receive || deed->deed == STORE_DEED_SEND))
        *(is_receive ? &books.book->pending_receives : &books.book->pending_sends) +=
            deed->begins ? 1 : -1U;
    if (!is_receive || deed->ends) {
        give_ordinal(deed);
        draft_step(call, deed);
        if (call->is_counted)
            count_deed(call, deed);
    }
    books_unlock(call);
}

void dwell_mpi_withdraw_receive(MpiCall *call)
{
    if (!books_lock(call))
        return;
    books.book->pending_receives--;
    books_unlock(call);
}

void dwell_mpi_return_ordinal(MpiCall *call, const MpiDeed *send)
{
    if (send->ordinal == 0 || !books_lock(call))
        return;
    IndexKey key = entries_envelope(true, send->communicator->id, send->peer, send->tag);
    IndexSlot *next = index_find(&books.ordinals, key);
    next->value -= next->value > 1;
    books_unlock(call);
}

HOT bool ring_has_room(uint32_t count)
{
    if (books.head + count - books.tail > WIRE_MPI_STEPS)
        books.tail = atomic_load_explicit(&books.book->tail, memory_order_acquire);
    return books.head + count - books.tail <= WIRE_MPI_STEPS;
}

/* An assignment would read fresh fields with wide loads, which have to wait for the cache. */
HOT void copy_step(WireMpiStep *to, const WireMpiStep *from)
{
    to->start_tick = from->start_tick;
    to->end_tick = from->end_tick;
    to->posted_tick = from->posted_tick;
    to->ordinal = from->ordinal;
    to->sent_bytes = from->sent_bytes;
    to->received_bytes = from->received_bytes;
    to->peer = from->peer;
    to->tag = from->tag;
    to->communicator = from->communicator;
    to->thread = from->thread;
    to->site = from->site;
    to->posted_site = from->posted_site;
    to->deed = from->deed;
    to->begins = from->begins;
    to->ends = from->ends;
    to->role = from->role;
}

/* Whether `count` steps may enter the ring. If not, the calls and ticks that they stand for are
 * noted as untraced. */
HOT bool may_trace(uint32_t count, uint64_t calls, uint64_t ticks)
{
    WireMpiBook *book = books.book;
    if (books.steps_left < count) {
        books.steps_left = 0;
        if (!PEEK(&book->budget_spent_tick))
            book->budget_spent_tick = books_now_tick();
    } else if (count <= CALL_STEP_LIMIT && ring_has_room(count)) {
        return true;
    }
    book->untraced_calls += calls;
    book->untraced_ticks += ticks;
    return false;
}

HOT WireMpiStep *past_head(uint32_t steps)
{
    return &books.book->steps[(books.head + steps) % WIRE_MPI_STEPS];
}

HOT void publish_steps(uint32_t count)
{
    books.steps_left -= count;
    books.head += count;
    const WireMpiStep *ahead = past_head(STEPS_AHEAD);
    PUBLISH(&books.book->head, books.head);
    __builtin_prefetch(ahead, true);
    __builtin_prefetch(&ahead->role, true);
}

HOT void trace(const WireMpiStep *steps, uint32_t count, uint64_t calls, uint64_t ticks)
{
    if (!may_trace(count, calls, ticks))
        return;
    for (uint32_t i = 0; i < count; i++)
        copy_step(past_head(i), &steps[i]);
    publish_steps(count);
}

__attribute__((noinline)) static void end_run(WireMpiThread *thread)
{
    WireMpiStep run = thread->run;
    thread->run.polls = 0;
    trace(&run, 1, run.polls, run.end_tick - run.start_tick - run.gap_ticks);
}

/* Returns its ticks, of which those before the last pause ended do not count. */
HOT uint64_t count_call(const MpiCall *call)
{
    uint64_t resumed = PEEK(&books.book->resumed_tick);
    uint64_t start = resumed > call->start_tick ? resumed : call->start_tick;
    uint64_t ticks = call->end_tick > start ? call->end_tick - start : 0;
    WireMpiSums *sums = &call->site->sums;
    sums->calls++;
    sums->ticks += ticks;
    if (ticks > sums->longest_ticks)
        sums->longest_ticks = ticks;
    books.book->calls += call->is_inside;
    return ticks;
}

HOT void close_call(MpiCall *call)
{
    PUBLISH(&call->shown->call.since_tick, 0);
    step_outside(call);
    books_unlock(call);
    call->stack_pointer = 0;
}

HOT void stop_polling(WireMpiThread *thread, bool is_progress)
{
    if (is_progress) {
        books.book->progress++;
        PUBLISH(&thread->poll.since_tick, 0);
    }
    if (thread->run.polls)
        end_run(thread);
}

void dwell_mpi_leave_with(MpiCall *call, MpiDeed *deed)
{
    if (!lock_after_return(call))
        return;
    stop_polling(call->shown, true);
    deed->begins = deed->ends = true;
    note_posting(call, deed);
    give_ordinal(deed);
    if (call->is_counted) {
        count_deed(call, deed);
        if (may_trace(1, 1, count_call(call))) {
            fill_step(past_head(0), call, deed, WIRE_MPI_FIRST);
            publish_steps(1);
        }
    }
    close_call(call);
}

void dwell_mpi_leave(MpiCall *call)
{
    if (!lock_after_return(call))
        return;
    stop_polling(call->shown, call->step_count > 0 || call->kind != STORE_MPI_OTHER);
    if (call->is_counted) {
        if (call->step_count == 0)
            call->steps[call->step_count++] = plain_step(call);
        trace(call->steps, call->step_count, 1, count_call(call));
    }
    if (call->kind == STORE_MPI_SETUP && books.is_running && !books.book->start_tick)
        books.book->start_tick = call->end_tick;
    close_call(call);
}

/* A thread that polls for several things in turn cannot be said to need any one of them. */
HOT void show_polling(WireMpiThread *thread, const MpiCall *call)
{
    WireMpiOpenCall *first = &thread->poll;
    const WireMpiOpenCall *open = &thread->call;
    bool goes_on = PEEK(&first->since_tick) && call->start_tick - PEEK(&thread->last_poll_tick) <
                                                   books.settings->longest_silence_ticks;
    PUBLISH(&thread->last_poll_tick, call->end_tick);
    if (!goes_on) {
        size_t listed =
            open->peer_count < WIRE_MPI_AWAITED_PEERS ? open->peer_count : WIRE_MPI_AWAITED_PEERS;
        PUBLISH(&first->since_tick, 0);
        first->site = open->site;
        first->need = open->need;
        first->communicator = open->communicator;
        first->peer_count = open->peer_count;
        first->ordinal = open->ordinal;
        for (size_t i = 0; i < listed; i++)
            first->peers[i] = open->peers[i];
        PUBLISH(&first->since_tick, call->start_tick);
    } else if (first->communicator != open->communicator || first->peer_count != open->peer_count ||
               (open->peer_count > 0 && first->peers[0] != open->peers[0])) {
        first->need = STORE_NEEDS_UNKNOWN;
    }
}

void dwell_mpi_leave_fruitless(MpiCall *call)
{
    if (!lock_after_return(call))
        return;
    WireMpiThread *thread = call->shown;
    WireMpiStep *run = &thread->run;
    show_polling(thread, call);
    if (run->polls && call->end_tick - run->start_tick > books.settings->longest_run_ticks)
        end_run(thread);
    if (call->is_counted) {
        count_call(call);
        if (run->polls == 0) {
            *run = plain_step(call);
            run->role = WIRE_MPI_RUN;
        } else {
            run->gap_ticks += call->start_tick - run->end_tick;
            run->end_tick = call->end_tick;
        }
        run->polls++;
    }
    close_call(call);
}

void dwell_mpi_begin(MpiCall *call, const MpiIdentity *identity)
{
    if (!books_lock(call))
        return;
    if (!books.book->start_tick) {
        WireMpiIdentity *told = &books.book->identity;
        *told = (WireMpiIdentity){identity->world, identity->rank, identity->size,
                                  identity->has_other_threads};
        books_copy_text(told->library, identity->library);
        books.steps_left = wire_mpi_budget(books.settings->trace_budget, identity->size);
        books.is_running = true;
    }
    books_unlock(call);
}

/* It takes no lock, since MPI_Abort is often called by a signal handler. */
void dwell_mpi_end(uint8_t end)
{
    WireMpiBook *book = books.book;
    if (!book || book->end != STORE_RANK_RUNNING)
        return;
    books.is_running = false;
    /* The call that ends it is no part of its time. */
    book->end_tick = own_call && own_call->stack_pointer && own_call->kind == STORE_MPI_SETUP
                         ? own_call->start_tick
                         : books_now_tick();
    book->end = end;
    books_hand_over();
}

void dwell_mpi_forget_stacks(void)
{
    trails_expect_new_code();
}

static void note_exit(void)
{
    if (!books.book)
        return;
    if (!books.book->end_tick)
        books.book->end_tick = books_now_tick();
    books.book->has_exited = true;
    books_hand_over();
}

static void end_thread(void)
{
    MpiCall *call = books.book ? own_call : NULL;
    if (call && call->stack_pointer)
        dwell_mpi_leave(call);
    if (!call || !books_lock(call))
        return;
    if (call->shown->run.polls)
        end_run(call->shown);
    call->shown->poll.since_tick = 0;
    books_part(call);
    books_unlock(call);
}

AGENT_FAMILY(mpi) = {
    WIRE_MPI,
    {[FAMILY_JOINED] = trails_begin,
     [FAMILY_THREAD_ENDS] = end_thread,
     [FAMILY_EXECS] = books_hand_over,
     [FAMILY_EXITS] = note_exit},
};
