/* What ran, how it ended, and how long it took. */
#include <string.h>

#include "analysis/timeless.h"
#include "analysis/units.h"
#include "output/summary/sections.h"
#include "output/text.h"

static char *describe_ending(const StoreRun *run)
{
    const char *signal = run->exit_signal > 0 ? sigabbrev_np((int)run->exit_signal) : NULL;
    if (run->imported_format)
        return g_strdup("imported");
    if (signal)
        return g_strdup_printf("killed by SIG%s", signal);
    if (run->exit_status != STORE_UNKNOWN)
        return g_strdup_printf("exit status %" G_GINT64_FORMAT, run->exit_status);
    if (run->finished == 1 && run->scope)
        return g_strdup("complete");
    return g_strdup(run->finished == 1 ? "no exit seen" : "unfinished");
}

static void put_command(const Screen *screen)
{
    Terminal *terminal = screen->terminal;
    const Glyphs *glyphs = terminal->glyphs;
    const StoreRun *run = &screen->result->run;
    g_autofree char *command = text_escape(run->command ? run->command : screen->result->path);
    g_autofree char *ending = describe_ending(run);
    terminal_put(terminal, STYLE_ACCENT, "Dwell  ");
    int room =
        terminal->width - terminal->column - text_width(glyphs->separator) - text_width(ending);
    g_autofree char *fitted = text_cut_end(command, room, glyphs->ellipsis);
    terminal_put(terminal, STYLE_STRONG, fitted);
    screen_put_fact(terminal, run->exit_status > 0 ? STYLE_FAILURE : STYLE_PLAIN, "%s", ending);
    terminal_end_line(terminal);
}

static void put_totals(const Screen *screen)
{
    Terminal *terminal = screen->terminal;
    const StoreRun *run = &screen->result->run;
    int64_t cpu_ns = screen->selection->whole_run.amount;
    int64_t threads = screen->quality.threads, processes = screen->quality.processes;
    if (run->elapsed_ns != STORE_UNKNOWN)
        screen_put_fact(terminal, STYLE_PLAIN, "%s elapsed", units_time(run->elapsed_ns).text);
    if (selection_is_filtered(screen->selection))
        screen_put_fact(terminal, STYLE_WARNING, "filtered to %s of %s CPU",
                        units_time(screen->selection->kept.amount).text, units_time(cpu_ns).text);
    else if (run->elapsed_ns <= 0 && cpu_ns > 0)
        screen_put_fact(terminal, STYLE_PLAIN, "%s CPU", units_time(cpu_ns).text);
    else if (run->elapsed_ns > 0 && result_has_cpu_time(screen->result))
        screen_put_fact(terminal, STYLE_PLAIN, "%s CPU (%s cores)", units_time(cpu_ns).text,
                        units_ratio(share_of(cpu_ns, run->elapsed_ns)).text);
    if (processes > 1)
        screen_put_fact(terminal, STYLE_PLAIN, "%s processes", units_count(processes).text);
    if (threads > processes)
        screen_put_fact(terminal, STYLE_PLAIN, "%s threads", units_count(threads).text);
    terminal_end_line(terminal);
}

void screen_put_title(const Screen *screen)
{
    put_command(screen);
    put_totals(screen);
}
