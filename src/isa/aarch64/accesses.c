/* Loads, stores and atomics. */
#include "isa/aarch64/classes.h"

enum {
    SCALE_OF_128_BITS = 4
};

static bool moves_vectors(uint32_t word)
{
    return bit(word, 26);
}

static uint64_t moved(uint32_t word, RegisterField field)
{
    return moves_vectors(word) ? vector(word, field) : general(word, field);
}

/* `scale` is the logarithm of each register's bytes. */
static void transfer(uint32_t word, bool loads, uint64_t registers, unsigned scale,
                     StoreInstruction *out)
{
    out->traits |= STORE_ONLY_MOVES | (loads ? STORE_LOADS : STORE_STORES);
    *(loads ? &out->writes : &out->reads) |= registers;
    if (moves_vectors(word))
        out->width = scale == SCALE_OF_128_BITS ? STORE_WIDTH_128 : STORE_WIDTH_SCALAR;
}

static void write_back(uint32_t word, int32_t step, StoreInstruction *out)
{
    out->writes |= general(word, RN);
    out->step = general(word, RN) ? step : 0;
}

/* ld1 to ld4 and st1 to st4: whole registers, one lane of each, or one value for all lanes. */
static void classify_structures(uint32_t word, StoreInstruction *out)
{
    static const uint8_t whole_counts[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    unsigned count = whole_counts[bits(word, 15, 12)], scale = 3 + bit(word, 30);
    bool is_lane = bit(word, 24) && bits(word, 15, 14) != 3;
    if (bit(word, 24)) {
        count = 1 + bit(word, 21) + 2 * bit(word, 13);
        scale = is_lane ? bits(word, 15, 14) : bits(word, 11, 10);
        scale += is_lane && scale == 2 && bit(word, 10);
    }
    uint64_t registers = 0;
    for (unsigned i = 0; i < count; i++)
        registers |= vector(word + i, RD);
    transfer(word, bit(word, 22), registers, SCALE_OF_128_BITS, out);
    out->reads |= is_lane ? registers : 0;
    if (bit(word, 23)) {
        out->reads |= general(word, RM);
        write_back(word, general(word, RM) ? 0 : (int32_t)(count << scale), out);
    }
}

static void classify_exclusive(uint32_t word, StoreInstruction *out)
{
    bool loads = bit(word, 22), is_ordered = bit(word, 23), is_pair = bit(word, 21);
    out->traits = STORE_ATOMIC;
    if (is_pair && (is_ordered || !bit(word, 31))) { /* cas, casp */
        uint64_t spread = is_ordered ? 1 : 3;
        out->traits |= STORE_LOADS | STORE_STORES;
        out->work = STORE_WORK_INTEGER;
        out->writes = general(word, RM) * spread & ~STORE_REGISTER_FLAGS;
        out->reads = out->writes | (general(word, RD) * spread & ~STORE_REGISTER_FLAGS);
        return;
    }
    transfer(word, loads, general(word, RD) | (is_pair ? general(word, RA) : 0), 0, out);
    out->writes |= loads || is_ordered ? 0 : general(word, RM);
}

static void classify_pair(uint32_t word, StoreInstruction *out)
{
    unsigned scale = 2 + (moves_vectors(word) ? bits(word, 31, 30) : bit(word, 31));
    transfer(word, bit(word, 22), moved(word, RD) | moved(word, RA), scale, out);
    if (bit(word, 23))
        write_back(word, signed_bits(word, 21, 15) * (1 << scale), out);
}

static void classify_atomic(uint32_t word, StoreInstruction *out)
{
    out->traits = STORE_ATOMIC;
    if (bits(word, 15, 12) == 0xc) { /* ldapr */
        transfer(word, true, general(word, RD), 0, out);
        return;
    }
    out->traits |= STORE_LOADS | STORE_STORES;
    out->work = STORE_WORK_INTEGER;
    out->reads = general(word, RM);
    out->writes = general(word, RD);
}

static void classify_single(uint32_t word, const Hindsight *hindsight, Classed *classed)
{
    StoreInstruction *out = &classed->instruction;
    unsigned scale = moves_vectors(word) && bit(word, 23) ? SCALE_OF_128_BITS : bits(word, 31, 30);
    bool loads = moves_vectors(word) ? bit(word, 22) : bits(word, 23, 22) != 0;
    if (matches(word, 0xfd200400, 0xf8200400)) { /* ldraa */
        transfer(word, true, general(word, RD), scale, out);
        out->writes |= bit(word, 11) ? general(word, RN) : 0;
        return;
    }
    if (matches(word, 0xc4c00000, 0xc0800000))
        out->traits = STORE_PREFETCHES;
    else
        transfer(word, loads, moved(word, RD), scale, out);

    uint64_t page = hindsight->pages[register_at(word, RN)];
    if (bit(word, 24))
        classed->place = page ? page + (bits(word, 21, 10) << scale) : 0;
    else if (bit(word, 21))
        out->addresses_by |= general(word, RM);
    else if (bit(word, 10))
        write_back(word, signed_bits(word, 20, 12), out);
}

static void classify_literal(uint32_t word, Classed *classed)
{
    StoreInstruction *out = &classed->instruction;
    unsigned scale = 2 + (moves_vectors(word) ? bits(word, 31, 30) : bit(word, 30));
    out->addresses_by = 0;
    classed->place = out->address + (uint64_t)(signed_bits(word, 23, 5) * (int64_t)WORD_BYTES);
    if (bits(word, 31, 30) == 3) {
        out->traits = STORE_PREFETCHES;
        return;
    }
    transfer(word, true, moved(word, RD), scale, out);
    classed->literal_bytes = 1 << scale;
}

/* cpy and set, which do the work of memcpy and memset. */
static void classify_block(uint32_t word, StoreInstruction *out)
{
    bool copies = bits(word, 23, 22) != 3;
    out->traits = STORE_REPEATS | STORE_ONLY_MOVES | STORE_STORES | (copies ? STORE_LOADS : 0);
    out->addresses_by = general(word, RD) | (copies ? general(word, RM) : 0);
    out->writes = out->addresses_by | general(word, RN);
    out->reads = out->writes | general(word, RM);
}

void aarch64_classify_access(uint32_t word, const Hindsight *hindsight, Classed *classed)
{
    StoreInstruction *out = &classed->instruction;
    out->addresses_by = general(word, RN);
    if (matches(word, 0xbe000000, 0x0c000000)) {
        classify_structures(word, out);
    } else if (matches(word, 0x3f000000, 0x08000000)) {
        classify_exclusive(word, out);
    } else if (matches(word, 0x3b000000, 0x18000000)) {
        classify_literal(word, classed);
    } else if (matches(word, 0x3b200c00, 0x19000400)) {
        classify_block(word, out);
    } else if (matches(word, 0x3f200c00, 0x19000000)) { /* ldapur, stlur */
        out->traits = STORE_ATOMIC;
        transfer(word, bits(word, 23, 22) != 0, general(word, RD), 0, out);
    } else if (matches(word, 0xff200000, 0xd9200000)) { /* memory tags: ldg, or stg and its kin */
        transfer(word, matches(word, 0x00400c00, 0x00400000), general(word, RD), 0, out);
    } else if (matches(word, 0x3a000000, 0x28000000)) {
        classify_pair(word, out);
    } else if (matches(word, 0x3f200c00, 0x38200000)) {
        classify_atomic(word, out);
    } else if (matches(word, 0x3a000000, 0x38000000)) {
        classify_single(word, hindsight, classed);
    } else {
        out->addresses_by = 0;
        out->flow = STORE_FLOW_STOP;
    }
    out->reads |= out->addresses_by;
    if (!(out->traits & (STORE_LOADS | STORE_STORES)))
        return;
    uint64_t frame_pointer = hindsight->has_frame_pointer ? UINT64_C(1) << FRAME_POINTER : 0;
    if (classed->place)
        out->traits |= STORE_FIXED_PLACE;
    else if (out->addresses_by == (general(word, RN) & frame_pointer))
        out->traits |= STORE_ON_STACK;
}
