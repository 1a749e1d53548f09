/* The work behind variables.h, on the sources that a Symbols has opened. */
#pragma once

#include "symbols/dwarf_file.h"
#include "symbols/symbol_table.h"
#include "symbols/variables.h"

/* `dwarf` may be NULL in each of these. */
GArray *variables_find(SymbolTable *table, Dwarf *dwarf, GStringChunk *strings, const char *name);

/* The function whose static variable it is, or NULL. */
const char *variable_function(Dwarf *dwarf, const Variable *variable);

bool variable_narrow(Dwarf *dwarf, Variable *variable, const char *parts, GError **error);
