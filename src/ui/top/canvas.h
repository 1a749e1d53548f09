/* The full screen: styled text at places, and keys. There is one at a time. */
#pragma once

#include "output/terminal.h"
#include "ui/top/tty.h"

typedef enum {
    INK_PLAIN,
    INK_STRONG,
    INK_FAINT,
    INK_ACCENT,
    INK_WARNING,
    INK_FAILURE,
    INK_RUNNING,
    INK_READY,
    INK_BLOCKED,
    INK_PURPLE,
    INK_HEADING,
    INK_CHOSEN,
    INKS,
} Ink;

/* Keys that are no character. Any other is its Unicode number. */
enum {
    PRESS_NONE = 0,
    PRESS_ENTER = '\r',
    PRESS_ESCAPE = '\033',
    PRESS_BACKSPACE = 0x7f,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACK_TAB,
    PRESS_OTHER,
};
#define PRESS_CONTROL(letter) ((letter)&0x1f)

/* Whole lines, from `top` on. */
typedef struct {
    int top, height;
} Area;

/* Writes along one line, up to the column `end`. */
typedef struct {
    int y, x, end;
    bool selected;
} Pen;

/* The caller keeps SIGINT, SIGTERM, SIGTSTP and SIGWINCH blocked, and deals with them. */
bool canvas_open(const Tty *tty);
void canvas_close(void);

/* Gives the terminal back until the next canvas_show. */
void canvas_suspend(void);

/* Takes the terminal's present size, and has the next canvas_show paint everything. */
void canvas_reset(void);

/* While this is on, the caller reads keys from the terminal itself, Ctrl-C among them. */
void canvas_pass_keys(bool passing);

/* Does not wait. */
gunichar canvas_next_key(void);

int canvas_width(void);
int canvas_height(void);
const Glyphs *canvas_glyphs(void);
/* Whichever of the two the locale can show. */
const char *canvas_symbol(const char *unicode, const char *ascii);

void canvas_clear(void);
void canvas_show(void);

Pen pen_at(int y);
int pen_room(const Pen *pen);

/* Whatever is put is escaped first, and cut where the room ends. */
void pen_put(Pen *pen, Ink ink, const char *text);
void pen_print(Pen *pen, Ink ink, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Puts spaces up to the column `x`. */
void pen_fill(Pen *pen, Ink ink, int x);

/* A bar of up to `width` cells, and spaces for the rest. */
void pen_bar(Pen *pen, Ink ink, double share, int width);

/* Draws a kept Terminal from the line `*first_line` on, which it first brings within range. */
void canvas_put_kept(const Terminal *text, Area area, int margin, int *first_line);
