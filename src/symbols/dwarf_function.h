/* Who a function is, by its debug data: the same answer for every copy of it. */
#pragma once

#include "symbols/dwarf_unit.h"
#include "symbols/symbol_table.h"

typedef struct DwarfFunctions DwarfFunctions;

/* The arguments must outlive the result. */
DwarfFunctions *dwarf_functions_new(DwarfUnits *units, SymbolTable *symbols, GStringChunk *strings);
void dwarf_functions_free(DwarfFunctions *functions);

/* The first four fields of the frame for a subprogram or an inlined subroutine. `function` is NULL
 * if the data names none. */
SymbolFrame dwarf_functions_identify(DwarfFunctions *functions, Dwarf_Die *die);
