/* The answer of `dwell stat`. */
#pragma once

#include "analysis/hardware/event.h"
#include "output/report.h"

typedef struct {
    Counts counts;
    int64_t user_ns, system_ns; /* or STORE_UNKNOWN */
    const GPtrArray *warnings;
} StatReport;

void output_stat(const StatReport *report, const TableFormat *format, FILE *out);

/* Warnings for which the format has no place go to stderr. */
void output_table(const Table *table, const TableFormat *format, FILE *out);
