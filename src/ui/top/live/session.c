#include "ui/top/live/session.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <sys/socket.h>
#include <unistd.h>

#include "record/child.h"
#include "ui/top/live/keeper.h"

static bool open_terminal(Session *session)
{
    if (openpty(&session->master, &session->slave, NULL, &session->tty->first_modes, NULL) != 0)
        return false;
    fcntl(session->master, F_SETFD, FD_CLOEXEC);
    fcntl(session->slave, F_SETFD, FD_CLOEXEC);
    fcntl(session->master, F_SETFL, O_NONBLOCK);
    session_copy_size(session);
    return true;
}

static bool start_keeper(Session *session, KeeperPlan plan)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return false;
    pid_t keeper = fork();
    if (keeper == 0) {
        close(sockets[0]);
        plan.socket = sockets[1];
        keeper_run(&plan);
    }
    close(sockets[1]);
    session->socket = sockets[0];
    return keeper > 0;
}

void session_init(Session *session, const RecordingOptions *options, const Tty *tty,
                  const SignalRelay *relay, const GArray *inherited)
{
    *session = (Session){.tty = tty,
                         .attached = options->pid,
                         .has_command = options->command != NULL,
                         .socket = -1,
                         .master = -1,
                         .slave = -1,
                         .failure = g_string_new(NULL),
                         .status = EXIT_OWN_FAILURE};
    if (!open_terminal(session) ||
        !start_keeper(session, (KeeperPlan){options, relay, tty, inherited, session->master,
                                            session->slave})) {
        g_string_printf(session->failure,
                        "cannot give the program a terminal of its own: %s.\n"
                        "`dwell run` needs none.",
                        g_strerror(errno));
        return;
    }
    child_release_descriptors(inherited);
    session->transcript = transcript_new(session->master);
    while (!session->has_ended && !session->recorder)
        session_take_news(session);
}

void session_deinit(Session *session)
{
    session_pass_output(session);
    close(session->slave);
    close(session->master);
    close(session->socket);
    g_free(session->finishing_module);
    g_string_free(session->failure, true);
}

static void note_failure(Session *session, const char *text)
{
    g_string_append_printf(session->failure, "%s%s", session->failure->len ? "\n" : "", text);
}

void session_take_news(Session *session)
{
    News news;
    if (recv(session->socket, &news, sizeof news, 0) != sizeof news) {
        news = (News){NEWS_ENDED, EXIT_OWN_FAILURE};
        if (session->failure->len == 0)
            note_failure(session, "the recorder has vanished.");
    }
    g_clear_pointer(&session->finishing_module, g_free);
    switch (news.kind) {
    case NEWS_STARTED:
        session->recorder = news.number;
        session->program_runs = session->has_command;
        break;
    case NEWS_READABLE:
        session->is_readable = true;
        break;
    case NEWS_FINISHING:
        session->finishing_module = g_strdup(news.text);
        break;
    case NEWS_RECORDED:
        session->is_recorded = true;
        session->program_runs = news.number;
        break;
    case NEWS_FAILURE:
        note_failure(session, news.text);
        break;
    case NEWS_STOPPED:
        session->is_stopped = true;
        break;
    case NEWS_ENDED:
        session->status = news.number;
        session->is_recorded = true;
        session->program_runs = false;
        session->recorder = 0;
        session->has_ended = true;
        break;
    }
}

void session_signal(const Session *session, int number)
{
    if (session->recorder)
        kill(-session->recorder, number);
}

void session_copy_size(const Session *session)
{
    struct winsize size;
    if (ioctl(session->tty->fd, TIOCGWINSZ, &size) == 0)
        ioctl(session->master, TIOCSWINSZ, &size);
}

void session_type(const Session *session, const char *keys, size_t size)
{
    for (ssize_t taken = 0; size > 0 && (taken = write(session->master, keys, size)) > 0;) {
        keys += taken;
        size -= (size_t)taken;
    }
}

void session_pass_output(Session *session)
{
    if (session->transcript)
        transcript_replay(g_steal_pointer(&session->transcript), session->tty);
    tty_copy_from(session->tty, session->master);
}
