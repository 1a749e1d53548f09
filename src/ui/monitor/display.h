/* All that `dwell monitor` shows of a running job: the terminal, the page and /metrics. It reads the
 * board from threads of its own, which take no signals. */
#pragma once

#include "cluster/front/board.h"

typedef struct {
    char *address;
    char *port;
    char *token_path;
    gboolean takes_screen;
    gboolean opens_browser;
    bool is_quiet; /* the caller's -q */
} DisplayOptions;

/* Adds --listen, --port, --token-file, --screen and --browser, which fill in `options`. */
void display_add_options(GOptionContext *context, DisplayOptions *options);
void display_options_clear(DisplayOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DisplayOptions, display_options_clear)

typedef struct Display Display;

/* Call it just before the launcher is started: with --screen it replaces those standard streams
 * that lead to the terminal, for the launcher to inherit. At a terminal it has a child process of
 * its own. `command` names the job. */
Display *display_start(const DisplayOptions *options, Board *board, char *const *command,
                       GError **error);

/* Call it once the launcher has ended, before printing anything: it gives the terminal back. */
void display_end_job(Display *display, int exit_status);

/* Tells an open page where the result is, or with NULL that there is none, and frees the display. */
void display_stop(Display *display, const char *result_path);
