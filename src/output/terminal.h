/* Text for a person, on a stream that may or may not be a terminal. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_ACCENT,
    STYLE_WARNING,
    STYLE_FAILURE,
    STYLE_GREEN, /* this and the next only tell things apart */
    STYLE_PURPLE,
} Style;

/* In Unicode or in ASCII, as the locale has it. */
typedef struct {
    const char *ellipsis, *separator, *arrow, *plus_minus;
    const char *branch, *last_branch, *trunk, *only_child; /* two cells each */
    const char *shades[5];                                 /* a cell each, and all different */
    const char *upright, *level, *top_corner, *bottom_corner, *arrowhead; /* of jumps */
    const char *up, *down, *gap;
    const char *bar[8]; /* from one eighth of a cell to all */
} Glyphs;

/* A piece of a line that is kept rather than written. */
typedef struct {
    int line, column;
    Style style;
    char *text;
} TerminalSpan;

typedef struct {
    FILE *out;
    GArray *spans; /* of TerminalSpan, where there is no stream */
    int lines;     /* that have been ended */
    int width;
    bool colour;
    const Glyphs *glyphs;
    GString *line; /* so far, with its colours */
    int column;
    int owed_spaces; /* written only if text follows them */
} Terminal;

/* The width is the terminal's, else $COLUMNS, else `default_width`. */
Terminal *terminal_new(FILE *out, int default_width);
/* One that keeps what is put, for a full screen to show. */
Terminal *terminal_new_kept(int width);
void terminal_free(Terminal *terminal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Terminal, terminal_free)

/* Whatever is put is escaped first. */
void terminal_put(Terminal *terminal, Style style, const char *text);
void terminal_put_right(Terminal *terminal, Style style, const char *text, int width);
void terminal_move_to(Terminal *terminal, int column);
void terminal_end_line(Terminal *terminal);

/* Wraps `text` into whole lines, from the present column on. A `quoted command` stays whole. */
void terminal_paragraph(Terminal *terminal, Style style, const char *text);

/* A paragraph for each string, marked as a warning. */
void terminal_warnings(Terminal *terminal, const GPtrArray *warnings);
