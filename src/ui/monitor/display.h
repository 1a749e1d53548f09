/* All that `dwell monitor` shows of a running job: the terminal, the page and /metrics. It reads
 * the board from threads of its own, which take no signals. */
#pragma once

#include "cluster/front/board.h"

typedef struct {
    char *address;
    char *port;
    char *token_path;
    char *patience;
    gboolean takes_screen;
    gboolean hides_status;
    gboolean opens_browser;
    bool is_quiet; /* the caller's -q */
} DisplayOptions;

/* What is wrong with the call, for the caller to free; or NULL. */
char *display_check_options(const DisplayOptions *options);
void display_options_clear(DisplayOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DisplayOptions, display_options_clear)

typedef struct Display Display;

/* Call it before forking the launcher: with --screen it replaces those standard streams that lead
 * to the terminal, for the launcher to inherit. It starts no thread, but at a terminal it has a
 * child process. `options` and `command` must outlive it. */
Display *display_open(const DisplayOptions *options, char *const *command, GError **error);

/* The board must outlive the display. */
bool display_start(Display *display, Board *board, GError **error);

/* Writes a notice on stderr, after "dwell: ". Any thread may. */
void display_say(Display *display, const char *text);

/* Call it once the launcher has ended, before printing anything: it gives the terminal back. */
void display_end_job(Display *display, int exit_status);

/* Tells an open page where the result is, or with NULL that there is none, and frees the display.
 * It may come at any time after display_open. */
void display_stop(Display *display, const char *result_path);
