#include "agent/mpi/ledger/books.h"

#include <linux/membarrier.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "agent/pages.h"

enum {
    NAP_NS = 500000,
    NAPS = 2000,
};

Books books;
AGENT_THREAD_LOCAL MpiCall *own_call;

static _Atomic bool has_tried_to_open;

/* For a second at most. */
static bool wait_until(const _Atomic bool *flag, bool value)
{
    for (int i = 0; i < NAPS && *flag != value && agent_is_recording(); i++)
        arch_syscall(SYS_nanosleep, (long)&(struct timespec){0, NAP_NS}, 0, 0, 0);
    return *flag == value;
}

void books_copy_text(char *to, const char *text)
{
    for (size_t i = 0; text && text[i] && i + 1 < WIRE_MPI_TEXT_SIZE; i++)
        to[i] = text[i];
}

/* Unlike hook_send, this also serves a thread that the agent did not see start. */
static void send_record(WireHeader *header, size_t size, const char *text)
{
    *header = agent_header_at(header->type, header->time_ns);
    header->tid = (int32_t)arch_syscall(SYS_gettid, 0, 0, 0, 0);
    wire_send(agent.channel, header, size, text, text ? __builtin_strlen(text) + 1 : 0);
}

void dwell_mpi_warn(const char *topic, const char *message)
{
    WireMpiWarning record = {.header = {.type = WIRE_MPI_WARNING, .time_ns = hook_now_ns()}};
    books_copy_text(record.topic, topic);
    if (agent_is_recording())
        send_record(&record.header, sizeof record, message);
}

static WireMpiBook *make_book(void)
{
    long segment =
        arch_syscall(SYS_shmget, IPC_PRIVATE, sizeof(WireMpiBook), SHM_NORESERVE | 0600, 0);
    if (segment < 0)
        return NULL;
    long address = arch_syscall(SYS_shmat, segment, 0, 0, 0);
    /* It stays, and can still be attached, until its last user is gone. */
    arch_syscall(SYS_shmctl, segment, IPC_RMID, 0, 0);
    if (address < 0)
        return NULL;
    arch_syscall(SYS_madvise, address, sizeof(WireMpiBook), MADV_DONTDUMP, 0);
    arch_syscall(SYS_madvise, address, sizeof(WireMpiBook), MADV_DONTFORK, 0);
    arch_syscall(SYS_madvise, address, sizeof(WireMpiBook), MADV_NOHUGEPAGE, 0);
    books.segment = (int32_t)segment;
    return (WireMpiBook *)address;
}

static void open_books(void)
{
    bool has_indexes = index_grow(&books.nodes) && index_grow(&books.sites) &&
                       index_grow(&books.pairs) && index_grow(&books.ordinals) &&
                       index_grow(&books.groups);
    WireMpiBook *book = has_indexes ? make_book() : NULL;
    if (!book) {
        dwell_mpi_warn("mpi-memory",
                       "The MPI calls of some ranks were not recorded: they could not get System V "
                       "shared memory. See `ipcs -l` and `ulimit -v` for the limits.");
        return;
    }
    arch_syscall(SYS_madvise, (long)&books, sizeof books, MADV_WIPEONFORK, 0);
    book->cookie = agent.ticket.cookie;
    book->pairs[0].peer = -1;
    book->node_count = books.node_count = WIRE_NODE_FIRST;
    book->pair_count = books.pair_count = 1;
    book->communicator_count = books.communicator_count = 1;
    books.site_count = 1;
    books.settings = &agent.channel.shared->mpi;
    books.counts_cycles = books.settings->counts_cycles;
    books.is_shared =
        arch_syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0, 0) != 0;
    __atomic_store_n(&books.book, book, __ATOMIC_RELEASE);
}

static bool lose_calls(void)
{
    books.book->losses |= WIRE_MPI_CALLS_UNSEEN;
    return false;
}

bool books_lock_shared(void)
{
    return books.book && (lock_take(&books.lock) || lose_calls());
}

/* After the barrier, the first thread either is seen to be writing, or will see the flag. */
static bool end_writing_alone(void)
{
    if (!books.first_thread)
        return true;
    if (!atomic_exchange(&books.is_shared, true))
        arch_syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0, 0);
    return wait_until(&books.first_thread->writes_alone, false);
}

static MpiCall *take_thread(void)
{
    MpiCall *call = books.idle_threads;
    if (call) {
        books.idle_threads = call->next_idle;
        return call;
    }
    call = pages_map(sizeof *call);
    if (!call)
        return NULL;
    call->shown = &call->unshown;
    if (books.thread_count < WIRE_MPI_THREADS) {
        call->shown = &books.book->threads[books.thread_count];
        books.book->thread_count = ++books.thread_count;
    }
    return call;
}

static void announce(MpiCall *call)
{
    call->number = ++books.threads_joined;
    int64_t now_ns = hook_now_ns();
    WireMpiJoined record = {
        {.type = WIRE_MPI_JOINED, .time_ns = now_ns}, books.segment, call->number, now_ns};
    send_record(&record.header, sizeof record, NULL);
    books.book->joined_sequence = agent.channel.shared->sequence;
    call->shown->number = call->number;
}

MpiCall *books_join(bool may_open)
{
    if (may_open && (agent.analyses & WIRE_MPI) && !atomic_exchange(&has_tried_to_open, true))
        open_books();
    if (!books_lock_shared())
        return NULL;
    MpiCall *call = end_writing_alone() ? take_thread() : NULL;
    if (call) {
        books.first_thread = books.first_thread ?: call;
        announce(call);
    } else {
        lose_calls();
    }
    lock_release(&books.lock);
    return own_call = call;
}

void books_part(MpiCall *call)
{
    call->trail.depth = call->inner_trail.depth = 0;
    call->next_idle = books.idle_threads;
    books.idle_threads = call;
    own_call = NULL;
}

void books_hand_over(void)
{
    static _Atomic bool has_waited;
    if (books.book && !atomic_exchange(&has_waited, true))
        wait_until(&books.book->is_attached, true);
}
