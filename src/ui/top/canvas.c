#include "ui/top/canvas.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <fcntl.h>
#include <math.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "output/text.h"

#define ESCAPE_PATIENCE_MS 40
#define DEFAULT_COLOUR (-1)

static const struct {
    short colour, background;
    attr_t with_colour, without;
} inks[INKS] = {
    [INK_PLAIN] = {DEFAULT_COLOUR, DEFAULT_COLOUR, A_NORMAL, A_NORMAL},
    [INK_STRONG] = {DEFAULT_COLOUR, DEFAULT_COLOUR, A_BOLD, A_BOLD},
    [INK_FAINT] = {DEFAULT_COLOUR, DEFAULT_COLOUR, A_DIM, A_NORMAL},
    [INK_ACCENT] = {COLOR_CYAN, DEFAULT_COLOUR, A_NORMAL, A_NORMAL},
    [INK_WARNING] = {COLOR_YELLOW, DEFAULT_COLOUR, A_NORMAL, A_BOLD},
    [INK_FAILURE] = {COLOR_RED, DEFAULT_COLOUR, A_BOLD, A_BOLD},
    [INK_RUNNING] = {COLOR_GREEN, DEFAULT_COLOUR, A_NORMAL, A_NORMAL},
    [INK_READY] = {COLOR_YELLOW, DEFAULT_COLOUR, A_NORMAL, A_NORMAL},
    [INK_BLOCKED] = {COLOR_BLUE, DEFAULT_COLOUR, A_NORMAL, A_NORMAL},
    [INK_PURPLE] = {COLOR_MAGENTA, DEFAULT_COLOUR, A_NORMAL, A_NORMAL},
    [INK_HEADING] = {COLOR_CYAN, DEFAULT_COLOUR, A_UNDERLINE, A_UNDERLINE},
    [INK_CHOSEN] = {COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE},
};

static struct {
    FILE *file;
    SCREEN *screen;
    const Glyphs *glyphs;
    bool has_colour;
} canvas;

bool canvas_open(const Tty *tty)
{
    /* The size is the terminal's, whatever LINES and COLUMNS were when the shell exported them. */
    use_env(false);
    use_tioctl(true);
    canvas.file = fdopen(fcntl(tty->fd, F_DUPFD_CLOEXEC, 0), "r+");
    canvas.screen = canvas.file ? newterm(NULL, canvas.file, canvas.file) : NULL;
    if (!canvas.screen)
        return false;
    g_autoptr(Terminal) terminal = terminal_new(canvas.file, COLS);
    canvas.glyphs = terminal->glyphs;
    canvas.has_colour =
        terminal->colour && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (short ink = 1; canvas.has_colour && ink < INKS; ink++)
        init_pair(ink, inks[ink].colour, inks[ink].background);
    noecho();
    nonl();
    nodelay(stdscr, true);
    typeahead(-1);
    set_escdelay(ESCAPE_PATIENCE_MS);
    curs_set(0);
    canvas_pass_keys(false);
    return true;
}

void canvas_close(void)
{
    canvas_suspend();
    delscreen(canvas.screen);
    fclose(canvas.file);
}

void canvas_suspend(void)
{
    if (!isendwin())
        endwin();
}

void canvas_reset(void)
{
    struct winsize size;
    if (ioctl(fileno(canvas.file), TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, true);
}

void canvas_pass_keys(bool passing)
{
    keypad(stdscr, !passing);
    if (passing) {
        raw();
    } else {
        noraw();
        cbreak();
    }
}

gunichar canvas_next_key(void)
{
    static const struct {
        wint_t code;
        gunichar key;
    } keys[] = {
        {KEY_UP, PRESS_UP},
        {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP},
        {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},
        {KEY_END, PRESS_END},
        {KEY_BTAB, PRESS_BACK_TAB},
        {KEY_ENTER, PRESS_ENTER},
        {KEY_F(1), '?'},
        {KEY_BACKSPACE, PRESS_BACKSPACE},
    };
    wint_t code = 0;
    int kind = get_wch(&code);
    if (kind == ERR)
        return PRESS_NONE;
    if (kind == OK)
        return code == '\n' ? PRESS_ENTER : code == '\b' ? PRESS_BACKSPACE : code ?: PRESS_OTHER;
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (keys[i].code == code)
            return keys[i].key;
    return PRESS_OTHER;
}

int canvas_width(void)
{
    return COLS;
}

int canvas_height(void)
{
    return LINES;
}

const Glyphs *canvas_glyphs(void)
{
    return canvas.glyphs;
}

const char *canvas_symbol(const char *unicode, const char *ascii)
{
    return g_get_charset(NULL) ? unicode : ascii;
}

void canvas_clear(void)
{
    erase();
}

void canvas_show(void)
{
    refresh();
}

Pen pen_at(int y)
{
    return (Pen){.y = y, .end = COLS};
}

int pen_room(const Pen *pen)
{
    return MAX(pen->end - pen->x, 0);
}

static void dip(const Pen *pen, Ink ink)
{
    if (pen->selected)
        ink = INK_CHOSEN;
    attr_set(canvas.has_colour ? inks[ink].with_colour : inks[ink].without,
             canvas.has_colour ? (short)ink : 0, NULL);
}

/* A character that the locale cannot show, or gives another width, keeps its cells as marks. */
static void put_character(Pen *pen, const char *at)
{
    char alone[8] = {0};
    g_utf8_strncpy(alone, at, 1);
    wchar_t character = (wchar_t)g_utf8_get_char(at);
    int cells = text_width(alone);
    if (wcwidth(character) == cells)
        addnwstr(&character, 1);
    else
        addnstr("??", cells);
    pen->x += cells;
}

void pen_put(Pen *pen, Ink ink, const char *text)
{
    g_autofree char *safe = text_escape(text);
    g_autofree char *fitted = text_cut_end(safe, pen_room(pen), canvas.glyphs->ellipsis);
    dip(pen, ink);
    move(pen->y, pen->x);
    for (const char *at = fitted; *at; at = g_utf8_next_char(at))
        put_character(pen, at);
}

void pen_print(Pen *pen, Ink ink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    pen_put(pen, ink, text);
}

void pen_fill(Pen *pen, Ink ink, int x)
{
    dip(pen, ink);
    for (; pen->x < MIN(x, pen->end); pen->x++)
        mvaddch(pen->y, pen->x, ' ');
}

void pen_bar(Pen *pen, Ink ink, double share, int width)
{
    int end = pen->x + width;
    long eighths = share > 0 ? lround(MIN(share, 1) * width * 8) : 0;
    for (; eighths > 0; eighths -= 8)
        pen_put(pen, ink, canvas.glyphs->bar[MIN(eighths, 8) - 1]);
    pen_fill(pen, INK_PLAIN, end);
}

void canvas_put_kept(const Terminal *text, Area area, int margin, int *first_line)
{
    static const Ink ink_of[] = {
        [STYLE_PLAIN] = INK_PLAIN,   [STYLE_STRONG] = INK_STRONG,   [STYLE_FAINT] = INK_FAINT,
        [STYLE_ACCENT] = INK_ACCENT, [STYLE_WARNING] = INK_WARNING, [STYLE_FAILURE] = INK_FAILURE,
        [STYLE_GREEN] = INK_RUNNING, [STYLE_PURPLE] = INK_PURPLE,
    };
    *first_line = CLAMP(*first_line, 0, MAX(text->lines - area.height, 0));
    for (unsigned i = 0; i < text->spans->len; i++) {
        const TerminalSpan *span = &g_array_index(text->spans, TerminalSpan, i);
        int y = span->line - *first_line;
        Pen pen = {.y = area.top + y, .x = span->column + margin, .end = canvas_width()};
        if (y >= 0 && y < area.height && pen_room(&pen) > 0)
            pen_put(&pen, ink_of[span->style], span->text);
    }
}
