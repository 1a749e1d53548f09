#include "agent/linger.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/family.h"
#include "wire/farewell.h"

#define LONGEST_LINGER_NS INT64_C(20000000000)

enum {
    LOOK_INTERVAL_US = 50000,
    STATUS_MASK = 0xff,
};

/* This may run in a signal handler, and its calls must pass by the agent's own hooks. */

static bool is_stopped(pid_t pid)
{
    char path[] = "/proc/0000000000/stat";
    char *start = path + sizeof "/proc/0000000000" - 1;
    for (; pid > 0; pid /= 10)
        *--start = (char)('0' + pid % 10);
    start = memcpy(start - strlen("/proc/"), "/proc/", sizeof "/proc/" - 1);

    char line[64] = {0};
    long fd = arch_syscall(SYS_openat, AT_FDCWD, (long)start, O_RDONLY | O_CLOEXEC, 0);
    arch_syscall(SYS_read, fd, (long)line, sizeof line - 1, 0);
    arch_syscall(SYS_close, fd, 0, 0, 0);
    const char *name_end = strrchr(line, ')');
    return name_end && (name_end[2] == 'T' || name_end[2] == 't');
}

static void wait_for_hang_up(int line, pid_t daemon)
{
    struct timeval interval = {.tv_usec = LOOK_INTERVAL_US};
    setsockopt(line, SOL_SOCKET, SO_RCVTIMEO, &interval, sizeof interval);
    int64_t deadline_ns = agent_clock_ns(CLOCK_MONOTONIC) + LONGEST_LINGER_NS;
    while (!is_stopped(daemon) && agent_clock_ns(CLOCK_MONOTONIC) < deadline_ns) {
        char nothing = 0;
        long outcome = arch_syscall(SYS_read, line, (long)&nothing, 1, 0);
        if (outcome != -EAGAIN && outcome != -EINTR)
            return;
    }
}

static void linger(int status, bool flushes)
{
    if (!(agent.analyses & WIRE_LINGERING) || !agent_is_recording() || !agent_owns_process())
        return;
    struct sockaddr_un address = farewell_address(agent.ticket.cookie, agent.pid);
    int line = (int)arch_syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, 0);
    struct ucred daemon = {0};
    socklen_t size = sizeof daemon;
    if (arch_syscall(SYS_connect, line, (long)&address, sizeof address, 0) == 0 &&
        getsockopt(line, SOL_SOCKET, SO_PEERCRED, &daemon, &size) == 0 &&
        daemon.uid == arch_syscall(SYS_geteuid, 0, 0, 0, 0)) {
        /* Exit would do this next, but the launcher may kill a rank that keeps it waiting. */
        if (flushes)
            fcloseall();
        int32_t told = status & STATUS_MASK;
        struct msghdr message = {.msg_iov = &(struct iovec){&told, sizeof told}, .msg_iovlen = 1};
        arch_syscall(SYS_sendmsg, line, (long)&message, MSG_NOSIGNAL, 0);
        wait_for_hang_up(line, daemon.pid);
    }
    arch_syscall(SYS_close, line, 0, 0, 0);
}

void linger_before_exit(int status)
{
    linger(status, false);
}

static void linger_after_destructors(int status, void *unused)
{
    (void)unused;
    linger(status, true);
}

/* The handler that is registered first runs last. */
static void register_handler(void)
{
    on_exit(linger_after_destructors, NULL);
}

AGENT_FAMILY(linger) = {WIRE_LINGERING, {[FAMILY_JOINED] = register_handler}};
