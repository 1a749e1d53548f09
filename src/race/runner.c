#include "race/runner.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/agent/agent_file.h"
#include "record/child.h"
#include "record/clock.h"
#include "record/error.h"
#include "record/procfs.h"

#define PIPE_BYTES (1 << 20)
#define READ_BYTES (64 << 10)
#define KEPT_BYTES 8192
#define REST_NS 200000         /* too brief for the pipe to fill */
#define GRACE_NS NS_PER_SECOND /* for an interrupted command to end by itself */

struct Runner {
    SignalRelay relay;
    pid_t starter;
    int socket, pipe;
    GString *output;
    bool output_is_cut;
    int signal;
    int64_t kill_at_ns;
};

static bool fail(GError **error, const char *cause)
{
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED, "cannot time commands: %s.", cause);
    return false;
}

static bool launch_starter(Runner *runner, const char *path, GError **error)
{
    int sockets[2] = {-1, -1}, pipes[2] = {-1, -1};
    bool is_connected = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) == 0 &&
                        pipe2(pipes, O_CLOEXEC) == 0;
    runner->starter = is_connected ? fork() : -1;
    if (runner->starter == 0) {
        dup2(sockets[1], STDIN_FILENO);
        dup2(pipes[1], STDOUT_FILENO);
        dup2(pipes[1], STDERR_FILENO);
        sigprocmask(SIG_SETMASK, &runner->relay.first_mask, NULL);
        execl(path, STARTER_FILE, NULL);
        _exit(EXIT_FAILURE);
    }
    bool is_launched = runner->starter > 0 || fail(error, g_strerror(errno));
    close(sockets[1]);
    close(pipes[1]);
    runner->socket = sockets[0];
    runner->pipe = pipes[0];
    fcntl(runner->pipe, F_SETFL, O_NONBLOCK);
    fcntl(runner->pipe, F_SETPIPE_SZ, PIPE_BYTES);
    return is_launched;
}

Runner *runner_new(GError **error)
{
    g_autofree char *path = agent_file_find_named(STARTER_FILE, "Dwell's starter", error);
    SignalRelay relay;
    if (!path || !signal_relay_init(&relay, error))
        return NULL;
    g_autoptr(Runner) runner = g_new(Runner, 1);
    *runner = (Runner){.relay = relay, .output = g_string_new(NULL)};
    return launch_starter(runner, path, error) ? g_steal_pointer(&runner) : NULL;
}

void runner_free(Runner *runner)
{
    close(runner->socket);
    close(runner->pipe);
    if (runner->starter > 0)
        waitpid(runner->starter, NULL, 0);
    while (signal_relay_next(&runner->relay, 0)) /* A second Ctrl-C must not cost the answer. */
        continue;
    signal_relay_restore(&runner->relay);
    signal_relay_deinit(&runner->relay);
    g_string_free(runner->output, true);
    g_free(runner);
}

/* All are found first, since the children of one that has ended are no longer in the tree. */
static void signal_descendants(pid_t root, int number)
{
    g_autoptr(GArray) tree = procfs_children(root);
    for (unsigned i = 0; i < tree->len; i++) {
        g_autoptr(GArray) children = procfs_children(g_array_index(tree, pid_t, i));
        g_array_append_vals(tree, children->data, children->len);
    }
    for (unsigned i = 0; i < tree->len; i++)
        kill(g_array_index(tree, pid_t, i), number);
}

static void take_signals(Runner *runner)
{
    for (struct signalfd_siginfo signal; read(runner->relay.fd, &signal, sizeof signal) > 0;) {
        if (runner->signal || !signal_asks_to_end((int)signal.ssi_signo))
            continue;
        runner->signal = (int)signal.ssi_signo;
        runner->kill_at_ns = clock_now_ns() + GRACE_NS;
        if (signal.ssi_code != SI_KERNEL) /* The terminal's has reached them all. */
            signal_descendants(runner->starter, runner->signal);
    }
}

/* Returns whether there may be more. */
static bool take_output(Runner *runner)
{
    char bytes[READ_BYTES];
    ssize_t size = read(runner->pipe, bytes, sizeof bytes);
    if (size <= 0)
        return false;
    GString *output = runner->output;
    ssize_t kept = MIN(size, KEPT_BYTES), excess = (ssize_t)output->len + kept - KEPT_BYTES;
    runner->output_is_cut |= kept < size || excess > 0;
    g_string_erase(output, 0, MAX(excess, 0));
    g_string_append_len(output, bytes + size - kept, kept);
    return size == READ_BYTES;
}

/* To wake Dwell costs the writer time, so after a small read the pipe is left to fill a while. */
static void await_answer(Runner *runner)
{
    for (bool rests = false;;) {
        struct pollfd ready[] = {{runner->socket, POLLIN},
                                 {runner->relay.fd, POLLIN},
                                 {rests ? -1 : runner->pipe, POLLIN}};
        struct timespec pause = {0, rests ? REST_NS : GRACE_NS / 10};
        ppoll(ready, G_N_ELEMENTS(ready), rests || runner->signal ? &pause : NULL, NULL);
        if (ready[0].revents)
            return;
        if (ready[1].revents)
            take_signals(runner);
        if (runner->signal && clock_now_ns() > runner->kill_at_ns)
            signal_descendants(runner->starter, SIGKILL);
        rests = ready[2].revents && !take_output(runner);
    }
}

bool runner_run(Runner *runner, char *const *words, Timing *timing, GError **error)
{
    g_autoptr(GString) request = g_string_new(NULL);
    for (char *const *word = words; *word; word++)
        g_string_append_len(request, *word, (gssize)strlen(*word) + 1);
    if (request->len > STARTER_LONGEST_REQUEST)
        return fail(error, g_strerror(E2BIG));
    take_signals(runner);
    if (runner->signal)
        return false;
    g_string_truncate(runner->output, 0);
    runner->output_is_cut = false;
    if (send(runner->socket, request->str, request->len, MSG_NOSIGNAL) < 0)
        return fail(error, g_strerror(errno));

    await_answer(runner);
    bool has_answer = recv(runner->socket, timing, sizeof *timing, 0) == sizeof *timing;
    /* No more than the pipe holds: what the command left running may write for ever. */
    for (int reads = 0; reads < PIPE_BYTES / READ_BYTES && take_output(runner);)
        reads++;
    take_signals(runner);
    if (runner->signal)
        return false;
    if (!has_answer)
        return fail(error, STARTER_FILE " was killed, or could not be run");
    if (timing->start_error)
        child_explain_failure(words[0], timing->start_error, error);
    return !timing->start_error;
}

int runner_signal(const Runner *runner)
{
    return runner->signal;
}

char *runner_output(const Runner *runner)
{
    g_autofree char *text = g_utf8_make_valid(runner->output->str, (gssize)runner->output->len);
    g_strchomp(g_strdelimit(text, "\t\r", ' '));
    return runner->output_is_cut ? g_strconcat("...", strchr(text, '\n') ?: text, NULL)
                                 : g_steal_pointer(&text);
}
