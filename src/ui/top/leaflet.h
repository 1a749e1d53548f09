/* Paragraphs beside their labels, wrapped to the screen: help, warnings, the fields of a row. */
#pragma once

#include "analysis/table.h"
#include "ui/top/canvas.h"

typedef struct Leaflet Leaflet;

Leaflet *leaflet_new(void);
void leaflet_free(Leaflet *leaflet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Leaflet, leaflet_free)

/* Copies both; `text` may be raw. A paragraph without a label takes the whole width. */
void leaflet_add(Leaflet *leaflet, Ink ink, const char *label, const char *text);
void leaflet_add_all(Leaflet *leaflet, Ink ink, const char *label, const GPtrArray *texts);

/* The row's known cells under their columns' names: all, or the best of what a grid lacks. */
void leaflet_add_row(Leaflet *leaflet, const Table *table, const Cell *row, bool all);

/* In lines, at the screen's present width. */
int leaflet_height(const Leaflet *leaflet);

/* Draws it from the line `*first` on, which it first brings within range. */
void leaflet_draw(const Leaflet *leaflet, Area area, int *first);
