/* The reader's part for the tables of mpi.sql, and for their timed rows. */
#include "store/mpi_reader.h"

#include "store/scan.h"

/* Readings of other machines' clocks: any two can be added or subtracted. */
static int64_t clock_in(Scan *scan, int column)
{
    int64_t value = scan_integer(scan, column);
    bool fits = value > INT64_MIN / 2 && value < INT64_MAX / 2;
    scan_require(scan, fits, "a clock's reading is out of range");
    return fits ? value : 0;
}

static int32_t rank_in(Scan *scan, int column, int32_t least)
{
    int64_t rank = scan_integer(scan, column);
    scan_require(scan, rank >= least && rank <= INT32_MAX, "a rank is out of range");
    return (int32_t)rank;
}

static uint32_t rank_process_in(Scan *scan, int column)
{
    scan_reference(scan, column, RANKS);
    return scan_reference(scan, column, PROCESSES);
}

void scan_read_node(Scan *scan)
{
    StoreNode node = {
        .id = scan_take_id(scan, NODES),
        .name = scan_text_or(scan, 1, ""),
        .cpus = scan_summand(scan, 2),
        .memory_bytes = scan_summand(scan, 3),
        .start_ns = scan_known_amount(scan, 4),
        .end_ns = scan_summand(scan, 5),
        .is_finished = scan_integer(scan, 6),
        .monotonic_ns = clock_in(scan, 7),
        .realtime_ns = clock_in(scan, 8),
        .clock_source = scan_choice(scan, 9, STORE_CLOCK_SOURCES, "a clock's source is unknown"),
        .clock_offset_ns = clock_in(scan, 10),
        .clock_drift_ppb = clock_in(scan, 11),
        .clock_error_ns = scan_amount(scan, 12),
    };
    scan_require(scan, node.start_ns <= node.end_ns, "a node ends before it starts");
    g_array_append_val(scan->source->rows[NODES], node);
}

void scan_read_clock_reading(Scan *scan)
{
    StoreClockReading reading = {clock_in(scan, 0), clock_in(scan, 1), clock_in(scan, 2)};
    g_array_append_val(scan->source->rows[CLOCK_READINGS], reading);
}

void scan_read_rank(Scan *scan)
{
    scan_take_id(scan, RANKS);
    StoreRank rank = {
        .process_id = scan_reference(scan, 0, PROCESSES),
        .node_id = scan_reference(scan, 1, NODES),
        .world = (uint64_t)scan_integer(scan, 2),
        .rank = rank_in(scan, 3, 0),
        .size = rank_in(scan, 4, 0),
        .library = scan_text_or(scan, 5, NULL),
        .end = scan_choice(scan, 6, STORE_RANK_ENDS, "how a rank ended is unknown"),
        .start_ns = scan_known_amount(scan, 7),
        .end_ns = scan_known_amount(scan, 8),
        .mpi_ns = scan_known_amount(scan, 9),
        .paused_ns = scan_known_amount(scan, 10),
        .untraced_calls = scan_summand(scan, 11),
        .untraced_ns = scan_summand(scan, 12),
        .budget_spent_ns = scan_amount(scan, 13),
    };
    scan_add_up(scan, rank.end_ns - rank.start_ns);
    rank.paused_ns = MIN(rank.paused_ns, rank.end_ns - rank.start_ns);
    rank.mpi_ns = MIN(rank.mpi_ns, rank.end_ns - rank.start_ns - rank.paused_ns);
    g_array_append_val(scan->source->rows[RANKS], rank);
}

void scan_read_mpi_site(Scan *scan)
{
    const char *call = (const char *)sqlite3_column_text(scan->row, 3);
    StoreMpiSite site = {
        .id = scan_take_id(scan, MPI_SITES),
        .process_id = rank_process_in(scan, 1),
        .stack_id = scan_reference(scan, 2, STACKS),
        .call = g_string_chunk_insert_const(scan->source->strings, call ? call : ""),
        .kind = scan_choice(scan, 4, STORE_MPI_KINDS, "a kind of MPI call is unknown"),
        .calls = scan_summand(scan, 5),
        .sent_bytes = scan_summand(scan, 6),
        .received_bytes = scan_summand(scan, 7),
        .total_ns = scan_summand(scan, 8),
        .longest_ns = scan_known_amount(scan, 9),
    };
    g_array_append_val(scan->source->rows[MPI_SITES], site);
}

void scan_read_mpi_size(Scan *scan)
{
    StoreMpiSize size = {scan_reference(scan, 0, MPI_SITES), scan_known_amount(scan, 1),
                         scan_summand(scan, 2), scan_summand(scan, 3)};
    g_array_append_val(scan->source->rows[MPI_SIZES], size);
}

void scan_read_mpi_pair(Scan *scan)
{
    StoreMpiPair pair = {
        .process_id = rank_process_in(scan, 0),
        .peer = rank_in(scan, 1, STORE_UNKNOWN),
        .deed = scan_choice(scan, 2, STORE_DEEDS, "a kind of transfer is unknown"),
        .messages = scan_summand(scan, 3),
        .bytes = scan_summand(scan, 4),
    };
    g_array_append_val(scan->source->rows[MPI_PAIRS], pair);
}

void scan_read_mpi_member(Scan *scan)
{
    StoreMpiMember member = {rank_process_in(scan, 0), (uint64_t)scan_integer(scan, 1),
                             rank_in(scan, 2, 0), rank_in(scan, 3, 0)};
    g_array_append_val(scan->source->rows[MPI_MEMBERS], member);
}

void scan_read_mpi_open_call(Scan *scan)
{
    StoreMpiOpenCall call = {
        .thread_id = scan_reference(scan, 0, THREADS),
        .site_id = scan_reference(scan, 1, MPI_SITES),
        .since_ns = scan_known_amount(scan, 2),
        .need = scan_choice(scan, 3, STORE_NEEDS, "what a call waits for is unknown"),
        .peers = scan_text_or(scan, 4, NULL),
        .communicator = (uint64_t)scan_integer(scan, 5),
        .ordinal = scan_known_amount(scan, 6),
        .leeway = scan_integer(scan, 7) & STORE_LEEWAY_ALL,
    };
    g_array_append_val(scan->source->rows[MPI_OPEN_CALLS], call);
}

void scan_read_mpi_wait_total(Scan *scan)
{
    StoreMpiWaitTotal total = {
        .site_id = scan_reference(scan, 0, MPI_SITES),
        .late_site_id = scan_optional_reference(scan, 1, MPI_SITES),
        .pattern = scan_choice(scan, 2, STORE_MPI_PATTERNS, "a kind of wait is unknown"),
        .waits = scan_summand(scan, 3),
        .wait_ns = scan_summand(scan, 4),
        .longest_ns = scan_known_amount(scan, 5),
    };
    g_array_append_val(scan->source->rows[MPI_WAIT_TOTALS], total);
}

void scan_read_mpi_delay(Scan *scan)
{
    StoreMpiDelay delay = {scan_reference(scan, 0, MPI_SITES), scan_reference(scan, 1, STACKS),
                           scan_summand(scan, 2)};
    g_array_append_val(scan->source->rows[MPI_DELAYS], delay);
}

const StoreRank *result_rank_of(const Result *result, uint32_t process_id)
{
    const ResultSource *source = result->source;
    uint32_t index =
        scan_index_of(source, RANKS, g_array_index(source->ids[PROCESSES], int64_t, process_id));
    return index ? &result->ranks[index] : NULL;
}

#define DEFINE_VISIT(name, Visitor, kind)                                                          \
    typedef struct {                                                                               \
        Visitor *visit;                                                                            \
        void *context;                                                                             \
    } Visitor##Call;                                                                               \
                                                                                                   \
    static void hand_over_##name(const void *row, void *call)                                      \
    {                                                                                              \
        ((Visitor##Call *)call)->visit(row, ((Visitor##Call *)call)->context);                     \
    }                                                                                              \
                                                                                                   \
    bool result_visit_##name(const Result *result, int64_t from_ns, int64_t to_ns, Visitor visit,  \
                             void *context, GError **error)                                        \
    {                                                                                              \
        return scan_visit_plain(result, kind, from_ns, to_ns, hand_over_##name,                    \
                                &(Visitor##Call){visit, context}, error);                          \
    }

DEFINE_VISIT(node_loads, ResultNodeLoadVisitor, EVENTS_NODE_LOADS)
DEFINE_VISIT(mpi_slices, ResultMpiSliceVisitor, EVENTS_MPI_SLICES)
DEFINE_VISIT(mpi_steps, ResultMpiStepVisitor, EVENTS_MPI_STEPS)
DEFINE_VISIT(mpi_messages, ResultMpiMessageVisitor, EVENTS_MPI_MESSAGES)
DEFINE_VISIT(mpi_waits, ResultMpiWaitVisitor, EVENTS_MPI_WAITS)

static void read_block_row(Scan *scan)
{
    ResultBlock block = {scan_integer(scan, 0), scan_known_amount(scan, 1),
                         scan_known_amount(scan, 2)};
    g_array_append_val(scan->context, block);
}

GArray *result_list_mpi_steps(const Result *result, GError **error)
{
    g_autoptr(GArray) blocks = g_array_new(false, false, sizeof(ResultBlock));
    Scan scan = scan_of_range(result, 0, INT64_MAX, blocks);
    g_autofree char *query = g_strdup_printf(
        "SELECT id, first_ns, last_ns FROM events NOT INDEXED WHERE kind = %d", EVENTS_MPI_STEPS);
    if (result->source->has_activity &&
        !scan_rows(&scan, result->path, query, read_block_row, error))
        return NULL;
    return g_steal_pointer(&blocks);
}

static void read_steps(Scan *scan)
{
    const void *block = sqlite3_column_blob(scan->row, 0);
    GArray *steps = events_decode(EVENTS_MPI_STEPS, block, sqlite3_column_bytes(scan->row, 0));
    scan_require(scan, steps && !scan->context, "a block of events cannot be decoded");
    if (scan->context)
        g_array_unref(scan->context);
    scan->context = steps;
    if (steps)
        scan_resolve_plain(scan, EVENTS_MPI_STEPS, steps);
}

GArray *result_read_mpi_steps(const Result *result, const ResultBlock *block, GError **error)
{
    Scan scan = scan_of_range(result, 0, INT64_MAX, NULL);
    g_autofree char *query =
        g_strdup_printf("SELECT entries FROM events WHERE id = %" G_GINT64_FORMAT, block->id);
    bool good = scan_rows(&scan, result->path, query, read_steps, error);
    g_autoptr(GArray) steps = scan.context ? scan.context : events_new(EVENTS_MPI_STEPS);
    return good ? g_steal_pointer(&steps) : NULL;
}
