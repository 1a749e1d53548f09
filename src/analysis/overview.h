/* What the summary screen says about where the time went. */
#pragma once

#include "analysis/findings.h"

typedef struct {
    uint32_t function_id;
    int64_t ns;
    ResultFrame hottest_line; /* blank if it has no lines, and on the hot path */
} Highlight;

typedef struct {
    GArray *hottest;  /* of Highlight, with self times */
    GArray *hot_path; /* of Highlight, with total times; outermost first, without start-up code */
    /* The report that is most worth reading next. */
    const char *next_view; /* NULL if a recording with -a threading is worth more */
    char *next_function;   /* for --function, or NULL */
    const char *next_reason;
} Overview;

/* `findings` may be NULL. */
Overview *overview_new(const Selection *selection, const Findings *findings,
                       unsigned most_functions);
void overview_free(Overview *overview);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overview, overview_free)

/* A Highlight for each function of the stack, outermost first, without start-up code. */
GArray *overview_calls_of(const Result *result, uint32_t stack_id);
