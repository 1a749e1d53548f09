/* The work behind variables.h, on the sources that a Symbols has opened. */
#pragma once

#include "symbols/dwarf_file.h"
#include "symbols/symbol_table.h"
#include "symbols/variables.h"

GArray *variables_find(SymbolTable *table, GStringChunk *strings, const char *name);

/* `dwarf` may be NULL. */
bool variable_narrow(Dwarf *dwarf, Variable *variable, const char *parts, GError **error);
