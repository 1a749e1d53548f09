#include "store/reader.h"

#include <string.h>

#include "store/compress.h"
#include "store/source_text.h"
#include "store/timeline.h"
#include "store/untrusted.h"

#define LARGEST_AMOUNT (INT64_C(1) << 60) /* 36 years; a few of these still add up safely */
#define SMALLEST_ROW_BYTES 4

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
    TABLES,
} TableKind;

struct ResultSource {
    sqlite3 *db;
    int64_t file_size;
    GStringChunk *strings;
    GArray *rows[TABLES];
    GArray *ids[TABLES]; /* of int64_t: each row's id in the file, ascending */
};

/* One pass over the rows of a query. Row readers note damage here, and the pass ends on it. */
typedef struct {
    ResultSource *source;
    Result *result;
    sqlite3_stmt *row;
    const char *damage;
    int64_t samples, cpu_ns, frames; /* sums so far */
    int64_t from_ns, to_ns;
    ResultVisitor *visit;
    void *context;
} Scan;

typedef void RowReader(Scan *scan);

static void require(Scan *scan, bool condition, const char *damage)
{
    if (!condition && !scan->damage)
        scan->damage = damage;
}

static int64_t integer(Scan *scan, int column)
{
    return sqlite3_column_int64(scan->row, column);
}

/* A time or a count, or STORE_UNKNOWN. */
static int64_t amount(Scan *scan, int column)
{
    if (sqlite3_column_type(scan->row, column) != SQLITE_INTEGER)
        return STORE_UNKNOWN;
    int64_t value = integer(scan, column);
    require(scan, value <= LARGEST_AMOUNT, "a number is out of range");
    return MAX(value, 0);
}

static const char *text_or(Scan *scan, int column, const char *otherwise)
{
    const char *text = (const char *)sqlite3_column_text(scan->row, column);
    return text ? g_string_chunk_insert(scan->source->strings, text) : otherwise;
}

static int compare_ids(const void *left, const void *right)
{
    const int64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

/* The index of the row with an id of the file, or 0. Where ids have no gaps, the two are equal. */
static uint32_t index_of(const ResultSource *source, TableKind table, int64_t id)
{
    const GArray *ids = source->ids[table];
    const int64_t *first = (const int64_t *)ids->data;
    if (id >= 0 && id < ids->len && first[id] == id)
        return (uint32_t)id;
    const int64_t *found = bsearch(&id, first, ids->len, sizeof id, compare_ids);
    return found ? (uint32_t)(found - first) : 0;
}

static uint32_t reference(Scan *scan, int column, TableKind table)
{
    uint32_t index = index_of(scan->source, table, integer(scan, column));
    require(scan, index != 0, "a row refers to one that is missing");
    return index;
}

static uint32_t optional_reference(Scan *scan, int column, TableKind table)
{
    return integer(scan, column) ? reference(scan, column, table) : 0;
}

/* Notes the id in column 0, and returns the index that its row gets. */
static uint32_t take_id(Scan *scan, TableKind table)
{
    GArray *ids = scan->source->ids[table];
    int64_t id = integer(scan, 0);
    require(scan, id > g_array_index(ids, int64_t, ids->len - 1), "ids are out of order");
    g_array_append_val(ids, id);
    return ids->len - 1;
}

static void read_run(Scan *scan)
{
    const char *key = (const char *)sqlite3_column_text(scan->row, 0);
    StoreRun *run = &scan->result->run;
    for (const StoreRunField *field = store_run_fields; field->key; field++) {
        if (g_strcmp0(key, field->key) != 0)
            continue;
        if (field->is_text)
            G_STRUCT_MEMBER(const char *, run, field->offset) = text_or(scan, 1, NULL);
        else
            G_STRUCT_MEMBER(int64_t, run, field->offset) = amount(scan, 1);
    }
}

static void read_warning(Scan *scan)
{
    g_ptr_array_add(scan->result->warnings, (char *)text_or(scan, 0, ""));
}

static void read_process(Scan *scan)
{
    StoreProcess process = {
        .parent_id = index_of(scan->source, PROCESSES, integer(scan, 1)),
        .pid = (int32_t)integer(scan, 2),
        .name = text_or(scan, 3, ""),
        .start_ns = amount(scan, 4),
        .end_ns = amount(scan, 5),
    };
    process.id = take_id(scan, PROCESSES);
    g_array_append_val(scan->source->rows[PROCESSES], process);
}

static void read_thread(Scan *scan)
{
    StoreThread thread = {
        .id = take_id(scan, THREADS),
        .process_id = reference(scan, 1, PROCESSES),
        .tid = (int32_t)integer(scan, 2),
        .name = text_or(scan, 3, ""),
        .start_ns = amount(scan, 4),
        .end_ns = amount(scan, 5),
    };
    g_array_append_val(scan->source->rows[THREADS], thread);
}

static void read_module(Scan *scan)
{
    StoreModule module = {
        .id = take_id(scan, MODULES),
        .name = text_or(scan, 1, ""),
        .path = text_or(scan, 2, NULL),
        .build_id = text_or(scan, 3, NULL),
        .names = text_or(scan, 4, NULL),
        .debug_path = text_or(scan, 5, NULL),
        .problem = text_or(scan, 6, NULL),
        .remedy = text_or(scan, 7, NULL),
    };
    g_array_append_val(scan->source->rows[MODULES], module);
}

static void read_file(Scan *scan)
{
    take_id(scan, FILES);
    ResultFile file = {
        .path = text_or(scan, 1, ""),
        .newer_than_code = integer(scan, 2),
        .has_text = integer(scan, 3),
    };
    g_array_append_val(scan->source->rows[FILES], file);
}

static void read_function(Scan *scan)
{
    take_id(scan, FUNCTIONS);
    ResultFunction function = {
        .module_id = reference(scan, 1, MODULES),
        .name = text_or(scan, 2, ""),
        .signature = text_or(scan, 3, NULL),
        .file_id = optional_reference(scan, 4, FILES),
        .line = (uint32_t)integer(scan, 5),
        .unnamed = integer(scan, 6),
    };
    g_array_append_val(scan->source->rows[FUNCTIONS], function);
}

static void read_location(Scan *scan)
{
    take_id(scan, LOCATIONS);
    g_array_append_vals(scan->source->rows[LOCATIONS], &(ResultLocation){0}, 1);
}

static ResultLocation *location_at(Scan *scan, uint32_t index)
{
    return &g_array_index(scan->source->rows[LOCATIONS], ResultLocation, index);
}

static void read_frame(Scan *scan)
{
    GArray *frames = scan->source->rows[FRAMES];
    ResultLocation *location = location_at(scan, reference(scan, 0, LOCATIONS));
    if (!location->first_frame)
        location->first_frame = frames->len;
    require(scan, integer(scan, 1) == frames->len - location->first_frame, "a frame is missing");
    location->last_frame = frames->len;
    ResultFrame frame = {
        .function_id = reference(scan, 2, FUNCTIONS),
        .file_id = optional_reference(scan, 3, FILES),
        .line = (uint32_t)integer(scan, 4),
    };
    g_array_append_val(frames, frame);
}

static void read_stack(Scan *scan)
{
    GArray *stacks = scan->source->rows[STACKS];
    int64_t parent = integer(scan, 1);
    require(scan, integer(scan, 0) == stacks->len, "a stack is missing");
    require(scan, parent >= 0 && parent < stacks->len, "the stacks do not form a tree");
    ResultStack stack = {(uint32_t)parent, reference(scan, 2, LOCATIONS)};
    const ResultLocation *location = location_at(scan, stack.location_id);
    require(scan, location->first_frame != 0, "a location has no frames");
    /* Or a small file could describe a call tree that fits in no memory. */
    scan->frames += location->last_frame - location->first_frame;
    require(scan, scan->frames < (1 << 22) + INT64_C(64) * stacks->len,
            "it has impossibly many inlined frames");
    g_array_append_val(stacks, stack);
}

static bool accumulate(int64_t *sum, int64_t value)
{
    return value >= 0 && !__builtin_add_overflow(*sum, value, sum) && *sum <= LARGEST_AMOUNT;
}

static void add_up(Scan *scan, const ResultTotal *total)
{
    require(scan,
            accumulate(&scan->samples, total->samples) && accumulate(&scan->cpu_ns, total->cpu_ns),
            "a number is out of range");
}

static void read_total(Scan *scan)
{
    int64_t stack = integer(scan, 0);
    require(scan, stack > 0 && stack < scan->source->rows[STACKS]->len, "a stack is missing");
    ResultTotal total = {
        .stack_id = (uint32_t)stack,
        .thread_id = optional_reference(scan, 1, THREADS),
        .samples = integer(scan, 2),
        .cpu_ns = integer(scan, 3),
    };
    add_up(scan, &total);
    g_array_append_val(scan->source->rows[TOTALS], total);
}

static const struct {
    const char *query;
    RowReader *read;
    size_t row_size;
} tables[TABLES] = {
    [RUN] = {"SELECT key, value FROM run", read_run, 1},
    [WARNINGS] = {"SELECT message FROM warnings", read_warning, 1},
    [PROCESSES] = {"SELECT id, parent, pid, name, start_ns, end_ns FROM processes", read_process,
                   sizeof(StoreProcess)},
    [THREADS] = {"SELECT id, process, tid, name, start_ns, end_ns FROM threads", read_thread,
                 sizeof(StoreThread)},
    [MODULES] = {"SELECT id, name, path, build_id, names, debug_path, problem, remedy FROM modules",
                 read_module, sizeof(StoreModule)},
    [FILES] = {"SELECT id, path, newer_than_code, typeof(text) = 'blob' FROM files", read_file,
               sizeof(ResultFile)},
    [FUNCTIONS] = {"SELECT id, module, name, signature, file, line, unnamed FROM functions",
                   read_function, sizeof(ResultFunction)},
    [LOCATIONS] = {"SELECT id FROM locations", read_location, sizeof(ResultLocation)},
    [FRAMES] = {"SELECT location, depth, function, file, line FROM frames", read_frame,
                sizeof(ResultFrame)},
    [STACKS] = {"SELECT id, parent, location FROM stacks", read_stack, sizeof(ResultStack)},
    [TOTALS] = {"SELECT stack, thread, samples, cpu_ns FROM totals", read_total,
                sizeof(ResultTotal)},
};

static bool scan_rows(Scan *scan, const char *path, const char *query, RowReader *read,
                      GError **error)
{
    g_autoptr(sqlite3_stmt) row = NULL;
    int status = sqlite3_prepare_v2(scan->source->db, query, -1, &row, NULL);
    scan->row = row;
    int64_t room = scan->source->file_size / SMALLEST_ROW_BYTES + (1 << 20);
    while (row && !scan->damage && (status = sqlite3_step(row)) == SQLITE_ROW) {
        require(scan, room-- > 0, "its pages form a loop");
        read(scan);
    }
    if (scan->damage)
        return untrusted_fail_damaged(error, path, scan->damage);
    return status == SQLITE_DONE || untrusted_fail_in_sqlite(error, path, scan->source->db);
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

Result *result_open(const char *path, GError **error)
{
    g_autoptr(Result) result = result_new(path);
    ResultSource *source = result->source;
    source->db = untrusted_open(path, &source->file_size, error);
    if (!source->db)
        return NULL;
    /* Without an index, rows come in the order of the primary key; the row readers check that. */
    for (int table = 0; table < TABLES; table++) {
        Scan scan = {.source = source, .result = result};
        g_autofree char *query = g_strconcat(tables[table].query, " NOT INDEXED", NULL);
        if (!scan_rows(&scan, path, query, tables[table].read, error))
            return NULL;
    }
    sqlite3_exec(source->db, "COMMIT", NULL, NULL, NULL);

    result->processes = rows_of(result, PROCESSES, &result->process_count);
    result->threads = rows_of(result, THREADS, &result->thread_count);
    result->modules = rows_of(result, MODULES, &result->module_count);
    result->files = rows_of(result, FILES, &result->file_count);
    result->functions = rows_of(result, FUNCTIONS, &result->function_count);
    result->locations = rows_of(result, LOCATIONS, &result->location_count);
    result->frames = rows_of(result, FRAMES, &result->frame_count);
    result->stacks = rows_of(result, STACKS, &result->stack_count);
    result->totals = rows_of(result, TOTALS, &result->total_count);
    return g_steal_pointer(&result);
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
    g_free(result);
}

static void visit_entry(Scan *scan, const StoreSample *entry)
{
    ResultTotal total = {
        .stack_id = entry->stack_id,
        .thread_id = index_of(scan->source, THREADS, entry->thread_id),
        .samples = entry->is_sample,
        .cpu_ns = entry->cpu_ns,
    };
    bool known = total.stack_id > 0 && total.stack_id < scan->result->stack_count &&
                 (total.thread_id || !entry->thread_id);
    /* A recorder that is still at work may have added stacks since they were loaded. */
    require(scan, known || scan->result->run.finished != 1,
            "the timeline refers to a row that is missing");
    add_up(scan, &total);
    if (known && !scan->damage)
        scan->visit(&total, scan->context);
}

static void read_block(Scan *scan)
{
    const void *block = sqlite3_column_blob(scan->row, 0);
    g_autoptr(GArray) entries = timeline_decode(block, sqlite3_column_bytes(scan->row, 0));
    require(scan, entries != NULL, "a block of the timeline cannot be decoded");
    for (unsigned i = 0; entries && i < entries->len; i++) {
        const StoreSample *entry = &g_array_index(entries, StoreSample, i);
        if (entry->time_ns >= scan->from_ns && entry->time_ns < scan->to_ns)
            visit_entry(scan, entry);
    }
}

bool result_visit_range(const Result *result, int64_t from_ns, int64_t to_ns, ResultVisitor *visit,
                        void *context, GError **error)
{
    Scan scan = {
        .source = result->source,
        .result = (Result *)result,
        .from_ns = from_ns,
        .to_ns = to_ns,
        .visit = visit,
        .context = context,
    };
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
    require(scan, text != NULL, "a source text cannot be decoded");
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
