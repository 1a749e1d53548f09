/* The summary's section about the program's own regions, marks and counters. */
#include "analysis/regions/sums.h"
#include "output/summary/sections.h"
#include "output/text.h"

#define MOST_ROWS 5
#define MOST_FACTS 4
#define COUNT_WIDTH 11

static void put_row(Terminal *terminal, Style style, const char *count, const Figure times[4],
                    const char *raw_name)
{
    terminal_move_to(terminal, SCREEN_INDENT);
    for (int i = 0; i < 4; i++)
        terminal_put_right(terminal, style, times[i].text,
                           SCREEN_TIME_WIDTH + (i ? SCREEN_GAP : 0));
    terminal_put_right(terminal, style, count, SCREEN_GAP + COUNT_WIDTH);
    terminal_move_to(terminal, terminal->column + SCREEN_GAP);
    g_autofree char *name = text_escape(raw_name);
    g_autofree char *fitted =
        text_cut_end(name, MAX(terminal->width - terminal->column, 8), terminal->glyphs->ellipsis);
    terminal_put(terminal, style, fitted);
    terminal_end_line(terminal);
}

static Figure length_figure(int64_t ns)
{
    return ns == STORE_UNKNOWN ? (Figure){"-"} : units_time(ns);
}

static void put_lengths(Terminal *terminal, const GArray *sums)
{
    unsigned rows = 0;
    for (unsigned i = 0; i < sums->len; i++) {
        const RegionSum *sum = region_sum_at(sums, i);
        if (!region_has_length(sum->region->kind) || rows++ >= MOST_ROWS)
            continue;
        if (rows == 1)
            put_row(terminal, STYLE_FAINT, "count",
                    (Figure[]){{"total"}, {"self"}, {"median"}, {"p99"}}, "");
        Figure times[] = {units_time(sum->total.total_ns), units_time(sum->total.self_ns),
                          length_figure(sum->median_ns), length_figure(sum->p99_ns)};
        put_row(terminal, STYLE_PLAIN,
                sum->total.count ? units_count(sum->total.count).text : "open", times,
                sum->region->name);
    }
    if (rows > MOST_ROWS) {
        screen_put_fact(terminal, STYLE_FAINT, "%s more in --view regions",
                        units_count(rows - MOST_ROWS).text);
        terminal_end_line(terminal);
    }
}

static void put_instants(Terminal *terminal, const GArray *sums)
{
    ScreenLine marks = {.terminal = terminal, .label = "marks"};
    for (unsigned i = 0; i < sums->len && marks.facts < MOST_FACTS; i++)
        if (region_sum_at(sums, i)->region->kind == STORE_REGION_MARK)
            screen_line_add(&marks, region_sum_at(sums, i)->region->name,
                            units_count(region_sum_at(sums, i)->total.count).text);
    screen_line_end(&marks);
    ScreenLine counters = {.terminal = terminal, .label = "last values"};
    for (unsigned i = 0; i < sums->len && counters.facts < MOST_FACTS; i++)
        if (region_sum_at(sums, i)->region->kind == STORE_REGION_COUNTER)
            screen_line_add(&counters, region_sum_at(sums, i)->region->name,
                            units_number(region_sum_at(sums, i)->total.last_value).text);
    screen_line_end(&counters);
}

void screen_put_regions(const Screen *screen)
{
    const Selection *selection = screen->selection;
    g_autoptr(GArray) sums = region_sums_by_name(selection);
    if (sums->len == 0 ||
        (sums->len == 1 && region_sum_at(sums, 0)->region->kind == STORE_REGION_STRAY_END))
        return;
    bool is_wider = selection->has_range || selection->matched[FILTER_FUNCTION] ||
                    selection->matched[FILTER_MODULE];
    screen_put_heading(screen->terminal, "Regions",
                       is_wider ? "elapsed time, in all stacks over the whole run"
                                : "elapsed time");
    put_lengths(screen->terminal, sums);
    put_instants(screen->terminal, sums);
}
