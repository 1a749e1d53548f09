/* Finds Go's table of functions in an ELF file, however it was linked or stripped. */
#pragma once

#include "symbols/image.h"
#include "unwind/go_table.h"

bool go_file_is_go(const ElfImage *image);

/* Quick for a file that is not Go's. On failure, the format says whether the table is too old. */
bool go_file_find_table(const ElfImage *image, GoTable *out);
