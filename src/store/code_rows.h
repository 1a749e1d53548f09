/* The decoded instructions of hot functions. They say nothing that is particular to a processor
 * but in their text, so a result from any machine reads the same. The numbers are part of the
 * format. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define STORE_LARGEST_ROUTINE (256 << 10)  /* bytes */
#define STORE_LONGEST_INSTRUCTION_TEXT 256 /* with its null */
#define STORE_MOST_ORIGINS (1 << 19)
#define STORE_DEEPEST_ORIGIN 256

#define STORE_MULTIPLYING_SHIFT 7
#define STORE_NARROW_BITS 10

/* Where the processor goes after an instruction. */
typedef enum {
    STORE_FLOW_NEXT,
    STORE_FLOW_BRANCH, /* to the next or to the target */
    STORE_FLOW_JUMP,
    STORE_FLOW_CALL,
    STORE_FLOW_RETURN,
    STORE_FLOW_STOP, /* a trap, or bytes that are no instruction */
    STORE_FLOWS,
} StoreFlow;

/* What it computes. Moves, shuffles and conversions in floating-point registers are floating-point
 * work; a plain load or store is none. */
typedef enum {
    STORE_WORK_NONE,
    STORE_WORK_INTEGER,
    STORE_WORK_FLOAT,
    STORE_WORKS,
} StoreWork;

/* How much it works on, loads or stores at once. General registers have no width. */
typedef enum {
    STORE_WIDTH_NONE,
    STORE_WIDTH_X87,
    STORE_WIDTH_SCALAR,
    STORE_WIDTH_128, /* or a 64-bit vector */
    STORE_WIDTH_256,
    STORE_WIDTH_512,
    STORE_WIDTH_SCALABLE, /* Arm's SVE */
    STORE_WIDTHS,
} StoreWidth;

enum {
    STORE_LOADS = 1 << 0, /* this and the next: not the return address of a call or return */
    STORE_STORES = 1 << 1,
    STORE_ON_STACK = 1 << 2,    /* its address is the stack or frame pointer plus a constant */
    STORE_FIXED_PLACE = 1 << 3, /* its address is a constant, as that of a global is */
    STORE_DIVIDES = 1 << 4,     /* or takes a square root */
    STORE_ATOMIC = 1 << 5,      /* or is a fence, or the pause of a spin loop */
    STORE_PREFETCHES = 1 << 6,
    STORE_REPEATS = 1 << 7,       /* a string instruction: it can be interrupted part-way */
    STORE_ENTERS_KERNEL = 1 << 8, /* a system call */
    STORE_PADS = 1 << 9,          /* it does nothing */
    STORE_ONLY_MOVES = 1 << 10, /* it copies, rearranges, clears or masks, and calculates nothing */
    /* These three are of general registers, and show how an address moves. */
    STORE_SUMS = 1 << 11,       /* it adds, subtracts, extends, or shifts left by less than 7 */
    STORE_MULTIPLIES = 1 << 12, /* or shifts left by more */
    STORE_NARROWS = 1 << 13,    /* its result is unsigned, and of STORE_NARROW_BITS at most */
    STORE_ALL_TRAITS = (1 << 14) - 1,
};

/* In a set of registers, bits 0 to 30 are the general ones, and the vector ones follow. */
#define STORE_REGISTER_FLAGS (UINT64_C(1) << 31)
#define STORE_FIRST_VECTOR_REGISTER 32

typedef struct {
    uint64_t address; /* at link time, as a location's is */
    uint64_t target;  /* of a direct branch, jump or call; else 0 */
    uint64_t reads;   /* sets of registers; this one includes the next */
    uint64_t addresses_by;
    uint64_t writes;  /* for a call, all that the callee may change */
    const char *text; /* "addsd xmm0, [rdi+rax*8]"; a target outside the routine goes by its name */
    uint32_t origin;  /* an index among the routine's origins; 0 if there is none */
    int32_t step;     /* the constant that it adds to a general register, if it does; else 0 */
    uint16_t traits;
    uint8_t size;
    uint8_t flow;  /* a StoreFlow */
    uint8_t work;  /* a StoreWork */
    uint8_t width; /* a StoreWidth */
} StoreInstruction;

/* One stretch of machine code: a function's own, or a clone or cold part of it. */
typedef struct {
    uint32_t module_id;
    uint32_t function_id;
    uint64_t address;
    uint64_t size;
    int64_t optimised; /* 1 or 0 if the debug data tells; else STORE_UNKNOWN */
} StoreRoutine;
