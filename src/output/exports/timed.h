/* A selection's samples and waits, one by one: what formats with threads or a time axis need. */
#pragma once

#include "analysis/selection.h"

/* A sample or a wait. All that are kept add up to the selection's weights. */
typedef struct {
    int64_t end_ns; /* for a wait, within the range */
    Weight weight;
    const char *reason; /* NULL for CPU time; one pointer for each reason */
    uint32_t thread_id;
    uint32_t stack_id;
} Timed;

/* In no particular order. The heap has one for each stack, with no time and no thread. */
typedef void TimedVisitor(const Timed *timed, void *context);
bool timed_visit(const Selection *selection, TimedVisitor *visit, void *context, GError **error);

/* Whether the filters, but for the range, and the measure keep this CPU time. */
bool timed_keeps_sample(const Selection *selection, const StoreSample *sample);

/* Visits the whole rows of the waits that the filters keep. With MEASURE_WAIT or MEASURE_IDLE those
 * are of that kind only. */
bool timed_visit_waits(const Selection *selection, ResultWaitVisitor *visit, void *context,
                       GError **error);

/* Arrays by thread id. Each is NULL until something is added to it. */
GPtrArray *by_thread_new(const Result *result);
void by_thread_add(GPtrArray *arrays, uint32_t thread_id, const void *element, unsigned size);

/* Sorts structures that begin with a time. Equal ones keep their order. */
void sort_by_time(GArray *array);
