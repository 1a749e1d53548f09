#include "symbols/jit/v8_lines.h"

#include "unwind/hash.h"

#define TIER_MARKS "~^+*"

enum {
    ADDRESS_SKEW = 64, /* they are as in the files of `perf inject`, behind an ELF header */
    CODE_LIMIT = 1 << 26,
    SPOILT_BYTES = 16, /* Node.js 20 writes a file's name after freeing it */
    MOST_OWNERS = 128, /* a place with so many tells nothing */
    FEWEST_MATCHES = 3,
};

struct V8Places {
    JitHistory *history;
    GHashTable *owners; /* by line and column: GPtrArray of names, as the history keeps them */
};

typedef struct {
    JitdumpLine line;
    bool is_elsewhere; /* its file is known not to be the first entry's */
    const GPtrArray *owners;
} Entry;

static guint hash_place(gconstpointer place)
{
    return (guint)hash_bits(GPOINTER_TO_SIZE(place), 32);
}

V8Places *v8_places_new(JitHistory *history)
{
    V8Places *places = g_new(V8Places, 1);
    *places = (V8Places){
        history, g_hash_table_new_full(hash_place, NULL, NULL, (GDestroyNotify)g_ptr_array_unref)};
    return places;
}

void v8_places_free(V8Places *places)
{
    g_hash_table_unref(places->owners);
    g_free(places);
}

/* A spoilt name may hold zeros, so it ends where the next line's address, which
 * is near `start`, begins. */
static Span take_file(Cursor *cursor, uint64_t start)
{
    Span file = cursor->rest;
    while (cursor_string(cursor) && cursor->rest.size >= sizeof(JitdumpLine)) {
        Cursor ahead = *cursor;
        if (cursor_unsigned(&ahead, sizeof start) - start < CODE_LIMIT) {
            file.size -= cursor->rest.size;
            break;
        }
    }
    while (file.size > 0 && file.bytes[file.size - 1] == '\0')
        file.size--;
    return file;
}

static bool end_alike(Span a, Span b)
{
    size_t spoilt = MIN(a.size, SPOILT_BYTES);
    return a.size == b.size && memcmp(a.bytes + spoilt, b.bytes + spoilt, a.size - spoilt) == 0;
}

static void *place_at(uint64_t line, uint64_t column)
{
    return GSIZE_TO_POINTER(line << 32 | column);
}

static bool take_entries(V8Places *places, Cursor cursor, JitdumpLines lines, Entry *entries)
{
    Span first = {0};
    for (Entry *entry = entries; entry < entries + lines.count && !cursor.failed; entry++) {
        cursor_copy(&cursor, &entry->line, sizeof entry->line);
        Span file = take_file(&cursor, lines.address + ADDRESS_SKEW);
        first = entry == entries ? file : first;
        entry->is_elsewhere = file.size > 0 && !end_alike(file, first);
        entry->owners =
            g_hash_table_lookup(places->owners, place_at(entry->line.line, entry->line.column));
    }
    return !cursor.failed;
}

static void claim(V8Places *places, void *place, const char *function)
{
    GPtrArray *owners = g_hash_table_lookup(places->owners, place);
    if (!owners)
        g_hash_table_insert(places->owners, place, owners = g_ptr_array_sized_new(1));
    if (owners->len < MOST_OWNERS && !g_ptr_array_find(owners, function, NULL))
        g_ptr_array_add(owners, (void *)function);
}

/* A name ends in ":LINE:COLUMN". Of a function's own tables, only the optimised have that place. */
static void claim_start(V8Places *places, const char *function)
{
    const char *column = strrchr(function, ':');
    const char *line = column ? g_strrstr_len(function, column - function, ":") : NULL;
    if (line)
        claim(
            places,
            place_at(g_ascii_strtoull(line + 1, NULL, 10), g_ascii_strtoull(column + 1, NULL, 10)),
            function);
}

/* The same for all tiers: that of the function's optimised code. */
static const char *name_function(V8Places *places, const char *name, bool *is_baseline)
{
    const char *marks = strchr(name, ':') ? strchr(name, ':') + 1 : name;
    marks += marks[0] == 'o' && strspn(marks + 1, TIER_MARKS) > 0;
    *is_baseline = *marks == '^';
    g_autofree char *optimised = g_strconcat("JS:*", marks + strspn(marks, TIER_MARKS "'"), NULL);
    return jit_history_keep_text(places->history, optimised, strlen(optimised));
}

/* By function: how many of the table's places it has. */
static GHashTable *count_matches(const Entry *entries, size_t count)
{
    GHashTable *matches = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        if (!entry->owners || !g_hash_table_add(seen, (void *)entry->owners))
            continue;
        for (guint i = 0; i < entry->owners->len; i++) {
            void *owner = entry->owners->pdata[i];
            guint so_far = GPOINTER_TO_UINT(g_hash_table_lookup(matches, owner));
            g_hash_table_insert(matches, owner, GUINT_TO_POINTER(so_far + 1));
        }
    }
    return matches;
}

/* Functions in other files share a place by chance, but not many. NULL if there is doubt. */
static const char *choose_owner(const GPtrArray *owners, GHashTable *matches, const char *own)
{
    const char *best = NULL;
    guint most = 0, second = 0;
    for (guint i = 0; i < owners->len; i++) {
        if (owners->pdata[i] == own)
            return own;
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(matches, owners->pdata[i]));
        second = MAX(second, MIN(count, most));
        best = count > most ? owners->pdata[i] : best;
        most = MAX(most, count);
    }
    bool is_clear = most >= FEWEST_MATCHES && most > 2 * second && owners->len < MOST_OWNERS;
    /* If even the code's own function has no baseline code, the true owner may be unknown too. */
    bool knows_all = GPOINTER_TO_UINT(g_hash_table_lookup(matches, own)) > 1;
    return is_clear || (knows_all && owners->len == 1) ? best : NULL;
}

/* The first step is the code's own function at no line, since V8 does not say from where it called
 * what it inlined. */
static void make_steps(const Entry *entries, JitdumpLines lines, const char *own, JitCode *code)
{
    g_autoptr(GHashTable) matches = count_matches(entries, lines.count);
    code->functions = g_new0(JitFunction, lines.count + 1);
    code->steps[0] = (JitdumpStep){0, 0, JITDUMP_NONE};
    for (uint32_t step = 1; step <= lines.count; step++) {
        const Entry *entry = &entries[step - 1];
        const char *owner = entry->owners         ? choose_owner(entry->owners, matches, own)
                            : entry->is_elsewhere ? NULL
                                                  : own;
        code->functions[step].name = owner;
        code->steps[step] = owner && owner != own
                                ? (JitdumpStep){step, entry->line.line, 0}
                                : (JitdumpStep){0, owner ? entry->line.line : 0, JITDUMP_NONE};
        uint64_t offset = entry->line.address - lines.address - ADDRESS_SKEW;
        code->ranges[code->range_count++] = (JitdumpRange){(uint32_t)MIN(offset, UINT32_MAX), step};
    }
}

bool v8_lines_read(V8Places *places, Cursor cursor, JitdumpLines lines, JitCode *code)
{
    bool is_baseline = false;
    const char *own = name_function(places, code->name, &is_baseline);
    claim_start(places, own);
    g_autofree Entry *entries = g_new(Entry, lines.count);
    if (!take_entries(places, cursor, lines, entries))
        return false;
    if (!is_baseline)
        make_steps(entries, lines, own, code);
    for (const Entry *entry = entries; is_baseline && entry < entries + lines.count; entry++)
        claim(places, place_at(entry->line.line, entry->line.column), own);
    return true;
}
