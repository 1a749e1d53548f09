/* Asks a module's sources of names in turn: PLT stubs, Go's table, DWARF, symbol tables. */
#include "symbols/symbols.h"

#include "symbols/debug_search.h"
#include "symbols/dwarf_function.h"
#include "symbols/go_names.h"
#include "symbols/got.h"
#include "symbols/plt.h"
#include "symbols/problem.h"
#include "symbols/remedy.h"
#include "symbols/sections.h"
#include "symbols/variable_search.h"

#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

struct Symbols {
    const ElfImage *image;
    char *path;
    char *root;
    SymbolsEffort effort;
    GStringChunk *strings;
    GString *problem;
    char *remedy;
    uint64_t addresses_with_lines;
    uint64_t addresses_without_lines;

    SymbolTable *table;
    PltStubs *stubs;
    GotSlots *slots;
    GoNames *go; /* or NULL */

    DebugFile separate;
    DebugFile shared;
    const ElfImage *dwarf_image; /* `image`, or that of `separate` */
    DwarfFile *dwarf;
    DwarfFile *shared_dwarf;
    DwarfUnits *units; /* NULL without usable DWARF */
    DwarfFunctions *functions;
    GHashTable *copies; /* the frame of a symbol -> that of its described copy */
};

static void open_dwarf(Symbols *symbols, const ElfImage *image, const char *own_path)
{
    GString *problem = symbols->problem;
    if (!image_has_dwarf(image) ||
        !debug_search_shared(image, own_path, symbols->root, &symbols->shared, problem))
        return;
    if (symbols->shared.image) {
        symbols->shared_dwarf =
            dwarf_file_open(symbols->shared.image, symbols->shared.path, problem);
        if (!symbols->shared_dwarf)
            return;
    }
    symbols->dwarf = dwarf_file_open(image, own_path, problem);
    if (!symbols->dwarf)
        return;
    symbols->dwarf_image = image;
    symbols->units =
        dwarf_units_new(image, symbols->dwarf, symbols->shared_dwarf, symbols->strings, problem);
    symbols->functions = dwarf_functions_new(symbols->units, symbols->table, symbols->strings);
}

static void open_debug_data(Symbols *symbols)
{
    if (image_has_dwarf(symbols->image)) {
        g_autofree char *own_path = path_under_root(symbols->root, symbols->path);
        open_dwarf(symbols, symbols->image, own_path);
        return;
    }
    symbols->separate =
        debug_search_separate(symbols->image, symbols->path, symbols->root, symbols->problem);
    if (symbols->separate.image) {
        symbol_table_add_debug_file(symbols->table, symbols->separate.image);
        open_dwarf(symbols, symbols->separate.image, symbols->separate.path);
    }
}

Symbols *symbols_open(const ElfImage *image, const char *path, const char *root,
                      SymbolsEffort effort)
{
    Symbols *symbols = g_new0(Symbols, 1);
    symbols->image = image;
    symbols->path = g_strdup(path);
    symbols->root = g_strdup(root);
    symbols->effort = effort;
    symbols->strings = g_string_chunk_new(4096);
    symbols->problem = g_string_new(NULL);
    symbols->copies = g_hash_table_new(NULL, NULL);
    symbols->table = symbol_table_new(image, symbols->strings, symbols->problem);
    symbols->slots = got_slots_new(image, symbols->table, symbols->strings);
    symbols->stubs = plt_stubs_new(image, symbols->slots, symbols->strings);
    symbols->go = go_names_new(image, symbols->strings, symbols->problem);
    if (effort == SYMBOLS_FULL)
        open_debug_data(symbols);
    if (elf_image_is_cut_short(image) && !symbols->separate.image)
        note_problem(symbols->problem, "the file is cut short, and has lost its symbol tables");
    return symbols;
}

void symbols_free(Symbols *symbols)
{
    if (!symbols)
        return;
    g_hash_table_unref(symbols->copies);
    dwarf_functions_free(symbols->functions);
    dwarf_units_free(symbols->units);
    dwarf_file_free(symbols->dwarf);
    dwarf_file_free(symbols->shared_dwarf);
    go_names_free(symbols->go);
    plt_stubs_free(symbols->stubs);
    got_slots_free(symbols->slots);
    symbol_table_free(symbols->table);
    debug_file_clear(&symbols->separate);
    debug_file_clear(&symbols->shared);
    g_string_chunk_free(symbols->strings);
    g_string_free(symbols->problem, true);
    g_free(symbols->remedy);
    g_free(symbols->root);
    g_free(symbols->path);
    g_free(symbols);
}

/* A Scope's frame holds its function, and the place from which it was inlined. */
static const SymbolFrame *describe_scope(Symbols *symbols, DwarfUnit *unit, Scope *scope)
{
    SymbolFrame *frame = &scope->frame;
    if (frame->function)
        return frame;
    *frame = dwarf_functions_identify(symbols->functions, &scope->die);
    if (scope->caller) {
        uint64_t file = die_number(&scope->die, DW_AT_call_file, UINT64_MAX);
        frame->file = line_table_file(dwarf_unit_lines(unit), file);
        frame->line = die_number(&scope->die, DW_AT_call_line, 0);
    }
    return frame;
}

/* GCC describes no code for a function that it found identical to another. The unit's other copies
 * of it still say where it was defined, if they agree. */
static const SymbolFrame *find_described_copy(Symbols *symbols, DwarfUnit *unit,
                                              const SymbolFrame *symbol)
{
    const SymbolFrame *copy = NULL;
    Scope *scope = NULL;
    for (unsigned i = 0; (scope = dwarf_unit_scope(unit, i)); i++) {
        const char *name = dwarf_diename(&scope->die);
        if (!name || !strstr(symbol->function, name))
            continue;
        const SymbolFrame *frame = describe_scope(symbols, unit, scope);
        /* Equal strings are one string. */
        if (frame->function != symbol->function || frame->signature != symbol->signature)
            continue;
        if (copy && (copy->function_file != frame->function_file ||
                     copy->function_line != frame->function_line))
            return symbol;
        copy = frame;
    }
    return copy ? copy : symbol;
}

static const SymbolFrame *find_holder(Symbols *symbols, DwarfUnit *unit, Scope *scope,
                                      uint64_t address)
{
    /* An entry without a line comes from an assembler or from -gline-tables-only, and its name is
     * an arbitrary alias or unqualified. */
    const SymbolFrame *described = scope ? describe_scope(symbols, unit, scope) : NULL;
    if (described && described->function && described->function_line &&
        !symbol_table_is_resolver(symbols->table, address))
        return described;
    const SymbolFrame *symbol = symbol_table_find(symbols->table, address);
    if (!symbol)
        return described && described->function ? described : NULL;
    if (!unit || described)
        return symbol;
    if (!g_hash_table_contains(symbols->copies, symbol))
        g_hash_table_insert(symbols->copies, (void *)symbol,
                            (void *)find_described_copy(symbols, unit, symbol));
    return g_hash_table_lookup(symbols->copies, symbol);
}

static void insert_frame(GArray *frames, unsigned position, SymbolFrame function,
                         const SymbolFrame *place)
{
    function.file = place->file;
    function.line = place->line;
    g_array_insert_val(frames, position, function);
}

typedef enum {
    IN_STUB,
    WITH_LINE,
    WITHOUT_LINE
} Resolution;

static Resolution resolve(Symbols *symbols, uint64_t address, GArray *frames)
{
    SymbolFrame stub;
    if (plt_stubs_find(symbols->stubs, address, &stub)) {
        g_array_append_val(frames, stub);
        return IN_STUB;
    }
    if (go_names_resolve(symbols->go, address, frames))
        return WITH_LINE;
    unsigned first = frames->len;
    SymbolFrame place = {0};
    Scope *scope = NULL;
    DwarfUnit *unit = symbols->units ? dwarf_units_find(symbols->units, address) : NULL;
    if (unit) {
        line_table_locate(dwarf_unit_lines(unit), symbols->dwarf_image, address, &place);
        scope = dwarf_unit_scope_at(unit, address);
    }
    for (; scope && scope->caller; scope = scope->caller) {
        const SymbolFrame *inlined = describe_scope(symbols, unit, scope);
        if (inlined->function)
            insert_frame(frames, first, *inlined, &place);
        place = *inlined;
    }
    const SymbolFrame *holder = find_holder(symbols, unit, scope, address);
    if (holder)
        insert_frame(frames, first, *holder, &place);
    else
        g_array_set_size(frames, first);
    return place.file ? WITH_LINE : WITHOUT_LINE;
}

void symbols_resolve(Symbols *symbols, uint64_t address, GArray *frames)
{
    Resolution resolution = resolve(symbols, address, frames);
    symbols->addresses_with_lines += resolution == WITH_LINE;
    symbols->addresses_without_lines += resolution == WITHOUT_LINE;
}

void symbols_resolve_quietly(Symbols *symbols, uint64_t address, GArray *frames)
{
    resolve(symbols, address, frames);
}

static Span clip(Span code, uint64_t start, uint64_t end)
{
    start = MAX(start, code.address);
    end = MIN(end, code.address + code.size);
    if (start >= end)
        return (Span){0};
    return (Span){code.bytes + (start - code.address), end - start, start};
}

static bool is_in_stub_of(Symbols *symbols, uint64_t address, const char *function)
{
    SymbolFrame stub;
    return plt_stubs_find(symbols->stubs, address, &stub) && stub.function == function;
}

Span symbols_routine_at(Symbols *symbols, uint64_t address)
{
    Span code = elf_image_segment_at(symbols->image, address);
    const ElfSection *section = elf_image_code_section(symbols->image, address);
    if (section)
        code =
            clip(code, section->header.sh_addr, section->header.sh_addr + section->header.sh_size);

    SymbolFrame stub;
    if (plt_stubs_find(symbols->stubs, address, &stub)) {
        uint64_t start = address, end = address;
        while (is_in_stub_of(symbols, start - 1, stub.function))
            start--;
        while (is_in_stub_of(symbols, end, stub.function))
            end++;
        return clip(code, start, end);
    }
    SymbolExtent extent = symbol_table_extent(symbols->table, address);
    extent.is_exact |= go_names_extent(symbols->go, address, &extent.start, &extent.end);
    code = clip(code, extent.start, extent.end);
    if (!extent.is_exact) {
        const EhFrame *table = elf_image_unwind_table(symbols->image);
        EhFunction entry = {0};
        if (!eh_frame_find(table, address, &entry))
            eh_frame_gap(table, address, &entry.start, &entry.end);
        code = clip(code, entry.start, entry.end);
    }
    return span_holds(code, address) ? code : (Span){0};
}

char *symbols_name_address(Symbols *symbols, uint64_t address)
{
    SymbolFrame frame;
    if (plt_stubs_find(symbols->stubs, address, &frame))
        return g_strdup(frame.function);
    if (got_slots_find(symbols->slots, address, &frame))
        return g_strconcat(frame.function, "@got", NULL);
    char *in_go = go_names_name_address(symbols->go, address);
    if (in_go)
        return in_go;
    const SymbolFrame *function = symbol_table_find(symbols->table, address);
    if (!function)
        return elf_image_code_section(symbols->image, address)
                   ? NULL
                   : g_strdup(symbols_name_variable(symbols, address));
    SymbolExtent extent = symbol_table_extent(symbols->table, address);
    GString *name = g_string_new(function->function);
    if (extent.is_cold)
        g_string_append(name, ".cold");
    if (address > extent.start)
        g_string_append_printf(name, "+0x%" PRIx64, address - extent.start);
    return g_string_free(name, false);
}

int symbols_is_optimised(Symbols *symbols, uint64_t address)
{
    DwarfUnit *unit = symbols->units ? dwarf_units_find(symbols->units, address) : NULL;
    return unit ? dwarf_unit_is_optimised(unit) : -1;
}

SymbolsStatus symbols_status(Symbols *symbols)
{
    SymbolsSource source = symbols->units ? SYMBOLS_FROM_DWARF
                           : symbols->go  ? SYMBOLS_FROM_GO_TABLE
                                          : symbol_table_source(symbols->table);
    /* A program built without -g may still have the DWARF of a library that was linked into it. */
    bool lacks_something = source < SYMBOLS_FROM_GO_TABLE || symbols->problem->len ||
                           symbols->addresses_without_lines > symbols->addresses_with_lines;
    if (lacks_something && symbols->effort == SYMBOLS_FULL && !symbols->remedy)
        symbols->remedy = remedy_for(symbols->image, symbols->path, symbols->root, source);
    return (SymbolsStatus){
        .source = source,
        .debug_path = symbols->separate.path,
        .problem = symbols->problem->len ? symbols->problem->str : NULL,
        .remedy = lacks_something ? symbols->remedy : NULL,
    };
}

const char *symbols_name_variable(Symbols *symbols, uint64_t address)
{
    return symbol_table_name_variable(symbols->table, address);
}

static Dwarf *dwarf_of(const Symbols *symbols)
{
    bool has_entries = symbols->dwarf && !dwarf_file_has_supplement(symbols->dwarf);
    return has_entries ? dwarf_file_handle(symbols->dwarf) : NULL;
}

GArray *symbols_find_variables(Symbols *symbols, const char *name)
{
    return variables_find(symbols->table, dwarf_of(symbols), symbols->strings, name);
}

bool symbols_narrow_variable(Symbols *symbols, Variable *variable, const char *parts,
                             GError **error)
{
    return variable_narrow(dwarf_of(symbols), variable, parts, error);
}
