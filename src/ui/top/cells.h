/* A table's cells as text. */
#pragma once

#include "analysis/table.h"

/* The column of that name, or -1. */
int cells_find_column(const Table *table, const char *name);

/* In full, and safe to show; empty if it is unknown. The caller frees it. */
char *cells_text(const Table *table, const Cell *row, unsigned column);

/* That text in at most `width` cells, without what says least. */
char *cells_fit(const Column *column, const char *text, int width);
