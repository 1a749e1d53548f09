#include "symbols/dwarf_unit.h"

#include "symbols/problem.h"
#include "symbols/range_index.h"
#include "symbols/sections.h"

#include <dwarf.h>

enum {
    MAX_NESTING = 512,
    LANGUAGE_C17 = 0x2c, /* DW_LANG_C17, which older <dwarf.h> lacks */
};

struct DwarfUnits {
    const ElfImage *code;
    DwarfFile *file;
    DwarfFile *shared;
    GStringChunk *strings;
    GString *problem;

    GHashTable *units;  /* Dwarf_CU -> DwarfUnit */
    GArray *offsets;    /* Dwarf_Off of a unit's entry, for each value of `ranges` */
    RangeIndex *ranges; /* by address */
    bool has_all_ranges;
};

struct DwarfUnit {
    DwarfUnits *all;
    Dwarf_Die die;
    Dwarf_Die skeleton; /* the part in the main file, for a split unit; otherwise `die` */
    int language;
    bool has_read_lines;
    LineTable *lines;

    GPtrArray *scopes;        /* Scope, callers first; NULL until the unit has been walked */
    RangeIndex *scope_ranges; /* by address */
    GArray *parents;          /* Dwarf_Die */
    RangeIndex *parent_spans; /* by the offsets of the entries within */
};

uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t absent)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : absent;
}

const char *die_inherited_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    Dwarf_Die found;
    if (!dwarf_formref_die(dwarf_attr(die, name, &attribute), &found))
        return false;
    *target = found;
    return true;
}

bool language_is_c(int language)
{
    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANGUAGE_C17;
}

static void note_damage(DwarfUnits *units)
{
    note_problem(units->problem, "its debug data is damaged or cut short: %s", dwarf_errmsg(-1));
}

/* What the linker discarded keeps its debug data, with an address outside the code. */
static bool add_live_ranges(DwarfUnits *units, RangeIndex *index, Dwarf_Die *die, uint32_t value)
{
    bool has_code = false;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        if (elf_image_code_section(units->code, start)) {
            range_index_add(index, start, end, value);
            has_code = true;
        }
    }
    return has_code;
}

static void index_listed_units(DwarfUnits *units)
{
    Dwarf_Aranges *list = NULL;
    size_t count = 0;
    if (dwarf_getaranges(dwarf_file_handle(units->file), &list, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start = 0;
        Dwarf_Word size = 0;
        Dwarf_Off offset = 0;
        dwarf_getarangeinfo(dwarf_onearange(list, i), &start, &size, &offset);
        if (!elf_image_code_section(units->code, start))
            continue;
        range_index_add(units->ranges, start, start + size, units->offsets->len);
        g_array_append_val(units->offsets, offset);
    }
}

/* clang leaves its units out of .debug_aranges, even in a file where others are listed. */
static void index_unlisted_units(DwarfUnits *units)
{
    units->has_all_ranges = true;
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < units->offsets->len; i++)
        g_hash_table_add(listed, GSIZE_TO_POINTER(g_array_index(units->offsets, Dwarf_Off, i)));
    Dwarf *dwarf = dwarf_file_handle(units->file);
    Dwarf_Off next = 0;
    size_t header_size = 0;
    for (Dwarf_Off at = 0; dwarf_nextcu(dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0;
         at = next) {
        Dwarf_Off offset = at + header_size;
        Dwarf_Die die;
        if (!g_hash_table_contains(listed, GSIZE_TO_POINTER(offset)) &&
            dwarf_offdie(dwarf, offset, &die) &&
            add_live_ranges(units, units->ranges, &die, units->offsets->len))
            g_array_append_val(units->offsets, offset);
    }
}

/* The units' lengths must add up to that of their section. */
static void check_unit_lengths(DwarfUnits *units)
{
    Dwarf *dwarf = dwarf_file_handle(units->file);
    Dwarf_Off at = 0;
    for (Dwarf_Off next = 0; dwarf_nextcu(dwarf, at, &next, NULL, NULL, NULL, NULL) == 0;)
        at = next;
    if (at != dwarf_file_section(units->file, "info").size)
        note_problem(units->problem, "its debug data (.debug_info) is damaged or cut short");
}

static void free_unit(void *data)
{
    DwarfUnit *unit = data;
    line_table_free(unit->lines);
    g_clear_pointer(&unit->scopes, g_ptr_array_unref);
    g_clear_pointer(&unit->parents, g_array_unref);
    range_index_free(unit->scope_ranges);
    range_index_free(unit->parent_spans);
    g_free(unit);
}

DwarfUnits *dwarf_units_new(const ElfImage *code, DwarfFile *file, DwarfFile *shared,
                            GStringChunk *strings, GString *problem)
{
    DwarfUnits *units = g_new(DwarfUnits, 1);
    *units = (DwarfUnits){
        .code = code,
        .file = file,
        .shared = shared,
        .strings = strings,
        .problem = problem,
        .units = g_hash_table_new_full(NULL, NULL, NULL, free_unit),
        .offsets = g_array_new(false, false, sizeof(Dwarf_Off)),
        .ranges = range_index_new(),
    };
    if (shared)
        dwarf_setalt(dwarf_file_handle(file), dwarf_file_handle(shared));
    if (dwarf_file_has_supplement(file))
        note_problem(problem, "its inlined functions are not shown, since its debug data needs a "
                              "supplementary file (.debug_sup): run dwz without --dwarf-5");
    check_unit_lengths(units);
    index_listed_units(units);
    return units;
}

void dwarf_units_free(DwarfUnits *units)
{
    if (!units)
        return;
    g_hash_table_unref(units->units);
    g_array_unref(units->offsets);
    range_index_free(units->ranges);
    g_free(units);
}

static const char *die_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static DwarfUnit *unit_for(DwarfUnits *units, Dwarf_Die *die, Dwarf_Die *skeleton)
{
    DwarfUnit *unit = g_hash_table_lookup(units->units, die->cu);
    if (unit)
        return unit;
    unit = g_new0(DwarfUnit, 1);
    unit->all = units;
    dwarf_diecu(die, &unit->die, NULL, NULL);
    unit->skeleton = skeleton ? *skeleton : unit->die;
    unit->language = dwarf_srclang(&unit->die);
    g_hash_table_insert(units->units, die->cu, unit);
    return unit;
}

DwarfUnit *dwarf_units_owner(DwarfUnits *units, Dwarf_Die *die)
{
    return unit_for(units, die, NULL);
}

/* Without its .dwo file, a skeleton still has the lines. */
static DwarfUnit *unit_or_its_split_part(DwarfUnits *units, Dwarf_Die *die)
{
    uint8_t type = 0;
    Dwarf_Die split = {0};
    if (dwarf_cu_info(die->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) != 0 ||
        type != DW_UT_skeleton)
        return unit_for(units, die, NULL);
    if (split.cu)
        return unit_for(units, &split, die);
    const char *name = die_string(die, DW_AT_dwo_name);
    name = name ? name : die_string(die, DW_AT_GNU_dwo_name);
    note_problem(units->problem,
                 "%s, which holds part of its debug data, is missing or from another build",
                 name ? name : "a .dwo file");
    return unit_for(units, die, NULL);
}

DwarfUnit *dwarf_units_find(DwarfUnits *units, uint64_t address)
{
    const Range *range = range_index_find(units->ranges, address);
    if (!range && !units->has_all_ranges) {
        index_unlisted_units(units);
        range = range_index_find(units->ranges, address);
    }
    if (!range)
        return NULL;
    Dwarf_Die die;
    Dwarf_Off offset = g_array_index(units->offsets, Dwarf_Off, range->value);
    if (dwarf_offdie(dwarf_file_handle(units->file), offset, &die))
        return unit_or_its_split_part(units, &die);
    note_damage(units);
    return NULL;
}

int dwarf_unit_language(const DwarfUnit *unit)
{
    return unit->language;
}

/* The last -O counts. Its absence tells only where -g is there, so that flags were recorded. */
int dwarf_unit_is_optimised(DwarfUnit *unit)
{
    const char *producer = die_string(&unit->die, DW_AT_producer);
    if (!producer)
        return -1;
    const char *level = g_strrstr(producer, " -O");
    if (level)
        return level[strlen(" -O")] != '0';
    return strstr(producer, " -g") ? 0 : -1;
}

static const DwarfFile *file_of(const DwarfUnits *units, const Dwarf_Die *die)
{
    Dwarf *dwarf = dwarf_cu_getdwarf(die->cu);
    if (dwarf == dwarf_file_handle(units->file))
        return units->file;
    return units->shared && dwarf == dwarf_file_handle(units->shared) ? units->shared : NULL;
}

LineTable *dwarf_unit_lines(DwarfUnit *unit)
{
    if (unit->has_read_lines)
        return unit->lines;
    unit->has_read_lines = true;
    const DwarfFile *file = file_of(unit->all, &unit->skeleton);
    uint64_t offset = die_number(&unit->skeleton, DW_AT_stmt_list, UINT64_MAX);
    if (!file || offset == UINT64_MAX)
        return NULL;
    const char *folder = die_string(&unit->skeleton, DW_AT_comp_dir);
    unit->lines = line_table_open(file, offset, folder, unit->all->strings);
    if (!unit->lines)
        note_problem(unit->all->problem, "its line table (.debug_line) is damaged or cut short");
    return unit->lines;
}

static Scope *add_scope(DwarfUnit *unit, Dwarf_Die *die, Scope *caller)
{
    if (!add_live_ranges(unit->all, unit->scope_ranges, die, unit->scopes->len))
        return NULL;
    Scope *scope = g_new0(Scope, 1);
    scope->die = *die;
    scope->caller = caller;
    g_ptr_array_add(unit->scopes, scope);
    return scope;
}

static Dwarf_Off walk_children(DwarfUnit *unit, Dwarf_Die *parent, Scope *scope, unsigned depth);

/* Returns the offset of the last entry within `die`, itself included, that may need a parent. */
static Dwarf_Off walk_parent(DwarfUnit *unit, Dwarf_Die *die, Scope *scope, unsigned depth)
{
    Dwarf_Off offset = dwarf_dieoffset(die);
    Dwarf_Off last = walk_children(unit, die, scope, depth);
    if (!last)
        return offset;
    range_index_add(unit->parent_spans, offset + 1, last + 1, unit->parents->len);
    g_array_append_val(unit->parents, *die);
    return last;
}

static Dwarf_Off walk_entry(DwarfUnit *unit, Dwarf_Die *die, Scope *scope, unsigned depth)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_subprogram:
        return walk_parent(unit, die, add_scope(unit, die, NULL), depth);
    case DW_TAG_inlined_subroutine:
        return walk_children(unit, die, scope ? add_scope(unit, die, scope) : NULL, depth);
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return walk_children(unit, die, scope, depth);
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_interface_type:
    case DW_TAG_enumeration_type: /* Rust's have methods */
        return language_is_c(unit->language) ? 0 : walk_parent(unit, die, NULL, depth);
    case DW_TAG_invalid:
        note_damage(unit->all);
        return 0;
    default:
        return 0;
    }
}

static Dwarf_Off walk_children(DwarfUnit *unit, Dwarf_Die *parent, Scope *scope, unsigned depth)
{
    Dwarf_Off last = 0;
    Dwarf_Die child;
    int status = depth < MAX_NESTING ? dwarf_child(parent, &child) : 1;
    for (; status == 0; status = dwarf_siblingof(&child, &child)) {
        Dwarf_Off within = walk_entry(unit, &child, scope, depth + 1);
        last = MAX(last, within);
    }
    if (status < 0)
        note_damage(unit->all);
    return last;
}

static void walk_once(DwarfUnit *unit)
{
    if (unit->scopes)
        return;
    unit->scopes = g_ptr_array_new_with_free_func(g_free);
    unit->scope_ranges = range_index_new();
    unit->parents = g_array_new(false, false, sizeof(Dwarf_Die));
    unit->parent_spans = range_index_new();
    if (!dwarf_file_has_supplement(unit->all->file))
        walk_children(unit, &unit->die, NULL, 0);
}

Scope *dwarf_unit_scope_at(DwarfUnit *unit, uint64_t address)
{
    walk_once(unit);
    const Range *innermost = range_index_find(unit->scope_ranges, address);
    for (const Range *range = innermost; range;
         range = range_index_next(unit->scope_ranges, range, address))
        if (range->value > innermost->value)
            innermost = range;
    return innermost ? unit->scopes->pdata[innermost->value] : NULL;
}

Scope *dwarf_unit_scope(DwarfUnit *unit, unsigned index)
{
    walk_once(unit);
    return index < unit->scopes->len ? unit->scopes->pdata[index] : NULL;
}

bool dwarf_unit_parent(DwarfUnit *unit, Dwarf_Die *die, Dwarf_Die *parent)
{
    walk_once(unit);
    const Range *span = range_index_find(unit->parent_spans, dwarf_dieoffset(die));
    if (span)
        *parent = g_array_index(unit->parents, Dwarf_Die, span->value);
    return span != NULL;
}
