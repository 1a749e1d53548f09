/* What the summary screen says about where the time went. */
#pragma once

#include "analysis/selection.h"

typedef struct {
    uint32_t function_id;
    int64_t ns;
    ResultFrame hottest_line; /* blank if it has no lines, and on the hot path */
} Highlight;

typedef struct {
    GArray *hottest;  /* of Highlight, with self times */
    GArray *hot_path; /* of Highlight, with total times; outermost first, without start-up code */
    /* The report that is most worth reading next. */
    const char *next_view;
    char *next_function; /* for --function, or NULL */
    const char *next_reason;
} Overview;

Overview *overview_new(const Selection *selection, unsigned most_functions);
void overview_free(Overview *overview);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overview, overview_free)
