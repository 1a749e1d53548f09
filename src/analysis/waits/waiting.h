/* The waits of a selection, and how to speak of them. */
#pragma once

#include "analysis/callers.h"
#include "analysis/selection.h"
#include "analysis/waits/idleness.h"

typedef struct {
    ResultWaitTotal total;
    bool idle;
} WaitSum;

/* The WaitSums that pass the filters, clipped to the range: one for each thread, stack, reason,
 * object and holder, in the order of their threads. NULL if the result is damaged. */
GArray *waiting_select(const Selection *selection, GError **error);

/* Adds the times and counts of `more` to `sum`. */
void waiting_add(ResultWaitTotal *sum, const ResultWaitTotal *more);

/* Whether the result has what a view of `analysis` ("threading" or "io") needs. If not, appends a
 * warning that says how to record it. */
bool waiting_require_analysis(const Result *result, const char *analysis, GPtrArray *warnings);
/* Likewise, where waits and I/O calls must have been seen too. */
bool waiting_require_calls(const Result *result, const char *analysis, GPtrArray *warnings);

/* Appends warnings about the time in `waits` that has no stack. */
void waiting_warn_of_gaps(const Result *result, const GArray *waits, GPtrArray *warnings);

/* As caller_frame, for a stack that waited on or released an object. An OpenMP worker at the end of
 * a region has none of the program's frames left, and gets the region's. */
uint32_t waiting_frame(const Result *result, uint32_t stack_id, uint32_t object_id);

/* Whether threads synchronise on it, rather than read and write it. */
bool object_is_for_threads(const StoreObject *object);

/* "ledger_lock", "/tmp/data", or "mutex made in open_account (bank.c:12)". The caller frees it. */
char *object_display_name(const Result *result, uint32_t object_id);
