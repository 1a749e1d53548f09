/* The source files and lines of one compilation unit (.debug_line, DWARF 2 to 5). */
#pragma once

#include "symbols/dwarf_file.h"
#include "symbols/symbols.h"

typedef struct LineTable LineTable;

/* Reads only the list of files. `folder` is the unit's compilation folder, or NULL. Paths are
 * kept in `strings`. The arguments must outlive the result. Returns NULL if the table is damaged.
 */
LineTable *line_table_open(const DwarfFile *file, uint64_t offset, const char *folder,
                           GStringChunk *strings);
void line_table_free(LineTable *table);

/* The path of the file that DW_AT_decl_file or DW_AT_call_file numbers; NULL if there is none. */
const char *line_table_file(LineTable *table, uint64_t number);

/* Sets the `file` and `line` of `frame`, where the table has them for that address of `image`. */
void line_table_locate(LineTable *table, const ElfImage *image, uint64_t address,
                       SymbolFrame *frame);
