/* Names for the stubs through which a module calls into others: `malloc@plt`. */
#pragma once

#include "symbols/got.h"

typedef struct PltStubs PltStubs;

/* The arguments must outlive the result. Nothing is read until an address falls in a stub. */
PltStubs *plt_stubs_new(const ElfImage *image, GotSlots *slots, GStringChunk *strings);
void plt_stubs_free(PltStubs *stubs);

/* Whether `address` is in a stub whose target is known. */
bool plt_stubs_find(PltStubs *stubs, uint64_t address, SymbolFrame *frame);
