#include "ui/monitor/screen.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "ui/monitor/sketch.h"
#include "ui/top/canvas.h"

#define OUTPUT_LINES 3
#define LINES_AT_A_TIME 8
#define OUTPUT_BYTES (256 << 10)
#define MOST_STORIES 200

enum {
    TAB_RANKS,
    TAB_NOW,
    TAB_MATRIX,
    TAB_NODES,
    TAB_OUTPUT,
    TABS,
};

/* Plain ink and keys, a cursor, and the ordinary screen. */
static const char leaving[] = "\033[m\033[?1l\033>\033[?25h\033[?1049l";

bool screen_open(FullScreen *screen)
{
    /* Curses would take these over, but they are the job's business. */
    static const int signals[] = {SIGINT, SIGTERM, SIGTSTP, SIGWINCH};
    struct sigaction actions[G_N_ELEMENTS(signals)];
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        sigaction(signals[i], NULL, &actions[i]);
    bool is_open = canvas_open(screen->tty);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        sigaction(signals[i], &actions[i], NULL);
    if (is_open)
        caretaker_entrust(screen->caretaker, leaving);
    return screen->is_shown = is_open;
}

static void give_back(FullScreen *screen)
{
    canvas_suspend();
    tty_restore(screen->tty);
    caretaker_entrust(screen->caretaker, NULL);
    screen->is_shown = false;
}

void screen_close(FullScreen *screen)
{
    give_back(screen);
    canvas_close();
}

/* Ctrl-Z is to come as a key, so that the terminal is given back before the shell takes it. */
static void catch_suspension(const Tty *tty)
{
    struct termios modes;
    if (tcgetattr(tty->fd, &modes) == 0 && modes.c_cc[VSUSP] != _POSIX_VDISABLE) {
        modes.c_cc[VSUSP] = _POSIX_VDISABLE;
        tcsetattr(tty->fd, TCSANOW, &modes);
    }
}

static void draw_tabs(const FullScreen *screen, const Picture *picture, int y)
{
    const char *const titles[TABS] = {"Ranks", picture->stall ? "Stall" : "Now", "Matrix", "Nodes",
                                      "Output"};
    Pen pen = pen_at(y);
    for (int tab = 0; tab < TABS; tab++)
        pen_print(&pen, tab == screen->tab ? INK_CHOSEN : INK_PLAIN, " %d %s ", tab + 1,
                  titles[tab]);
}

static void draw_keys(const FullScreen *screen, const Picture *picture, int y)
{
    bool is_chart = screen->tab == TAB_RANKS || screen->tab == TAB_MATRIX;
    const char *const keys[][2] = {{"1-5", "view"},
                                   {"arrows", "move"},
                                   {is_chart ? "+ -" : NULL, "zoom"},
                                   {"p", picture->wants_pause ? "resume" : "pause"},
                                   {"q", "leave (the job goes on)"}};
    Pen pen = pen_at(y);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (keys[i][0]) {
            pen_put(&pen, INK_STRONG, keys[i][0]);
            pen_print(&pen, INK_FAINT, " %s  ", keys[i][1]);
        }
    }
}

/* Returns how far back from the end it could go. */
static int draw_output(const FullScreen *screen, Area area, int back)
{
    g_autoptr(GPtrArray) lines = transcript_lines(screen->transcript, OUTPUT_BYTES);
    int count = (int)lines->len - !*(char *)lines->pdata[lines->len - 1];
    back = CLAMP(back, 0, MAX(count - area.height, 0));
    for (int y = 0, i = MAX(count - back - area.height, 0); y < area.height && i < count;
         y++, i++) {
        Pen pen = pen_at(area.top + y);
        pen_put(&pen, INK_PLAIN, lines->pdata[i]);
    }
    return back;
}

static void sketch_tab(const FullScreen *screen, const Picture *picture, Terminal *out, int height)
{
    int rows = height - SKETCH_CHART_MARGIN;
    if (screen->tab == TAB_RANKS) {
        g_autoptr(RankMap) map =
            rank_map_take(screen->board, screen->ranks, rows, sketch_map_columns(out->width));
        sketch_map(out, map, picture);
    } else if (screen->tab == TAB_MATRIX) {
        g_autoptr(Matrix) matrix = matrix_take(screen->board, screen->ranks, screen->receivers,
                                               rows, sketch_matrix_columns(out->width));
        sketch_matrix(out, matrix);
    } else if (screen->tab == TAB_NODES) {
        sketch_nodes(out, picture);
    } else if (picture->stall) {
        sketch_stories(out, picture->stall, MOST_STORIES);
    } else {
        sketch_activities(out, picture);
    }
}

static void draw_tab(FullScreen *screen, const Picture *picture, Area area)
{
    if (screen->tab == TAB_OUTPUT) {
        screen->first_line = -draw_output(screen, area, -screen->first_line);
        return;
    }
    int least_output = area.height > 4 * OUTPUT_LINES ? OUTPUT_LINES + 1 : 0;
    g_autoptr(Terminal) out = terminal_new_kept(canvas_width());
    sketch_tab(screen, picture, out, area.height - least_output);
    /* The output has what is left, but not so exactly that it jumps with each line of a list. */
    int output =
        MAX(area.height - (out->lines / LINES_AT_A_TIME + 1) * LINES_AT_A_TIME, least_output);
    area.height -= output;
    canvas_put_kept(out, area, 0, &screen->first_line);
    if (output > 0) {
        g_autoptr(Terminal) rule = terminal_new_kept(canvas_width());
        sketch_rule(rule);
        canvas_put_kept(rule, (Area){area.top + area.height, 1}, 0, &(int){0});
        draw_output(screen, (Area){area.top + area.height + 1, output - 1}, 0);
    }
}

/* Returns false in the background. */
static bool take_terminal(FullScreen *screen)
{
    if (!tty_is_ours(screen->tty))
        return screen->is_shown = false;
    struct winsize size = {0};
    ioctl(screen->tty->fd, TIOCGWINSZ, &size);
    if (!caretaker_holds(screen->caretaker, leaving))
        canvas_suspend();
    if (!screen->is_shown || size.ws_row != canvas_height() || size.ws_col != canvas_width())
        canvas_reset();
    caretaker_entrust(screen->caretaker, leaving);
    return screen->is_shown = true;
}

void screen_draw(FullScreen *screen, const Picture *picture)
{
    if (!take_terminal(screen))
        return;
    canvas_clear();
    g_autoptr(Terminal) head = terminal_new_kept(canvas_width());
    sketch_totals(head, picture);
    if (screen->url)
        sketch_line(head, STYLE_ACCENT, screen->url);
    sketch_alerts(head, picture);
    int top = MIN(head->lines, canvas_height() / 3), bottom = canvas_height() - 1;
    canvas_put_kept(head, (Area){0, top}, 0, &(int){0});
    draw_tabs(screen, picture, top);
    draw_tab(screen, picture, (Area){top + 1, bottom - top - 1});
    draw_keys(screen, picture, bottom);
    canvas_show();
    catch_suspension(screen->tty);
}

/* Zooming centres on the rank that is least in MPI, if that is in sight. */
static void adjust(Window *window, const Picture *picture, int zoom, int quarters)
{
    int32_t size = picture->size, count = window->count ?: size;
    int32_t middle = window->first + count / 2 + quarters * MAX(count / 4, 1);
    int32_t busiest = picture->busiest_rank;
    if (zoom && busiest >= window->first && busiest < window->first + count)
        middle = busiest;
    count = zoom > 0 ? (count + 1) / 2 : count * (zoom < 0 ? 2 : 1);
    Axis axis = axis_fit((Window){middle - count / 2, count}, size, 1);
    *window = (Window){axis.first, count < size ? count : 0};
}

static void move(FullScreen *screen, gunichar key, const Picture *picture)
{
    int down = (key == PRESS_DOWN || key == 'j') - (key == PRESS_UP || key == 'k');
    int pages = (key == PRESS_PAGE_DOWN) - (key == PRESS_PAGE_UP);
    int right = (key == PRESS_RIGHT || key == 'l') - (key == PRESS_LEFT || key == 'h');
    int zoom = (key == '+' || key == '=') - (key == '-');
    if (screen->tab == TAB_RANKS || screen->tab == TAB_MATRIX) {
        adjust(&screen->ranks, picture, zoom, down + 4 * pages);
        adjust(&screen->receivers, picture, zoom, right + down + 4 * pages);
    } else {
        screen->first_line += down + pages * canvas_height() / 2;
    }
}

static void toggle_pause(Board *board)
{
    board_lock(board);
    bool is_paused = board->wants_pause;
    board_unlock(board);
    board_ask_for_pause(board, !is_paused);
}

bool screen_take_keys(FullScreen *screen, const Picture *picture)
{
    for (gunichar key = 0; screen->is_shown && (key = canvas_next_key());) {
        int tab = screen->tab;
        if (key == 'q')
            return false;
        if (key >= '1' && key < '1' + TABS) {
            screen->tab = (int)key - '1';
        } else if (key == '\t' || key == PRESS_BACK_TAB) {
            screen->tab = (tab + (key == '\t' ? 1 : TABS - 1)) % TABS;
        } else if (key == 'p') {
            toggle_pause(screen->board);
        } else if (key == PRESS_CONTROL('L')) {
            canvas_reset();
        } else if (key == screen->tty->first_modes.c_cc[VSUSP]) {
            give_back(screen);
            kill(0, SIGTSTP);
        } else {
            move(screen, key, picture);
        }
        screen->first_line = tab == screen->tab ? screen->first_line : 0;
    }
    return true;
}
