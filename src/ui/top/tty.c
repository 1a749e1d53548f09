#include "ui/top/tty.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

#define WAY_OUT "`dwell run` and `dwell report` give the same figures as plain text."

/* More than a terminal holds, yet an end to it while something writes without pause. */
#define MOST_READS_AT_ONCE 64

G_DEFINE_QUARK(dwell_top_error, top_error)

static bool can_place_cursor(int fd)
{
    int problem = 0;
    if (setupterm(NULL, fd, &problem) != OK)
        return false;
    bool can = tigetstr("cup") != NULL;
    del_curterm(cur_term);
    return can;
}

static int find_stream(bool any_stream)
{
    static const int streams[] = {STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO};
    for (size_t i = 0; i < (any_stream ? G_N_ELEMENTS(streams) : 1); i++)
        if (isatty(streams[i]))
            return streams[i];
    return -1;
}

bool tty_open(Tty *tty, bool any_stream, GError **error)
{
    int stream = find_stream(any_stream);
    if (stream < 0) {
        g_set_error(error, TOP_ERROR, 0,
                    "top needs a terminal, and its output is not one.\n" WAY_OUT);
        return false;
    }
    if (!can_place_cursor(stream)) {
        g_set_error(error, TOP_ERROR, 0,
                    "top cannot draw on a terminal of type '%s'. Set TERM, as to xterm.\n" WAY_OUT,
                    g_getenv("TERM") ?: "");
        return false;
    }
    /* The stream may be open for writing only. */
    tty->fd = tcgetsid(stream) > 0 ? open("/dev/tty", O_RDWR | O_CLOEXEC) : -1;
    if (tty->fd < 0)
        tty->fd = fcntl(stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (tcgetattr(tty->fd, &tty->first_modes) == 0)
        return true;
    g_set_error(error, TOP_ERROR, 0, "cannot use the terminal: %s.\n" WAY_OUT, g_strerror(errno));
    return false;
}

void tty_close(Tty *tty)
{
    close(tty->fd);
}

bool tty_is_behind(const Tty *tty, int fd)
{
    unsigned own = 0, other = 0;
    return isatty(fd) && ioctl(tty->fd, TIOCGDEV, &own) == 0 && ioctl(fd, TIOCGDEV, &other) == 0 &&
           own == other;
}

bool tty_is_ours(const Tty *tty)
{
    pid_t in_front = tcgetpgrp(tty->fd);
    return in_front <= 0 || in_front == getpgrp();
}

static void set_modes(const Tty *tty, const struct termios *modes)
{
    if (tty_is_ours(tty))
        tcsetattr(tty->fd, TCSADRAIN, modes);
}

void tty_pass_keys(const Tty *tty)
{
    struct termios modes = tty->first_modes;
    cfmakeraw(&modes);
    modes.c_oflag = tty->first_modes.c_oflag; /* Others in a pipeline write here too. */
    set_modes(tty, &modes);
}

void tty_restore(const Tty *tty)
{
    set_modes(tty, &tty->first_modes);
}

void tty_write(const Tty *tty, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(tty->fd, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){tty->fd, POLLOUT, 0}, 1, -1);
        else if (errno != EINTR)
            return;
    }
}

void tty_copy_from(const Tty *tty, int fd)
{
    char bytes[4096];
    ssize_t size = 0;
    for (int i = 0; i < MOST_READS_AT_ONCE && (size = read(fd, bytes, sizeof bytes)) > 0; i++)
        tty_write(tty, bytes, (size_t)size);
}
