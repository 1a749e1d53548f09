/* Indexing reads only addresses and sizes. A name is first looked at when an address needs it. */
#include "symbols/symbol_table.h"

#include "symbols/decompress.h"
#include "symbols/names.h"
#include "symbols/problem.h"
#include "symbols/range_index.h"
#include "symbols/sections.h"

/* A symbol's id is the number of its table, then its index there. */
enum {
    MAX_TABLES = 4,
    INDEX_BITS = 30,
    INDEX_MASK = (1 << INDEX_BITS) - 1,
};

typedef struct {
    const ElfImage *image;
    const ElfSection *section;
    Span strings;
} Table;

typedef struct {
    Elf64_Sym entry;
    const char *name;
    uint32_t id;
} Symbol;

struct SymbolTable {
    const ElfImage *image;
    ElfImage *mini_debug_info;
    GStringChunk *strings;
    Table tables[MAX_TABLES];
    unsigned table_count;
    SymbolsSource source;
    enum {
        FORTRAN_UNASKED,
        FORTRAN_ABSENT,
        FORTRAN_PRESENT
    } fortran;

    RangeIndex *sized;     /* by address */
    RangeIndex *unsized;   /* by address, each up to the end of its section */
    RangeIndex *files;     /* STT_FILE symbols, by id */
    RangeIndex *by_name;   /* by the hash of the name's stem; built on demand */
    RangeIndex *variables; /* by address; built on demand */
    GHashTable *functions; /* id -> SymbolFrame */
};

static Symbol symbol_by_id(const SymbolTable *table, uint32_t id)
{
    const Table *part = &table->tables[id >> INDEX_BITS];
    Elf64_Sym entry = elf_image_symbol(part->image, part->section, id & INDEX_MASK);
    const char *name = span_string(part->strings, entry.st_name);
    return (Symbol){.entry = entry, .name = name ? name : "", .id = id};
}

static bool is_local(const Elf64_Sym *entry)
{
    return ELF64_ST_BIND(entry->st_info) == STB_LOCAL;
}

/* Assembler routines often have no type. Their local labels have none either, and are left out,
 * as are plain numbers, such as the size of an embedded file. */
static bool is_function(const Table *part, const Elf64_Sym *entry)
{
    unsigned type = ELF64_ST_TYPE(entry->st_info);
    if (entry->st_shndx == SHN_UNDEF || !entry->st_name)
        return false;
    if (type == STT_NOTYPE)
        return (entry->st_size || !is_local(entry)) && entry->st_shndx != SHN_ABS &&
               elf_image_code_section(part->image, entry->st_value);
    return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static void index_function(SymbolTable *table, const Table *part, const Elf64_Sym *entry,
                           uint32_t id)
{
    if (entry->st_size) {
        range_index_add(table->sized, entry->st_value, entry->st_value + entry->st_size, id);
        return;
    }
    const ElfSection *code = elf_image_code_section(part->image, entry->st_value);
    if (code)
        range_index_add(table->unsized, entry->st_value,
                        code->header.sh_addr + code->header.sh_size, id);
}

static void add_table(SymbolTable *table, const ElfImage *image, const char *section_name,
                      SymbolsSource source)
{
    const ElfSection *section = elf_image_section(image, section_name);
    if (!section || table->table_count == MAX_TABLES)
        return;
    uint32_t first_id = table->table_count << INDEX_BITS;
    Table *part = &table->tables[table->table_count++];
    *part = (Table){image, section, elf_image_linked_data(image, section)};
    size_t count = MIN(elf_image_symbol_count(image, section), (size_t)INDEX_MASK);
    for (uint32_t i = 0; i < count && part->strings.size; i++) {
        Elf64_Sym entry = elf_image_symbol(image, section, i);
        if (is_function(part, &entry)) {
            index_function(table, part, &entry, first_id + i);
            table->source = MAX(table->source, source);
        } else if (ELF64_ST_TYPE(entry.st_info) == STT_FILE) {
            range_index_add(table->files, first_id + i, first_id + count, first_id + i);
        }
    }
}

static void add_mini_debug_info(SymbolTable *table, GString *problem)
{
    const ElfSection *section = elf_image_section(table->image, ".gnu_debugdata");
    if (!section)
        return;
    g_autoptr(GBytes) contents = decompress_xz(section->data);
    table->mini_debug_info = contents ? elf_image_from_bytes(contents, NULL) : NULL;
    if (table->mini_debug_info)
        add_table(table, table->mini_debug_info, ".symtab", SYMBOLS_FROM_SYMBOL_TABLE);
    else
        note_problem(problem, "its MiniDebugInfo (.gnu_debugdata) is damaged");
}

SymbolTable *symbol_table_new(const ElfImage *image, GStringChunk *strings, GString *problem)
{
    SymbolTable *table = g_new0(SymbolTable, 1);
    table->image = image;
    table->strings = strings;
    table->sized = range_index_new();
    table->unsized = range_index_new();
    table->files = range_index_new();
    table->functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    add_table(table, image, ".dynsym", SYMBOLS_FROM_EXPORTS);
    add_table(table, image, ".symtab", SYMBOLS_FROM_SYMBOL_TABLE);
    if (table->source != SYMBOLS_FROM_SYMBOL_TABLE)
        add_mini_debug_info(table, problem);
    return table;
}

void symbol_table_free(SymbolTable *table)
{
    range_index_free(table->sized);
    range_index_free(table->unsized);
    range_index_free(table->files);
    range_index_free(table->by_name);
    range_index_free(table->variables);
    g_hash_table_unref(table->functions);
    elf_image_free(table->mini_debug_info);
    g_free(table);
}

void symbol_table_add_debug_file(SymbolTable *table, const ElfImage *debug_file)
{
    if (table->source != SYMBOLS_FROM_SYMBOL_TABLE || table->mini_debug_info)
        add_table(table, debug_file, ".symtab", SYMBOLS_FROM_SYMBOL_TABLE);
}

SymbolsSource symbol_table_source(SymbolTable *table)
{
    return table->source;
}

/* A stem is a name up to its suffixes. */
static size_t stem_length(const char *name)
{
    return strcspn(name, ".@");
}

static uint32_t stem_hash(const char *name)
{
    uint32_t hash = 0;
    for (size_t i = 0, length = stem_length(name); i < length; i++)
        hash = hash * 31 + (uint8_t)name[i];
    return hash;
}

static RangeIndex *name_index(SymbolTable *table)
{
    if (table->by_name)
        return table->by_name;
    table->by_name = range_index_new();
    for (uint32_t number = 0; number < table->table_count; number++) {
        const Table *part = &table->tables[number];
        size_t count = MIN(elf_image_symbol_count(part->image, part->section), (size_t)INDEX_MASK);
        for (uint32_t i = 0; i < count; i++) {
            Symbol symbol = symbol_by_id(table, (number << INDEX_BITS) + i);
            if (!is_function(part, &symbol.entry))
                continue;
            uint64_t hash = stem_hash(symbol.name);
            range_index_add(table->by_name, hash, hash + 1, symbol.id);
        }
    }
    return table->by_name;
}

/* The Symbols of every function that has the stem of `name`, clones included. */
static GArray *find_namesakes(SymbolTable *table, const char *name)
{
    GArray *namesakes = g_array_new(false, false, sizeof(Symbol));
    RangeIndex *index = name_index(table);
    uint32_t hash = stem_hash(name);
    size_t length = stem_length(name);
    for (const Range *range = range_index_find(index, hash); range;
         range = range_index_next(index, range, hash)) {
        Symbol symbol = symbol_by_id(table, range->value);
        if (stem_length(symbol.name) == length && strncmp(symbol.name, name, length) == 0)
            g_array_append_val(namesakes, symbol);
    }
    return namesakes;
}

static bool is_clone(const Symbol *symbol)
{
    return symbol->name[stem_length(symbol->name)] == '.';
}

static bool is_resolver(const Symbol *symbol)
{
    return ELF64_ST_TYPE(symbol->entry.st_info) == STT_GNU_IFUNC;
}

static bool is_better_alias(const Symbol *one, const Symbol *other)
{
    if (is_resolver(one) != is_resolver(other))
        return is_resolver(one);
    size_t one_underscores = strspn(one->name, "_");
    size_t other_underscores = strspn(other->name, "_");
    if (one_underscores != other_underscores)
        return one_underscores < other_underscores;
    if (is_local(&one->entry) != is_local(&other->entry))
        return is_local(&other->entry);
    size_t one_length = strcspn(one->name, "@");
    size_t other_length = strcspn(other->name, "@");
    if (one_length != other_length)
        return one_length < other_length;
    return strcmp(one->name, other->name) < 0;
}

/* Of the symbols that start where `innermost` does, and cover `address`. */
static Symbol best_alias(SymbolTable *table, RangeIndex *index, const Range *innermost,
                         uint64_t address)
{
    Symbol best = symbol_by_id(table, innermost->value);
    const Range *range = innermost;
    while ((range = range_index_next(index, range, address)) && range->start == innermost->start) {
        Symbol alias = symbol_by_id(table, range->value);
        if (*alias.name && is_better_alias(&alias, &best))
            best = alias;
    }
    return best;
}

/* Any other name at the address may be that of an identical function, folded into this one. */
static bool is_internal_spelling(const char *name, const char *alias)
{
    size_t underscores = strspn(alias, "_");
    return (underscores < strspn(name, "_") || g_str_has_prefix(name, "__GI_")) &&
           strstr(name, alias + underscores);
}

const char *symbol_table_public_name(SymbolTable *table, const char *name)
{
    if (name[0] != '_' || table->source != SYMBOLS_FROM_SYMBOL_TABLE || strchr(name, '.'))
        return name;
    g_autoptr(GArray) namesakes = find_namesakes(table, name);
    for (unsigned i = 0; i < namesakes->len; i++) {
        const Symbol *symbol = &g_array_index(namesakes, Symbol, i);
        uint64_t address = symbol->entry.st_value;
        const Range *range = range_index_find(table->sized, address);
        if (is_clone(symbol) || !range || range->start != address)
            continue;
        Symbol best = best_alias(table, table->sized, range, address);
        g_autofree char *alias = name_without_suffixes(best.name);
        if (is_internal_spelling(name, alias))
            return g_string_chunk_insert_const(table->strings, alias);
    }
    return name;
}

/* The source file of a static function. Linkers make hidden functions local too, and mark them
 * by their visibility or by a file without a name. */
static const char *file_of_static(SymbolTable *table, const Symbol *symbol)
{
    if (!is_local(&symbol->entry) || ELF64_ST_VISIBILITY(symbol->entry.st_other) != STV_DEFAULT)
        return NULL;
    const Range *range = range_index_find(table->files, symbol->id);
    const char *file = range ? symbol_by_id(table, range->value).name : "";
    return *file ? file : NULL;
}

/* A clone is always local: it is of its file's own function if there is one, else of the global. */
static const char *distinguishing_file(SymbolTable *table, const Symbol *symbol)
{
    const char *file = file_of_static(table, symbol);
    if (!file)
        return NULL;
    bool has_original = false;
    bool has_global = false;
    bool has_other_static = false;
    g_autoptr(GArray) namesakes = find_namesakes(table, symbol->name);
    for (unsigned i = 0; i < namesakes->len; i++) {
        const Symbol *namesake = &g_array_index(namesakes, Symbol, i);
        const char *its_file = file_of_static(table, namesake);
        if (!its_file)
            has_global = true;
        else if (!g_str_equal(its_file, file))
            has_other_static = true;
        else if (!is_clone(namesake))
            has_original = true;
    }
    bool is_ambiguous = has_global ? has_original : has_other_static;
    return is_ambiguous ? g_string_chunk_insert_const(table->strings, file) : NULL;
}

/* Nothing in a symbol says that it is Fortran's, but a file that has any calls its runtime. */
static bool has_fortran(SymbolTable *table)
{
    static const char prefix[] = "_gfortran_";
    for (unsigned i = 0; table->fortran == FORTRAN_UNASKED && i < table->table_count; i++) {
        Span names = table->tables[i].strings;
        if (names.size > 0 && memmem(names.bytes, names.size, prefix, strlen(prefix)))
            table->fortran = FORTRAN_PRESENT;
    }
    table->fortran = table->fortran ?: FORTRAN_ABSENT;
    return table->fortran == FORTRAN_PRESENT;
}

static const SymbolFrame *describe(SymbolTable *table, const Symbol *symbol)
{
    SymbolFrame *frame = g_hash_table_lookup(table->functions, GUINT_TO_POINTER(symbol->id));
    if (frame || !*symbol->name)
        return frame;
    frame = g_new0(SymbolFrame, 1);
    g_hash_table_insert(table->functions, GUINT_TO_POINTER(symbol->id), frame);
    g_autofree char *name = name_without_suffixes(symbol->name);
    if (name[0] != '_' && (g_str_has_suffix(name, "_") || strstr(name, "_._omp_")) &&
        has_fortran(table)) {
        g_autofree char *external = g_steal_pointer(&name);
        name = name_tidy_fortran(external);
    }
    if (!name_demangle(name, table->strings, frame))
        frame->function = g_string_chunk_insert_const(
            table->strings, is_clone(symbol) ? symbol_table_public_name(table, name) : name);
    frame->function_file = distinguishing_file(table, symbol);
    return frame;
}

/* A symbol without a size reaches as far as the unwind entry that starts with it. Failing that,
 * a table that lists every function shows where the next one starts. */
static bool unsized_symbol_covers(SymbolTable *table, uint64_t start, uint64_t address)
{
    if (address == start)
        return true;
    const Range *sized = range_index_preceding(table->sized, address);
    if (sized && sized->end > start)
        return false;
    EhFunction unwound;
    if (eh_frame_preceding(elf_image_unwind_table(table->image), address, &unwound) &&
        unwound.start >= start)
        return unwound.start == start && address < unwound.end;
    return table->source == SYMBOLS_FROM_SYMBOL_TABLE;
}

static bool find_symbol(SymbolTable *table, uint64_t address, Symbol *symbol)
{
    RangeIndex *index = table->sized;
    const Range *range = range_index_find(index, address);
    if (!range) {
        index = table->unsized;
        range = range_index_find(index, address);
        if (!range || !unsized_symbol_covers(table, range->start, address))
            return false;
    }
    *symbol = best_alias(table, index, range, address);
    return true;
}

const SymbolFrame *symbol_table_find(SymbolTable *table, uint64_t address)
{
    Symbol symbol;
    return find_symbol(table, address, &symbol) ? describe(table, &symbol) : NULL;
}

SymbolExtent symbol_table_extent(SymbolTable *table, uint64_t address)
{
    SymbolExtent extent = {.end = MIN(range_index_next_start(table->sized, address),
                                      range_index_next_start(table->unsized, address))};
    Symbol symbol;
    if (!find_symbol(table, address, &symbol)) {
        const Range *before = range_index_preceding(table->sized, address);
        extent.start = before ? before->end : 0;
        return extent;
    }
    extent.start = symbol.entry.st_value;
    extent.is_exact = symbol.entry.st_size > 0;
    extent.is_cold = strstr(symbol.name, ".cold") != NULL;
    if (extent.is_exact)
        extent.end = extent.start + symbol.entry.st_size;
    return extent;
}

bool symbol_table_has_reserved_name(SymbolTable *table, uint64_t address)
{
    for (const Range *range = range_index_find(table->sized, address); range;
         range = range_index_next(table->sized, range, address)) {
        const char *name = symbol_by_id(table, range->value).name;
        if (g_str_has_prefix(name, "__") || g_str_has_prefix(name, "_IO_"))
            return true;
    }
    return false;
}

bool symbol_table_is_resolver(SymbolTable *table, uint64_t address)
{
    for (const Range *range = range_index_find(table->sized, address); range;
         range = range_index_next(table->sized, range, address))
        if (ELF64_ST_TYPE(symbol_by_id(table, range->value).entry.st_info) == STT_GNU_IFUNC)
            return true;
    return false;
}

static RangeIndex *variable_index(SymbolTable *table)
{
    if (table->variables)
        return table->variables;
    table->variables = range_index_new();
    for (uint32_t number = 0; number < table->table_count; number++) {
        const Table *part = &table->tables[number];
        size_t count = MIN(elf_image_symbol_count(part->image, part->section), (size_t)INDEX_MASK);
        for (uint32_t i = 0; i < count; i++) {
            Elf64_Sym entry = elf_image_symbol(part->image, part->section, i);
            if (ELF64_ST_TYPE(entry.st_info) == STT_OBJECT && entry.st_shndx != SHN_UNDEF)
                range_index_add(table->variables, entry.st_value, entry.st_value + entry.st_size,
                                number << INDEX_BITS | i);
        }
    }
    return table->variables;
}

const char *symbol_table_name_variable(SymbolTable *table, uint64_t address)
{
    const Range *range = range_index_find(variable_index(table), address);
    if (!range)
        return NULL;
    /* GCC numbers a function's static variables, as in "lock.0". */
    const char *symbol = symbol_by_id(table, range->value).name;
    g_autofree char *stem = g_strndup(symbol, 1 + stem_length(*symbol ? symbol + 1 : symbol));
    SymbolFrame demangled = {.function = stem};
    name_demangle(stem, table->strings, &demangled);
    g_autoptr(GString) name = g_string_new(demangled.function);
    g_string_replace(name, ".gomp_critical_user_", "", 1);
    if (address > range->start)
        g_string_append_printf(name, "+0x%" G_GINT64_MODIFIER "x", address - range->start);
    return g_string_chunk_insert_const(table->strings, name->str);
}

void symbol_table_visit(const SymbolTable *table, SymbolVisitor *visit, void *context)
{
    for (const Table *part = table->tables; part < table->tables + table->table_count; part++) {
        ListedSymbol symbol = {.file = "",
                               .is_dynamic = part->section->header.sh_type == SHT_DYNSYM};
        size_t count = elf_image_symbol_count(part->image, part->section);
        for (size_t i = 0; i < count; i++) {
            symbol.entry = elf_image_symbol(part->image, part->section, i);
            symbol.name = span_string(part->strings, symbol.entry.st_name) ?: "";
            if (ELF64_ST_TYPE(symbol.entry.st_info) == STT_FILE)
                symbol.file = symbol.name;
            visit(context, &symbol);
        }
    }
}
