/* Where a file's functions begin and end, by its symbols and its unwind tables. */
#pragma once

#include "symbols/image.h"

typedef struct {
    uint32_t start;
    uint32_t end;
    const char *symbol; /* in the image; NULL if it has none */
    uint64_t handlers;  /* as in an EhFunction */
    Span unwinding;     /* the instructions of its entry in the unwind table */
    bool is_entry;      /* it is called, rather than being a piece of another function, say */
    bool may_be_data;   /* only a symbol without a type speaks of it */

    /* What the survey adds. */
    bool is_undecodable;
    bool has_computed_jump;
    bool has_label_at_start; /* to which such a jump leads, as a call would */
    uint32_t first_edge;     /* of those that lead into its first bytes; 0 if there is none */
    uint32_t rejoins;        /* the start of another function into whose middle it jumps, or 0 */
} Function;

/* In order, and apart: an alias is left out, and a second entry ends the function before it. */
GArray *functions_list(const ElfImage *image);

/* The one that holds `address`, or NULL. */
Function *functions_find(const GArray *functions, uint64_t address);

/* The linker's stubs, through which a file calls into others. */
bool is_linkage_section(const char *name);
