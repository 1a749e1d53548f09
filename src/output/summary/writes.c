/* The summary's section on watched variables. */
#include "analysis/hardware/writes.h"
#include "output/summary/sections.h"
#include "output/text.h"

#define MOST_WRITERS 6
#define LEAST_WRITERS 2
#define COUNT_WIDTH 12

static void put_place(const Screen *screen, ResultFrame place)
{
    Terminal *terminal = screen->terminal;
    const char *ellipsis = terminal->glyphs->ellipsis;
    int room = MAX((terminal->width - terminal->column - SCREEN_GAP) / 2, 1);
    g_autofree char *name = text_escape(screen->result->functions[place.function_id].name);
    g_autofree char *function = text_shorten_function(name, room, ellipsis);
    terminal_put(terminal, STYLE_PLAIN, function);
    if (!place.line || !place.file_id)
        return;
    terminal_move_to(terminal, terminal->column + SCREEN_GAP);
    g_autofree char *line = text_source_line(screen->result->files[place.file_id].path, place.line);
    g_autofree char *fitted = text_shorten_source_line(line, room, ellipsis);
    terminal_put(terminal, STYLE_FAINT, fitted);
}

static void put_writer(const Screen *screen, const Writer *writer, int64_t all)
{
    Terminal *terminal = screen->terminal;
    terminal_move_to(terminal, SCREEN_INDENT);
    terminal_put_right(terminal, STYLE_ACCENT, units_share(share_of(writer->writes, all)).text,
                       SCREEN_SHARE_WIDTH);
    terminal_put_right(terminal, STYLE_PLAIN, units_count(writer->writes).text, COUNT_WIDTH);
    terminal_move_to(terminal, terminal->column + SCREEN_GAP);
    if (writer->caller.function_id) {
        put_place(screen, (ResultFrame){writer->place.function_id});
        terminal_put(terminal, STYLE_FAINT, " for ");
    }
    put_place(screen, writer->caller.function_id ? writer->caller : writer->place);
    terminal_end_line(terminal);
}

static void put_variable(const Screen *screen, const Event *event, unsigned most_writers)
{
    Terminal *terminal = screen->terminal;
    g_autoptr(GArray) writers = writes_writers(screen->selection, event, NULL);
    if (!writers || event->count < 0)
        return;
    bool is_filtered = selection_is_filtered(screen->selection);
    int64_t all = is_filtered ? 0 : event->count;
    for (unsigned i = 0; is_filtered && i < writers->len; i++)
        all += g_array_index(writers, Writer, i).writes;
    g_autofree char *name = text_escape(writes_variable(event));
    g_autofree char *fitted = text_cut_start(name, terminal->width / 2, terminal->glyphs->ellipsis);
    g_autofree char *heading = g_strdup_printf("%s %s to %s", units_count(all).text,
                                               all == 1 ? "write" : "writes", fitted);
    g_autofree char *remark =
        g_strconcat(event->sees_kernel ? "" : "in user code; ",
                    writers->len > most_writers ? "more lines" : "more", " in --view writes", NULL);
    screen_put_heading(terminal, heading, remark);
    for (unsigned i = 0; i < MIN(writers->len, most_writers); i++)
        put_writer(screen, &g_array_index(writers, Writer, i), all);
}

void screen_put_writes(const Screen *screen)
{
    g_autoptr(GArray) events = writes_events(screen->selection);
    for (unsigned i = 0; i < events->len; i++)
        put_variable(screen, event_at(events, i), MAX(MOST_WRITERS / events->len, LEAST_WRITERS));
}
