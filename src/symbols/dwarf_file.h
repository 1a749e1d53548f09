/* The DWARF sections of one file, unpacked and handed to libdw. */
#pragma once

#include "symbols/image.h"

#include <elfutils/libdw.h>

typedef struct DwarfFile DwarfFile;

/* `path` is where Dwell sees the file: split units are looked for next to it. Returns NULL, and
 * says why in `problem`, if the data is damaged. `image` must outlive the result. */
DwarfFile *dwarf_file_open(const ElfImage *image, const char *path, GString *problem);
void dwarf_file_free(DwarfFile *file);

Dwarf *dwarf_file_handle(const DwarfFile *file);

/* Whether its entries refer to a supplementary file in DWARF 5's way. libdw looks those references
 * up in the file itself, so only the lines can be trusted then. */
bool dwarf_file_has_supplement(const DwarfFile *file);

/* The data of .debug_NAME; empty if there is none. */
Span dwarf_file_section(const DwarfFile *file, const char *name);
