/* A picture as lines of text, for the status area and the full screen. No line is too wide. */
#pragma once

#include "output/terminal.h"
#include "ui/monitor/charts.h"

/* These are one line each. */
void sketch_totals(Terminal *out, const Picture *picture);
void sketch_strip(Terminal *out, const RankMap *map); /* the latest columns, lying down */
void sketch_gist(Terminal *out, const Picture *picture);
void sketch_rule(Terminal *out); /* for the rest of the line */
void sketch_line(Terminal *out, Style style, const char *text);

/* The headline of a stall and the warnings, wrapped. */
void sketch_alerts(Terminal *out, const Picture *picture);
void sketch_stories(Terminal *out, const Stall *stall, unsigned most);

void sketch_activities(Terminal *out, const Picture *picture);
void sketch_nodes(Terminal *out, const Picture *picture);

/* A chart has two lines besides its rows. The others say how many columns have room. */
#define SKETCH_CHART_MARGIN 2
void sketch_map(Terminal *out, const RankMap *map, const Picture *picture);
void sketch_matrix(Terminal *out, const Matrix *matrix);
int sketch_map_columns(int width);
int sketch_matrix_columns(int width);
int sketch_strip_columns(int width);
