#include <string.h>

#include "symbols/names.h"
#include "symbols/variable_search.h"

static const char *find_single_colon(const char *text)
{
    for (const char *at = text; (at = strchr(at, ':')); at += strspn(at, ":"))
        if (at[1] != ':')
            return at;
    return NULL;
}

/* GCC numbers a function's static variables, as in "calls.0". */
static bool starts_parts(const char *at)
{
    return strchr("[(%-", *at) || (*at == '.' && !g_ascii_isdigit(at[1]));
}

VariableName variable_name_split(const char *text)
{
    const char *colon = find_single_colon(text);
    const char *name = colon ? colon + 1 : text;
    const char *end = g_strrstr(name, "::") ?: name;
    while (*end && !starts_parts(end))
        end++;
    return (VariableName){colon ? g_strndup(text, (size_t)(colon - text)) : NULL,
                          g_strndup(name, (size_t)(end - name)), g_strdup(end)};
}

void variable_name_clear(VariableName *name)
{
    g_free(name->scope);
    g_free(name->name);
    g_free(name->parts);
}

typedef struct {
    const char *wanted;
    char *stem; /* is in every symbol that fits, which spares demangling the rest */
    Dwarf *dwarf;
    GStringChunk *strings;
    GArray *found;
} Search;

static const char *plain_name(const char *symbol, GStringChunk *strings)
{
    g_autofree char *stem = name_without_suffixes(symbol);
    SymbolFrame demangled = {0};
    if (name_demangle(stem, strings, &demangled))
        return demangled.function;
    /* Clang calls a function's static variable "function.variable". */
    g_autoptr(GString) name = g_string_new(stem);
    g_string_replace(name, ".", "::", 1);
    return g_string_chunk_insert_const(strings, name->str);
}

static bool fits(const Variable *variable, const char *wanted)
{
    bool is_fortran = strstr(variable->symbol, "_MOD_");
    g_autofree char *typed = is_fortran ? g_ascii_strdown(wanted, -1) : g_strdup(wanted);
    g_autofree char *ending = g_strconcat(g_str_has_prefix(typed, "::") ? "" : "::", typed, NULL);
    return g_str_equal(variable->symbol, wanted) || g_str_equal(variable->name, ending + 2) ||
           (!g_str_has_prefix(typed, "::") && g_str_has_suffix(variable->name, ending));
}

/* A module's tables repeat each other, and a variable may have several names. */
static void add(GArray *found, const Variable *variable)
{
    for (guint i = 0; i < found->len; i++) {
        Variable *known = &g_array_index(found, Variable, i);
        if (known->address == variable->address &&
            known->is_thread_local == variable->is_thread_local)
            return;
    }
    g_array_append_vals(found, variable, 1);
}

/* Only the debug data tells whose variable GCC's "calls.0" is. */
static void add_function(const Search *search, Variable *variable)
{
    if (!g_str_equal(variable->name, search->stem) || !strchr(variable->symbol, '.'))
        return;
    const char *function = variable_function(search->dwarf, variable);
    g_autofree char *name = function ? g_strconcat(function, "::", variable->name, NULL) : NULL;
    if (name)
        variable->name = g_string_chunk_insert_const(search->strings, name);
}

static void consider(void *context, const ListedSymbol *listed)
{
    Search *search = context;
    const Elf64_Sym *entry = &listed->entry;
    unsigned type = ELF64_ST_TYPE(entry->st_info);
    if ((type != STT_OBJECT && type != STT_TLS && type != STT_FUNC) ||
        entry->st_shndx == SHN_UNDEF || !strcasestr(listed->name, search->stem))
        return;
    g_autofree char *symbol = g_strndup(listed->name, strcspn(listed->name, "@"));
    const char *slash = strrchr(listed->file, '/'), *file = slash ? slash + 1 : listed->file;
    bool is_global = ELF64_ST_BIND(entry->st_info) != STB_LOCAL;
    Variable variable = {
        .symbol = g_string_chunk_insert_const(search->strings, symbol),
        .name = plain_name(symbol, search->strings),
        .file = is_global || !*file ? NULL : file,
        .address = entry->st_value,
        .size = entry->st_size,
        .is_global = is_global,
        .is_exported = listed->is_dynamic && ELF64_ST_VISIBILITY(entry->st_other) == STV_DEFAULT,
        .is_thread_local = type == STT_TLS,
        .is_function = type == STT_FUNC,
    };
    if (type == STT_OBJECT)
        add_function(search, &variable);
    if (fits(&variable, search->wanted))
        add(search->found, &variable);
}

GArray *variables_find(SymbolTable *table, Dwarf *dwarf, GStringChunk *strings, const char *name)
{
    const char *colon = strrchr(name, ':');
    g_autofree char *stem = g_strdup(colon ? colon + 1 : name);
    Search search = {name, stem, dwarf, strings, g_array_new(false, false, sizeof(Variable))};
    symbol_table_visit(table, consider, &search);
    return search.found;
}
