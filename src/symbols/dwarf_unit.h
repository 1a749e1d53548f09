/* The compilation units of a module. Each is read once, when something in it is first needed. */
#pragma once

#include "symbols/dwarf_file.h"
#include "symbols/line_table.h"

typedef struct DwarfUnits DwarfUnits;
typedef struct DwarfUnit DwarfUnit;

/* A function's code, or a copy of it that was inlined into another Scope. */
typedef struct Scope {
    Dwarf_Die die;
    struct Scope *caller;
    SymbolFrame frame; /* starts empty: for the user of the Scope to fill in */
} Scope;

/* `code` is the file whose sections say where instructions are; `shared` is the dwz file, or NULL.
 * All arguments must outlive the result. */
DwarfUnits *dwarf_units_new(const ElfImage *code, DwarfFile *file, DwarfFile *shared,
                            GStringChunk *strings, GString *problem);
void dwarf_units_free(DwarfUnits *units);

/* The unit whose code holds `address`, or NULL. */
DwarfUnit *dwarf_units_find(DwarfUnits *units, uint64_t address);

/* The unit that `die` is part of. */
DwarfUnit *dwarf_units_owner(DwarfUnits *units, Dwarf_Die *die);

/* A DW_LANG_ value. Units that dwz made have none, and give -1. */
int dwarf_unit_language(const DwarfUnit *unit);

/* 1 or 0 if the compiler's flags were recorded; else -1. */
int dwarf_unit_is_optimised(DwarfUnit *unit);

/* NULL if it has none, which the functions of LineTable accept. */
LineTable *dwarf_unit_lines(DwarfUnit *unit);

/* The innermost Scope that holds `address`, or NULL. */
Scope *dwarf_unit_scope_at(DwarfUnit *unit, uint64_t address);

/* Each Scope in turn; NULL after the last. */
Scope *dwarf_unit_scope(DwarfUnit *unit, unsigned index);

/* The namespace, module, type or function in which a function or type is declared. */
bool dwarf_unit_parent(DwarfUnit *unit, Dwarf_Die *die, Dwarf_Die *parent);

/* An attribute of `die` itself, as a number; `absent` if it has none. */
uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t absent);

/* The entry that an attribute of `die` itself refers to. `target` may be `die`. */
bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target);

/* An attribute of `die` or of what it is a copy or the definition of; NULL if there is none. */
const char *die_inherited_string(Dwarf_Die *die, unsigned name);

bool language_is_c(int language);
