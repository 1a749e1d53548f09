/* Imports a perf.data:
 *
 *     stream ─ fields ─ order ─ replay ─ the recorder's tasks, profile and archiver */
#pragma once

#include <stdio.h>

#include "import/import.h"

#define PERF_MAGIC_SIZE 8

/* Whether a file that starts so is perf's, though perhaps of a kind that is not supported. */
bool perf_has_magic(const char magic[PERF_MAGIC_SIZE]);

/* `input` is just past `magic`. */
bool perf_import(FILE *input, const char magic[PERF_MAGIC_SIZE], const ImportOptions *options,
                 StoreWriter *writer, GError **error);
