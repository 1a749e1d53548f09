#include "agent/io/call.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>

#include "agent/io/report.h"

static bool is_ready(int fd, short events)
{
    struct pollfd asked = {fd, events};
    return arch_syscall6(SYS_ppoll, (long)&asked, 1, (long)&(struct timespec){0}, 0, 0, 0) > 0;
}

/* Asking is far cheaper than telling of a wait, and keeps calls that never waited out of view. */
static bool may_hang(const Call *call)
{
    const CallRequest *request = &call->request;
    if (call->file.blocking != BLOCKS_FOR_EVER)
        return false;
    if (request->kind == CALL_WRITE)
        return request->size > PIPE_BUF || !is_ready(request->fd, POLLOUT);
    return request->kind == CALL_OTHER || (request->flags & MSG_WAITALL) ||
           !is_ready(request->fd, POLLIN);
}

static void prepare(Call *call, CallRequest request)
{
    call->request = request;
    call->file = descriptor_find(request.fd);
    call->is_timed = call->wait_has_begun = false;
    if (call->file.pipe != 0 && hook_is_wanted(WIRE_THREADING))
        wait_release(WAIT_PIPE, call->file.pipe, false);
}

static void begin_wait(Call *call)
{
    call->wait = (Wait){.kind = call->file.wait_kind,
                        .address = call->file.pipe,
                        .since_ns = call->stopwatch.start_ns};
    call->wait_has_begun = true;
    wait_begin(&call->wait);
}

static void start_timing(Call *call)
{
    if (call->file.blocking == BLOCKS_NEVER || (call->request.flags & MSG_DONTWAIT))
        return;
    bool tells_first = hook_is_wanted(WIRE_THREADING) && may_hang(call);
    call->is_timed = true;
    call->stopwatch = stopwatch_start();
    if (tells_first)
        begin_wait(call);
}

void call_begin(Call *call, CallRequest request)
{
    prepare(call, request);
    start_timing(call);
}

void call_begin_copy(Call *reading, int from, Call *writing, int to)
{
    prepare(reading, (CallRequest){CALL_READ, from});
    prepare(writing, (CallRequest){CALL_WRITE, to, ANY_SIZE});
    bool source_is_slower = writing->file.blocking == BLOCKS_FOR_EVER
                                ? may_hang(reading)
                                : reading->file.blocking != BLOCKS_NEVER;
    start_timing(source_is_slower ? reading : writing);
}

static void end_wait(Call *call, Lap lap, ssize_t result)
{
    if (!call->wait_has_begun) {
        if (lap.blocked_ns == 0)
            return;
        Descriptor now = descriptor_examine(call->file.fd);
        if (now.is_open) {
            call->file.wait_kind = now.wait_kind;
            call->file.pipe = now.pipe;
        }
        begin_wait(call);
    }
    int64_t length_ns = hook_now_ns() - call->stopwatch.start_ns;
    wait_end(&call->wait,
             (WaitOutcome){.busy_ns = length_ns - lap.blocked_ns,
                           .gave_up = result < 0 && (errno == EINTR || errno == EAGAIN)});
}

static IoFigures figures_of(const CallRequest *request, ssize_t result, int64_t blocked_ns)
{
    int64_t bytes = result > 0 && !(request->flags & MSG_PEEK) ? result : 0;
    if (request->kind == CALL_READ)
        return (IoFigures){{[IO_READS] = 1, [IO_READ_BYTES] = bytes, [IO_WAIT_NS] = blocked_ns}};
    if (request->kind == CALL_WRITE)
        return (IoFigures){
            {[IO_WRITES] = 1, [IO_WRITTEN_BYTES] = bytes, [IO_WAIT_NS] = blocked_ns}};
    return (IoFigures){{[IO_OTHER_CALLS] = 1, [IO_WAIT_NS] = blocked_ns}};
}

static void finish(Call *call, Lap lap, ssize_t result)
{
    if (call->is_timed && hook_is_wanted(WIRE_THREADING))
        end_wait(call, lap, result);
    if (call->file.key != 0)
        report_call(call->file.key, figures_of(&call->request, result, lap.blocked_ns));
}

void call_end(Call *call, ssize_t result)
{
    finish(call, call->is_timed ? stopwatch_read(&call->stopwatch) : (Lap){0}, result);
}

void call_begin_open(Call *call)
{
    *call = (Call){.request.kind = CALL_OTHER, .is_timed = true, .stopwatch = stopwatch_start()};
}

void call_end_open(Call *call, int fd)
{
    Lap lap = stopwatch_read(&call->stopwatch);
    descriptor_forget(fd);
    call->file = hook_is_wanted(WIRE_INPUT_OUTPUT) ? descriptor_examine(fd) : (Descriptor){fd};
    call->file.wait_kind = WAIT_FILE; /* stands if the call failed */
    finish(call, lap, fd);
}

void call_before_close(int fd)
{
    uint64_t pipe = hook_is_wanted(WIRE_THREADING) ? descriptor_pipe(fd) : 0;
    if (pipe != 0)
        wait_release(WAIT_PIPE, pipe, false);
    descriptor_forget(fd);
}
