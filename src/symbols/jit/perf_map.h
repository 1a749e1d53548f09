/* Perf maps: a line for each piece of code, with its start and size in hexadecimal and its name. */
#pragma once

#include "symbols/jit/history.h"
#include "unwind/cursor.h"

/* The caller sets the first three, and may change the second and third between calls. */
typedef struct {
    JitHistory *history;
    int64_t time_ns; /* a map has no times, so these two go to each entry */
    uint32_t reading;
    uint64_t bad_lines;
    bool is_in_long_line;
} PerfMapReader;

/* Adds the whole lines, and returns how many bytes they took: the rest is to be offered again, with
 * what follows it. `is_end` if nothing will, and so a last line needs no newline. */
size_t perf_map_read(PerfMapReader *reader, Span bytes, bool is_end);
