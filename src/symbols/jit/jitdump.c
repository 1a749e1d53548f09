#include "symbols/jit/jitdump.h"

#include "symbols/jit/v8_lines.h"

#define V8_MARK 0xDEADBEEF /* in the header's reserved word */
#define SAME_FILE "\xff"

enum {
    RECORD_LIMIT = 256 << 20,
    HEADER_LIMIT = 4096,
};

struct JitdumpReader {
    JitHistory *history;
    JitdumpClock *clock;
    void *context;
    JitdumpHeader header; /* its size is 0 until it has been read */
    GHashTable *tables;   /* by address: GBytes, the record of lines that awaits its load */
    V8Places *v8_places;
    const char *problem;
    bool is_lost;
};

JitdumpReader *jitdump_reader_new(JitHistory *history, JitdumpClock *clock, void *context)
{
    JitdumpReader *reader = g_new(JitdumpReader, 1);
    *reader = (JitdumpReader){
        .history = history,
        .clock = clock,
        .context = context,
        .tables = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref),
        .v8_places = v8_places_new(history),
    };
    return reader;
}

void jitdump_reader_free(JitdumpReader *reader)
{
    g_hash_table_unref(reader->tables);
    v8_places_free(reader->v8_places);
    g_free(reader);
}

const char *jitdump_problem(const JitdumpReader *reader)
{
    return reader->problem;
}

static void note_damage(JitdumpReader *reader)
{
    reader->problem = reader->problem ?: "has damaged records";
}

static void give_up(JitdumpReader *reader, const char *problem)
{
    reader->problem = problem;
    reader->is_lost = true;
}

static int64_t time_of(const JitdumpReader *reader, JitdumpRecord record)
{
    if (!reader->clock)
        return (int64_t)MIN(record.time, INT64_MAX);
    return reader->clock(reader->context, record.time,
                         reader->header.flags & JITDUMP_COUNTS_CYCLES);
}

/* NULL if it is empty. */
static const char *keep(JitdumpReader *reader, const char *text)
{
    return text && *text ? jit_history_keep_text(reader->history, text, strlen(text)) : NULL;
}

static int by_end(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    const JitdumpRange *a = left, *b = right;
    return (a->end > b->end) - (a->end < b->end);
}

/* From ranges that have their start in place of their end, and room for one more. */
static void order_ranges(JitCode *code)
{
    g_qsort_with_data(code->ranges, (gint)code->range_count, sizeof *code->ranges, by_end, NULL);
    code->ranges[code->range_count++] = (JitdumpRange){UINT32_MAX, JITDUMP_NONE};
    uint32_t step = JITDUMP_NONE;
    for (uint32_t i = 0; i < code->range_count; i++) {
        uint32_t next = code->ranges[i].step;
        code->ranges[i].step = step;
        step = next;
    }
}

static bool is_text(const char *text)
{
    for (const char *at = text; *at; at++)
        if (g_ascii_iscntrl(*at))
            return false;
    return g_utf8_validate(text, -1, NULL);
}

static bool read_lines(JitdumpReader *reader, Cursor cursor, JitCode *code)
{
    JitdumpLines lines;
    cursor_copy(&cursor, &lines, sizeof lines);
    if (lines.count == 0 || lines.count > cursor.rest.size / sizeof(JitdumpLine))
        return lines.count == 0;
    g_autoptr(GArray) files = g_array_new(false, false, sizeof(JitFunction));
    code->steps = g_new(JitdumpStep, lines.count + 1);
    code->ranges = g_new(JitdumpRange, lines.count + 1);
    if (reader->header.reserved == V8_MARK) {
        bool is_whole = v8_lines_read(reader->v8_places, cursor, lines, code);
        order_ranges(code);
        return is_whole;
    }
    const char *last_file = NULL;
    for (uint32_t i = 0; i < lines.count; i++) {
        JitdumpLine line;
        cursor_copy(&cursor, &line, sizeof line);
        const char *file = cursor_string(&cursor);
        if (!file)
            return false;
        if (!last_file || !(g_str_equal(file, last_file) || g_str_equal(file, SAME_FILE))) {
            if (!is_text(file))
                return false;
            g_array_append_val(files, ((JitFunction){NULL, keep(reader, file)}));
            last_file = file;
        }
        code->steps[i] = (JitdumpStep){files->len - 1, line.line, JITDUMP_NONE};
        code->ranges[code->range_count++] =
            (JitdumpRange){(uint32_t)MIN(line.address - lines.address, UINT32_MAX), i};
    }
    code->functions = g_memdup2(files->data, files->len * sizeof(JitFunction));
    order_ranges(code);
    return true;
}

static void *take_array(Cursor *cursor, uint32_t count, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, count * size);
    return bytes ? g_memdup2(bytes, count * size) : NULL;
}

static bool read_inlining(JitdumpReader *reader, Cursor cursor, JitCode *code)
{
    JitdumpInlining counts;
    cursor_copy(&cursor, &counts, sizeof counts);
    code->steps = take_array(&cursor, counts.step_count, sizeof(JitdumpStep));
    code->ranges = take_array(&cursor, counts.range_count, sizeof(JitdumpRange));
    code->range_count = counts.range_count;
    if (counts.function_count == 0 || counts.function_count > cursor.rest.size / 2)
        return false;
    code->functions = g_new(JitFunction, counts.function_count);
    for (uint32_t i = 0; i < counts.function_count; i++) {
        code->functions[i].name = keep(reader, cursor_string(&cursor));
        code->functions[i].file = keep(reader, cursor_string(&cursor));
    }
    bool is_sound = !cursor.failed;
    for (uint32_t i = 0; i < counts.step_count; i++)
        is_sound &= code->steps[i].function < counts.function_count &&
                    (code->steps[i].caller < i || code->steps[i].caller == JITDUMP_NONE);
    for (uint32_t i = 0; i < counts.range_count; i++)
        is_sound &=
            (i == 0 || code->ranges[i - 1].end <= code->ranges[i].end) &&
            (code->ranges[i].step < counts.step_count || code->ranges[i].step == JITDUMP_NONE);
    return is_sound;
}

/* Code whose table is damaged keeps its name. */
static JitCode read_table(JitdumpReader *reader, uint64_t address, const char *name)
{
    JitCode code = {.name = name};
    g_autoptr(GBytes) table = NULL;
    if (!g_hash_table_steal_extended(reader->tables, GSIZE_TO_POINTER(address), NULL,
                                     (void **)&table))
        return code;
    Cursor cursor = {.rest = {g_bytes_get_data(table, NULL), g_bytes_get_size(table)}};
    bool has_lines = cursor_unsigned(&(Cursor){cursor.rest}, sizeof(uint32_t)) == JITDUMP_LINES;
    if ((has_lines ? read_lines : read_inlining)(reader, cursor, &code))
        return code;
    /* Some releases of V8 write stray memory for a file's name, as a matter of course. */
    if (reader->header.reserved != V8_MARK)
        note_damage(reader);
    g_free(code.functions);
    g_free(code.steps);
    g_free(code.ranges);
    return (JitCode){.name = name};
}

/* A forked child may write on in its parent's file, of code that only it has. */
static bool is_foreign(const JitdumpReader *reader, uint32_t pid)
{
    return pid != 0 && reader->header.pid != 0 && pid != reader->header.pid;
}

static void take_load(JitdumpReader *reader, Cursor *cursor)
{
    JitdumpLoad load;
    cursor_copy(cursor, &load, sizeof load);
    const char *name = cursor_string(cursor);
    if (!name || !*name || is_foreign(reader, load.pid))
        return;
    JitCode code = read_table(reader, load.address, keep(reader, name));
    jit_history_add(reader->history,
                    (JitEntry){load.address, load.size, time_of(reader, load.record),
                               jit_history_keep_code(reader->history, code)});
}

/* Returns the entry that ends, or NULL. */
static const JitEntry *vacate(JitdumpReader *reader, uint64_t address, int64_t time_ns)
{
    const JitEntry *entry = jit_history_find(reader->history, address, time_ns).present;
    if (!entry || !entry->code || entry->start != address)
        return NULL;
    jit_history_add(reader->history, (JitEntry){address, entry->size, time_ns});
    return entry;
}

static void take_move(JitdumpReader *reader, Cursor *cursor)
{
    JitdumpMove move;
    cursor_copy(cursor, &move, sizeof move);
    if (cursor->failed || is_foreign(reader, move.pid))
        return;
    int64_t time_ns = time_of(reader, move.record);
    const JitEntry *old = vacate(reader, move.old_address, time_ns);
    if (old)
        jit_history_add(reader->history,
                        (JitEntry){move.new_address, old->size, time_ns, old->code});
}

static void take_record(JitdumpReader *reader, JitdumpRecord record, Cursor cursor)
{
    Span whole = cursor.rest;
    if (record.type == JITDUMP_LOAD) {
        take_load(reader, &cursor);
    } else if (record.type == JITDUMP_MOVE) {
        take_move(reader, &cursor);
    } else if (record.type == JITDUMP_UNLOAD) {
        cursor_take(&cursor, sizeof record);
        vacate(reader, cursor_unsigned(&cursor, sizeof(uint64_t)), time_of(reader, record));
    } else if (record.type == JITDUMP_INTERPRETER) {
        cursor_take(&cursor, sizeof record);
        cursor_copy(&cursor, jit_history_interpreter(reader->history), sizeof(WireInterpreter));
    } else if (record.type == JITDUMP_LINES || record.type == JITDUMP_INLINING) {
        cursor_take(&cursor, sizeof record);
        uint64_t address = cursor_unsigned(&cursor, sizeof address);
        g_hash_table_insert(reader->tables, GSIZE_TO_POINTER(address),
                            g_bytes_new(whole.bytes, whole.size));
    }
    if (cursor.failed)
        note_damage(reader);
}

static bool take_header(JitdumpReader *reader, Cursor *cursor)
{
    JitdumpHeader header;
    if (cursor->rest.size < sizeof header)
        return false;
    cursor_copy(&(Cursor){cursor->rest}, &header, sizeof header);
    if (header.magic == GUINT32_SWAP_LE_BE(JITDUMP_MAGIC))
        give_up(reader, "is big-endian");
    else if (header.magic != JITDUMP_MAGIC || header.size < sizeof header ||
             header.size > HEADER_LIMIT)
        give_up(reader, "is no jitdump file");
    else if (header.size <= cursor->rest.size && cursor_take(cursor, header.size))
        reader->header = header;
    return reader->header.size != 0;
}

static bool take_next(JitdumpReader *reader, Cursor *cursor)
{
    JitdumpRecord record;
    if (cursor->rest.size < sizeof record)
        return false;
    cursor_copy(&(Cursor){cursor->rest}, &record, sizeof record);
    if (record.size < sizeof record || record.size > RECORD_LIMIT)
        give_up(reader, "has a record of impossible size, which hides all that follow");
    if (reader->is_lost || record.size > cursor->rest.size)
        return false;
    take_record(reader, record, cursor_split(cursor, record.size));
    return true;
}

size_t jitdump_read(JitdumpReader *reader, Span bytes)
{
    Cursor cursor = {.rest = bytes};
    while (!reader->is_lost && jit_history_count(reader->history) < JIT_ENTRY_LIMIT)
        if (!(reader->header.size ? take_next : take_header)(reader, &cursor) && !reader->is_lost)
            return bytes.size - cursor.rest.size;
    return bytes.size;
}
