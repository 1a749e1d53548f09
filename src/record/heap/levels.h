/* One process's heap and resident memory over time. */
#pragma once

#include "record/heap/book.h"

typedef struct {
    StoreHeapLevel last; /* as it was put */
    int64_t last_peak_bytes;
    int64_t first_look_ns;
    int64_t next_look_ns;
    int64_t peak_resident_bytes; /* STORE_UNKNOWN until it is read */
} HeapLevels;

HeapLevels heap_levels_new(uint32_t process_id);

/* False for a process that is gone, or a zombie. */
bool heap_levels_has_memory(pid_t pid);

/* Puts the level at `now_ns` in the batch, and before it any new peak's. The looks become rarer as
 * the process ages, so a day gives under 10,000. `pid` is 0 if the process cannot be looked at. */
void heap_levels_look(HeapLevels *levels, HeapBook *book, Profile *profile, pid_t pid,
                      int64_t now_ns);
