/* Checked passes over the rows of a result, for the files that make up the reader. */
#pragma once

#include "store/events.h"
#include "store/format.h"
#include "store/reader.h"

/* In the order of loading: each refers only to those before it. */
typedef enum {
    RUN,
    WARNINGS,
    PROCESSES,
    THREADS,
    MODULES,
    FILES,
    FUNCTIONS,
    LOCATIONS,
    FRAMES,
    STACKS,
    TOTALS,
    OBJECTS, /* from here to BIN_TOTALS is activity.sql, which a result may lack */
    WAIT_TOTALS,
    OPEN_WAITS, /* as StoreWaits that end now, by thread; where there is none, a blank */
    IO_TOTALS,
    CONCURRENCY,
    BIN_TOTALS,
    CALLS, /* likewise calls.sql */
    COVERAGE,
    UNCOUNTED,
    TIMINGS,
    TIMING_BUCKETS,
    HEAP_SITES, /* and heap.sql */
    HEAPS,
    HEAP_SIZES,
    COUNTERS, /* and counters.sql */
    COUNTER_TOTALS,
    ROUTINES, /* and code.sql */
    UNLISTED, /* each function's reason, or NULL */
    NODES,    /* and mpi.sql */
    CLOCK_READINGS,
    RANKS, /* by the ids of their processes */
    MPI_SITES,
    MPI_SIZES,
    MPI_PAIRS,
    MPI_MEMBERS,
    MPI_OPEN_CALLS,
    MPI_WAIT_TOTALS,
    MPI_DELAYS,
    PROCESS_NODES, /* merged.sql; it fills in the processes */
    REGIONS,       /* regions.sql */
    REGION_TOTALS,
    TABLES,
} TableKind;

struct ResultSource {
    sqlite3 *db; /* NULL between passes, after result_close_file */
    bool hides_interpreter;
    bool has_failed;
    int64_t file_size;
    bool has_activity;
    bool has_cpu_times;
    GStringChunk *strings;
    GArray *rows[TABLES];
    GArray *ids[TABLES]; /* of int64_t: each row's id in the file, ascending */
};

/* One pass over the rows of a query. Row readers note damage here, and the pass ends on it. */
typedef struct {
    ResultSource *source;
    Result *result;
    sqlite3_stmt *row;
    sqlite3_value **integers; /* the row, in a query that starts with SELECT_INTEGERS */
    const char *damage;
    int64_t amounts, frames; /* sums so far */
    int64_t from_ns, to_ns;
    void *context;
} Scan;

typedef void RowReader(Scan *scan);

/* Starts a query whose rows SQLite hands to a function, which is far quicker than a step for each.
 * Its reader may not use `row`, scan_amount or scan_text_or. */
#define SCAN_AGGREGATE "scan_integers"
#define SELECT_INTEGERS(columns) "SELECT " SCAN_AGGREGATE "(" columns ")"

bool scan_rows(Scan *scan, const char *path, const char *query, RowReader *read, GError **error);

/* A pass over blocks, in a result that is loaded. */
Scan scan_of_range(const Result *result, int64_t from_ns, int64_t to_ns, void *context);

void scan_require(Scan *scan, bool condition, const char *damage);

/* Requires that `amount` is not negative, and that the sum of all so far stays in range. */
void scan_add_up(Scan *scan, int64_t amount);

/* The columns of the present row. An amount is a time or a count, or STORE_UNKNOWN. */
int64_t scan_integer(Scan *scan, int column);
int64_t scan_amount(Scan *scan, int column);
int64_t scan_known_amount(Scan *scan, int column);
int64_t scan_summand(Scan *scan, int column); /* one that views add up with others of its table */
uint8_t scan_choice(Scan *scan, int column, int choices, const char *damage);
const char *scan_text_or(Scan *scan, int column, const char *otherwise);
uint32_t scan_reference(Scan *scan, int column, TableKind table);
uint32_t scan_optional_reference(Scan *scan, int column, TableKind table);
uint32_t scan_location(Scan *scan, int column); /* one that has frames */

/* Notes the id in column 0, and returns the index that its row gets. */
uint32_t scan_take_id(Scan *scan, TableKind table);

/* The index of the row with an id of the file, or 0. */
uint32_t scan_index_of(const ResultSource *source, TableKind table, int64_t id);

/* Turns an id from a block, which may be 0, into an index. False if the entry must be skipped. */
bool scan_resolve(Scan *scan, TableKind table, uint32_t *id);
/* Likewise for a stack that may not be 0. Stacks keep their ids. */
bool scan_resolve_stack(Scan *scan, uint32_t id);

/* Whether resolving changes none of a table's ids. */
bool scan_ids_are_indexes(const ResultSource *source, TableKind table);

/* Resolves the ids in a block's rows that have a PlainLayout, and drops those that must be skipped.
 */
void scan_resolve_plain(Scan *scan, EventKind kind, GArray *rows);

typedef void PlainVisitor(const void *row, void *context);
bool scan_visit_plain(const Result *result, EventKind kind, int64_t from_ns, int64_t to_ns,
                      PlainVisitor *visit, void *context, GError **error);

/* The StoreSamples of a block that lie in the range, with their ids resolved. */
GArray *scan_timeline_block(Scan *scan, const void *block, size_t size);

/* Makes up for the time in which the counter was not running, and adds the outcome up. */
int64_t scan_scale_count(Scan *scan, uint32_t counter_id, int64_t count);

/* Once all tables are loaded: finds the open waits' holders, and adds those waits to the totals. */
void scan_count_open_waits(ResultSource *source);

RowReader scan_read_object, scan_read_wait_total, scan_read_io_total, scan_read_concurrency,
    scan_read_bin_total;
RowReader scan_read_open_wait;
RowReader scan_read_call, scan_read_coverage, scan_read_uncounted, scan_read_timing,
    scan_read_timing_bucket;
RowReader scan_read_counter, scan_read_counter_total;
RowReader scan_read_region, scan_read_region_total;
RowReader scan_read_routine, scan_read_unlisted;
RowReader scan_read_heap_site, scan_read_heap, scan_read_heap_size;
RowReader scan_read_node, scan_read_clock_reading, scan_read_rank, scan_read_mpi_site,
    scan_read_mpi_size, scan_read_mpi_pair, scan_read_mpi_member, scan_read_mpi_open_call,
    scan_read_mpi_wait_total, scan_read_mpi_delay;
