#include "ui/top/loop.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "ui/top/keys.h"
#include "ui/top/layout.h"

#define GLANCE_MS 100 /* between looks at whether there is anything new */
#define SHORTEST_INTERVAL_US 700000
/* The screen rests this many times as long as a reading took, so it uses 1/31 of a CPU at most. */
#define REST_FACTOR 30

void loop_init(Loop *loop, const Tty *tty, SignalRelay *relay, Browser *browser, const char *path)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGWINCH);
    sigaddset(&signals, SIGCONT); /* After SIGSTOP, others may have drawn over the screen. */
    struct sigaction on_stop = {0};
    sigaction(SIGTSTP, NULL, &on_stop);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    if (on_stop.sa_handler != SIG_IGN && !sigismember(&blocked, SIGTSTP))
        sigaddset(&signals, SIGTSTP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    *loop = (Loop){tty,
                   relay,
                   browser,
                   path,
                   signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
                   .has_keyboard = true,
                   .is_in_front = true};
}

void loop_deinit(Loop *loop)
{
    close(loop->terminal_signals);
}

/* Returns once the shell has let this process go on. */
static void stop_self(bool with_group)
{
    sigset_t stop, before;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    struct sigaction of_curses;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &of_curses);
    kill(with_group ? 0 : getpid(), SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
    sigaction(SIGTSTP, &of_curses, NULL);
}

static void suspend(Loop *loop, bool with_group)
{
    if (loop->has_screen)
        canvas_suspend();
    else
        tty_restore(loop->tty);
    stop_self(with_group);
    Session *session = loop->browser->session;
    if (session) {
        session->is_stopped = loop->is_stopping = false;
        session_signal(session, SIGCONT);
    }
    loop->is_in_front = false;
}

/* A shell's `fg` sends no signal to a job that is running. Returns whether it has just come. */
static bool come_to_front(Loop *loop)
{
    if (loop->is_in_front || !(loop->is_in_front = tty_is_ours(loop->tty)))
        return false;
    if (loop->browser->session)
        session_copy_size(loop->browser->session);
    if (loop->has_screen)
        canvas_reset();
    else if (loop->has_keyboard)
        tty_pass_keys(loop->tty);
    return true;
}

static void take_signals(Loop *loop)
{
    Session *session = loop->browser->session;
    pid_t recorder = session ? session->recorder : 0;
    for (int number = 0; (number = signal_relay_next_for_group(loop->relay, recorder));)
        if (signal_asks_to_end(number))
            loop->browser->mode = MODE_LEAVING;

    for (struct signalfd_siginfo signal;
         read(loop->terminal_signals, &signal, sizeof signal) > 0;) {
        if (signal.ssi_signo != SIGTSTP) {
            if (session)
                session_copy_size(session);
            if (loop->has_screen && loop->is_in_front)
                canvas_reset();
        } else if (session && session->program_runs) {
            /* This process follows when it hears that they have stopped. */
            session_signal(session, SIGTSTP);
            loop->is_stopping = true;
        } else {
            suspend(loop, false);
        }
    }
}

static void pass_keys(Loop *loop)
{
    char keys[1024];
    ssize_t size = read(loop->tty->fd, keys, sizeof keys);
    if (size <= 0) {
        loop->has_keyboard = size < 0 && (errno == EAGAIN || errno == EINTR);
        return;
    }
    const char *stop = loop->has_screen ? memchr(keys, KEYS_STOP_TYPING, (size_t)size) : NULL;
    session_type(loop->browser->session, keys, (size_t)(stop ? stop - keys : size));
    if (stop)
        loop->browser->mode = MODE_BROWSING;
}

static void take_keys(Loop *loop)
{
    Browser *browser = loop->browser;
    if (!loop->has_screen || browser->mode == MODE_TYPING) {
        pass_keys(loop);
        return;
    }
    for (gunichar key = 0; browser->mode != MODE_TYPING && browser->mode != MODE_LEAVING &&
                           (key = canvas_next_key());)
        keys_press(browser, key);
}

static void take_news(Loop *loop)
{
    Browser *browser = loop->browser;
    Session *session = browser->session;
    session_take_news(session);
    if (session->is_stopped || (loop->is_stopping && session->has_ended))
        suspend(loop, !loop->is_stopping);
    if (session->is_recorded) {
        loop->next_reading_us = 0;
        loop->last_read = (struct stat){0};
    }
    if (!session->program_runs && browser->mode == MODE_TYPING) {
        browser->mode = MODE_BROWSING;
        browser->remark = "The program has ended.";
    }
    if (!session->program_runs && browser->mode == MODE_ASKING)
        browser->mode = MODE_LEAVING;
}

/* Returns whether anything happened. */
static bool take_events(Loop *loop, int timeout_ms)
{
    Session *session = loop->browser->session;
    enum {
        KEYS,
        NEWS,
        OUTPUT
    };
    struct pollfd watched[] = {
        [KEYS] = {loop->has_keyboard && loop->is_in_front ? loop->tty->fd : -1, POLLIN, 0},
        [NEWS] = {session && !session->has_ended ? session->socket : -1, POLLIN, 0},
        [OUTPUT] = {session && !loop->has_screen ? session->master : -1, POLLIN, 0},
        {loop->relay->fd, POLLIN, 0},
        {loop->terminal_signals, POLLIN, 0},
    };
    if (poll(watched, G_N_ELEMENTS(watched), loop->is_in_front ? timeout_ms : GLANCE_MS) <= 0)
        return come_to_front(loop);
    if (watched[KEYS].revents & (POLLHUP | POLLERR | POLLNVAL))
        loop->has_keyboard = false;
    else if (watched[KEYS].revents)
        take_keys(loop);
    if (watched[OUTPUT].revents)
        session_pass_output(session);
    if (session && watched[NEWS].revents)
        take_news(loop);
    take_signals(loop);
    come_to_front(loop);
    return true;
}

static int64_t own_cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * G_USEC_PER_SEC + now.tv_nsec / 1000;
}

static bool result_has_changed(Loop *loop)
{
    struct stat now = {.st_size = -1}, last = loop->last_read;
    stat(loop->path, &now);
    loop->last_read = now;
    return now.st_size != last.st_size || now.st_mtim.tv_sec != last.st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != last.st_mtim.tv_nsec;
}

/* Returns whether it was time to. */
static bool read_result(Loop *loop)
{
    Browser *browser = loop->browser;
    bool may_change =
        browser->session ? browser->session->is_readable : browser->snapshot->is_growing;
    if (!may_change || browser->is_paused || loop->is_stopping ||
        g_get_monotonic_time() < loop->next_reading_us || !result_has_changed(loop))
        return false;
    int64_t before_us = own_cpu_us();
    g_autoptr(GError) error = NULL;
    Snapshot *snapshot = snapshot_read(loop->path, &error);
    g_free(browser->read_failure);
    browser->read_failure = snapshot ? NULL : g_strdup(error->message);
    if (snapshot)
        browser_show(browser, snapshot);
    /* The first figures should not keep the user waiting. */
    int64_t shortest_us = snapshot ? MIN(snapshot->elapsed_ns / 1000, SHORTEST_INTERVAL_US) : 0;
    int64_t rest_us = REST_FACTOR * (own_cpu_us() - before_us);
    browser->interval_us = MAX(rest_us, shortest_us);
    loop->next_reading_us = g_get_monotonic_time() + browser->interval_us;
    return true;
}

bool loop_show_screen(Loop *loop)
{
    Browser *browser = loop->browser;
    if (!(loop->has_screen = canvas_open(loop->tty)))
        return false;
    int64_t output_size = 0;
    bool is_typing = false;
    for (bool is_stale = true; browser->mode != MODE_LEAVING && loop->has_keyboard;) {
        if (!loop->is_in_front) {
            is_stale = take_events(loop, GLANCE_MS);
            continue;
        }
        if (is_typing != (browser->mode == MODE_TYPING))
            canvas_pass_keys(is_typing = !is_typing);
        is_stale |= read_result(loop);
        int64_t size = browser->session ? transcript_size(browser->session->transcript) : 0;
        if (is_stale || size != output_size)
            layout_draw(browser);
        output_size = size;
        is_stale =
            take_events(loop, browser->session || browser->snapshot->is_growing ? GLANCE_MS : -1);
    }
    canvas_close();
    tty_restore(loop->tty);
    loop->has_screen = false;
    return true;
}

void loop_await_end(Loop *loop)
{
    Session *session = loop->browser->session;
    session_pass_output(session);
    /* Otherwise what is typed now is meant for the shell. */
    loop->has_keyboard &= session->program_runs;
    if (loop->has_keyboard)
        tty_pass_keys(loop->tty);
    while (!session->has_ended) {
        take_events(loop, -1);
        if (loop->has_keyboard && !session->program_runs) {
            loop->has_keyboard = false;
            tty_restore(loop->tty);
        }
    }
    session_pass_output(session);
    tty_restore(loop->tty);
}
