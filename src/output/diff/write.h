/* From a diff to the text, table or picture that was asked for. */
#pragma once

#include "analysis/diff/tables.h"
#include "output/report.h"

typedef struct {
    const char *name;
    Grouping grouping; /* in text */
    Table *(*table)(const Diff *diff, unsigned top);
} DiffView;

/* Ends with a NULL name. */
extern const DiffView diff_views[];

typedef struct {
    const DiffView *view;
    const TableFormat *format; /* NULL for a flame graph */
    unsigned top;              /* 0 if not given */
    const char *target;        /* NULL for stdout */
} DiffOptions;

bool output_diff(const Diff *diff, const DiffOptions *options, GError **error);
