/* What the writers of JSON share. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "analysis/table.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Null for NULL. Stray bytes become U+FFFD. */
json_t *json_of_text(const char *raw);
json_t *json_of_messages(const GPtrArray *messages);
json_t *json_of_cell(const Column *column, Cell cell);

/* Takes `value`. Writes ASCII alone, so that no name can steer a terminal that shows it. */
void json_write(json_t *value, FILE *out);
