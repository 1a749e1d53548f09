/* The lists in which sysfs gives CPUs and bits, as in "0-7,32". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t first;
    uint64_t last;
} NumberRange;

/* Reads one range, and moves `*text` past it. False where the list ends. */
bool ranges_next(const char **text, NumberRange *range);
