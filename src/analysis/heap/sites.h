/* The heap's rows as users think of them: whose they are, and how much by each measure. */
#pragma once

#include "analysis/selection.h"

/* The innermost frame outside the allocator and the language's runtime, or the innermost of all if
 * there is none such; and the stack whose location has that frame. */
typedef struct {
    uint32_t frame;
    uint32_t stack_id;
} HeapOwner;

/* By stack id. The caller frees the array. */
HeapOwner *heap_owners(const Result *result);

/* Whether the frame is an allocator's own code, such as malloc or operator delete. */
bool frame_is_allocator(const Result *result, uint32_t frame);
/* Whether it is the program's: neither that, nor a runtime's, nor a stand-in. */
bool frame_can_own_heap(const Result *result, uint32_t frame);

/* Every live byte is in just one of leaked, held, runtime and replaced. */
typedef struct {
    int64_t allocations;
    int64_t allocated_bytes;
    int64_t peak_bytes;
    int64_t short_lived;
    int64_t leaked_blocks, leaked_bytes; /* never freed by a process that exited */
    int64_t held_blocks, held_bytes;     /* by one that was killed, or still runs */
    int64_t runtime_bytes;               /* that the C or C++ runtime keeps for itself */
    int64_t replaced_bytes;              /* given up by exec */
    /* Of the estimates of the heap's measures, by measure; 0 where the recording is exact. */
    double variances[MEASURES];
} HeapSum;

void heap_sum_add(HeapSum *sum, const HeapSum *more);

/* By one of the heap's measures. */
int64_t heap_amount(const HeapSum *sum, Measure measure);

/* Half the width of its 95% confidence interval, as a share of it; NAN if the recording is exact.
 */
double heap_error(const Result *result, const HeapSum *sum, Measure measure);

/* Visits the sites that the process, module and function filters keep, or all without `filtered`.
 */
typedef void HeapSiteVisitor(const StoreHeapSite *site, const HeapSum *sum, void *context);
void heap_visit_sites(const Selection *selection, bool filtered, HeapSiteVisitor *visit,
                      void *context);

HeapSum heap_sum_kept(const Selection *selection);

static inline const char *heap_kind_name(StoreHeapKind kind)
{
    return kind == STORE_HEAP_MAPPING ? "mapping" : "block";
}

static inline bool heap_is_estimated(const Result *result)
{
    return result->run.heap_sample_bytes > 0;
}
