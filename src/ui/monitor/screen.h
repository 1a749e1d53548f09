/* The full screen of `dwell monitor --screen`. */
#pragma once

#include "ui/monitor/caretaker.h"
#include "ui/monitor/charts.h"
#include "ui/top/live/transcript.h"

typedef struct {
    const Tty *tty;
    Caretaker *caretaker;
    Board *board;
    Transcript *transcript;
    const char *url;
    /* The rest starts as zeros. */
    int tab;
    int first_line; /* of a list */
    Window ranks, receivers;
    bool is_shown; /* false while the terminal is given back */
} FullScreen;

bool screen_open(FullScreen *screen);
void screen_close(FullScreen *screen);

void screen_draw(FullScreen *screen, const Picture *picture);

/* Returns false if the user has left the screen. */
bool screen_take_keys(FullScreen *screen, const Picture *picture);
