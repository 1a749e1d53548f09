/* What a file offers to the dynamic loader, and asks of it. Names are the image's own. */
#pragma once

#include "symbols/image.h"

/* Name -> link-time address, for the functions that it exports. */
GHashTable *linkage_exports(const ElfImage *image);

/* Link-time address -> name, for the slots that the loader fills with a function's address. */
GHashTable *linkage_slots(const ElfImage *image);

/* Whether the loader writes into its code. */
bool linkage_relocates_code(const ElfImage *image);
