/* The hooks of calls that move bytes. */
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/hooks.h"
#include "agent/io/call.h"
#include "agent/time64.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

/* Each has a parameter `fd`. The last arguments fill in the CallRequest after it. */
#define TRANSFER_HOOK(kind, name, parameters, arguments, ...)                                      \
    NEXT_HOOK(ssize_t, name, parameters)                                                           \
    {                                                                                              \
        RETURN_WATCHED(NEXT(name) arguments, kind, fd, __VA_ARGS__);                               \
    }

#define READ_HOOK(name, parameters, arguments)                                                     \
    TRANSFER_HOOK(CALL_READ, name, parameters, arguments, 0)
#define RECEIVE_HOOK(name, parameters, arguments)                                                  \
    TRANSFER_HOOK(CALL_READ, name, parameters, arguments, 0, flags)
#define WRITE_HOOK(name, parameters, arguments, size)                                              \
    TRANSFER_HOOK(CALL_WRITE, name, parameters, arguments, size)
#define SEND_HOOK(name, parameters, arguments, size)                                               \
    TRANSFER_HOOK(CALL_WRITE, name, parameters, arguments, size, flags &MSG_DONTWAIT)

#define COPY_HOOK(name, parameters, arguments)                                                     \
    NEXT_HOOK(ssize_t, name, parameters)                                                           \
    {                                                                                              \
        if (!calls_are_watched())                                                                  \
            return NEXT(name) arguments;                                                           \
        Call reading, writing;                                                                     \
        call_begin_copy(&reading, from, &writing, to);                                             \
        ssize_t result = NEXT(name) arguments;                                                     \
        call_end(reading.is_timed ? &reading : &writing, result);                                  \
        call_end(reading.is_timed ? &writing : &reading, result);                                  \
        return result;                                                                             \
    }

typedef const struct iovec *Parts;

// clang-format off
READ_HOOK(read, (int fd, void *data, size_t size), (fd, data, size))
READ_HOOK(__read_chk, (int fd, void *data, size_t size, size_t room), (fd, data, size, room))
READ_HOOK(pread, (int fd, void *data, size_t size, off_t at), (fd, data, size, at))
READ_HOOK(pread64, (int fd, void *data, size_t size, off64_t at), (fd, data, size, at))
READ_HOOK(__pread_chk, (int fd, void *data, size_t size, off_t at, size_t room),
          (fd, data, size, at, room))
READ_HOOK(__pread64_chk, (int fd, void *data, size_t size, off64_t at, size_t room),
          (fd, data, size, at, room))
READ_HOOK(readv, (int fd, Parts parts, int count), (fd, parts, count))
READ_HOOK(preadv, (int fd, Parts parts, int count, off_t at), (fd, parts, count, at))
READ_HOOK(preadv64, (int fd, Parts parts, int count, off64_t at), (fd, parts, count, at))
READ_HOOK(preadv2, (int fd, Parts parts, int count, off_t at, int flags),
          (fd, parts, count, at, flags))
READ_HOOK(preadv64v2, (int fd, Parts parts, int count, off64_t at, int flags),
          (fd, parts, count, at, flags))

WRITE_HOOK(write, (int fd, const void *data, size_t size), (fd, data, size), size)
WRITE_HOOK(pwrite, (int fd, const void *data, size_t size, off_t at), (fd, data, size, at), size)
WRITE_HOOK(pwrite64, (int fd, const void *data, size_t size, off64_t at), (fd, data, size, at),
           size)
WRITE_HOOK(writev, (int fd, Parts parts, int count), (fd, parts, count), ANY_SIZE)
WRITE_HOOK(pwritev, (int fd, Parts parts, int count, off_t at), (fd, parts, count, at), ANY_SIZE)
WRITE_HOOK(pwritev64, (int fd, Parts parts, int count, off64_t at), (fd, parts, count, at),
           ANY_SIZE)
WRITE_HOOK(pwritev2, (int fd, Parts parts, int count, off_t at, int flags),
           (fd, parts, count, at, flags), ANY_SIZE)
WRITE_HOOK(pwritev64v2, (int fd, Parts parts, int count, off64_t at, int flags),
           (fd, parts, count, at, flags), ANY_SIZE)

RECEIVE_HOOK(recv, (int fd, void *data, size_t size, int flags), (fd, data, size, flags))
RECEIVE_HOOK(__recv_chk, (int fd, void *data, size_t size, size_t room, int flags),
             (fd, data, size, room, flags))
RECEIVE_HOOK(recvfrom,
             (int fd, void *data, size_t size, int flags, __SOCKADDR_ARG peer, socklen_t *length),
             (fd, data, size, flags, peer, length))
RECEIVE_HOOK(__recvfrom_chk,
             (int fd, void *data, size_t size, size_t room, int flags, __SOCKADDR_ARG peer,
              socklen_t *length),
             (fd, data, size, room, flags, peer, length))
RECEIVE_HOOK(recvmsg, (int fd, struct msghdr *message, int flags), (fd, message, flags))
TIME64_TWIN(RECEIVE_HOOK(__recvmsg64, (int fd, struct msghdr *message, int flags),
                         (fd, message, flags)))

SEND_HOOK(send, (int fd, const void *data, size_t size, int flags), (fd, data, size, flags), size)
SEND_HOOK(sendto,
          (int fd, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG peer,
           socklen_t length),
          (fd, data, size, flags, peer, length), size)
SEND_HOOK(sendmsg, (int fd, const struct msghdr *message, int flags), (fd, message, flags),
          ANY_SIZE)
TIME64_TWIN(SEND_HOOK(__sendmsg64, (int fd, const struct msghdr *message, int flags),
                      (fd, message, flags), ANY_SIZE))

COPY_HOOK(sendfile, (int to, int from, off_t *at, size_t size), (to, from, at, size))
COPY_HOOK(sendfile64, (int to, int from, off64_t *at, size_t size), (to, from, at, size))
COPY_HOOK(splice, (int from, off64_t *from_at, int to, off64_t *to_at, size_t size, unsigned flags),
          (from, from_at, to, to_at, size, flags))
COPY_HOOK(copy_file_range,
          (int from, off64_t *from_at, int to, off64_t *to_at, size_t size, unsigned flags),
          (from, from_at, to, to_at, size, flags))
// clang-format on

static ssize_t bytes_in(const struct mmsghdr *messages, int count)
{
    ssize_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += messages[i].msg_len;
    return count < 0 ? count : bytes;
}

#define RECEIVE_MANY_HOOK(name, Time)                                                              \
    NEXT_HOOK(int, name,                                                                           \
              (int fd, struct mmsghdr *messages, unsigned count, int flags, Time *timeout))        \
    {                                                                                              \
        if (!calls_are_watched())                                                                  \
            return NEXT(name)(fd, messages, count, flags, timeout);                                \
        Call call;                                                                                 \
        int waits_for_all = flags & MSG_WAITFORONE ? 0 : MSG_WAITALL;                              \
        call_begin(&call, (CallRequest){CALL_READ, fd, 0, flags | waits_for_all});                 \
        int received = NEXT(name)(fd, messages, count, flags, timeout);                            \
        call_end(&call, bytes_in(messages, received));                                             \
        return received;                                                                           \
    }

WITH_TIME64_TWIN(RECEIVE_MANY_HOOK, recvmmsg, __recvmmsg64)

#define SEND_MANY_HOOK(name)                                                                       \
    NEXT_HOOK(int, name, (int fd, struct mmsghdr *messages, unsigned count, int flags))            \
    {                                                                                              \
        if (!calls_are_watched())                                                                  \
            return NEXT(name)(fd, messages, count, flags);                                         \
        Call call;                                                                                 \
        call_begin(&call, (CallRequest){CALL_WRITE, fd, ANY_SIZE, flags & MSG_DONTWAIT});          \
        int sent = NEXT(name)(fd, messages, count, flags);                                         \
        call_end(&call, bytes_in(messages, sent));                                                 \
        return sent;                                                                               \
    }

SEND_MANY_HOOK(sendmmsg)
TIME64_TWIN(SEND_MANY_HOOK(__sendmmsg64))

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
