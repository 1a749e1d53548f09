#include "store/reader.h"

#include <string.h>

#include "store/compress.h"
#include "store/region_rows.h"
#include "store/scan.h"
#include "store/source_text.h"
#include "store/timeless.h"
#include "store/timeline.h"
#include "store/untrusted.h"

#define THREAD_COLUMNS "id, process, tid, name, start_ns, end_ns, creator, ready_ns, blocked_ns"

static void read_run(Scan *scan)
{
    const char *key = (const char *)sqlite3_column_text(scan->row, 0);
    StoreRun *run = &scan->result->run;
    for (const StoreRunField *field = store_run_fields; field->key; field++) {
        if (g_strcmp0(key, field->key) != 0)
            continue;
        if (field->is_text)
            G_STRUCT_MEMBER(const char *, run, field->offset) = scan_text_or(scan, 1, NULL);
        else
            G_STRUCT_MEMBER(int64_t, run, field->offset) = scan_amount(scan, 1);
    }
}

static void read_warning(Scan *scan)
{
    g_ptr_array_add(scan->result->warnings, (char *)scan_text_or(scan, 0, ""));
    g_ptr_array_add(scan->result->warning_topics, (char *)scan_text_or(scan, 1, ""));
}

static int64_t read_start(Scan *scan)
{
    return store_run_is_timeless(&scan->result->run) ? STORE_UNKNOWN : scan_amount(scan, 4);
}

static void read_process(Scan *scan)
{
    StoreProcess process = {
        .parent_id = scan_index_of(scan->source, PROCESSES, scan_integer(scan, 1)),
        .pid = (int32_t)scan_integer(scan, 2),
        .name = scan_text_or(scan, 3, ""),
        .start_ns = read_start(scan),
        .end_ns = scan_amount(scan, 5),
    };
    process.id = scan_take_id(scan, PROCESSES);
    g_array_append_val(scan->source->rows[PROCESSES], process);
}

static void read_process_node(Scan *scan)
{
    uint32_t process_id = scan_reference(scan, 0, PROCESSES);
    g_array_index(scan->source->rows[PROCESSES], StoreProcess, process_id).node_id =
        scan_reference(scan, 1, NODES);
}

static void read_present_state(Scan *scan, StoreThread *thread)
{
    int64_t state = scan_integer(scan, 9);
    thread->state_since_ns = scan_amount(scan, 10);
    scan_require(scan,
                 state == STORE_STATE_UNKNOWN ||
                     (state > 0 && state < STORE_STATES && thread->state_since_ns != STORE_UNKNOWN),
                 "a thread's state is unknown");
    thread->state = scan->damage ? STORE_STATE_UNKNOWN : (StoreState)state;
}

static void read_thread(Scan *scan)
{
    StoreThread thread = {
        .id = scan_take_id(scan, THREADS),
        .process_id = scan_reference(scan, 1, PROCESSES),
        .tid = (int32_t)scan_integer(scan, 2),
        .name = scan_text_or(scan, 3, ""),
        .start_ns = read_start(scan),
        .end_ns = scan_amount(scan, 5),
        .creator_id = (uint32_t)scan_integer(scan, 6), /* resolved once all are loaded */
        .ready_ns = scan_amount(scan, 7),
        .blocked_ns = scan_amount(scan, 8),
    };
    if (scan->result->run.thread_states == 1)
        read_present_state(scan, &thread);
    scan_add_up(scan, MAX(thread.ready_ns, 0) + MAX(thread.blocked_ns, 0));
    g_array_append_val(scan->source->rows[THREADS], thread);
}

static void read_module(Scan *scan)
{
    StoreModule module = {
        .id = scan_take_id(scan, MODULES),
        .name = scan_text_or(scan, 1, ""),
        .path = scan_text_or(scan, 2, NULL),
        .build_id = scan_text_or(scan, 3, NULL),
        .names = scan_text_or(scan, 4, NULL),
        .debug_path = scan_text_or(scan, 5, NULL),
        .problem = scan_text_or(scan, 6, NULL),
        .remedy = scan_text_or(scan, 7, NULL),
    };
    g_array_append_val(scan->source->rows[MODULES], module);
}

static void read_file(Scan *scan)
{
    scan_take_id(scan, FILES);
    ResultFile file = {
        .path = scan_text_or(scan, 1, ""),
        .newer_than_code = scan_integer(scan, 2),
        .has_text = scan_integer(scan, 3),
    };
    g_array_append_val(scan->source->rows[FILES], file);
}

static void read_function(Scan *scan)
{
    scan_take_id(scan, FUNCTIONS);
    ResultFunction function = {
        .module_id = scan_reference(scan, 1, MODULES),
        .name = scan_text_or(scan, 2, ""),
        .signature = scan_text_or(scan, 3, NULL),
        .file_id = scan_optional_reference(scan, 4, FILES),
        .line = (uint32_t)scan_integer(scan, 5),
        .unnamed = scan_integer(scan, 6),
    };
    g_array_append_val(scan->source->rows[FUNCTIONS], function);
}

static void read_location(Scan *scan)
{
    scan_take_id(scan, LOCATIONS);
    ResultLocation location = {.address = (uint64_t)scan_integer(scan, 1)};
    g_array_append_val(scan->source->rows[LOCATIONS], location);
}

static ResultLocation *location_at(Scan *scan, uint32_t index)
{
    return &g_array_index(scan->source->rows[LOCATIONS], ResultLocation, index);
}

static void read_frame(Scan *scan)
{
    GArray *frames = scan->source->rows[FRAMES];
    ResultLocation *location = location_at(scan, scan_reference(scan, 0, LOCATIONS));
    if (!location->first_frame)
        location->first_frame = frames->len;
    scan_require(scan, scan_integer(scan, 1) == frames->len - location->first_frame,
                 "a frame is missing");
    location->last_frame = frames->len;
    ResultFrame frame = {
        .function_id = scan_reference(scan, 2, FUNCTIONS),
        .file_id = scan_optional_reference(scan, 3, FILES),
        .line = (uint32_t)scan_integer(scan, 4),
    };
    g_array_append_val(frames, frame);
}

static void read_stack(Scan *scan)
{
    GArray *stacks = scan->source->rows[STACKS];
    int64_t parent = scan_integer(scan, 1);
    scan_require(scan, scan_integer(scan, 0) == stacks->len, "a stack is missing");
    scan_require(scan, parent >= 0 && parent < stacks->len, "the stacks do not form a tree");
    ResultStack stack = {(uint32_t)parent, scan_location(scan, 2)};
    const ResultLocation *location = location_at(scan, stack.location_id);
    /* Or a small file could describe a call tree that fits in no memory. */
    scan->frames += location->last_frame - location->first_frame;
    scan_require(scan, scan->frames < (1 << 22) + INT64_C(64) * stacks->len,
                 "it has impossibly many inlined frames");
    g_array_append_val(stacks, stack);
}

static void read_total(Scan *scan)
{
    int64_t stack = scan_integer(scan, 0);
    scan_require(scan, stack > 0 && stack < scan->source->rows[STACKS]->len, "a stack is missing");
    ResultTotal total = {
        .stack_id = (uint32_t)stack,
        .thread_id = scan_optional_reference(scan, 1, THREADS),
        .samples = scan_integer(scan, 2),
        .cpu_ns = scan_integer(scan, 3),
    };
    scan_add_up(scan, total.samples);
    scan_add_up(scan, total.cpu_ns);
    g_array_append_val(scan->source->rows[TOTALS], total);
}

static const struct {
    const char *query;
    RowReader *read;
    size_t row_size;
} tables[TABLES] = {
    [RUN] = {"SELECT key, value FROM run", read_run, 1},
    [WARNINGS] = {"SELECT message, topic FROM warnings", read_warning, 1},
    [PROCESSES] = {"SELECT id, parent, pid, name, start_ns, end_ns FROM processes", read_process,
                   sizeof(StoreProcess)},
    [THREADS] = {"SELECT " THREAD_COLUMNS " FROM threads", read_thread, sizeof(StoreThread)},
    [MODULES] = {"SELECT id, name, path, build_id, names, debug_path, problem, remedy FROM modules",
                 read_module, sizeof(StoreModule)},
    [FILES] = {"SELECT id, path, newer_than_code, typeof(text) = 'blob' FROM files", read_file,
               sizeof(ResultFile)},
    [FUNCTIONS] = {"SELECT id, module, name, signature, file, line, unnamed FROM functions",
                   read_function, sizeof(ResultFunction)},
    [LOCATIONS] = {"SELECT id, address FROM locations", read_location, sizeof(ResultLocation)},
    [FRAMES] = {"SELECT location, depth, function, file, line FROM frames", read_frame,
                sizeof(ResultFrame)},
    [STACKS] = {SELECT_INTEGERS("id, parent, location") " FROM stacks", read_stack,
                sizeof(ResultStack)},
    [TOTALS] = {SELECT_INTEGERS("stack, thread, samples, cpu_ns") " FROM totals", read_total,
                sizeof(ResultTotal)},
    [OBJECTS] = {"SELECT id, process, kind, name, address, instances, origin, origin_is_making,"
                 " runs, elapsed_ns, thread_ns FROM objects",
                 scan_read_object, sizeof(StoreObject)},
    [WAIT_TOTALS] = {"SELECT thread, stack, reason, object, holder_stack, joined_thread, waits,"
                     " wait_ns, longest_ns, unfinished FROM wait_totals",
                     scan_read_wait_total, sizeof(ResultWaitTotal)},
    [OPEN_WAITS] = {"SELECT thread, stack, reason, object, holder_thread, start_ns FROM open_waits",
                    scan_read_open_wait, sizeof(StoreWait)},
    [IO_TOTALS] = {"SELECT thread, stack, object, reads, read_bytes, writes, written_bytes,"
                   " other_calls, wait_ns, major_faults FROM io_totals",
                   scan_read_io_total, sizeof(StoreIo)},
    [CONCURRENCY] = {"SELECT running, bin, elapsed_ns FROM concurrency", scan_read_concurrency,
                     sizeof(StoreConcurrency)},
    [BIN_TOTALS] = {SELECT_INTEGERS("stack, thread, bin, cpu_ns") " FROM bin_totals",
                    scan_read_bin_total, sizeof(ResultBinTotal)},
    [CALLS] = {"SELECT process, caller, callee, calls FROM calls", scan_read_call,
               sizeof(StoreCall)},
    [COVERAGE] = {"SELECT module, functions, patched, problem FROM coverage", scan_read_coverage,
                  sizeof(StoreCoverage)},
    [UNCOUNTED] = {"SELECT callee, reason FROM uncounted", scan_read_uncounted,
                   sizeof(StoreUncounted)},
    [TIMINGS] = {"SELECT callee, calls, abandoned, untimed, total_ns, least_ns, most_ns, probe_ns "
                 "FROM timings",
                 scan_read_timing, sizeof(StoreTiming)},
    [TIMING_BUCKETS] = {"SELECT callee, from_ns, to_ns, calls FROM timing_buckets",
                        scan_read_timing_bucket, sizeof(StoreTimingBucket)},
    [HEAP_SITES] = {"SELECT process, stack, kind, allocations, allocated_bytes, short_lived,"
                    " peak_bytes, live_blocks, live_bytes, is_runtime FROM heap_sites",
                    scan_read_heap_site, sizeof(StoreHeapSite)},
    [HEAPS] = {"SELECT process, allocator, ending, peak_bytes, peak_ns, peak_error_bytes,"
               " peak_resident_bytes, untracked FROM heaps",
               scan_read_heap, sizeof(StoreHeap)},
    [HEAP_SIZES] = {"SELECT process, from_bytes, to_bytes, allocations, bytes FROM heap_sizes",
                    scan_read_heap_size, sizeof(StoreHeapSize)},
    [COUNTERS] = {"SELECT id, name, pmu, problem, count, enabled_ns, running_ns, lost_samples,"
                  " is_sampled, is_precise, sees_kernel FROM counters",
                  scan_read_counter, sizeof(StoreCounter)},
    [COUNTER_TOTALS] = {SELECT_INTEGERS(
                            "counter, stack, thread, samples, count") " FROM counter_totals",
                        scan_read_counter_total, sizeof(ResultCounterTotal)},
    [ROUTINES] = {"SELECT id, module, function, address, size, optimised FROM routines",
                  scan_read_routine, sizeof(StoreRoutine)},
    [UNLISTED] = {"SELECT function, reason FROM unlisted", scan_read_unlisted, sizeof(char *)},
    [NODES] = {"SELECT id, name, cpus, memory_bytes, start_ns, end_ns, finished, monotonic_ns,"
               " realtime_ns, clock_source, clock_offset_ns, clock_drift_ppb, clock_error_ns"
               " FROM nodes",
               scan_read_node, sizeof(StoreNode)},
    [CLOCK_READINGS] = {"SELECT asked_ns, answered_ns, front_ns FROM clock_readings",
                        scan_read_clock_reading, sizeof(StoreClockReading)},
    [RANKS] = {"SELECT process, node, world, rank, size, library, ending, start_ns, end_ns, mpi_ns,"
               " paused_ns, untraced_calls, untraced_ns, budget_spent_ns FROM ranks",
               scan_read_rank, sizeof(StoreRank)},
    [MPI_SITES] = {"SELECT id, process, stack, call, kind, calls, sent_bytes, received_bytes,"
                   " total_ns, longest_ns FROM mpi_sites",
                   scan_read_mpi_site, sizeof(StoreMpiSite)},
    [MPI_SIZES] = {"SELECT site, from_bytes, messages, bytes FROM mpi_sizes", scan_read_mpi_size,
                   sizeof(StoreMpiSize)},
    [MPI_PAIRS] = {"SELECT process, peer, deed, messages, bytes FROM mpi_pairs", scan_read_mpi_pair,
                   sizeof(StoreMpiPair)},
    [MPI_MEMBERS] = {"SELECT process, communicator, position, size FROM mpi_members",
                     scan_read_mpi_member, sizeof(StoreMpiMember)},
    [MPI_OPEN_CALLS] = {"SELECT thread, site, since_ns, need, peers, communicator, ordinal, leeway"
                        " FROM mpi_open_calls",
                        scan_read_mpi_open_call, sizeof(StoreMpiOpenCall)},
    [MPI_WAIT_TOTALS] = {"SELECT site, late_site, pattern, waits, wait_ns, longest_ns"
                         " FROM mpi_wait_totals",
                         scan_read_mpi_wait_total, sizeof(StoreMpiWaitTotal)},
    [MPI_DELAYS] = {"SELECT late_site, stack, wait_ns FROM mpi_delays", scan_read_mpi_delay,
                    sizeof(StoreMpiDelay)},
    [PROCESS_NODES] = {"SELECT process, node FROM process_nodes", read_process_node, 1},
    [REGIONS] = {"SELECT id, parent, kind, name FROM regions", scan_read_region,
                 sizeof(StoreRegion)},
    [REGION_TOTALS] = {"SELECT id, region, thread, count, dropped, unfinished, unfinished_ns,"
                       " total_ns, self_ns, least_ns, most_ns, last_ns, last_value, least_value,"
                       " most_value, mean_value, histogram FROM region_totals",
                       scan_read_region_total, sizeof(StoreRegionTotal)},
};

/* Results without thread states may lack the columns for them. */
static const char *query_for(const Result *result, TableKind table)
{
    if (table == THREADS && result->run.thread_states == 1)
        return "SELECT " THREAD_COLUMNS ", state, state_since_ns FROM threads";
    return tables[table].query;
}

static GArray *array_with_blank(size_t row_size)
{
    return g_array_set_size(g_array_new(false, true, row_size), 1);
}

static Result *result_new(const char *path)
{
    Result *result = g_new0(Result, 1);
    ResultSource *source = result->source = g_new0(ResultSource, 1);
    source->strings = g_string_chunk_new(1 << 16);
    for (int table = 0; table < TABLES; table++) {
        source->rows[table] = array_with_blank(tables[table].row_size);
        source->ids[table] = array_with_blank(sizeof(int64_t));
    }
    result->path = g_string_chunk_insert(source->strings, path);
    result->warnings = g_ptr_array_new();
    result->warning_topics = g_ptr_array_new();
    for (const StoreRunField *field = store_run_fields; field->key; field++)
        if (!field->is_text)
            G_STRUCT_MEMBER(int64_t, &result->run, field->offset) = STORE_UNKNOWN;
    return result;
}

static const void *rows_of(const Result *result, TableKind table, uint32_t *count)
{
    *count = result->source->rows[table]->len;
    return result->source->rows[table]->data;
}

static bool has_either_table(sqlite3 *db, const char *one, const char *other)
{
    g_autoptr(sqlite3_stmt) row = NULL;
    sqlite3_prepare_v2(db, "SELECT 1 FROM sqlite_schema WHERE name IN (?, ?)", -1, &row, NULL);
    sqlite3_bind_text(row, 1, one, -1, SQLITE_STATIC);
    sqlite3_bind_text(row, 2, other, -1, SQLITE_STATIC);
    return sqlite3_step(row) == SQLITE_ROW;
}

/* Two tables of a group vouch for it, so that the loss of one is noticed. */
static bool should_have(const ResultSource *source, TableKind table)
{
    if (table >= REGIONS)
        return has_either_table(source->db, "regions", "region_totals");
    if (table == PROCESS_NODES)
        return has_either_table(source->db, "process_nodes", NULL);
    if (table >= NODES)
        return has_either_table(source->db, "nodes", "ranks");
    if (table >= ROUTINES)
        return has_either_table(source->db, "routines", "unlisted");
    if (table >= COUNTERS)
        return has_either_table(source->db, "counters", "counter_totals");
    if (table >= HEAP_SITES)
        return has_either_table(source->db, "heap_sites", "heaps");
    if (table >= CALLS)
        return has_either_table(source->db, "calls", "coverage");
    if (table == OPEN_WAITS)
        return has_either_table(source->db, "open_waits", NULL);
    return table < OBJECTS || source->has_activity;
}

static void resolve_creators(ResultSource *source)
{
    for (uint32_t id = 1; id < source->rows[THREADS]->len; id++) {
        StoreThread *thread = &g_array_index(source->rows[THREADS], StoreThread, id);
        thread->creator_id = scan_index_of(source, THREADS, thread->creator_id);
    }
}

static void show_rows(Result *result)
{
    result->processes = rows_of(result, PROCESSES, &result->process_count);
    result->threads = rows_of(result, THREADS, &result->thread_count);
    result->modules = rows_of(result, MODULES, &result->module_count);
    result->files = rows_of(result, FILES, &result->file_count);
    result->functions = rows_of(result, FUNCTIONS, &result->function_count);
    result->locations = rows_of(result, LOCATIONS, &result->location_count);
    result->frames = rows_of(result, FRAMES, &result->frame_count);
    result->stacks = rows_of(result, STACKS, &result->stack_count);
    result->totals = rows_of(result, TOTALS, &result->total_count);
    result->objects = rows_of(result, OBJECTS, &result->object_count);
    result->wait_totals = rows_of(result, WAIT_TOTALS, &result->wait_total_count);
    result->io_totals = rows_of(result, IO_TOTALS, &result->io_total_count);
    result->concurrency = rows_of(result, CONCURRENCY, &result->concurrency_count);
    result->bin_totals = rows_of(result, BIN_TOTALS, &result->bin_total_count);
    result->calls = rows_of(result, CALLS, &result->call_count);
    result->coverage = rows_of(result, COVERAGE, &result->coverage_count);
    result->uncounted = rows_of(result, UNCOUNTED, &result->uncounted_count);
    result->timings = rows_of(result, TIMINGS, &result->timing_count);
    result->timing_buckets = rows_of(result, TIMING_BUCKETS, &result->timing_bucket_count);
    result->heap_sites = rows_of(result, HEAP_SITES, &result->heap_site_count);
    result->heaps = rows_of(result, HEAPS, &result->heap_count);
    result->heap_sizes = rows_of(result, HEAP_SIZES, &result->heap_size_count);
    result->counters = rows_of(result, COUNTERS, &result->counter_count);
    result->counter_totals = rows_of(result, COUNTER_TOTALS, &result->counter_total_count);
    result->routines = rows_of(result, ROUTINES, &result->routine_count);
    result->nodes = rows_of(result, NODES, &result->node_count);
    result->clock_readings = rows_of(result, CLOCK_READINGS, &result->clock_reading_count);
    result->ranks = rows_of(result, RANKS, &result->rank_count);
    result->mpi_sites = rows_of(result, MPI_SITES, &result->mpi_site_count);
    result->mpi_sizes = rows_of(result, MPI_SIZES, &result->mpi_size_count);
    result->mpi_pairs = rows_of(result, MPI_PAIRS, &result->mpi_pair_count);
    result->mpi_members = rows_of(result, MPI_MEMBERS, &result->mpi_member_count);
    result->mpi_open_calls = rows_of(result, MPI_OPEN_CALLS, &result->mpi_open_call_count);
    result->mpi_wait_totals = rows_of(result, MPI_WAIT_TOTALS, &result->mpi_wait_total_count);
    result->mpi_delays = rows_of(result, MPI_DELAYS, &result->mpi_delay_count);
}

Result *result_open(const char *path, GError **error)
{
    g_autoptr(Result) result = result_new(path);
    ResultSource *source = result->source;
    source->db = untrusted_open(path, &source->file_size, error);
    if (!source->db)
        return NULL;
    source->has_activity = has_either_table(source->db, "objects", "events");
    source->has_cpu_times = has_either_table(source->db, "cpu_times", NULL);
    /* Without an index, rows come in the order of the primary key; the row readers check that. */
    for (int table = 0; table < TABLES; table++) {
        if (!should_have(source, table))
            continue;
        Scan scan = {.source = source, .result = result};
        g_autofree char *query = g_strconcat(query_for(result, table), " NOT INDEXED", NULL);
        if (!scan_rows(&scan, path, query, tables[table].read, error))
            return NULL;
    }
    sqlite3_exec(source->db, "COMMIT", NULL, NULL, NULL);
    resolve_creators(source);
    scan_count_open_waits(source);
    show_rows(result);
    return g_steal_pointer(&result);
}

void result_shrink_cache(Result *result)
{
    sqlite3_exec(result->source->db, "PRAGMA cache_size = 8; PRAGMA shrink_memory", NULL, NULL,
                 NULL);
}

void result_close_file(Result *result)
{
    g_clear_pointer(&result->source->db, sqlite3_close);
}

bool result_has_failed(const Result *result)
{
    return result->source->has_failed;
}

void result_free(Result *result)
{
    if (!result)
        return;
    ResultSource *source = result->source;
    sqlite3_close(source->db);
    g_string_chunk_free(source->strings);
    for (int table = 0; table < TABLES; table++) {
        g_array_unref(source->rows[table]);
        g_array_unref(source->ids[table]);
    }
    g_free(source);
    g_ptr_array_unref(result->warnings);
    g_ptr_array_unref(result->warning_topics);
    g_free(result);
}

typedef struct {
    ResultSampleVisitor *visit;
    void *context;
} SampleVisit;

GArray *scan_timeline_block(Scan *scan, const void *block, size_t size)
{
    GArray *entries = timeline_decode(block, size);
    scan_require(scan, entries != NULL, "a block of the timeline cannot be decoded");
    if (!entries)
        return g_array_new(false, false, sizeof(StoreSample));
    const ResultSource *source = scan->source;
    uint32_t stacks = source->rows[STACKS]->len;
    uint32_t gapless = scan_ids_are_indexes(source, THREADS) ? source->ids[THREADS]->len : 0;
    unsigned __int128 cpu_ns = 0;
    StoreSample *all = (StoreSample *)entries->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < entries->len; i++) {
        StoreSample *entry = &all[i];
        if (entry->time_ns < scan->from_ns || entry->time_ns >= scan->to_ns)
            continue;
        cpu_ns += entry->cpu_ns;
        bool is_resolved =
            (entry->stack_id > 0 && entry->stack_id < stacks && entry->thread_id < gapless) ||
            (scan_resolve_stack(scan, entry->stack_id) &&
             scan_resolve(scan, THREADS, &entry->thread_id));
        if (is_resolved && kept++ != i)
            all[kept - 1] = *entry;
    }
    scan_add_up(scan, (int64_t)MIN(cpu_ns, INT64_MAX));
    return g_array_set_size(entries, scan->damage ? 0 : kept);
}

static void read_block(Scan *scan)
{
    const SampleVisit *visit = scan->context;
    const void *block = sqlite3_column_blob(scan->row, 0);
    g_autoptr(GArray) entries =
        scan_timeline_block(scan, block, sqlite3_column_bytes(scan->row, 0));
    for (unsigned i = 0; i < entries->len; i++)
        visit->visit(&g_array_index(entries, StoreSample, i), visit->context);
}

bool result_visit_samples(const Result *result, int64_t from_ns, int64_t to_ns,
                          ResultSampleVisitor *visit, void *context, GError **error)
{
    Scan scan = scan_of_range(result, from_ns, to_ns, &(SampleVisit){visit, context});
    g_autofree char *query =
        g_strdup_printf("SELECT entries FROM timeline WHERE last_ns >= %" G_GINT64_FORMAT
                        " AND first_ns < %" G_GINT64_FORMAT,
                        from_ns, to_ns);
    return scan_rows(&scan, result->path, query, read_block, error);
}

static void read_source(Scan *scan)
{
    const void *blob = sqlite3_column_blob(scan->row, 0);
    g_autoptr(GBytes) text =
        store_decompress(blob, sqlite3_column_bytes(scan->row, 0), SOURCE_TEXT_MAX_BYTES);
    scan_require(scan, text != NULL, "a source text cannot be decoded");
    if (text)
        g_string_append_len(scan->context, g_bytes_get_data(text, NULL),
                            (gssize)g_bytes_get_size(text));
}

char *result_read_source(const Result *result, uint32_t file_id, GError **error)
{
    Scan scan = {.source = result->source, .context = g_string_new(NULL)};
    g_autofree char *query =
        g_strdup_printf("SELECT text FROM files WHERE id = %" G_GINT64_FORMAT,
                        g_array_index(result->source->ids[FILES], int64_t, file_id));
    bool good = scan_rows(&scan, result->path, query, read_source, error);
    return g_string_free(scan.context, !good);
}
