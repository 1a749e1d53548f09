/* Which of a result's time a report is about. docs/reports.md says what each filter keeps. */
#pragma once

#include "analysis/measure.h"
#include "store/frame_choice.h"
#include "store/source_options.h"

#define FILTER_NO_END INT64_MAX

#define ANALYSIS_ERROR (analysis_error_quark())
GQuark analysis_error_quark(void);

typedef enum {
    ANALYSIS_ERROR_NO_MATCH,
    ANALYSIS_ERROR_NO_MEASURE, /* the name means nothing in this result */
} AnalysisError;

typedef enum {
    FILTER_THREAD,
    FILTER_PROCESS,
    FILTER_MODULE,
    FILTER_FUNCTION,
    FILTER_RANK, /* its rows are processes, and a Selection has it among those */
    FILTER_REGION,
    FILTER_KINDS,
} FilterKind;

/* Time is kept if it passes every kind of filter, by any one of that kind's names. */
typedef struct {
    char **names[FILTER_KINDS]; /* each ends with NULL, or is NULL to keep all */
    int64_t from_ns;
    int64_t to_ns;
    Measure measure;
    SourceOptions sources;
    FrameChoice frames;
} Filter;

#define FILTER_NONE ((Filter){.to_ns = FILTER_NO_END})

/* As in the name of its option. */
const char *filter_noun(FilterKind kind);

/* How many rows of that kind there are, with the blank one. */
uint32_t filter_row_count(const Result *result, FilterKind kind);

/* For each row of that kind, whether one of `names` means it. The caller frees the array.
 * A name that means nothing is an error, which suggests others. */
bool *filter_match(const Result *result, FilterKind kind, char *const *names, GError **error);
