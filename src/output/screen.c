#include "output/screen.h"

#include <math.h>

#include "output/text.h"

#define LABEL_WIDTH 15

void screen_put_heading(Terminal *terminal, const char *heading, const char *remark)
{
    terminal_end_line(terminal);
    terminal_put(terminal, STYLE_STRONG, heading);
    terminal_move_to(terminal, terminal->column + SCREEN_GAP);
    if (terminal->column + text_width(remark) <= terminal->width)
        terminal_put(terminal, STYLE_FAINT, remark);
    terminal_end_line(terminal);
}

void screen_put_fact(Terminal *terminal, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *fact = text_escape(raw);
    const char *separator = terminal->glyphs->separator;
    if (terminal->column + text_width(separator) + text_width(fact) > terminal->width &&
        terminal->column > 0)
        terminal_end_line(terminal);
    if (terminal->column > 0)
        terminal_put(terminal, STYLE_FAINT, separator);
    terminal_move_to(terminal, SCREEN_INDENT);
    terminal_put(terminal, style, fact);
}

void screen_put_bar(Terminal *terminal, Style style, double fill, int width)
{
    g_autoptr(GString) bar = g_string_new(NULL);
    for (long eighths = MAX(lround(fill * width * 8), 1); eighths > 0; eighths -= 8)
        g_string_append(bar, terminal->glyphs->bar[MIN(eighths, 8) - 1]);
    int end = terminal->column + width;
    terminal_put(terminal, style, bar->str);
    terminal_move_to(terminal, end);
}

void screen_line_add(ScreenLine *line, const char *raw_name, const char *figure)
{
    Terminal *terminal = line->terminal;
    const Glyphs *glyphs = terminal->glyphs;
    g_autofree char *name = text_escape(raw_name);
    g_autofree char *fitted = text_shorten_function(name, terminal->width / 3, glyphs->ellipsis);
    int width = text_width(glyphs->separator) + text_width(fitted) + 1 + text_width(figure);
    if (line->facts++ == 0) {
        terminal_move_to(terminal, SCREEN_INDENT);
        terminal_put(terminal, STYLE_FAINT, line->label);
        terminal_move_to(terminal, SCREEN_INDENT + LABEL_WIDTH);
    } else if (terminal->column + width <= terminal->width) {
        terminal_put(terminal, STYLE_FAINT, glyphs->separator);
    } else {
        return;
    }
    terminal_put(terminal, STYLE_PLAIN, fitted);
    terminal_move_to(terminal, terminal->column + 1);
    terminal_put(terminal, STYLE_ACCENT, figure);
}

void screen_line_end(const ScreenLine *line)
{
    if (line->facts > 0)
        terminal_end_line(line->terminal);
}
