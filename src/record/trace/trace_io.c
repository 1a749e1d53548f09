#include "record/trace/trace_io.h"

#include <sys/syscall.h>

#include "record/account/io_ledger.h"

#define UNNAMED "[closed too soon to name]"

/* Which argument, counted from 1, is the descriptor that a call reads, writes or otherwise uses. */
static const struct {
    uint8_t read, written, used;
} roles[] = {
    [SYS_read] = {.read = 1},
    [SYS_readv] = {.read = 1},
    [SYS_pread64] = {.read = 1},
    [SYS_preadv] = {.read = 1},
    [SYS_preadv2] = {.read = 1},
    [SYS_recvfrom] = {.read = 1},
    [SYS_recvmsg] = {.read = 1},
    [SYS_write] = {.written = 1},
    [SYS_writev] = {.written = 1},
    [SYS_pwrite64] = {.written = 1},
    [SYS_pwritev] = {.written = 1},
    [SYS_pwritev2] = {.written = 1},
    [SYS_sendto] = {.written = 1},
    [SYS_sendmsg] = {.written = 1},
    [SYS_sendfile] = {.read = 2, .written = 1},
    [SYS_splice] = {.read = 1, .written = 3},
    [SYS_copy_file_range] = {.read = 1, .written = 3},
    [SYS_recvmmsg] = {.used = 1},
    [SYS_sendmmsg] = {.used = 1},
    [SYS_fsync] = {.used = 1},
    [SYS_fdatasync] = {.used = 1},
    [SYS_accept] = {.used = 1},
    [SYS_accept4] = {.used = 1},
    [SYS_connect] = {.used = 1},
};

typedef struct {
    Descriptor *descriptor;
    StoreIo row;
} HeldCall;

struct TraceIo {
    Tasks *tasks;
    TraceDescriptors *descriptors;
    GQueue held; /* HeldCall, oldest first */
};

TraceIo *trace_io_new(Tasks *tasks, TraceDescriptors *descriptors)
{
    TraceIo *io = g_new(TraceIo, 1);
    *io = (TraceIo){tasks, descriptors, G_QUEUE_INIT};
    return io;
}

static void held_call_free(void *call)
{
    descriptor_unref(((HeldCall *)call)->descriptor);
    g_free(call);
}

void trace_io_free(TraceIo *io)
{
    g_queue_clear_full(&io->held, held_call_free);
    g_free(io);
}

static FileKind file_kind_of(WaitKind kind)
{
    switch (kind) {
    case WAIT_PIPE:
        return FILE_PIPE;
    case WAIT_SOCKET:
        return FILE_SOCKET;
    case WAIT_TERMINAL:
        return FILE_TERMINAL;
    default:
        return FILE_REGULAR;
    }
}

void trace_io_flush(TraceIo *io, int64_t time_ns)
{
    for (const HeldCall *call = NULL;
         (call = g_queue_peek_head(&io->held)) && call->descriptor->looked_up_ns <= time_ns;) {
        const Descriptor *file = call->descriptor;
        if (file->name && !file->is_mistaken)
            io_ledger_add(io->tasks->io, file_kind_of(file->kind), file->name, &call->row);
        else
            io_ledger_add(io->tasks->io, FILE_REGULAR, UNNAMED, &call->row);
        held_call_free(g_queue_pop_head(&io->held));
    }
}

static void hold(TraceIo *io, const Thread *thread, uint64_t fd, StoreIo row)
{
    Descriptor *file = trace_descriptors_find(io->descriptors, thread, (uint32_t)fd);
    HeldCall *call = g_new(HeldCall, 1);
    *call = (HeldCall){descriptor_ref(file), row};
    g_queue_push_tail(&io->held, call);
}

void trace_io_add(TraceIo *io, const Thread *thread, const SystemCall *call, CallOutcome outcome)
{
    Profile *profile = io->tasks->profile;
    if ((uint64_t)call->number >= G_N_ELEMENTS(roles) || outcome.result == -EBADF ||
        !tasks_cover(io->tasks, thread, outcome.time_ns))
        return;
    StoreIo common = {
        .time_ns = outcome.time_ns,
        .thread_id = thread->row.id,
        .stack_id = outcome.stack_id ?: profile_stack(profile, NULL, (UnwindResult){0}, NULL),
        .wait_ns = outcome.wait_ns,
    };
    int64_t bytes = MAX(outcome.result, 0);
    if (roles[call->number].written) {
        StoreIo row = common;
        row.writes = 1;
        row.written_bytes = bytes;
        hold(io, thread, call->arguments[roles[call->number].written - 1], row);
        common.wait_ns = 0;
    }
    if (roles[call->number].read) {
        common.reads = 1;
        common.read_bytes = bytes;
        hold(io, thread, call->arguments[roles[call->number].read - 1], common);
    } else if (roles[call->number].used) {
        common.other_calls = 1;
        hold(io, thread, call->arguments[roles[call->number].used - 1], common);
    }
    trace_io_flush(io, outcome.time_ns);
}
