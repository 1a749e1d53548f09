#include "record/child.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/error.h"

enum {
    STATUS_AFTER_SIGNAL = 128,
};

void child_reserve_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
    }
}

GArray *child_list_descriptors(void)
{
    GArray *descriptors = g_array_new(false, false, sizeof(int));
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name = NULL; folder && (name = g_dir_read_name(folder));) {
        int fd = (int)strtol(name, NULL, 10);
        if (fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            g_array_append_val(descriptors, fd);
    }
    return descriptors;
}

void child_release_descriptors(const GArray *descriptors)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (guint i = 0; i < descriptors->len; i++) {
        int fd = g_array_index(descriptors, int, i);
        if (fd < STDERR_FILENO)
            dup2(nothing, fd);
        else
            close(fd);
    }
    if (nothing >= 0)
        close(nothing);
}

G_NORETURN static void wait_and_exec(int gate, char **command, char **environment,
                                     const SignalRelay *relay)
{
    char go = 0;
    if (read(gate, &go, 1) == 1) {
        signal_relay_restore(relay);
        execvpe(command[0], command, environment ?: environ);
        int cause = errno;
        send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(EXIT_FAILURE);
}

bool child_fork(Child *child, char **command, char **environment, const SignalRelay *relay,
                GError **error)
{
    int gate[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) == 0 ? fork() : -1;
    if (pid < 0) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED, "cannot start a process: %s.",
                    g_strerror(errno));
        return false;
    }
    close(gate[pid == 0 ? 0 : 1]);
    if (pid == 0)
        wait_and_exec(gate[1], command, environment, relay);
    *child = (Child){.pid = pid, .gate = gate[0]};
    return true;
}

void child_cancel(Child *child)
{
    close(child->gate);
    waitpid(child->pid, NULL, 0);
    child->pid = 0;
}

void child_explain_failure(const char *name, int cause, GError **error)
{
    bool is_here = g_file_test(name, G_FILE_TEST_IS_REGULAR);
    bool searched = !strchr(name, '/');
    g_autofree char *reason = NULL;
    if (cause == ENOENT && searched && is_here)
        reason =
            g_strdup_printf("it is not on the PATH.\nFor the one in this folder, say ./%s", name);
    else if (cause == ENOENT && searched)
        reason = g_strdup("command not found.");
    else if (cause == ENOENT && is_here)
        reason = g_strdup("the interpreter or loader that it names is missing.\n"
                          "In a script, check the first line, and that it does not end in CRLF.");
    else
        reason = g_strdup_printf("%s.", g_strerror(cause));
    g_set_error(error, RECORD_ERROR,
                cause == ENOENT ? RECORD_ERROR_NOT_FOUND : RECORD_ERROR_CANNOT_RUN,
                "cannot run %s: %s", name, reason);
}

void child_open_gate(const Child *child)
{
    send(child->gate, "", 1, MSG_NOSIGNAL);
}

bool child_release(Child *child, const char *name, GError **error)
{
    int cause = 0;
    child_open_gate(child);
    if (recv(child->gate, &cause, sizeof cause, MSG_WAITALL) != sizeof cause) {
        close(child->gate);
        return true;
    }
    child_cancel(child);
    child_explain_failure(name, cause, error);
    return false;
}

/* A program that suspends itself, as a pager does on Ctrl-Z, expects its shell to notice. */
static void suspend_with(int status)
{
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (terminal < 0)
        return;
    if (WSTOPSIG(status) == SIGTSTP && tcgetpgrp(terminal) == getpgrp())
        raise(SIGTSTP);
    close(terminal);
}

bool child_has_ended(Child *child)
{
    if (child->pid == 0)
        return true;
    /* While Dwell traces it, its stops are for the tracer. */
    siginfo_t news = {0};
    waitid(P_PID, (id_t)child->pid, &news, WEXITED | WSTOPPED | WNOHANG | WNOWAIT);
    if (news.si_pid == 0 || news.si_code == CLD_TRAPPED ||
        wait4(child->pid, &child->status, WNOHANG | WUNTRACED, &child->usage) != child->pid)
        return false;
    if (WIFSTOPPED(child->status)) {
        suspend_with(child->status);
        return false;
    }
    child->pid = 0;
    return true;
}

int child_exit_status(const Child *child)
{
    return WIFSIGNALED(child->status) ? STATUS_AFTER_SIGNAL + WTERMSIG(child->status)
                                      : WEXITSTATUS(child->status);
}
