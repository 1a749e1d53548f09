/* Finds the functions that would behave differently with another return address. */
#pragma once

#include "record/modules.h"

typedef enum {
    REFUSAL_NONE,
    REFUSAL_NOT_CALLED,   /* it is the program's start, or a part of another function */
    REFUSAL_READS_RETURN, /* as setjmp, vfork and dlsym do */
    REFUSAL_ENDS_IN_LOADER,
    REFUSAL_OWN_HANDLERS, /* its file catches exceptions in a way of its own */
    REFUSAL_IS_CLOCK,
    REFUSAL_TOO_MANY,
    REFUSALS,
} Refusal;

typedef struct Examiner Examiner;

Examiner *examiner_new(void);
void examiner_free(Examiner *examiner);

/* Reads the function's instructions, and those of the functions that it jumps to. */
Refusal examiner_judge(Examiner *examiner, const Module *module, uint64_t address, uint64_t size);
