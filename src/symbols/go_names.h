/* Functions, inlined calls and lines from Go's own table, which are the same stripped or not. */
#pragma once

#include "symbols/symbols.h"

typedef struct GoNames GoNames;

/* NULL unless the file has a table that can be read; of a Go program's, `problem` then says why.
 * All three arguments must outlive the result. */
GoNames *go_names_new(const ElfImage *image, GStringChunk *strings, GString *problem);
void go_names_free(GoNames *names);

/* These three take NULL too, and fail for code that is not Go's. The first is as symbols_resolve.
 */
bool go_names_resolve(GoNames *names, uint64_t address, GArray *frames);
bool go_names_extent(const GoNames *names, uint64_t address, uint64_t *start, uint64_t *end);
char *go_names_name_address(const GoNames *names, uint64_t address);
