/* A view turns a selection into a table. Each is a file in a folder views/ and a line in view.c. */
#pragma once

#include "analysis/selection.h"
#include "analysis/table.h"
#include "analysis/timeless.h"
#include "analysis/units.h"

#define VIEW_BRIEF_ROWS 30

typedef struct {
    const Selection *selection;
    unsigned top; /* the most rows to give; 0 for all */
    bool brief;   /* for a person: leave out what is insignificant, and note that */
} Query;

/* What a view's figures rest on, which decides the warnings that apply. */
typedef enum {
    BASIS_SAMPLES,
    BASIS_MEASURE, /* the filter's measure, whose unit the time columns then take */
    BASIS_WAITS,   /* or I/O, or counts of threads */
    BASIS_HEAP,    /* it is filled only if the result has one */
    BASIS_EVENTS,  /* likewise, if it has counters */
    BASIS_WRITES,  /* counts of watched variables */
    BASIS_MPI,     /* or ranks */
    BASIS_REGIONS, /* or regions, marks or counters of the program's own */
} Basis;

typedef struct {
    const char *name;
    const char *purpose;
    const Column *columns;
    Basis basis;
    bool needs_function;     /* it is about the functions that the filter names */
    bool ordered_by_measure; /* a measure of its basis may choose the order of its rows */
    bool ignores_region;     /* it cannot follow --region, as no view of the heap or MPI can */
    /* Adds the rows, most important first. A tree must itself honour `top` and `brief`. */
    bool (*fill)(const Query *query, Table *table, GError **error);
} View;

/* Ends with NULL. */
extern const View *const views[];

/* NULL if there is none of that name. */
const View *view_find(const char *name);

bool view_takes_measure(const View *view, Measure measure);

bool view_ignores_region(const View *view);

/* The table, with all warnings. The selection's result must outlive it. */
Table *view_run(const View *view, const Query *query, GError **error);

/* Appends the warnings for figures that are weighed by the selection's measure. */
bool view_warn_of_measure(const Selection *selection, GPtrArray *warnings, GError **error);

/* For views: a share of the selected CPU time, and a line number of which 0 is unknown. */
static inline Cell share_cell(const Query *query, int64_t ns)
{
    return (Cell){.real = share_of(ns, query->selection->kept.amount)};
}

static inline Cell samples_cell(const Query *query, Weight weight)
{
    bool is_counted = measure_facts(query->selection->measure)->counted;
    return (Cell){.integer = is_counted ? selection_known_samples(query->selection, weight)
                                        : STORE_UNKNOWN};
}

static inline Cell line_cell(uint32_t line)
{
    return (Cell){.integer = line ? (int64_t)line : STORE_UNKNOWN};
}
