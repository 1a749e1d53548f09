/* A result in memory: everything but the timeline and the source texts, which are read on demand.
 *
 * Each table is an array whose element 0 is blank and stands for "none"; its count includes that
 * element. Every id in a Result is an index into such an array, has been checked, and need not
 * equal the id in the file. No sum of times or samples can overflow. */
#pragma once

#include <glib.h>

#include "store/rows.h"

typedef struct {
    uint32_t module_id;
    uint32_t file_id;
    uint32_t line;
    bool unnamed;
    const char *name;
    const char *signature; /* NULL if the name says it all */
} ResultFunction;

typedef struct {
    const char *path;
    bool has_text;
    bool newer_than_code;
} ResultFile;

typedef struct {
    uint32_t function_id;
    uint32_t file_id;
    uint32_t line;
} ResultFrame;

/* Its frames are adjacent, outermost first; there is at least one. */
typedef struct {
    uint32_t first_frame;
    uint32_t last_frame;
    uint64_t address; /* in the module of its frames' functions; a caller's is within its call */
} ResultLocation;

/* A parent's id is lower than its children's. */
typedef struct {
    uint32_t parent_id;
    uint32_t location_id;
} ResultStack;

typedef struct {
    uint32_t stack_id;
    uint32_t thread_id;
    int64_t samples;
    int64_t cpu_ns;
} ResultTotal;

/* The part of a total that fell in one bin. Time in STORE_BIN_NONE has no such row. */
typedef struct {
    uint32_t stack_id;
    uint32_t thread_id;
    StoreBin bin;
    int64_t cpu_ns;
} ResultBinTotal;

/* All the StoreWaits that agree in the first six fields. */
typedef struct {
    uint32_t thread_id;
    uint32_t stack_id;
    uint32_t object_id;
    uint32_t holder_stack_id;
    uint32_t joined_thread_id; /* the holder of a "join"; other holders' threads are not summed */
    const char *reason;        /* one pointer for each reason */
    int64_t count;
    int64_t wait_ns;
    int64_t longest_ns; /* from start to end; 0 if detail was dropped */
    int64_t unfinished;
} ResultWaitTotal;

/* All the StoreCounterSamples that agree in the first three fields. */
typedef struct {
    uint32_t counter_id;
    uint32_t stack_id;
    uint32_t thread_id;
    int64_t samples;
    int64_t count; /* scaled up */
} ResultCounterTotal;

typedef struct ResultSource ResultSource;

typedef struct {
    const char *path;
    StoreRun run;                  /* what the file does not say is NULL or STORE_UNKNOWN */
    GPtrArray *warnings;           /* of strings */
    GPtrArray *warning_topics;     /* one for each of those */
    const StoreProcess *processes; /* the names of processes and threads are never NULL */
    const StoreThread *threads;
    const StoreModule *modules;
    const ResultFile *files;
    const ResultFunction *functions;
    const ResultLocation *locations;
    const ResultFrame *frames;
    const ResultStack *stacks;
    const ResultTotal *totals;
    const StoreObject *objects; /* their kinds are never NULL */
    const ResultWaitTotal *wait_totals;
    const ResultBinTotal *bin_totals;
    const StoreConcurrency *concurrency; /* by `running` and `bin`; starts and ends are 0 */
    const StoreIo *io_totals;            /* by thread, stack and object; times are 0 */
    const StoreCall *calls;              /* each location that these refer to has frames */
    const StoreCoverage *coverage;       /* at most one for a module */
    const StoreUncounted
        *uncounted; /* at most one for a callee, as in the next; no reason is NULL */
    const StoreTiming *timings;
    const StoreTimingBucket *timing_buckets;
    const StoreHeapSite *heap_sites;
    const StoreHeap *heaps; /* at most one for a process; an allocator may be NULL */
    const StoreHeapSize *heap_sizes;
    const StoreCounter *counters; /* their names are never NULL */
    const ResultCounterTotal *counter_totals;
    const StoreRoutine *routines; /* code_reader.h reads their instructions */
    const StoreNode *nodes;
    const StoreClockReading *clock_readings;
    const StoreRank *ranks; /* by process; mpi_reader.h finds them, and reads the timed rows */
    const StoreMpiSite *mpi_sites; /* one pointer stands for each call's name */
    const StoreMpiSize *mpi_sizes;
    const StoreMpiPair *mpi_pairs;
    const StoreMpiMember *mpi_members;
    const StoreMpiOpenCall *mpi_open_calls;
    const StoreMpiWaitTotal *mpi_wait_totals;
    const StoreMpiDelay *mpi_delays;
    uint32_t node_count, clock_reading_count, rank_count, mpi_site_count, mpi_size_count;
    uint32_t mpi_pair_count, mpi_member_count, mpi_open_call_count, mpi_wait_total_count,
        mpi_delay_count;
    uint32_t routine_count, counter_count, counter_total_count;
    uint32_t call_count, coverage_count, uncounted_count, timing_count, timing_bucket_count;
    uint32_t heap_site_count, heap_count, heap_size_count;
    uint32_t object_count, wait_total_count, bin_total_count, concurrency_count, io_total_count;
    uint32_t process_count, thread_count, module_count, file_count, function_count;
    uint32_t location_count, frame_count, stack_count, total_count;
    ResultSource *source;
} Result;

/* Loads the last commit. It keeps no lock, so a recorder that is still at work can go on. */
Result *result_open(const char *path, GError **error);
void result_free(Result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Result, result_free)

/* For those who hold many results. After the second, each reading opens the file anew. */
void result_shrink_cache(Result *result);
void result_close_file(Result *result);

/* Whether reading something on demand has failed. */
bool result_has_failed(const Result *result);

/* Visits the timeline's entries with from_ns <= time < to_ns, in no particular order. */
typedef void ResultSampleVisitor(const StoreSample *sample, void *context);
bool result_visit_samples(const Result *result, int64_t from_ns, int64_t to_ns,
                          ResultSampleVisitor *visit, void *context, GError **error);

/* These visit the rows that touch the range, whole, in the order in which they were recorded.
 * Waits in progress come last. Here and in the totals, they are unfinished ones that end now. */
typedef void ResultWaitVisitor(const StoreWait *wait, void *context);
bool result_visit_waits(const Result *result, int64_t from_ns, int64_t to_ns,
                        ResultWaitVisitor *visit, void *context, GError **error);
typedef void ResultConcurrencyVisitor(const StoreConcurrency *row, void *context);
bool result_visit_concurrency(const Result *result, int64_t from_ns, int64_t to_ns,
                              ResultConcurrencyVisitor *visit, void *context, GError **error);
typedef void ResultIoVisitor(const StoreIo *row, void *context);
bool result_visit_io(const Result *result, int64_t from_ns, int64_t to_ns, ResultIoVisitor *visit,
                     void *context, GError **error);

/* Likewise, but in no particular order. Each has a thread. */
typedef void ResultSpanVisitor(const StoreSpan *span, void *context);
bool result_visit_spans(const Result *result, int64_t from_ns, int64_t to_ns,
                        ResultSpanVisitor *visit, void *context, GError **error);

/* In the order in which they were recorded. Each has a thread and a callee, or a process. The level
 * at `from_ns` itself is that of an earlier row, so a graph visits from 0. */
typedef void ResultCallSpanVisitor(const StoreCallSpan *span, void *context);
bool result_visit_call_spans(const Result *result, int64_t from_ns, int64_t to_ns,
                             ResultCallSpanVisitor *visit, void *context, GError **error);
typedef void ResultHeapLevelVisitor(const StoreHeapLevel *level, void *context);
bool result_visit_heap_levels(const Result *result, int64_t from_ns, int64_t to_ns,
                              ResultHeapLevelVisitor *visit, void *context, GError **error);

/* Those of all counters with from_ns <= time < to_ns, in the order in which they were recorded. */
typedef void ResultCounterSampleVisitor(const StoreCounterSample *sample, void *context);
bool result_visit_counter_samples(const Result *result, int64_t from_ns, int64_t to_ns,
                                  ResultCounterSampleVisitor *visit, void *context, GError **error);

/* Whether the recording was made with this analysis: "threading", "io", "heap" and so on. */
bool result_has_analysis(const Result *result, const char *name);

/* The embedded source of a file that has_text, as a string that the caller frees. */
char *result_read_source(const Result *result, uint32_t file_id, GError **error);

static inline uint32_t result_leaf_frame(const Result *result, uint32_t stack_id)
{
    return result->locations[result->stacks[stack_id].location_id].last_frame;
}

/* The function that begins at a callee's location. */
static inline uint32_t result_callee(const Result *result, uint32_t callee_id)
{
    return result->frames[result->locations[callee_id].first_frame].function_id;
}

static inline const StoreModule *result_module_of(const Result *result, uint32_t function_id)
{
    return &result->modules[result->functions[function_id].module_id];
}
