/* Entries overlap, and may be of any size. Each is filed under its scale, the least power of two
 * that its size fits, and under the cell of that width in which it starts. So those that cover an
 * address lie in two cells of each scale. */
#include "symbols/jit/history.h"

#include "unwind/hash.h"

enum {
    FINEST_SCALE = 7,
    COARSEST_SCALE = 56, /* no address of a program's is wider */
};

struct JitHistory {
    GHashTable *cells; /* GPtrArray of JitEntry, by time and order */
    uint64_t scales;   /* a bit for each that is in use */
    uint32_t count;
    int64_t latest_ns;
    WireInterpreter interpreter;
    GPtrArray *codes;
    GStringChunk *text;
};

static guint hash_cell(gconstpointer key)
{
    return (guint)hash_bits(GPOINTER_TO_SIZE(key), 32);
}

static void code_free(void *data)
{
    JitCode *code = data;
    g_free(code->functions);
    g_free(code->steps);
    g_free(code->ranges);
    g_free(code);
}

JitHistory *jit_history_new(void)
{
    JitHistory *history = g_new(JitHistory, 1);
    *history = (JitHistory){
        .cells = g_hash_table_new_full(hash_cell, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        .codes = g_ptr_array_new_with_free_func(code_free),
        .text = g_string_chunk_new(4096),
    };
    return history;
}

void jit_history_free(JitHistory *history)
{
    g_hash_table_unref(history->cells);
    g_ptr_array_unref(history->codes);
    g_string_chunk_free(history->text);
    g_free(history);
}

const char *jit_history_keep_text(JitHistory *history, const char *text, size_t length)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)MIN(length, JIT_NAME_LIMIT));
    return g_string_chunk_insert_const(history->text, valid);
}

const JitCode *jit_history_keep_code(JitHistory *history, JitCode code)
{
    JitCode *kept = g_memdup2(&code, sizeof code);
    g_ptr_array_add(history->codes, kept);
    return kept;
}

static void *cell_key(unsigned scale, uint64_t index)
{
    return GSIZE_TO_POINTER((uint64_t)scale << COARSEST_SCALE ^ index);
}

static guint first_after(const GPtrArray *cell, int64_t time_ns)
{
    guint low = 0;
    for (guint high = cell->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (((const JitEntry *)cell->pdata[middle])->time_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void jit_history_add(JitHistory *history, JitEntry entry)
{
    if (entry.size == 0 || (entry.start | entry.size) >> COARSEST_SCALE ||
        history->count == JIT_ENTRY_LIMIT)
        return;
    unsigned scale = MAX(g_bit_storage(entry.size - 1), FINEST_SCALE);
    void *key = cell_key(scale, entry.start >> scale);
    GPtrArray *cell = g_hash_table_lookup(history->cells, key);
    if (!cell)
        g_hash_table_insert(history->cells, key, cell = g_ptr_array_new_full(1, g_free));
    entry.order = history->count++;
    g_ptr_array_insert(cell, (gint)first_after(cell, entry.time_ns),
                       g_memdup2(&entry, sizeof entry));
    history->scales |= 1ULL << scale;
    history->latest_ns = MAX(history->latest_ns, entry.time_ns);
}

uint32_t jit_history_count(const JitHistory *history)
{
    return history->count;
}

int64_t jit_history_latest_ns(const JitHistory *history)
{
    return history->latest_ns;
}

WireInterpreter *jit_history_interpreter(JitHistory *history)
{
    return &history->interpreter;
}

static bool covers(const JitEntry *entry, uint64_t address)
{
    return address - entry->start < entry->size;
}

static bool is_before(const JitEntry *a, const JitEntry *b)
{
    return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->order < b->order;
}

static void search_cell(const GPtrArray *cell, uint64_t address, int64_t time_ns, JitFinding *best)
{
    JitEntry *const *entries = (JitEntry *const *)cell->pdata;
    guint before = first_after(cell, time_ns), after = before;
    while (before > 0 && !covers(entries[before - 1], address))
        before--;
    if (before > 0 && (!best->present || is_before(best->present, entries[before - 1])))
        best->present = entries[before - 1];
    while (after < cell->len && !covers(entries[after], address))
        after++;
    if (after < cell->len && (!best->next || is_before(entries[after], best->next)))
        best->next = entries[after];
}

JitFinding jit_history_find(const JitHistory *history, uint64_t address, int64_t time_ns)
{
    JitFinding best = {0};
    for (uint64_t scales = history->scales; scales; scales &= scales - 1) {
        unsigned scale = (unsigned)__builtin_ctzll(scales);
        for (uint64_t back = 0; back <= MIN(address >> scale, 1); back++) {
            const GPtrArray *cell =
                g_hash_table_lookup(history->cells, cell_key(scale, (address >> scale) - back));
            if (cell)
                search_cell(cell, address, time_ns, &best);
        }
    }
    return best;
}

const JitEntry *jit_history_find_upcoming(const JitHistory *history, uint64_t address,
                                          int64_t time_ns)
{
    const JitEntry *entry = jit_history_find(history, address, time_ns).next;
    while (entry && !entry->code) {
        JitFinding then = jit_history_find(history, address, entry->time_ns);
        entry = then.present->code ? then.present : then.next;
    }
    return entry;
}

static uint32_t step_at(const JitCode *code, uint64_t offset)
{
    uint32_t low = 0;
    for (uint32_t high = code->range_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (code->ranges[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < code->range_count ? code->ranges[low].step : JITDUMP_NONE;
}

static JitFrame frame_of(const JitCode *code, JitFunction function, uint32_t line)
{
    if (!function.name)
        return (JitFrame){code->name, NULL, function.file, line};
    return (JitFrame){function.name, function.file, function.file, line};
}

size_t jit_code_frames(const JitCode *code, uint64_t offset, JitFrame frames[JIT_INLINING_LIMIT])
{
    uint32_t innermost = step_at(code, offset);
    size_t depth = 0;
    for (uint32_t step = innermost; step != JITDUMP_NONE; step = code->steps[step].caller)
        depth++;
    if (depth == 0) {
        frames[0] = frame_of(code, code->functions ? code->functions[0] : (JitFunction){0}, 0);
        return 1;
    }
    size_t at = depth;
    for (uint32_t step = innermost; step != JITDUMP_NONE; step = code->steps[step].caller) {
        if (--at < JIT_INLINING_LIMIT)
            frames[at] =
                frame_of(code, code->functions[code->steps[step].function], code->steps[step].line);
    }
    return MIN(depth, JIT_INLINING_LIMIT);
}
