/* The instructions by which a file calls the functions of others. Each is given a stub; the slots
 * are left as they are, so a function's address stays what it was. */
#pragma once

#include "isa/linkage.h"
#include "isa/survey.h"

typedef struct {
    Slot slot;
    bool is_partly_seen; /* it is also called through a register that has other uses */
} Import;

/* A call or jump through a slot, or a load from it of a register that is then only called. */
typedef struct {
    uint32_t address;
    uint32_t import;   /* an index */
    uint32_t transfer; /* the instruction that calls or jumps */
} ImportSite;

typedef struct {
    GArray *imports; /* Import */
    GArray *sites;   /* ImportSite */
} Imports;

Imports imports_find(Survey *survey);
void imports_clear(Imports *imports);
