/* Waits for keys, signals and news of the recording, and reads the result again as it grows. */
#pragma once

#include <sys/stat.h>

#include "ui/top/browser.h"

typedef struct {
    const Tty *tty;
    SignalRelay *relay;
    Browser *browser;
    const char *path;
    int terminal_signals; /* a signalfd for those of job control and resizing */
    bool has_screen;
    bool has_keyboard;
    bool is_in_front; /* rather than continued with `bg` */
    bool is_stopping; /* the program has been told to stop */
    int64_t next_reading_us;
    struct stat last_read;
} Loop;

/* Blocks more signals, so call it only once the program has been started. */
void loop_init(Loop *loop, const Tty *tty, SignalRelay *relay, Browser *browser, const char *path);
void loop_deinit(Loop *loop);

/* Shows the screen until the user or a signal ends it. False if it could not be shown. */
bool loop_show_screen(Loop *loop);

/* Joins the program's terminal to the user's, until the session has ended. */
void loop_await_end(Loop *loop);
