#include "ui/monitor/status.h"

#include <string.h>

#include "ui/monitor/sketch.h"

#define HEIGHT 4
#define LEAST_ROWS 12
#define LEAST_COLUMNS 41

/* The VT100's, which every terminal in use has kept. */
#define SAVE "\0337"
#define RESTORE "\0338"
#define SCROLL_ALL "\033[r"
#define ERASE_BELOW "\033[J"
#define DOWN "\033D"
#define PLAIN "\033[m"

static const char withdrawal[] = SAVE SCROLL_ALL PLAIN "\033[9999H\033[3A" ERASE_BELOW RESTORE;
/* After a change of size, the old lines are somewhere below the cursor. */
static const char sweep[] = SAVE SCROLL_ALL RESTORE ERASE_BELOW;
static const char making_room[] = DOWN DOWN DOWN DOWN "\033[4A";
G_STATIC_ASSERT(HEIGHT == 4);

void status_withdraw(StatusArea *area)
{
    if (caretaker_holds(area->caretaker, withdrawal))
        tty_write(area->tty, withdrawal, strlen(withdrawal));
    caretaker_entrust(area->caretaker, NULL);
    area->size = (struct winsize){0};
}

/* A program that draws takes keys one at a time. */
static bool is_free(const Tty *tty)
{
    struct termios modes;
    return tty_is_ours(tty) && tcgetattr(tty->fd, &modes) == 0 && modes.c_lflag & ICANON;
}

/* A line's worth of spaces wraps only if the line has something in it. */
void status_start_line(const StatusArea *area)
{
    struct winsize size = {0};
    if (!is_free(area->tty) || ioctl(area->tty->fd, TIOCGWINSZ, &size) != 0 || size.ws_col == 0)
        return;
    g_autofree char *text = g_strdup_printf("%*s\r\033[K", size.ws_col, "");
    tty_write(area->tty, text, strlen(text));
}

static char *sketch_all(Board *board, const Picture *picture, const char *url, int width)
{
    char *text = NULL;
    size_t size = 0;
    g_autoptr(Terminal) out = terminal_new(stderr, width);
    out->out = open_memstream(&text, &size);
    out->width = width;
    g_autoptr(RankMap) map =
        rank_map_take(board, (Window){0}, sketch_strip_columns(width), BOARD_COLUMNS);
    sketch_totals(out, picture);
    sketch_strip(out, map);
    sketch_gist(out, picture);
    sketch_line(out, STYLE_ACCENT, url ?: "");
    fclose(out->out);
    return text;
}

void status_show(StatusArea *area, Board *board, const Picture *picture, const char *url)
{
    struct winsize size = {0};
    ioctl(area->tty->fd, TIOCGWINSZ, &size);
    bool has_room = caretaker_holds(area->caretaker, withdrawal);
    /* Ctrl-Z has taken the lines away, and may be about to stop this process. */
    bool is_suspending = area->size.ws_row > 0 && !has_room;
    if (is_suspending || !is_free(area->tty) || size.ws_row < LEAST_ROWS ||
        size.ws_col < LEAST_COLUMNS) {
        status_withdraw(area);
        return;
    }
    g_autofree char *text = sketch_all(board, picture, url, size.ws_col - 1);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GString) frame = g_string_new(NULL);
    if (has_room && (size.ws_row != area->size.ws_row || size.ws_col != area->size.ws_col))
        g_string_append(frame, sweep);
    if (!has_room || frame->len)
        g_string_append(frame, making_room);
    int top = size.ws_row - HEIGHT;
    g_string_append_printf(frame, SAVE PLAIN "\033[1;%dr", top);
    for (int i = 0; i < HEIGHT; i++)
        g_string_append_printf(frame, "\033[%dH%s\033[K", top + 1 + i, lines[i]);
    g_string_append(frame, RESTORE);
    area->size = size;
    caretaker_entrust(area->caretaker, withdrawal);
    /* In one write, which the job's cannot come in the middle of. */
    tty_write(area->tty, frame->str, frame->len);
}
