#include "ui/monitor/console.h"

#include <unistd.h>

#include "ui/monitor/screen.h"
#include "ui/monitor/status.h"
#include "ui/monitor/streams.h"

struct Console {
    Tty tty;
    Caretaker *caretaker;
    bool is_diverted; /* so there are streams */
    bool has_screen, has_status;
    Streams streams;
    FullScreen screen;
    StatusArea status;
};

Console *console_open(bool takes_screen, bool wants_status, GError **error)
{
    Tty tty;
    if (!(takes_screen || (wants_status && isatty(STDERR_FILENO))) || !tty_open(&tty, true, NULL)) {
        if (takes_screen)
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NODEV,
                        "--screen needs a terminal that can place its cursor, and finds none.\n"
                        "Check TERM, or leave the option out and use the page.");
        return NULL;
    }
    Console *console = g_new(Console, 1);
    *console = (Console){tty, .has_status = wants_status && tty_is_behind(&tty, STDERR_FILENO)};
    if (takes_screen)
        console->is_diverted = streams_divert(&console->streams, &console->tty, error);
    if (console->is_diverted == takes_screen)
        console->caretaker =
            caretaker_start(&console->tty, takes_screen ? console->streams.master : -1);
    console->status = (StatusArea){&console->tty, console->caretaker};
    if (console->caretaker)
        return console;
    console_close(console);
    return NULL;
}

void console_start(Console *console, Board *board, const char *url)
{
    console->screen = (FullScreen){&console->tty, console->caretaker, board, .url = url};
    if (console->is_diverted && tty_is_ours(&console->tty) && screen_open(&console->screen)) {
        console->has_screen = true;
        streams_hold_output(&console->streams);
        console->screen.transcript = console->streams.transcript;
    }
}

static void leave_screen(Console *console)
{
    screen_close(&console->screen);
    console->has_screen = false;
    streams_pass_output(&console->streams);
}

static void await_keys(Console *console, const Picture *picture, int stop_fd, int timeout_ms)
{
    struct pollfd watched[] = {{console->screen.is_shown ? console->tty.fd : -1, POLLIN, 0},
                               {stop_fd, POLLIN, 0}};
    poll(watched, G_N_ELEMENTS(watched), timeout_ms);
    if (watched[0].revents &&
        (watched[0].revents != POLLIN || !screen_take_keys(&console->screen, picture)))
        leave_screen(console);
    else if (watched[0].revents && !console->screen.is_shown)
        poll(&watched[1], 1, timeout_ms); /* Ctrl-Z takes a moment to stop this thread. */
}

static void pass_streams(Console *console, int stop_fd, int timeout_ms)
{
    int64_t end_ms = g_get_monotonic_time() / 1000 + timeout_ms;
    for (; timeout_ms > 0; timeout_ms = (int)(end_ms - g_get_monotonic_time() / 1000)) {
        struct pollfd watched[] = {{stop_fd, POLLIN, 0}, {-1}, {-1}};
        if (console->is_diverted) {
            watched[1] = (struct pollfd){console->streams.master, POLLIN, 0};
            watched[2] = streams_await_input(&console->streams);
        }
        if (poll(watched, G_N_ELEMENTS(watched), timeout_ms) <= 0 || watched[0].revents)
            return;
        if (watched[1].revents)
            streams_pass_output(&console->streams);
        if (watched[2].revents)
            streams_pass_input(&console->streams);
    }
}

void console_show(Console *console, const Picture *picture, int stop_fd, int timeout_ms)
{
    if (console->has_screen) {
        screen_draw(&console->screen, picture);
        await_keys(console, picture, stop_fd, timeout_ms);
        return;
    }
    if (console->has_status)
        status_show(&console->status, console->screen.board, picture, console->screen.url);
    pass_streams(console, stop_fd, timeout_ms);
}

void console_close(Console *console)
{
    if (console->has_screen)
        leave_screen(console);
    if (console->caretaker)
        status_withdraw(&console->status);
    if (console->is_diverted)
        streams_close(&console->streams);
    if (console->has_status)
        status_start_line(&console->status);
    g_clear_pointer(&console->caretaker, caretaker_dismiss);
    tty_close(&console->tty);
    g_free(console);
}
