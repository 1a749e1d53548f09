#include "symbols/go_names.h"

#include "symbols/go_file.h"
#include "symbols/problem.h"

#include <inttypes.h>

/* A damaged table can inline in circles. */
enum {
    DEEPEST_INLINING = 256,
};

struct GoNames {
    GoTable table;
    GStringChunk *strings;
    GHashTable *spellings;   /* by the address of the table's name */
    GHashTable *first_lines; /* by name, for a table that gives none; built on demand */
};

GoNames *go_names_new(const ElfImage *image, GStringChunk *strings, GString *problem)
{
    GoTable table;
    if (go_file_find_table(image, &table)) {
        GoNames *names = g_new(GoNames, 1);
        *names = (GoNames){table, strings, g_hash_table_new(NULL, NULL), NULL};
        return names;
    }
    if (table.format == GO_TABLE_OLD)
        note_problem(problem, "it was built by a Go older than 1.18, whose table of functions "
                              "Dwell does not read, so its stacks may skip callers");
    else if (go_file_is_go(image))
        note_problem(problem, "Go's table of functions in it is damaged, or of a Go release that "
                              "Dwell does not know, so its stacks may skip callers");
    return NULL;
}

void go_names_free(GoNames *names)
{
    if (!names)
        return;
    g_hash_table_unref(names->spellings);
    g_clear_pointer(&names->first_lines, g_hash_table_unref);
    g_free(names);
}

/* As Go's own tracebacks have it: the shapes of type arguments go, and the linker's escapes in the
 * package's path. */
static char *spell(const char *name)
{
    g_autoptr(GString) text = g_string_new(name);
    const char *open = strchr(name, '['), *close = strrchr(name, ']');
    if (open && close > open && !g_str_has_prefix(name, "type:") &&
        !g_str_has_prefix(name, "type..")) {
        g_string_erase(text, open + 1 - name, close - open - 1);
        g_string_insert(text, open + 1 - name, "...");
    }
    return g_uri_unescape_string(text->str, NULL) ?: g_strdup(text->str);
}

static const char *spelling_of(GoNames *names, const char *name)
{
    const char *spelling = g_hash_table_lookup(names->spellings, name);
    if (!spelling) {
        g_autofree char *spelled = spell(name);
        spelling = g_string_chunk_insert_const(names->strings, spelled);
        g_hash_table_insert(names->spellings, (void *)name, (void *)spelling);
    }
    return spelling;
}

/* The first line of the function's own copy, which its inlined ones must share to count as it. */
static unsigned first_line_of(GoNames *names, const char *name)
{
    const GoTable *table = &names->table;
    GoFunction function;
    if (!names->first_lines) {
        names->first_lines = g_hash_table_new(g_str_hash, g_str_equal);
        for (uint64_t i = 0; go_table_function(table, i, &function); i++) {
            unsigned line = go_function_line(table, &function, function.start);
            if (line > GPOINTER_TO_UINT(g_hash_table_lookup(names->first_lines, function.name)))
                g_hash_table_insert(names->first_lines, (void *)function.name,
                                    GUINT_TO_POINTER(line));
        }
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(names->first_lines, name));
}

/* The toolchain's own wrappers have no source. */
static const char *file_at(GoNames *names, const GoFunction *function, uint64_t address)
{
    const char *file = go_function_file(&names->table, function, address);
    return file && file[0] != '<' ? g_string_chunk_insert_const(names->strings, file) : NULL;
}

static SymbolFrame describe(GoNames *names, const GoFunction *holder, const GoInlined *inlined,
                            uint64_t address)
{
    const char *name = inlined ? inlined->name : holder->name;
    SymbolFrame frame = {.function = spelling_of(names, name),
                         .file = file_at(names, holder, address)};
    frame.line = frame.file ? go_function_line(&names->table, holder, address) : 0;
    frame.function_file = frame.file;
    if (!inlined && !go_function_inlined(&names->table, holder, holder->start, &(GoInlined){0}))
        frame.function_file = file_at(names, holder, holder->start);
    if (frame.function_file)
        frame.function_line =
            (inlined ? inlined->line : holder->line) ?: first_line_of(names, name);
    return frame;
}

/* C that Go's own linker took in is listed too, but without lines. */
static bool find_function(const GoNames *names, uint64_t address, GoFunction *out)
{
    return names && go_table_find(&names->table, address, out) && out->name[0] != '\0' &&
           go_function_line(&names->table, out, out->start) > 0;
}

bool go_names_resolve(GoNames *names, uint64_t address, GArray *frames)
{
    GoFunction function;
    if (!find_function(names, address, &function))
        return false;
    unsigned first = frames->len;
    for (GoInlined inlined; frames->len - first < DEEPEST_INLINING &&
                            go_function_inlined(&names->table, &function, address, &inlined);
         address = inlined.call_site) {
        SymbolFrame frame = describe(names, &function, &inlined, address);
        g_array_insert_val(frames, first, frame);
    }
    SymbolFrame frame = describe(names, &function, NULL, address);
    g_array_insert_val(frames, first, frame);
    return true;
}

bool go_names_extent(const GoNames *names, uint64_t address, uint64_t *start, uint64_t *end)
{
    GoFunction function;
    if (!find_function(names, address, &function))
        return false;
    /* The padding before the next function has no line. */
    *start = function.start;
    *end = function.end;
    for (uint64_t low = address + 1; low < *end;) {
        uint64_t middle = low + (*end - low) / 2;
        if (go_function_line(&names->table, &function, middle) > 0)
            low = middle + 1;
        else
            *end = middle;
    }
    return true;
}

char *go_names_name_address(const GoNames *names, uint64_t address)
{
    GoFunction function;
    if (!find_function(names, address, &function))
        return NULL;
    g_autofree char *name = spell(function.name);
    return address == function.start
               ? g_steal_pointer(&name)
               : g_strdup_printf("%s+0x%" PRIx64, name, address - function.start);
}
