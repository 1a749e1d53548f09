/* The hooks of calls that open, connect, change, sync and close descriptors. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "agent/hooks.h"
#include "agent/io/call.h"
#include "agent/memory.h"
#include "agent/time64.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

/* The optional argument after `last`. If there is none, this passes on a word that nobody reads. */
#define ARGUMENT_AFTER(last)                                                                       \
    ({                                                                                             \
        va_list rest;                                                                              \
        va_start(rest, last);                                                                      \
        long word = va_arg(rest, long);                                                            \
        va_end(rest);                                                                              \
        word;                                                                                      \
    })

/* `descriptor` is an expression of the call's `result`. */
#define OPENING_HOOK(type, name, parameters, arguments, descriptor)                                \
    NEXT_HOOK(type, name, parameters)                                                              \
    {                                                                                              \
        Call call;                                                                                 \
        bool is_watched = calls_are_watched();                                                     \
        if (is_watched)                                                                            \
            call_begin_open(&call);                                                                \
        type result = NEXT(name) arguments;                                                        \
        if (is_watched)                                                                            \
            call_end_open(&call, descriptor);                                                      \
        return result;                                                                             \
    }

#define OPEN_HOOK(name, parameters, arguments)                                                     \
    OPENING_HOOK(int, name, parameters, arguments, result)
#define STREAM_HOOK(name, parameters, arguments)                                                   \
    OPENING_HOOK(FILE *, name, parameters, arguments, result ? result->_fileno : -1)

#define OTHER_HOOK(kind, name, parameters, arguments)                                              \
    NEXT_HOOK(int, name, parameters)                                                               \
    {                                                                                              \
        RETURN_WATCHED(NEXT(name) arguments, kind, fd);                                            \
    }

/* Forgets twice, since another thread may use the number in between. */
#define CLOSE_HOOK(name, parameters, arguments)                                                    \
    NEXT_HOOK(int, name, parameters)                                                               \
    {                                                                                              \
        call_before_close(fd);                                                                     \
        int result = NEXT(name) arguments;                                                         \
        descriptor_forget(fd);                                                                     \
        return result;                                                                             \
    }

#define CONTROL_HOOK(name, type, sets_flags)                                                       \
    NEXT_HOOK(int, name, (int fd, type command, ...))                                              \
    {                                                                                              \
        long argument = ARGUMENT_AFTER(command);                                                   \
        if (command != (sets_flags))                                                               \
            return NEXT(name)(fd, command, argument);                                              \
        int result = NEXT(name)(fd, command, argument);                                            \
        descriptors_doubt_flags();                                                                 \
        return result;                                                                             \
    }

// clang-format off
OPEN_HOOK(open, (const char *path, int flags, ...), (path, flags, ARGUMENT_AFTER(flags)))
OPEN_HOOK(open64, (const char *path, int flags, ...), (path, flags, ARGUMENT_AFTER(flags)))
OPEN_HOOK(openat, (int folder, const char *path, int flags, ...),
          (folder, path, flags, ARGUMENT_AFTER(flags)))
OPEN_HOOK(openat64, (int folder, const char *path, int flags, ...),
          (folder, path, flags, ARGUMENT_AFTER(flags)))
OPEN_HOOK(__open_2, (const char *path, int flags), (path, flags))
OPEN_HOOK(__open64_2, (const char *path, int flags), (path, flags))
OPEN_HOOK(__openat_2, (int folder, const char *path, int flags), (folder, path, flags))
OPEN_HOOK(__openat64_2, (int folder, const char *path, int flags), (folder, path, flags))
OPEN_HOOK(creat, (const char *path, mode_t mode), (path, mode))
OPEN_HOOK(creat64, (const char *path, mode_t mode), (path, mode))

STREAM_HOOK(fopen, (const char *path, const char *mode), (path, mode))
STREAM_HOOK(fopen64, (const char *path, const char *mode), (path, mode))
STREAM_HOOK(freopen, (const char *path, const char *mode, FILE *stream), (path, mode, stream))
STREAM_HOOK(freopen64, (const char *path, const char *mode, FILE *stream), (path, mode, stream))

OTHER_HOOK(CALL_OTHER, fsync, (int fd), (fd))
OTHER_HOOK(CALL_OTHER, fdatasync, (int fd), (fd))
OTHER_HOOK(CALL_OTHER, syncfs, (int fd), (fd))
OTHER_HOOK(CALL_OTHER, sync_file_range, (int fd, off64_t at, off64_t size, unsigned flags),
           (fd, at, size, flags))
OTHER_HOOK(CALL_ACCEPT, accept, (int fd, __SOCKADDR_ARG peer, socklen_t *size), (fd, peer, size))
OTHER_HOOK(CALL_ACCEPT, accept4, (int fd, __SOCKADDR_ARG peer, socklen_t *size, int flags),
           (fd, peer, size, flags))

CLOSE_HOOK(close, (int fd), (fd))
CLOSE_HOOK(dup2, (int original, int fd), (original, fd))
CLOSE_HOOK(dup3, (int original, int fd, int flags), (original, fd, flags))

CONTROL_HOOK(fcntl, int, F_SETFL)
CONTROL_HOOK(fcntl64, int, F_SETFL)
CONTROL_HOOK(ioctl, unsigned long, FIONBIO)
TIME64_TWIN(CONTROL_HOOK(__fcntl_time64, int, F_SETFL))
TIME64_TWIN(CONTROL_HOOK(__ioctl_time64, unsigned long, FIONBIO))
// clang-format on

NEXT_HOOK(int, close_range, (unsigned first, unsigned last, int flags))
{
    int result = NEXT(close_range)(first, last, flags);
    descriptors_forget(first, last);
    return result;
}

NEXT_HOOK(void, closefrom, (int first))
{
    NEXT(closefrom)(first);
    descriptors_forget(first > 0 ? first : 0, ~0U);
}

static bool is_readable(const void *start, size_t size)
{
    return size > 0 && size <= sizeof(struct sockaddr_storage) &&
           memory_is_readable((uintptr_t)start) && memory_is_readable((uintptr_t)start + size - 1);
}

NEXT_HOOK(int, connect, (int fd, __CONST_SOCKADDR_ARG peer, socklen_t size))
{
    if (hook_is_wanted(WIRE_INPUT_OUTPUT) && is_readable(peer.__sockaddr__, size))
        descriptor_set_peer(fd, peer.__sockaddr__, size);
    RETURN_WATCHED(NEXT(connect)(fd, peer, size), CALL_OTHER, fd);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
