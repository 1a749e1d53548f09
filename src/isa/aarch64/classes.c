/* Integer work, branches and system instructions. */
#include "isa/aarch64/classes.h"

#include <stddef.h>

/* x0 to x18, x30, the flags, and all vectors but v8 to v15. */
#define CALL_CHANGES UINT64_C(0xffff00ffc007ffff)

enum {
    PAGE_BITS = 12,
    SYSTEM_CALL_NUMBER = 8
};

static void form_address(uint32_t word, Classed *out)
{
    uint64_t distance = (uint64_t)(signed_bits(word, 23, 5) * INT64_C(4) + bits(word, 30, 29));
    uint64_t address = out->instruction.address;
    out->place =
        bit(word, 31) ? ((address >> PAGE_BITS) + distance) << PAGE_BITS : address + distance;
    out->instruction.traits = STORE_ONLY_MOVES;
}

static void add_constant(uint32_t word, Hindsight *hindsight, Classed *classed)
{
    StoreInstruction *out = &classed->instruction;
    int32_t amount = (int32_t)bits(word, 21, 10) << (bit(word, 22) ? PAGE_BITS : 0);
    unsigned source = register_at(word, RN);
    out->traits = amount || bit(word, 29) ? STORE_SUMS : STORE_ONLY_MOVES;
    if (out->reads & out->writes)
        out->step = bit(word, 30) ? -amount : amount;
    out->writes |= bit(word, 29) ? STORE_REGISTER_FLAGS : 0;
    if (bit(word, 30))
        return;
    if (hindsight->pages[source])
        classed->place = hindsight->pages[source] + (uint64_t)amount;
    hindsight->has_frame_pointer |=
        source == STACK_OR_ZERO && register_at(word, RD) == FRAME_POINTER;
}

/* Shifts to the left and extensions are spelt as moves of bit fields. */
static unsigned bit_field_traits(uint32_t word)
{
    unsigned rotation = bits(word, 21, 16), last = bits(word, 15, 10);
    if (rotation == 0)
        return STORE_SUMS;
    if (last >= rotation)
        return 0;
    return (bit(word, 31) ? 64 : 32) - rotation < STORE_MULTIPLYING_SHIFT ? STORE_SUMS
                                                                          : STORE_MULTIPLIES;
}

static void classify_with_constant(uint32_t word, Hindsight *hindsight, Classed *classed)
{
    StoreInstruction *out = &classed->instruction;
    unsigned variant = bits(word, 30, 29);
    out->work = STORE_WORK_INTEGER;
    out->writes = general(word, RD);
    out->reads = bits(word, 25, 24) ? general(word, RN) : 0;
    switch (bits(word, 25, 23)) {
    case 0:
    case 1:
        form_address(word, classed);
        break;
    case 2:
        add_constant(word, hindsight, classed);
        break;
    case 4: /* and, orr, eor, ands */
        out->writes |= variant == 3 ? STORE_REGISTER_FLAGS : 0;
        out->traits = out->reads ? 0 : STORE_ONLY_MOVES;
        break;
    case 5: /* movn, movz, movk */
        out->reads = variant == 3 ? out->writes : 0;
        out->traits = STORE_ONLY_MOVES;
        break;
    case 6: /* sbfm, bfm, ubfm */
        out->reads |= variant == 1 ? out->writes : 0;
        out->traits = variant == 1 ? 0 : bit_field_traits(word);
        break;
    case 7: /* extr */
        out->reads |= general(word, RM);
        break;
    default:
        break;
    }
}

static void classify_with_registers(uint32_t word, StoreInstruction *out)
{
    out->work = STORE_WORK_INTEGER;
    out->writes = general(word, RD);
    out->reads = general(word, RN) | general(word, RM);
    uint64_t sets_flags = bit(word, 29) ? STORE_REGISTER_FLAGS : 0;
    if (matches(word, 0x7fe0ffe0, 0x2a0003e0)) { /* mov */
        out->traits = STORE_ONLY_MOVES;
    } else if (matches(word, 0x11000000, 0x00000000)) { /* logical */
        out->writes |= bit(word, 30) ? sets_flags : 0;
    } else if (!bit(word, 28)) { /* add, sub */
        bool scales = !bit(word, 21) && bits(word, 23, 22) == 0 &&
                      bits(word, 15, 10) >= STORE_MULTIPLYING_SHIFT;
        out->traits = scales ? STORE_MULTIPLIES : STORE_SUMS;
        out->writes |= sets_flags;
    } else if (bit(word, 24)) { /* madd and its kin */
        out->reads |= general(word, RA);
        out->traits = STORE_MULTIPLIES;
    } else if (bits(word, 23, 21) == 2) { /* ccmp */
        out->reads = (bit(word, 11) ? general(word, RN) : out->reads) | STORE_REGISTER_FLAGS;
        out->writes = STORE_REGISTER_FLAGS;
    } else if (bits(word, 23, 21) != 6) { /* adc, csel */
        out->reads |= STORE_REGISTER_FLAGS;
        out->writes |= sets_flags;
    } else if (bit(word, 30)) { /* one source; those that sign a pointer change it in place */
        out->reads = general(word, RN) | (bit(word, 16) ? out->writes : 0);
    } else if (bits(word, 15, 11) == 1) {
        out->traits = STORE_DIVIDES;
    }
}

static void classify_system(uint32_t word, StoreInstruction *out)
{
    if (matches(word, 0xffe0001f, 0xd4000001)) { /* svc */
        out->traits = STORE_ENTERS_KERNEL;
        out->reads = 1 << SYSTEM_CALL_NUMBER;
        out->writes = 1;
    } else if (!bit(word, 24)) { /* brk, hlt */
        out->flow = STORE_FLOW_STOP;
    } else if (word == 0xd503203f || word == 0xd503205f || /* yield, wfe */
               matches(word, 0xfffff01f, 0xd503301f)) {    /* barriers */
        out->traits = STORE_ATOMIC;
    } else if (word == 0xd503201f || matches(word, 0xffffff3f, 0xd503241f)) { /* nop, bti */
        out->traits = STORE_PADS;
    } else if (matches(word, 0xffffff1f, 0xd503231f) || word == 0xd50320ff) { /* paciasp, xpaclri */
        out->reads = out->writes = UINT64_C(1) << LINK_REGISTER;
    } else if (matches(word, 0xffffffe0, 0xd50b7420)) { /* dc zva */
        out->traits = STORE_STORES | STORE_ONLY_MOVES;
        out->reads = out->addresses_by = general(word, RD);
    } else if (bit(word, 21)) { /* mrs */
        out->writes = general(word, RD);
    } else {
        out->reads = general(word, RD);
    }
}

static void branch(StoreInstruction *out, StoreFlow flow, int32_t words, uint64_t reads)
{
    out->flow = flow;
    out->target = out->address + (uint64_t)(words * (int64_t)WORD_BYTES);
    out->reads = reads;
}

static void classify_control(uint32_t word, StoreInstruction *out)
{
    static const uint8_t through_register[] = {STORE_FLOW_JUMP, STORE_FLOW_CALL, STORE_FLOW_RETURN,
                                               STORE_FLOW_STOP};
    if (matches(word, 0x7c000000, 0x14000000)) { /* b, bl */
        branch(out, bit(word, 31) ? STORE_FLOW_CALL : STORE_FLOW_JUMP, signed_bits(word, 25, 0), 0);
    } else if (matches(word, 0x7c000000, 0x34000000)) { /* cbz, tbz */
        branch(out, STORE_FLOW_BRANCH, signed_bits(word, bit(word, 25) ? 18 : 23, 5),
               general(word, RD));
    } else if (matches(word, 0xff000000, 0x54000000)) { /* b.cond */
        branch(out, STORE_FLOW_BRANCH, signed_bits(word, 23, 5), STORE_REGISTER_FLAGS);
    } else if (matches(word, 0xfe9f0000, 0xd61f0000)) { /* br, blr, ret, with a key or without */
        out->flow = through_register[bits(word, 22, 21)];
        out->reads = general(word, RN) ?: UINT64_C(1) << LINK_REGISTER;
        out->reads |= bit(word, 24) ? general(word, RD) : 0;
    } else if (matches(word, 0xfe000000, 0xd4000000)) {
        classify_system(word, out);
    } else {
        out->flow = STORE_FLOW_STOP;
    }
    if (out->flow == STORE_FLOW_CALL)
        out->writes = CALL_CHANGES;
}

static bool narrows(uint32_t word)
{
    unsigned rotation = bits(word, 21, 16), last = bits(word, 15, 10);
    if (matches(word, 0x7f800000, 0x53000000)) /* ubfx, uxtb, lsr */
        return last >= rotation && last - rotation < STORE_NARROW_BITS;
    if (matches(word, 0x7f800000, 0x12000000)) /* and, with a run of low bits */
        return bit(word, 31) == bit(word, 22) && rotation == 0 && last < STORE_NARROW_BITS;
    return matches(word, 0xfec00000, 0x38400000) && /* ldrb, and not an atomic */
           !matches(word, 0x01200c00, 0x00200000);
}

static void remember(uint32_t word, Classed *classed, Hindsight *hindsight)
{
    StoreInstruction *out = &classed->instruction;
    bool ends_flow = out->flow != STORE_FLOW_NEXT && out->flow != STORE_FLOW_BRANCH &&
                     out->flow != STORE_FLOW_CALL;
    for (size_t i = 0; i < STACK_OR_ZERO; i++)
        if (ends_flow || out->writes >> i & 1)
            hindsight->pages[i] = 0;
    if (matches(word, 0x9f000000, 0x90000000) && out->writes) { /* adrp */
        hindsight->pages[register_at(word, RD)] = classed->place;
        classed->place = 0;
    }
    if (!out->width || !out->work)
        return;
    if (!(out->traits & STORE_ONLY_MOVES))
        hindsight->vectors_hold_floats = out->work == STORE_WORK_FLOAT;
    else if (hindsight->vectors_hold_floats)
        out->work = STORE_WORK_FLOAT;
}

Classed aarch64_classify(uint32_t word, uint64_t address, Hindsight *hindsight)
{
    Classed out = {{.address = address, .size = WORD_BYTES}};
    if (matches(word, 0x1c000000, 0x10000000))
        classify_with_constant(word, hindsight, &out);
    else if (matches(word, 0x1c000000, 0x14000000))
        classify_control(word, &out.instruction);
    else if (matches(word, 0x0a000000, 0x08000000))
        aarch64_classify_access(word, hindsight, &out);
    else if (matches(word, 0x0e000000, 0x0a000000))
        classify_with_registers(word, &out.instruction);
    else if (matches(word, 0x0e000000, 0x0e000000))
        aarch64_classify_simd(word, &out.instruction);
    else if (is_sve(word))
        aarch64_classify_sve(word, &out.instruction);
    else if (matches(word, 0x9e000000, 0x80000000)) /* SME, of which only this much is told */
        out.instruction.width = STORE_WIDTH_SCALABLE;
    else
        out.instruction.flow = STORE_FLOW_STOP;
    out.instruction.traits |= narrows(word) ? STORE_NARROWS : 0;
    remember(word, &out, hindsight);
    return out;
}
