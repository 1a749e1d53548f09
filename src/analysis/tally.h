/* Self and total time by function, module, line, or anything else that a frame belongs to. */
#pragma once

#include "analysis/selection.h"

typedef struct {
    Weight self;  /* where the innermost frame has the key */
    Weight total; /* where any frame has it; recursion counts once */
} Tally;

typedef enum {
    TALLY_ENTER,
    TALLY_LEAVE,
} TallyStep;

/* Visits, depth first, the stacks that have any weight under them. */
typedef void TallyVisitor(uint32_t stack, TallyStep step, void *context);
void tally_walk(const Selection *selection, TallyVisitor *visit, void *context);

/* The key of a frame, or 0 to pass it over. `caller` is the frame outside it, and 0 at a root. */
typedef uint32_t TallyKey(const Result *result, uint32_t frame, uint32_t caller,
                          const void *context);

/* An array by key, which the caller frees. Costs one pass over the stack tree. */
Tally *tally_by(const Selection *selection, uint32_t key_count, TallyKey *key_of,
                const void *context);
Tally *tally_functions(const Selection *selection);
Tally *tally_modules(const Selection *selection);

/* One source line within one function. */
typedef struct {
    ResultFrame place;
    Tally tally;
} LineTally;

/* The LineTallies of all lines that have time, by function, file and line. */
GArray *tally_lines(const Selection *selection);

/* The index of the greatest value; 0 if none is positive. */
uint32_t index_of_greatest(const int64_t *values, uint32_t count);
