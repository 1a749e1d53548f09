/* What can be told of one routine's instructions, whatever the filter: their loops, their classes,
 * and which of them a sample is blamed on. docs/code.md has the method. */
#pragma once

#include "store/code_reader.h"

#define CODE_NONE UINT32_MAX /* no instruction */

typedef enum {
    CODE_MEMORY,
    CODE_FLOAT,
    CODE_INTEGER,
    CODE_BRANCH,
    CODE_OTHER,
    CODE_CLASSES,
} CodeClass;

/* How the address of a load or store changes from one turn of its innermost loop to the next. */
typedef enum {
    ACCESS_NONE,       /* it touches no memory */
    ACCESS_STEADY,     /* the stack, a global, a small table, or the same place each time */
    ACCESS_SEQUENTIAL, /* by a small constant */
    ACCESS_UNKNOWN,    /* it is in no loop, or the address comes from a call */
    ACCESS_STRIDED,    /* by a large constant, or by a variable */
    ACCESS_SCATTERED,  /* calculated, or loaded from elsewhere */
    ACCESS_CHASED,     /* from what it loaded itself on an earlier turn */
} CodeAccess;

/* Where the time of a sample goes. Only floating-point work has a width here. */
typedef struct {
    uint32_t instruction;
    uint8_t class; /* a CodeClass */
    uint8_t width; /* a StoreWidth */
} CodeBlame;

typedef struct {
    uint32_t target; /* the instruction that it jumps or branches to, or CODE_NONE */
    uint32_t loop;   /* the innermost one that it is in, or 0 */
    uint8_t class;   /* a CodeClass */
    uint8_t access;  /* a CodeAccess */
    CodeBlame skid;  /* for a timer's sample that landed on it: an estimate */
} CodeFacts;

typedef struct {
    uint32_t parent;       /* a lower id, or 0 */
    uint32_t depth;        /* 1 for an outermost loop */
    uint32_t head;         /* the instruction by which it is entered */
    uint32_t first, last;  /* by address; not all between them need be in it */
    uint32_t instructions; /* with those of its inner loops, as in the next */
    uint8_t width;         /* a StoreWidth: the widest that it calculates with */
    uint32_t inner_loops;  /* at any depth */
    bool is_innermost;
    uint64_t carried;    /* the registers whose value comes from their own of the turn before */
    bool carries_float;  /* each turn calculates with a floating-point result of the one before */
    bool is_irreducible; /* it has other entries than its head */
    ResultFrame place;   /* the function, perhaps inlined, that has it, and its first line */
    uint32_t last_line;
} CodeLoop;

typedef struct {
    const StoreRoutine *stored;
    CodeListing *listing;
    const StoreInstruction *instructions; /* the listing's */
    CodeFacts *facts;                     /* one for each of them */
    uint32_t count;
    CodeLoop *loops; /* element 0 is the code in none; a loop's inner loops follow it directly */
    uint32_t loop_count;
} CodeRoutine;

/* How often the whole run's samples landed at an address. */
typedef struct {
    uint64_t address;
    int64_t samples;
} CodeHits;

/* Takes `listing`. The CodeHits show which ways through it were taken most. */
CodeRoutine *code_routine_new(const StoreRoutine *stored, CodeListing *listing, const GArray *hits);
void code_routine_free(CodeRoutine *routine);

/* The instruction that has this address among its bytes, or CODE_NONE. */
uint32_t code_instruction_at(const CodeRoutine *routine, uint64_t address);

/* For a stack that ends at this instruction. `skids` is false for samples that are exact. */
CodeBlame code_blame(const CodeRoutine *routine, uint32_t instruction, bool skids);

/* Likewise for one of the routine's addresses. One within a call, as a wait has, is exact. */
CodeBlame code_blame_at(const CodeRoutine *routine, uint64_t address, bool skids);

/* For a stack that goes on from this address: the call, the system call, or what was interrupted.
 * CODE_NONE if the address is not the routine's. */
uint32_t code_caller_at(const CodeRoutine *routine, uint64_t address);

/* The innermost function and line of an instruction. Without debug data it has no line. */
ResultFrame code_place_of(const CodeRoutine *routine, uint32_t instruction);

/* Whether the instruction is in that loop, or in one within it. */
static inline bool code_loop_has(const CodeRoutine *routine, uint32_t loop, uint32_t instruction)
{
    return routine->facts[instruction].loop - loop <= routine->loops[loop].inner_loops;
}

static inline const CodeOrigin *code_origin(const CodeRoutine *routine, uint32_t origin)
{
    return &g_array_index(routine->listing->origins, CodeOrigin, origin);
}

const char *code_class_name(CodeClass class);    /* "memory" */
const char *code_width_name(StoreWidth width);   /* "scalar", "256"; NULL for none */
const char *code_access_name(CodeAccess access); /* "strided"; NULL for none and unknown */
