#include "record/signal_relay.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/error.h"

/* The kernel signals a group's members one after another. */
#define WITNESS_PATIENCE_NS (20 * NS_PER_MS)

static bool ends_commands(int number)
{
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

bool signal_asks_to_end(int number)
{
    /* A script starts its background jobs with SIGINT ignored, and may yet stop one with it. */
    struct sigaction action = {0};
    sigaction(SIGHUP, NULL, &action);
    return ends_commands(number) && !(number == SIGHUP && action.sa_handler == SIG_IGN);
}

bool signal_relay_init(SignalRelay *relay, GError **error)
{
    *relay = (SignalRelay){.witness_socket = -1};
    sigset_t signals;
    sigemptyset(&signals);
    for (int number = 1; number < NSIG; number++) {
        if (ends_commands(number) || number == SIGUSR1 || number == SIGUSR2 || number == SIGALRM ||
            number == SIGCHLD)
            sigaddset(&signals, number);
    }
    relay->fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (relay->fd < 0) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED, "cannot watch for signals: %s.",
                    g_strerror(errno));
        return false;
    }

    /* A write that would raise one of these two now just fails. */
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &signals, &relay->first_mask);
    /* Were it ignored, the program's status would be thrown away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &relay->first_child_action);
    return true;
}

void signal_relay_deinit(SignalRelay *relay)
{
    if (relay->witness > 0) {
        kill(relay->witness, SIGKILL);
        waitpid(relay->witness, NULL, 0);
    }
    if (relay->witness_socket >= 0)
        close(relay->witness_socket);
    if (relay->fd >= 0)
        close(relay->fd);
}

G_NORETURN static void act_as_witness(int socket)
{
    /* Under Dwell's name, `pkill dwell` would pass for a signal to the group. */
    prctl(PR_SET_NAME, "signal-witness");
    dup2(socket, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    for (unsigned char number = 0; read(STDIN_FILENO, &number, 1) == 1;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        bool saw_it = sigtimedwait(&asked, NULL, &(struct timespec){0, WITNESS_PATIENCE_NS}) > 0;
        send(STDIN_FILENO, &saw_it, 1, 0);
    }
    _exit(0);
}

void signal_relay_start_witness(SignalRelay *relay)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return;
    relay->witness = fork();
    if (relay->witness == 0)
        act_as_witness(sockets[1]);
    close(sockets[1]);
    relay->witness_socket = sockets[0];
    /* Someone may have stopped the witness. */
    setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 1},
               sizeof(struct timeval));
}

void signal_relay_restore(const SignalRelay *relay)
{
    sigaction(SIGCHLD, &relay->first_child_action, NULL);
    sigprocmask(SIG_SETMASK, &relay->first_mask, NULL);
}

static bool was_sent_to_group(const SignalRelay *relay, unsigned char number)
{
    bool saw_it = false;
    return send(relay->witness_socket, &number, 1, 0) == 1 &&
           recv(relay->witness_socket, &saw_it, 1, 0) == 1 && saw_it;
}

int signal_relay_next(SignalRelay *relay, pid_t program)
{
    struct signalfd_siginfo signal;
    if (read(relay->fd, &signal, sizeof signal) != sizeof signal)
        return 0;
    int number = (int)signal.ssi_signo;
    if (number == SIGCHLD || program == 0)
        return number;
    /* A program that has left the group was still the one meant; one that signals its own parent
     * or group does not mean itself. */
    bool has_it = was_sent_to_group(relay, (unsigned char)number) && getpgid(program) == getpgrp();
    if (!has_it && (pid_t)signal.ssi_pid != program)
        kill(program, number);
    return number;
}

RelayedSignals signal_relay_wait(SignalRelay *relay, pid_t program, struct pollfd *others,
                                 size_t count, int64_t timeout_ns)
{
    struct pollfd watched[count + 1];
    for (size_t i = 0; i < count; i++)
        watched[i] = others[i];
    watched[count] = (struct pollfd){relay->fd, POLLIN};
    struct timespec timeout = {timeout_ns / NS_PER_SECOND, timeout_ns % NS_PER_SECOND};
    ppoll(watched, count + 1, timeout_ns < 0 ? NULL : &timeout, NULL);
    for (size_t i = 0; i < count; i++)
        others[i] = watched[i];

    RelayedSignals signals = {.any_came = watched[count].revents != 0};
    for (int number = 0; signals.any_came && (number = signal_relay_next(relay, program));)
        signals.asks_to_end |= signal_asks_to_end(number);
    return signals;
}

int signal_relay_next_for_group(SignalRelay *relay, pid_t leader)
{
    int number = signal_relay_next(relay, 0);
    if (number != 0 && number != SIGCHLD && leader != 0)
        kill(was_sent_to_group(relay, (unsigned char)number) ? -leader : leader, number);
    return number;
}
