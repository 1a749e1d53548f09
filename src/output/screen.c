#include "output/screen.h"

#include "output/text.h"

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
