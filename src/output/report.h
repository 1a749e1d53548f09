/* From a result's file name to a finished report. */
#pragma once

#include "analysis/view.h"
#include "output/formats.h"

typedef struct {
    const char *name;
    void (*write)(const Table *table, FILE *out);
    bool for_people;
    bool holds_warnings;
} TableFormat;

/* Ends with a NULL name. */
extern const TableFormat table_formats[];

typedef struct {
    const View *view;
    const TableFormat *format;
    unsigned top; /* 0 if not given */
    bool all;
} ReportOptions;

/* Writes to stdout. Warnings for which a format has no place go to stderr. */
bool output_report(const char *path, const Filter *filter, const ReportOptions *options,
                   GError **error);
