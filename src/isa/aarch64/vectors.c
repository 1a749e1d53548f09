/* Scalar floating point, NEON and SVE. A NEON or SVE move has no type, and is left as integer work
 * for the caller to judge. */
#include "isa/aarch64/classes.h"

static bool is_among(unsigned opcode, uint32_t set)
{
    return set >> opcode & 1;
}

static void classify_conversion(uint32_t word, StoreInstruction *out)
{
    unsigned opcode = bits(word, 18, 16);
    bool is_from_general = opcode == 2 || opcode == 3 || opcode == 7;
    out->reads = is_from_general ? general(word, RN) : vector(word, RN);
    out->writes = is_from_general ? vector(word, RD) : general(word, RD);
    out->traits = opcode >= 6 ? STORE_ONLY_MOVES : 0;
}

static void classify_scalar_float(uint32_t word, StoreInstruction *out)
{
    out->work = STORE_WORK_FLOAT;
    if (bit(word, 24)) { /* fmadd and its kin */
        out->reads |= vector(word, RA);
    } else if (!bit(word, 21) || bits(word, 15, 10) == 0) {
        classify_conversion(word, out);
    } else if (bits(word, 14, 10) == 0x10) { /* fmov, fabs, fneg, fsqrt, and more of one source */
        unsigned opcode = bits(word, 20, 15);
        out->reads = vector(word, RN);
        out->traits = (opcode < 3 ? STORE_ONLY_MOVES : 0) | (opcode == 3 ? STORE_DIVIDES : 0);
    } else if (bits(word, 13, 10) == 8) { /* fcmp, perhaps with zero */
        out->reads = bit(word, 3) ? vector(word, RN) : out->reads;
        out->writes = STORE_REGISTER_FLAGS;
    } else if (bits(word, 12, 10) == 4) { /* fmov of a constant */
        out->reads = 0;
        out->traits = STORE_ONLY_MOVES;
    } else if (bit(word, 10)) { /* fcsel, fccmp */
        out->reads |= STORE_REGISTER_FLAGS;
        out->writes = bit(word, 11) ? out->writes : STORE_REGISTER_FLAGS;
    } else if (bits(word, 15, 12) == 1) {
        out->traits = STORE_DIVIDES;
    }
}

static void calculate(StoreInstruction *out, bool is_float, bool accumulates, bool divides)
{
    out->work = is_float ? STORE_WORK_FLOAT : STORE_WORK_INTEGER;
    out->reads |= accumulates ? out->writes : 0;
    out->traits |= divides ? STORE_DIVIDES : 0;
}

static void classify_three_same(uint32_t word, StoreInstruction *out)
{
    enum {
        LOGICAL = 0x03,
        ABA = 0x0f,
        MLA = 0x12,
        FIRST_FLOAT = 0x18,
        FMLA = 0x19,
        FDIV = 0x1f
    };
    unsigned opcode = bits(word, 15, 11);
    bool selects = opcode == LOGICAL && bit(word, 29) && bits(word, 23, 22) != 0;
    calculate(out, opcode >= FIRST_FLOAT,
              selects || is_among(opcode, 1 << ABA | 1 << MLA | 1 << FMLA),
              opcode == FDIV && bit(word, 29));
    if (opcode != LOGICAL || selects || vector(word, RN) != vector(word, RM))
        return;
    out->traits = STORE_ONLY_MOVES;
    out->reads = bit(word, 29) ? 0 : out->reads; /* eor clears, orr copies */
}

/* Within each lane, or across them. */
static void classify_one_source(uint32_t word, StoreInstruction *out)
{
    enum {
        ADALP = 0x06,
        FSQRT = 0x1f
    };
    unsigned opcode = bits(word, 16, 12), group = bits(word, 20, 17);
    bool is_across = group == 8, is_cipher = group == 4;
    bool is_float = (opcode >= 0x0c && opcode <= 0x0f) || (opcode >= 0x16 && !is_across);
    out->reads = vector(word, RN);
    calculate(out, is_float, is_cipher ? opcode < ADALP : opcode == ADALP,
              opcode == FSQRT && bit(word, 29));
}

/* dup, ins, smov and umov. */
static void classify_copy(uint32_t word, StoreInstruction *out)
{
    enum {
        DUP_GENERAL = 1,
        INS_GENERAL = 3,
        SMOV = 5,
        UMOV = 7
    };
    unsigned opcode = bit(word, 29) ? 0 : bits(word, 14, 11);
    out->traits = STORE_ONLY_MOVES;
    out->reads =
        opcode == DUP_GENERAL || opcode == INS_GENERAL ? general(word, RN) : vector(word, RN);
    out->reads |= bit(word, 29) || opcode == INS_GENERAL ? out->writes : 0;
    out->writes = opcode == SMOV || opcode == UMOV ? general(word, RD) : out->writes;
}

/* zip, ext and the like; and tbl, whose table spans up to four registers. */
static void classify_permutation(uint32_t word, StoreInstruction *out)
{
    out->traits = STORE_ONLY_MOVES;
    if (bit(word, 29) || bit(word, 11))
        return;
    for (unsigned i = 1; i <= bits(word, 14, 13); i++)
        out->reads |= vector(word + (i << RN), RN);
    out->reads |= bit(word, 12) ? out->writes : 0;
}

static void classify_with_constant(uint32_t word, StoreInstruction *out)
{
    enum {
        SRA = 0x02,
        RSRA = 0x06,
        SRI = 0x08,
        SLI = 0x0a,
        CVTF = 0x1c,
        FCVTZ = 0x1f
    };
    if (bits(word, 22, 19) == 0) { /* movi and fmov; orr and bic */
        unsigned mode = bits(word, 15, 12);
        out->reads = 0;
        calculate(out, mode == 0xf, mode < 0xc && mode & 1, false);
        out->traits = out->reads ? 0 : STORE_ONLY_MOVES;
        return;
    }
    unsigned opcode = bits(word, 15, 11);
    out->reads = vector(word, RN);
    calculate(out, opcode == CVTF || opcode == FCVTZ,
              opcode == SRA || opcode == RSRA ||
                  (bit(word, 29) && (opcode == SRI || opcode == SLI)),
              false);
}

static void classify_by_element(uint32_t word, StoreInstruction *out)
{
    enum {
        FMLA = 1,
        FCMLA_90 = 3,
        FMLS = 5,
        FCMLA_270 = 7,
        MUL = 8,
        FMUL = 9,
        LAST_MUL = 13
    };
    unsigned opcode = bits(word, 15, 12);
    bool is_float = is_among(opcode, 1 << FMLA | 1 << FMLS | 1 << FMUL) ||
                    (bit(word, 29) && (opcode == FCMLA_90 || opcode == FCMLA_270));
    if (!bit(word, 23)) /* With lanes of 16 bits, the top bit of m is part of the index. */
        out->reads = vector(word, RN) | vector(word & ~(1U << 20), RM);
    calculate(out, is_float, opcode < MUL || opcode > LAST_MUL, false);
}

static void classify_neon(uint32_t word, StoreInstruction *out)
{
    enum {
        WIDENING_SUMS = 1 << 5 | 1 << 8 | 1 << 9 | 1 << 10 | 1 << 11
    };                 /* abal, mlal, mlsl */
    if (bit(word, 31)) /* SHA-3, SHA-512 and SM3 */
        out->reads |= bit(word, 15) ? out->writes : vector(word, RA);
    else if (bit(word, 24) && bit(word, 10))
        classify_with_constant(word, out);
    else if (bit(word, 24))
        classify_by_element(word, out);
    else if (bit(word, 21) && bit(word, 10))
        classify_three_same(word, out);
    else if (bit(word, 21) && bit(word, 11))
        classify_one_source(word, out);
    else if (bit(word, 21))
        calculate(out, false, is_among(bits(word, 15, 12), WIDENING_SUMS), false);
    else if (bit(word, 10) && bit(word, 15)) /* dot products, matrices, complex numbers */
        calculate(out, bit(word, 14), true, false);
    else if (bit(word, 10) && bit(word, 22)) /* half precision */
        calculate(out, true, bits(word, 13, 11) == 1, bit(word, 29) && bits(word, 13, 11) == 7);
    else if (bit(word, 10))
        classify_copy(word, out);
    else if (bit(word, 28)) /* SHA-1 and SHA-256 */
        calculate(out, false, true, false);
    else
        classify_permutation(word, out);
}

void aarch64_classify_simd(uint32_t word, StoreInstruction *out)
{
    bool is_sha = matches(word, 0xffe08c00, 0x5e000000) || matches(word, 0xfffe0c00, 0x5e280800);
    out->work = STORE_WORK_INTEGER;
    out->width = bit(word, 28) && !is_sha ? STORE_WIDTH_SCALAR : STORE_WIDTH_128;
    out->reads = vector(word, RN) | vector(word, RM);
    out->writes = vector(word, RD);
    if (bit(word, 28) && !bit(word, 30))
        classify_scalar_float(word, out);
    else
        classify_neon(word, out);
}

static void classify_sve_access(uint32_t word, StoreInstruction *out)
{
    enum {
        GATHER_32 = 4,
        CONTIGUOUS,
        GATHER_64,
        STORE
    };
    unsigned group = bits(word, 31, 29), form = bits(word, 15, 13);
    bool is_whole = matches(word, 0x9fc0a000, 0x85800000) && group != CONTIGUOUS &&
                    group != GATHER_64; /* ldr, str */
    bool is_broadcast = matches(word, 0xfe408000, 0x84408000);
    bool is_scattered = group == STORE ? form >= 4 && form < 7 : group != CONTIGUOUS;
    out->addresses_by = general(word, RN);
    if (is_scattered && !is_whole && !is_broadcast)
        out->addresses_by |= vector(word, RM);
    else if (!is_whole && !is_broadcast && (form == 2 || form == 3 || form == 6))
        out->addresses_by |= general(word, RM);
    out->reads = out->addresses_by;
    if (matches(word, 0xffc08010, 0x85c00000) || matches(word, 0xfe60e010, 0x8400c000)) {
        out->traits = STORE_PREFETCHES;
        return;
    }
    out->traits = STORE_ONLY_MOVES | (group == STORE ? STORE_STORES : STORE_LOADS) |
                  (out->addresses_by ? 0 : STORE_ON_STACK);
    *(group == STORE ? &out->reads : &out->writes) |= vector(word, RD);
}

/* Its registers are told roughly: most of these overwrite one of their sources, and predicates are
 * not followed. */
void aarch64_classify_sve(uint32_t word, StoreInstruction *out)
{
    enum {
        PREDICATES = 1,
        FLOAT = 3
    };
    out->width = STORE_WIDTH_SCALABLE;
    if (bit(word, 31)) {
        classify_sve_access(word, out);
        return;
    }
    out->writes = vector(word, RD);
    out->reads = vector(word, RN) | (bit(word, 21) ? vector(word, RM) : 0);
    calculate(out, bits(word, 31, 29) == FLOAT, true,
              matches(word, 0xff3ee000, 0x650c8000) || matches(word, 0xff3fe000, 0x650da000) ||
                  matches(word, 0xff3ce000, 0x04140000));
    if (matches(word, 0xff20f000, 0x0420e000) || matches(word, 0xff20f000, 0x04205000)) {
        /* cnt, inc and dec; addvl */
        out->width = STORE_WIDTH_NONE;
        out->writes = general(word, RD);
        out->reads = bit(word, 15) ? out->writes * bit(word, 20) : general(word, RM);
        out->traits = STORE_SUMS;
    } else if (matches(word, 0xff20e000, 0x25200000)) { /* while */
        out->width = STORE_WIDTH_NONE;
        out->reads = general(word, RN) | general(word, RM);
        out->writes = STORE_REGISTER_FLAGS;
    } else if (matches(word, 0xff38c000, 0x2538c000)) { /* dup of a constant */
        out->reads = 0;
        out->traits = STORE_ONLY_MOVES;
    } else if (bits(word, 31, 29) == PREDICATES && !matches(word, 0xff20c000, 0x2520c000)) {
        out->reads = bit(word, 24) ? 0 : vector(word, RN);
        out->writes = STORE_REGISTER_FLAGS;
    } else if (matches(word, 0xff200000, 0x05200000) || matches(word, 0xfffffc00, 0x0420bc00)) {
        out->traits = STORE_ONLY_MOVES; /* permutations; movprfx */
    }
}
