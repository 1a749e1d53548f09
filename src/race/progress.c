#include "race/progress.h"

#include <unistd.h>

#include "analysis/units.h"
#include "output/screen.h"
#include "output/text.h"
#include "record/clock.h"

#define BAR_WIDTH 20
#define REDRAW_NS (100 * NS_PER_MS)
#define CLEAR_LINE "\r\033[K"

void progress_bar_show(ProgressBar *bar, const RaceProgress *progress)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns - bar->drawn_ns < REDRAW_NS || tcgetpgrp(STDERR_FILENO) != getpgrp() ||
        g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return;
    bar->drawn_ns = now_ns;
    g_autoptr(Terminal) terminal = terminal_new(stderr, 0);
    const char *separator = terminal->glyphs->separator;
    terminal_put(terminal, STYLE_FAINT, "[");
    screen_put_bar(terminal, STYLE_ACCENT, progress->done, BAR_WIDTH);
    terminal_put(terminal, STYLE_FAINT, "] ");

    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s, round %s", progress->stage, units_count(progress->round).text);
    if (progress->left_ns > 0)
        g_string_append_printf(text, "%sup to %s s left", separator,
                               units_count(progress->left_ns / NS_PER_SECOND + 1).text);
    g_autofree char *fitted =
        text_cut_end(text->str, terminal->width - terminal->column - 1, terminal->glyphs->ellipsis);
    terminal_put(terminal, STYLE_PLAIN, fitted);
    fprintf(stderr, CLEAR_LINE "%s", terminal->line->str);
}

void progress_bar_clear(ProgressBar *bar)
{
    if (bar->drawn_ns)
        fputs(CLEAR_LINE, stderr);
    bar->drawn_ns = 0;
}
