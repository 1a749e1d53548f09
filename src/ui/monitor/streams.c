#include "ui/monitor/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pty.h>
#include <unistd.h>

bool streams_divert(Streams *streams, const Tty *tty, GError **error)
{
    *streams = (Streams){tty, .input = -1, .own_stderr = -1};
    struct termios modes = tty->first_modes;
    modes.c_oflag &= ~(tcflag_t)OPOST; /* The real terminal will do that. */
    struct winsize size = {0};
    ioctl(tty->fd, TIOCGWINSZ, &size);
    /* A pipe, since a launcher reads a terminal only if it is the one that controls it. */
    int input[2] = {-1, -1};
    if (openpty(&streams->master, &streams->slave, NULL, &modes, &size) != 0 ||
        (tty_is_behind(tty, STDIN_FILENO) && pipe2(input, O_CLOEXEC) != 0)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_IO,
                    "cannot give the job a terminal of its own: %s.\nLeave out --screen.",
                    g_strerror(errno));
        return false;
    }
    fcntl(streams->master, F_SETFD, FD_CLOEXEC);
    fcntl(streams->slave, F_SETFD, FD_CLOEXEC);
    fcntl(streams->master, F_SETFL, O_NONBLOCK);
    if ((streams->input = input[1]) >= 0) {
        dup2(input[0], STDIN_FILENO);
        close(input[0]);
    }
    if (tty_is_behind(tty, STDOUT_FILENO))
        dup2(streams->slave, STDOUT_FILENO);
    if (tty_is_behind(tty, STDERR_FILENO)) {
        streams->own_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        dup2(streams->slave, STDERR_FILENO);
    }
    return true;
}

void streams_hold_output(Streams *streams)
{
    streams->transcript = transcript_new(streams->master);
}

void streams_pass_output(Streams *streams)
{
    if (streams->transcript)
        transcript_replay(g_steal_pointer(&streams->transcript), streams->tty);
    tty_copy_from(streams->tty, streams->master);
}

static bool input_is_full(const Streams *streams)
{
    return poll(&(struct pollfd){streams->input, POLLOUT, 0}, 1, 0) == 0;
}

struct pollfd streams_await_input(const Streams *streams)
{
    bool can_pass = streams->input >= 0 && tty_is_ours(streams->tty) && !input_is_full(streams);
    return (struct pollfd){can_pass ? streams->tty->fd : -1, POLLIN, 0};
}

void streams_pass_input(Streams *streams)
{
    char bytes[PIPE_BUF];
    ssize_t size = read(streams->tty->fd, bytes, sizeof bytes);
    if (size < 0 && (errno == EAGAIN || !tty_is_ours(streams->tty)))
        return;
    if (size <= 0 || write(streams->input, bytes, (size_t)size) < 0) {
        close(streams->input);
        streams->input = -1;
    }
}

void streams_close(Streams *streams)
{
    if (streams->own_stderr >= 0)
        dup2(streams->own_stderr, STDERR_FILENO);
    streams_pass_output(streams);
    const int own[] = {streams->master, streams->slave, streams->input, streams->own_stderr};
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        if (own[i] >= 0)
            close(own[i]);
}
