/* The ways to write a table, and to export a selection. */
#pragma once

#include <stdio.h>

#include "analysis/selection.h"
#include "analysis/table.h"

/* Text and JSON hold the warnings; CSV has no place for them. */
void output_table_text(const Table *table, FILE *out);
void output_table_json(const Table *table, FILE *out);
void output_table_csv(const Table *table, FILE *out);

/* A line for each distinct stack: its functions from the root, then its nanoseconds. */
void output_folded(const Selection *selection, FILE *out);
