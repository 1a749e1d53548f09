/* What a file offers to the dynamic loader, and asks of it. Names are the image's own. */
#pragma once

#include "symbols/image.h"

/* Name -> link-time address, for the functions that it exports. */
GHashTable *linkage_exports(const ElfImage *image);

/* The names of others' functions for which its own PLT entry serves as the address, everywhere. */
GHashTable *linkage_adopted(const ElfImage *image);

/* A place that the loader fills with a function's address. */
typedef struct {
    const char *name;
    bool is_only_for_calls; /* so it leads to the function itself, even to an adopted one */
} Slot;

/* Link-time address -> Slot. */
GHashTable *linkage_slots(const ElfImage *image);

/* Whether the loader writes into its code. */
bool linkage_relocates_code(const ElfImage *image);
