/* The hooks of calls that wait for any of several descriptors, for -a threading.
 *
 * A busy server seldom has to wait, so poll and epoll are first tried without a timeout. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "agent/hooks.h"
#include "agent/io/descriptors.h"
#include "agent/memory.h"
#include "agent/time64.h"
#include "agent/wait.h"
#include "unwind/hash.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

enum {
    WATCHED_PIPE_SLOTS = 256,
};

/* epoll gives back the program's own token for a descriptor, so pipes' tokens are noted. */
typedef struct {
    _Atomic uint64_t token;
    _Atomic int epoll_fd;
    _Atomic uint64_t pipe;
} WatchedPipe;

static WatchedPipe watched_pipes[WATCHED_PIPE_SLOTS];

static WatchedPipe *slot_of(int epoll_fd, uint64_t token)
{
    return &watched_pipes[((token + epoll_fd) * GOLDEN_RATIO >> 32) % WATCHED_PIPE_SLOTS];
}

static uint64_t pipe_in_events(int epoll_fd, const struct epoll_event *events, int ready)
{
    for (int i = 0; i < ready; i++) {
        const WatchedPipe *slot = slot_of(epoll_fd, events[i].data.u64);
        if (slot->pipe != 0 && slot->token == events[i].data.u64 && slot->epoll_fd == epoll_fd)
            return slot->pipe;
    }
    return 0;
}

static uint64_t pipe_in_list(const struct pollfd *list, nfds_t count)
{
    uint64_t pipe = 0;
    for (nfds_t i = 0; i < count && pipe == 0; i++)
        pipe = list[i].revents ? descriptor_pipe(list[i].fd) : 0;
    return pipe;
}

/* `count` may be far more than the sets hold, so this stops at the last ready descriptor. */
static uint64_t pipe_in_sets(int count, const fd_set *reading, const fd_set *writing,
                             const fd_set *failing, int ready)
{
    const fd_set *sets[] = {reading, writing, failing};
    uint64_t pipe = 0;
    for (int fd = 0; fd < count && ready > 0 && pipe == 0; fd++) {
        for (size_t i = 0; i < sizeof sets / sizeof *sets; i++) {
            if (sets[i] && ((const fd_mask *)sets[i])[fd / NFDBITS] >> fd % NFDBITS & 1) {
                ready--;
                pipe = descriptor_pipe(fd);
            }
        }
    }
    return pipe;
}

/* A timeout that is unreadable or malformed makes the call fail at once. */
#define ALLOWS_WAITING(timeout)                                                                    \
    (!(timeout) || (memory_is_readable((uintptr_t) & (timeout)->tv_sec) &&                         \
                    memory_is_readable((uintptr_t) & (timeout)->tv_nsec) &&                        \
                    (timeout)->tv_sec >= 0 && (uint64_t)(timeout)->tv_nsec < 1000000000 &&         \
                    ((timeout)->tv_sec > 0 || (timeout)->tv_nsec > 0)))

/* The body of a hook. `attempt` is the call without its timeout, or 0. `find_pipe` may use `ready`.
 */
#define RETURN_POLLED(may_wait, attempt, expression, find_pipe)                                    \
    do {                                                                                           \
        if (!hook_is_wanted(WIRE_THREADING) || !(may_wait))                                        \
            return expression;                                                                     \
        int ready = attempt;                                                                       \
        if (ready != 0)                                                                            \
            return ready;                                                                          \
        Wait wait = {.kind = WAIT_POLL};                                                           \
        wait_begin(&wait);                                                                         \
        ready = expression;                                                                        \
        wait_end(&wait,                                                                            \
                 (WaitOutcome){.ready_pipe = ready > 0 ? (find_pipe) : 0, .gave_up = ready <= 0}); \
        return ready;                                                                              \
    } while (0)

NEXT_HOOK(int, poll, (struct pollfd * list, nfds_t count, int timeout))
{
    RETURN_POLLED(timeout != 0, NEXT(poll)(list, count, 0), NEXT(poll)(list, count, timeout),
                  pipe_in_list(list, count));
}

NEXT_HOOK(int, __poll_chk, (struct pollfd * list, nfds_t count, int timeout, size_t room))
{
    RETURN_POLLED(timeout != 0, NEXT(__poll_chk)(list, count, 0, room),
                  NEXT(__poll_chk)(list, count, timeout, room), pipe_in_list(list, count));
}

#define PPOLL_HOOK(name, Time)                                                                     \
    NEXT_HOOK(int, name,                                                                           \
              (struct pollfd * list, nfds_t count, const Time *timeout, const sigset_t *mask))     \
    {                                                                                              \
        RETURN_POLLED(ALLOWS_WAITING(timeout), NEXT(name)(list, count, &(Time){0}, mask),          \
                      NEXT(name)(list, count, timeout, mask), pipe_in_list(list, count));          \
    }

WITH_TIME64_TWIN(PPOLL_HOOK, ppoll, __ppoll64)

#define CHECKED_PPOLL_HOOK(name, Time)                                                             \
    NEXT_HOOK(int, name,                                                                           \
              (struct pollfd * list, nfds_t count, const Time *timeout, const sigset_t *mask,      \
               size_t room))                                                                       \
    {                                                                                              \
        RETURN_POLLED(ALLOWS_WAITING(timeout), NEXT(name)(list, count, &(Time){0}, mask, room),    \
                      NEXT(name)(list, count, timeout, mask, room), pipe_in_list(list, count));    \
    }

CHECKED_PPOLL_HOOK(__ppoll_chk, struct timespec)
#if __GLIBC_PREREQ(2, 37)
TIME64_TWIN(CHECKED_PPOLL_HOOK(__ppoll64_chk, Timespec64))
#endif

#define SELECT_HOOK(name, Time)                                                                    \
    NEXT_HOOK(int, name,                                                                           \
              (int count, fd_set *reading, fd_set *writing, fd_set *failing, Time *timeout))       \
    {                                                                                              \
        RETURN_POLLED(!timeout || timeout->tv_sec != 0 || timeout->tv_usec != 0, 0,                \
                      NEXT(name)(count, reading, writing, failing, timeout),                       \
                      pipe_in_sets(count, reading, writing, failing, ready));                      \
    }

SELECT_HOOK(select, struct timeval)
TIME64_TWIN(SELECT_HOOK(__select64, Timeval64))

#define PSELECT_HOOK(name, Time)                                                                   \
    NEXT_HOOK(int, name,                                                                           \
              (int count, fd_set *reading, fd_set *writing, fd_set *failing, const Time *timeout,  \
               const sigset_t *mask))                                                              \
    {                                                                                              \
        RETURN_POLLED(ALLOWS_WAITING(timeout), 0,                                                  \
                      NEXT(name)(count, reading, writing, failing, timeout, mask),                 \
                      pipe_in_sets(count, reading, writing, failing, ready));                      \
    }

WITH_TIME64_TWIN(PSELECT_HOOK, pselect, __pselect64)

NEXT_HOOK(int, epoll_wait, (int fd, struct epoll_event *events, int room, int timeout))
{
    RETURN_POLLED(timeout != 0, NEXT(epoll_wait)(fd, events, room, 0),
                  NEXT(epoll_wait)(fd, events, room, timeout), pipe_in_events(fd, events, ready));
}

NEXT_HOOK(int, epoll_pwait,
          (int fd, struct epoll_event *events, int room, int timeout, const sigset_t *mask))
{
    RETURN_POLLED(timeout != 0, NEXT(epoll_pwait)(fd, events, room, 0, mask),
                  NEXT(epoll_pwait)(fd, events, room, timeout, mask),
                  pipe_in_events(fd, events, ready));
}

#define EPOLL_HOOK(name, Time)                                                                     \
    NEXT_HOOK(                                                                                     \
        int, name,                                                                                 \
        (int fd, struct epoll_event *events, int room, const Time *timeout, const sigset_t *mask)) \
    {                                                                                              \
        RETURN_POLLED(ALLOWS_WAITING(timeout), NEXT(name)(fd, events, room, &(Time){0}, mask),     \
                      NEXT(name)(fd, events, room, timeout, mask),                                 \
                      pipe_in_events(fd, events, ready));                                          \
    }

WITH_TIME64_TWIN(EPOLL_HOOK, epoll_pwait2, __epoll_pwait2_time64)

static void note_token(int epoll_fd, uint64_t token, uint64_t pipe)
{
    WatchedPipe *slot = slot_of(epoll_fd, token);
    if (pipe == 0 && (slot->token != token || slot->epoll_fd != epoll_fd))
        return;
    slot->token = token;
    slot->epoll_fd = epoll_fd;
    slot->pipe = pipe;
}

NEXT_HOOK(int, epoll_ctl, (int epoll_fd, int operation, int fd, struct epoll_event *event))
{
    int result = NEXT(epoll_ctl)(epoll_fd, operation, fd, event);
    if (result == 0 && operation != EPOLL_CTL_DEL && hook_is_wanted(WIRE_THREADING))
        note_token(epoll_fd, event->data.u64, descriptor_pipe(fd));
    return result;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
