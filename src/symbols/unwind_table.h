/* Unwind tables that no linker has indexed. */
#pragma once

#include "symbols/image.h"

/* Indexes the .eh_frame `section`. The caller frees `index`, which is NULL if there is no entry. */
EhFrame unwind_table_index(Span section, bool is_32_bit);

/* The file's .eh_frame, together with what only its .debug_frame describes, as it does code built
 * with -fno-asynchronous-unwind-tables -g. NULL if that adds nothing. */
EhFrame *unwind_table_with_debug_frame(const ElfImage *image);
void unwind_table_free(EhFrame *table);
