#include "ui/top/live/keeper.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cluster/node/local_job.h"
#include "record/child.h"

static int news_socket;

static void tell(NewsKind kind, int number, const char *text)
{
    News news = {kind, number};
    g_strlcpy(news.text, text ?: "", sizeof news.text);
    send(news_socket, &news, sizeof news, MSG_NOSIGNAL);
}

static void tell_progress(const char *module)
{
    /* A screen that is suspended must not hold the recorder up. */
    if (poll(&(struct pollfd){news_socket, POLLOUT, 0}, 1, 0) > 0)
        tell(NEWS_FINISHING, 0, module);
}

static int record(const RecordingOptions *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Recording) recording = recording_start(options, &error);
    if (!recording) {
        tell(NEWS_FAILURE, 0, error->message);
        return recording_failure_status(error);
    }
    tell(NEWS_STARTED, getpid(), NULL);
    if (recording_publish(recording, &error)) {
        tell(NEWS_READABLE, 0, NULL);
        if (recording_run(recording, tell_progress, &error))
            local_job_finish(recording, options, &error);
    }
    if (error) {
        g_autofree char *message = recording_explain_failure(recording, error);
        tell(NEWS_FAILURE, 0, message);
    }
    tell(NEWS_RECORDED, recording_has_child(recording), NULL);
    int status = recording_wait(recording);
    if (error && status != 0) {
        g_autofree char *message = g_strdup_printf("The program's own exit status was %d.", status);
        tell(NEWS_FAILURE, 0, message);
    }
    return error ? EXIT_OWN_FAILURE : status;
}

static void replace_terminal(const KeeperPlan *plan, int fd)
{
    if (tty_is_behind(plan->tty, fd))
        dup2(plan->slave, fd);
}

G_NORETURN static void become_recorder(const KeeperPlan *plan)
{
    setpgid(0, 0);
    tcsetpgrp(plan->slave, getpid());
    replace_terminal(plan, STDERR_FILENO);
    for (unsigned i = 0; i < plan->inherited->len; i++)
        replace_terminal(plan, g_array_index(plan->inherited, int, i));
    close(plan->master);
    close(plan->slave);
    close(plan->tty->fd);
    close(plan->relay->fd);
    close(plan->relay->witness_socket);
    signal_relay_restore(plan->relay);
    _exit(record(plan->options));
}

/* Returns whether the recorder has ended. */
static bool report_on(pid_t recorder)
{
    int status = 0;
    if (waitpid(recorder, &status, WNOHANG | WUNTRACED) != recorder)
        return false;
    if (WIFSTOPPED(status)) {
        tell(NEWS_STOPPED, 0, NULL);
        return false;
    }
    if (WIFSIGNALED(status)) {
        g_autofree char *message = g_strdup_printf(
            "the recorder was killed (%s).\nThe program runs on, unless it was killed too.",
            g_strsignal(WTERMSIG(status)));
        tell(NEWS_FAILURE, 0, message);
    }
    tell(NEWS_ENDED, WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_OWN_FAILURE, NULL);
    return true;
}

/* Returns false once nobody has the program's terminal open. */
static bool pass_output_on(const KeeperPlan *plan)
{
    char bytes[4096];
    ssize_t size = read(plan->master, bytes, sizeof bytes);
    if (size > 0)
        tty_write(plan->tty, bytes, (size_t)size);
    return size > 0 || errno == EAGAIN;
}

static void keep(const KeeperPlan *plan, pid_t recorder)
{
    SignalRelay relay = *plan->relay;
    for (bool has_screen = true;;) {
        struct pollfd watched[] = {{relay.fd, POLLIN, 0},
                                   {has_screen ? plan->socket : plan->master, POLLIN, 0}};
        poll(watched, G_N_ELEMENTS(watched), -1);
        for (int number = 0; (number = signal_relay_next(&relay, recorder));)
            if (!recorder && signal_asks_to_end(number))
                return;
        if (recorder && report_on(recorder)) {
            /* Or what the program has left running would be hung up when this process ends. */
            tcsetpgrp(plan->slave, getpid());
            close(plan->slave);
            recorder = 0;
        }
        if (watched[1].revents && has_screen) {
            has_screen = false;
            if (recorder)
                kill(-recorder, plan->options->command ? SIGCONT : SIGTERM);
        } else if (watched[1].revents && !pass_output_on(plan)) {
            return;
        }
    }
}

void keeper_run(const KeeperPlan *plan)
{
    news_socket = plan->socket;
    sigset_t from_background;
    sigemptyset(&from_background);
    sigaddset(&from_background, SIGTTOU);
    sigprocmask(SIG_BLOCK, &from_background, NULL);

    bool has_session = setsid() > 0 && ioctl(plan->slave, TIOCSCTTY, 0) == 0;
    pid_t recorder = has_session ? fork() : -1;
    if (recorder == 0)
        become_recorder(plan);
    if (recorder < 0) {
        g_autofree char *message =
            g_strdup_printf("cannot start the recorder: %s.", g_strerror(errno));
        tell(NEWS_FAILURE, 0, message);
    } else {
        prctl(PR_SET_NAME, "terminal-keeper");
        child_release_descriptors(plan->inherited);
        close(STDERR_FILENO);
        keep(plan, recorder);
    }
    _exit(EXIT_SUCCESS);
}
