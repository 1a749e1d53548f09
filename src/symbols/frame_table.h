/* Where functions start and end, by the search table in .eh_frame_hdr. */
#pragma once

#include "symbols/image.h"
#include "symbols/range_index.h"

/* The code of the last unwind entry that starts at or before `address`. False if there is none,
 * or no table. The range is empty if only its start could be read. */
bool frame_table_preceding(const ElfImage *image, uint64_t address, Range *code);
