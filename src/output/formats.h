/* The ways to write a table. */
#pragma once

#include <stdio.h>

#include "analysis/table.h"
#include "output/code/text.h"

/* Text and JSON hold the warnings; CSV has no place for them. */
void output_table_text(const Table *table, FILE *out);
void output_code_text(const Table *table, CodeTextLimits limits, FILE *out);
void output_table_json(const Table *table, FILE *out);
void output_table_csv(const Table *table, FILE *out);

/* A known cell that holds no text, as a person reads it; of a bar, only the share. The caller frees
 * it. */
char *output_figure(ColumnType type, Cell cell, const Glyphs *glyphs);
