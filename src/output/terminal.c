#include "output/terminal.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "output/text.h"

#define LEAST_WIDTH 40
#define WIDEST_PARAGRAPH 120

static const Glyphs unicode = {
    .ellipsis = "…",
    .separator = " · ",
    .arrow = "→",
    .plus_minus = "±",
    .branch = "├ ",
    .last_branch = "└ ",
    .trunk = "│ ",
    .only_child = "↳ ",
    .shades = {"█", "▓", "▒", "░", "·"},
    .upright = "│",
    .level = "─",
    .top_corner = "┌",
    .bottom_corner = "└",
    .arrowhead = "→",
    .up = "↑",
    .down = "↓",
    .gap = "⋮",
    .bar = {"▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"},
};

static const Glyphs ascii = {
    .ellipsis = "...",
    .separator = ", ",
    .arrow = ">",
    .plus_minus = "+-",
    .branch = "+ ",
    .last_branch = "` ",
    .trunk = "| ",
    .only_child = "> ",
    .shades = {"M", "F", "I", "B", "."},
    .upright = "|",
    .level = "-",
    .top_corner = ",",
    .bottom_corner = "`",
    .arrowhead = ">",
    .up = "^",
    .down = "v",
    .gap = ":",
    .bar = {"", "", "", "#", "#", "#", "#", "#"},
};

static const char *const colours[] = {
    [STYLE_STRONG] = "\033[1m",   [STYLE_FAINT] = "\033[2m",      [STYLE_ACCENT] = "\033[36m",
    [STYLE_WARNING] = "\033[33m", [STYLE_FAILURE] = "\033[1;31m", [STYLE_GREEN] = "\033[32m",
    [STYLE_PURPLE] = "\033[35m",
};

static int find_width(int fd, int default_width)
{
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
        return size.ws_col;
    const char *columns = g_getenv("COLUMNS");
    gint64 width;
    bool is_given = columns && g_ascii_string_to_signed(columns, 10, 1, 10000, &width, NULL);
    return is_given ? (int)width : default_width;
}

Terminal *terminal_new(FILE *out, int default_width)
{
    const char *no_colour = g_getenv("NO_COLOR");
    int width = find_width(fileno(out), default_width);
    Terminal *terminal = g_new(Terminal, 1);
    *terminal = (Terminal){
        .out = out,
        .width = MAX(width, LEAST_WIDTH),
        .colour = isatty(fileno(out)) && !(no_colour && *no_colour) &&
                  g_strcmp0(g_getenv("TERM"), "dumb") != 0,
        .glyphs = g_get_charset(NULL) ? &unicode : &ascii,
        .line = g_string_new(NULL),
    };
    return terminal;
}

static void span_clear(void *span)
{
    g_free(((TerminalSpan *)span)->text);
}

Terminal *terminal_new_kept(int width)
{
    Terminal *terminal = terminal_new(stdout, width);
    terminal->out = NULL;
    terminal->width = MAX(width, LEAST_WIDTH);
    terminal->spans = g_array_new(false, false, sizeof(TerminalSpan));
    g_array_set_clear_func(terminal->spans, span_clear);
    return terminal;
}

void terminal_free(Terminal *terminal)
{
    g_clear_pointer(&terminal->spans, g_array_unref);
    g_string_free(terminal->line, true);
    g_free(terminal);
}

void terminal_put(Terminal *terminal, Style style, const char *text)
{
    if (!*text)
        return;
    for (; terminal->owed_spaces > 0; terminal->owed_spaces--)
        g_string_append_c(terminal->line, ' ');
    g_autofree char *safe = text_escape(text);
    if (terminal->spans)
        g_array_append_vals(
            terminal->spans,
            (&(TerminalSpan){terminal->lines, terminal->column, style, g_strdup(safe)}), 1);
    else if (terminal->colour && style != STYLE_PLAIN)
        g_string_append_printf(terminal->line, "%s%s\033[0m", colours[style], safe);
    else
        g_string_append(terminal->line, safe);
    terminal->column += text_width(safe);
}

void terminal_put_right(Terminal *terminal, Style style, const char *text, int width)
{
    terminal_move_to(terminal, terminal->column + width - text_width(text));
    terminal_put(terminal, style, text);
}

void terminal_move_to(Terminal *terminal, int column)
{
    terminal->owed_spaces += MAX(column - terminal->column, 0);
    terminal->column = MAX(column, terminal->column);
}

void terminal_end_line(Terminal *terminal)
{
    terminal->lines++;
    if (terminal->out)
        fputs(g_string_append_c(terminal->line, '\n')->str, terminal->out);
    g_string_truncate(terminal->line, 0);
    terminal->column = terminal->owed_spaces = 0;
}

static const char *word_end(const char *word)
{
    const char *closing = *word == '`' ? strchr(word + 1, '`') : NULL;
    return strchrnul(closing ? closing : word, ' ');
}

void terminal_paragraph(Terminal *terminal, Style style, const char *text)
{
    g_autofree char *safe = text_escape(text);
    int indent = terminal->column, width = MIN(terminal->width, WIDEST_PARAGRAPH);
    /* A command to copy follows the last colon, and has no full stop. It gets a line to itself
     * rather than be split. */
    bool is_prose = g_str_has_suffix(safe, ".") && !g_str_has_suffix(safe, "...");
    const char *colon = is_prose ? NULL : g_strrstr(safe, ": ");
    for (const char *at = safe; *at; at += strspn(at, " ")) {
        g_autofree char *word = g_strndup(at, word_end(at) - at);
        int needed = text_width(colon && at == colon + 2 ? at : word);
        if (terminal->column > indent && terminal->column + 1 + needed > width)
            terminal_end_line(terminal);
        terminal_move_to(terminal, terminal->column > indent ? terminal->column + 1 : indent);
        terminal_put(terminal, style, word);
        at += strlen(word);
    }
    terminal_end_line(terminal);
}

void terminal_warnings(Terminal *terminal, const GPtrArray *warnings)
{
    for (unsigned i = 0; i < warnings->len; i++) {
        terminal_put(terminal, STYLE_WARNING, "! ");
        terminal_paragraph(terminal, STYLE_PLAIN, warnings->pdata[i]);
    }
}
