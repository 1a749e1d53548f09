/* What the loader puts in the slots of a module's global offset table. */
#pragma once

#include "symbols/symbol_table.h"

typedef struct GotSlots GotSlots;

/* The arguments must outlive the result. Nothing is read until an address falls in the table. */
GotSlots *got_slots_new(const ElfImage *image, SymbolTable *symbols, GStringChunk *strings);
void got_slots_free(GotSlots *slots);

/* Whether `address` is a slot for a function or variable with a name. */
bool got_slots_find(GotSlots *slots, uint64_t address, SymbolFrame *target);
