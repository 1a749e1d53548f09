/* The code that Dwell puts in a program's way to count and time its calls. A walk passes through it
 * as if the program were at the place that it stands for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t address; /* of the program's own instruction, at run time */
    uint32_t pushed;  /* bytes that the stack holds beyond what it would hold there */
    bool is_probe;    /* the instruction is Dwell's, and not a moved one of the program's */
} Detour;
