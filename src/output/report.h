/* From a result's file name to a finished report or export. */
#pragma once

#include "analysis/view.h"
#include "output/formats.h"

typedef struct {
    const char *name;
    void (*write)(const Table *table, FILE *out);
    bool for_people;
    bool holds_warnings;
} TableFormat;

typedef struct {
    const char *name;
    const char *purpose;
    void (*write)(const Selection *selection, FILE *out);
} ExportFormat;

/* Each ends with a NULL name. */
extern const TableFormat table_formats[];
extern const ExportFormat export_formats[];

typedef struct {
    const View *view;
    const TableFormat *format;
    unsigned top; /* 0 if not given */
    bool all;
} ReportOptions;

/* Writes to stdout. Warnings for which a format has no place go to stderr. */
bool output_report(const char *path, const Filter *filter, const ReportOptions *options,
                   GError **error);

/* Writes to the file `target`, or to stdout if that is NULL or "-". */
bool output_export(const char *path, const Filter *filter, const ExportFormat *format,
                   const char *target, GError **error);

/* Flushes `out`, and fails if any write to it has. A reader that went away is no failure. */
bool output_finish(FILE *out, const char *name, GError **error);
