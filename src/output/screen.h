/* Headings, facts and bars, for the summary and the screens that look like it. */
#pragma once

#include "output/terminal.h"

#define SCREEN_INDENT 2
#define SCREEN_GAP 2
#define SCREEN_SHARE_WIDTH 5
#define SCREEN_TIME_WIDTH 7

void screen_put_heading(Terminal *terminal, const char *heading, const char *remark);

/* One of a row of short statements, which goes on in the next line if need be. */
void screen_put_fact(Terminal *terminal, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Takes up `width` cells, of which it fills the share `fill`. */
void screen_put_bar(Terminal *terminal, Style style, double fill, int width);

/* A labelled line of names with their figures, for as many as fit. */
typedef struct {
    Terminal *terminal;
    const char *label;
    unsigned facts;
} ScreenLine;

void screen_line_add(ScreenLine *line, const char *raw_name, const char *figure);
void screen_line_end(const ScreenLine *line);
