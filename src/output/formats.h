/* The ways to write a table. */
#pragma once

#include <stdio.h>

#include "analysis/table.h"

/* Text and JSON hold the warnings; CSV has no place for them. */
void output_table_text(const Table *table, FILE *out);
void output_table_json(const Table *table, FILE *out);
void output_table_csv(const Table *table, FILE *out);
