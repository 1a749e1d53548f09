/* One lasting record for each distinct name. It takes no lock and calls no allocator. */
#pragma once

#include <stddef.h>

#include "agent/itt/abi.h"

typedef struct Name {
    IttString string; /* first, so that a Name serves as a string handle */
    /* For a counter of this name. */
    _Atomic double value;
    struct Name *_Atomic domain;
    uint32_t number; /* above 0 */
    uint32_t next_in_chain;
    char text[];
} Name;

/* The text ends at a NUL or after `limit` bytes. With no room left, all new names are "[other]". */
Name *names_find(const char *text, size_t limit);

/* NULL if the number is out of range. */
Name *names_by_number(uint32_t number);

static inline Name *names_find_whole(const char *text)
{
    return names_find(text, SIZE_MAX);
}
