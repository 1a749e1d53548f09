/* What an AArch64 instruction does, in the terms of a result. It goes by the encoding alone, which
 * is regular enough to class even what the disassembler is too old to know. */
#pragma once

#include "isa/aarch64/word.h"

/* What the routine's earlier instructions have shown. It starts zeroed. */
typedef struct {
    uint64_t pages[STACK_OR_ZERO + 1]; /* what adrp left in each register, or 0 */
    bool has_frame_pointer;
    bool vectors_hold_floats; /* by the last calculation: a move does not say */
} Hindsight;

typedef struct {
    StoreInstruction instruction; /* without text or origin */
    uint64_t place;               /* the address that it forms or loads from, if known; or 0 */
    unsigned literal_bytes;       /* how much it loads, if `place` is relative to itself */
} Classed;

Classed aarch64_classify(uint32_t word, uint64_t address, Hindsight *hindsight);

/* Its parts, each for one group of encodings. */
void aarch64_classify_access(uint32_t word, const Hindsight *hindsight, Classed *out);
void aarch64_classify_simd(uint32_t word, StoreInstruction *out);
void aarch64_classify_sve(uint32_t word, StoreInstruction *out);
