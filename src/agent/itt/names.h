/* One lasting record for each distinct name. It takes no lock and calls no allocator. */
#pragma once

#include <stddef.h>

#include "agent/itt/abi.h"

typedef struct Name {
    IttString string; /* first, so that a Name serves as a string handle */
    /* For a domain of this name. */
    IttDomain *_Atomic domain; /* the static part's or else the next field; NULL until it is made */
    IttDomain own_domain;
    _Atomic uint32_t latest_frame;
    /* For a counter. */
    _Atomic double value;
    struct Name *_Atomic counter_domain;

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

/* The same for all modules' domains of one name. */
Name *names_of_domain(IttDomain *domain);

IttDomain *names_make_domain(const char *text);

/* Takes over the domains that a module has made, so that it never frees them. */
void names_adopt_domains(IttModule *module);
