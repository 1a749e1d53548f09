/* From a result's file name to a file for another tool. */
#pragma once

#include <stdio.h>

#include "analysis/selection.h"

/* Each is a file in exports/, flame/ or page/, and a line in export.c. */
typedef struct {
    const char *name;
    const char *purpose;
    bool unfit_for_terminal;
    bool is_for_people; /* so it leaves out the interpreter's frames, as reports do */
    bool needs_times;   /* it cannot be weighed by the heap's measures, or by events */
    /* Fails only for what it could not read or make: the caller checks the stream. */
    bool (*write)(const Selection *selection, FILE *out, GError **error);
    /* In its stead, for a format of several files. */
    bool (*write_files)(const Selection *selection, const char *target, GError **error);
} ExportFormat;

/* Ends with NULL. */
extern const ExportFormat *const export_formats[];

/* NULL if there is none of that name. */
const ExportFormat *export_format_find(const char *name);

/* Writes to the file `target`, or to stdout if that is NULL or "-" and the format is one file. */
bool output_export(const char *path, const Filter *filter, const ExportFormat *format,
                   const char *target, GError **error);
