/* The lines that show a tree's shape. Only a fork indents, so long chains of calls stay narrow. */
#pragma once

#include "analysis/table.h"
#include "output/terminal.h"

/* For each row of a table whose first column is its depth, the text to put before its name.
 * None is wider than `width`. */
GPtrArray *tree_guides(const Table *table, const Glyphs *glyphs, int width);
