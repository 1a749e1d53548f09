#include "agent/linger.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/family.h"
#include "agent/signals.h"
#include "wire/farewell.h"

#define LONGEST_LINGER_NS INT64_C(20000000000)

enum {
    LOOK_INTERVAL_NS = 50000000,
    STATUS_MASK = 0xff,
    /* The C library keeps this one for itself, and lets no thread block it. */
    PARKING_SIGNAL = __SIGRTMIN + 1,
    HAS_RESTORER = 0x04000000, /* x86-64 insists on it, even for a handler that never returns */
};

typedef struct {
    void (*handler)(int);
    unsigned long flags;
    void (*restorer)(void);
    SignalBits mask;
} KernelAction;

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

/* The kernel gives a process's signal to a thread that does not block it, so each parks the next.
 */
static void park(int number)
{
    arch_syscall(SYS_kill, agent.pid, number, 0, 0);
    for (;;)
        arch_syscall(SYS_ppoll, 0, 0, 0, 0);
}

/* Without Dwell the process would be gone by now. No signal may change its status, and no other
 * thread may run on among what the destructors have left. */
static void play_dead(void)
{
    KernelAction action = {park, HAS_RESTORER | SA_ONSTACK, .mask = ~(SignalBits)0};
    arch_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&action.mask, 0, sizeof action.mask);
    if (arch_syscall(SYS_rt_sigaction, PARKING_SIGNAL, (long)&action, 0, sizeof action.mask) == 0)
        arch_syscall(SYS_kill, agent.pid, PARKING_SIGNAL, 0, 0);
}

static void wait_for_hang_up(int line, pid_t daemon)
{
    int64_t deadline_ns = agent_clock_ns(CLOCK_MONOTONIC) + LONGEST_LINGER_NS;
    while (!is_stopped(daemon) && agent_clock_ns(CLOCK_MONOTONIC) < deadline_ns) {
        struct pollfd watched = {line, POLLIN};
        struct timespec interval = {.tv_nsec = LOOK_INTERVAL_NS};
        if (arch_syscall(SYS_ppoll, (long)&watched, 1, (long)&interval, 0) != 0)
            return;
    }
}

/* Returns the daemon's pid, or 0. */
static pid_t call_daemon(int line)
{
    struct sockaddr_un address = farewell_address(agent.ticket.cookie, agent.pid);
    struct ucred daemon = {0};
    socklen_t size = sizeof daemon;
    bool is_ours = arch_syscall(SYS_connect, line, (long)&address, sizeof address, 0) == 0 &&
                   getsockopt(line, SOL_SOCKET, SO_PEERCRED, &daemon, &size) == 0 &&
                   daemon.uid == (uid_t)arch_syscall(SYSCALL_GETEUID, 0, 0, 0, 0);
    return is_ours ? daemon.pid : 0;
}

static void linger(int status, bool flushes)
{
    if (!(agent.analyses & WIRE_LINGERING) || !agent_is_recording() || !agent_owns_process())
        return;
    int line =
        (int)arch_syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, 0);
    pid_t daemon = call_daemon(line);
    if (daemon == 0) {
        arch_syscall(SYS_close, line, 0, 0, 0);
        return;
    }
    /* It is all that exit has left to do, and a parked thread might hold a stream's lock. */
    if (flushes)
        fcloseall();
    play_dead();
    int32_t told = status & STATUS_MASK;
    struct msghdr message = {.msg_iov = &(struct iovec){&told, sizeof told}, .msg_iovlen = 1};
    arch_syscall(SYS_sendmsg, line, (long)&message, MSG_NOSIGNAL, 0);
    wait_for_hang_up(line, daemon);
    arch_syscall(SYS_exit_group, status, 0, 0, 0);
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
