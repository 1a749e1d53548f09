/* Turns a routine's bytes into instructions that can be read and classed. There is one decoder for
 * each family of processors, and Dwell is built with that of the one it runs on. */
#pragma once

#include <glib.h>

#include "store/code_rows.h"
#include "unwind/cursor.h"

/* The name of the code or data at a link-time address, or NULL. It lasts until the next call. */
typedef const char *AddressNamer(void *context, uint64_t address);

typedef struct {
    Span code;
    unsigned machine; /* as in an ELF header */
    AddressNamer *name;
    void *context;
    GStringChunk *text; /* keeps the instructions' text */
} ListingRequest;

/* StoreInstructions that cover all of the code, but have no origins. Bytes that are no instruction
 * are listed as data. NULL if the code is for another family. */
GArray *listing_decode(const ListingRequest *request);
