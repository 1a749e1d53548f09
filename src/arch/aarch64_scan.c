/* What AArch64 instructions do to the stack, for scan.h.
 *
 * A call overwrites the link register. So a path that runs on from one that never returns, into the
 * next function, saves or returns to an address that it does not know, and is dropped. */
#include "arch/aarch64_decode.h"
#include "arch/arch.h"

#define PUSH_X16_AND_LINK 0xa9bf7bf0U

enum {
    ZERO_REGISTER = 32, /* number 31 means this or the stack pointer, by the instruction */
    LAZY_BINDING_BYTES = 16,
    LONGEST_PROLOGUE = 24 * A64_SIZE,
};

typedef enum {
    BASE_UNKNOWN,
    BASE_ZERO,
    BASE_STACK_POINTER,
    BASE_FRAME_POINTER,
    BASE_LINK_REGISTER,
} Base;

/* An offset from the value that a register had where the scan began; or the word that was there. */
typedef struct {
    uint8_t base;
    bool is_loaded;
    int32_t offset;
} Value;

/* What the path itself has put on the stack. */
typedef struct {
    Value slot;
    Value value;
} Saved;

typedef struct {
    size_t at;
    Value sp;
    Value fp;
    Value link;
    Value spare; /* the last other register to get a known value, such as a large frame's size */
    uint8_t spare_register;
    bool has_called;
    bool is_astray; /* it has saved a link register that a call had overwritten */
    Saved saved[2]; /* from the frame pointer and from the link register */
} Path;

#include "arch/scan.h"

static const Value unknown = {BASE_UNKNOWN};
static const Value first_fp = {BASE_FRAME_POINTER};
static const Value first_link = {BASE_LINK_REGISTER};

static bool same(Value a, Value b)
{
    return a.base != BASE_UNKNOWN && a.base == b.base && a.is_loaded == b.is_loaded &&
           a.offset == b.offset;
}

static Value plus(Value value, int64_t amount)
{
    int32_t sum = 0;
    if (value.is_loaded || __builtin_add_overflow(value.offset, amount, &sum))
        return unknown;
    return (Value){value.base, false, sum};
}

static Value *tracked(Path *path, unsigned reg)
{
    switch (reg) {
    case ARCH_STACK_POINTER:
        return &path->sp;
    case ARCH_FRAME_POINTER:
        return &path->fp;
    case ARCH_LINK_REGISTER:
        return &path->link;
    default:
        return reg == path->spare_register ? &path->spare : NULL;
    }
}

static Value value_of(Path *path, unsigned reg)
{
    return tracked(path, reg) ? *tracked(path, reg) : unknown;
}

static void assign(Path *path, unsigned reg, Value value)
{
    if (!tracked(path, reg) && reg != ZERO_REGISTER && value.base != BASE_UNKNOWN &&
        !value.is_loaded)
        path->spare_register = (uint8_t)reg;
    if (tracked(path, reg))
        *tracked(path, reg) = value;
}

static unsigned register_or_sp(uint32_t instruction, unsigned lowest)
{
    return a64_field(instruction, lowest, 5);
}

static unsigned register_or_zero(uint32_t instruction, unsigned lowest)
{
    unsigned reg = a64_field(instruction, lowest, 5);
    return reg == ARCH_STACK_POINTER ? ZERO_REGISTER : reg;
}

static void store(Path *path, unsigned reg, Value slot)
{
    if (reg != ARCH_FRAME_POINTER && reg != ARCH_LINK_REGISTER)
        return;
    Value value = value_of(path, reg);
    if (value.is_loaded || same(value, first_fp) || same(value, first_link))
        path->saved[reg - ARCH_FRAME_POINTER] = (Saved){slot, value};
    else if (reg == ARCH_LINK_REGISTER)
        path->is_astray = true;
}

static void load(Path *path, unsigned reg, Value slot)
{
    Value value = {slot.base, true, slot.offset};
    for (Saved *saved = path->saved; saved < path->saved + 2; saved++) {
        if (same(slot, saved->slot))
            value = saved->value;
    }
    assign(path, reg, value);
}

/* A load or store of one or two registers, at a base register plus a constant. */
typedef struct {
    unsigned count;
    int64_t offset;
    bool loads;
    bool is_whole;     /* of 64 bits each */
    bool moves_base;   /* by the offset */
    bool offset_later; /* only after the access */
} Transfer;

static Transfer decode_pair(uint32_t instruction, bool is_vector)
{
    unsigned size = a64_field(instruction, 30, 2);
    unsigned mode = a64_field(instruction, 23, 2);
    return (Transfer){
        .count = 2,
        .offset = a64_signed_field(instruction, 15, 7) * (4 << (is_vector ? size : size / 2)),
        .loads = a64_field(instruction, 22, 1),
        .is_whole = size == 2,
        .moves_base = mode & 1,
        .offset_later = mode == 1,
    };
}

static Transfer decode_single(uint32_t instruction)
{
    unsigned size = a64_field(instruction, 30, 2);
    unsigned operation = a64_field(instruction, 22, 2);
    unsigned mode = a64_field(instruction, 10, 2);
    bool is_scaled = a64_field(instruction, 24, 1);
    return (Transfer){
        .count = 1,
        .offset = is_scaled ? (int64_t)a64_field(instruction, 10, 12) << size
                            : a64_signed_field(instruction, 12, 9),
        .loads = operation != 0,
        .is_whole = size == 3 && operation <= 1,
        .moves_base = !is_scaled && (mode & 1),
        .offset_later = !is_scaled && mode == 1,
    };
}

static void run_transfer(Path *path, uint32_t instruction, Transfer transfer, bool is_vector)
{
    unsigned base = register_or_sp(instruction, 5);
    Value before = value_of(path, base);
    for (unsigned i = 0; i < transfer.count && !is_vector; i++) {
        unsigned reg = register_or_zero(instruction, 10 * i);
        int64_t offset = (transfer.offset_later ? 0 : transfer.offset) + 8 * (int64_t)i;
        Value slot = transfer.is_whole ? plus(before, offset) : unknown;
        if (transfer.loads)
            load(path, reg, slot);
        else
            store(path, reg, slot);
    }
    if (transfer.moves_base)
        assign(path, base, plus(before, transfer.offset));
}

static void run_memory(Path *path, uint32_t instruction)
{
    bool is_vector = a64_field(instruction, 26, 1);
    if ((instruction & 0x3a000000) == 0x28000000)
        run_transfer(path, instruction, decode_pair(instruction, is_vector), is_vector);
    else if ((instruction & 0x3b000000) == 0x39000000 || (instruction & 0x3b200000) == 0x38000000)
        run_transfer(path, instruction, decode_single(instruction), is_vector);
    else if ((instruction & 0xbe800000) == 0x0c800000) /* vector structures, moving the base */
        assign(path, register_or_sp(instruction, 5), unknown);
    else if (!is_vector)
        assign(path, register_or_zero(instruction, 0), unknown);
}

/* 64-bit moves and sums: the only ways in which code sets up and tears down a frame. */
static void run_arithmetic(Path *path, uint32_t instruction)
{
    int64_t sign = a64_field(instruction, 30, 1) ? -1 : 1;
    Value first = value_of(path, register_or_sp(instruction, 5));
    Value second = value_of(path, register_or_zero(instruction, 16));
    unsigned target = register_or_zero(instruction, 0);
    Value result = unknown;
    if ((instruction & 0xbf800000) == 0x91000000) { /* add or subtract a constant */
        unsigned shift = 12 * a64_field(instruction, 22, 1);
        result = plus(first, sign * ((int64_t)a64_field(instruction, 10, 12) << shift));
        target = register_or_sp(instruction, 0);
    } else if ((instruction & 0xbfe00000) == 0x8b200000) { /* or an extended register */
        bool is_as_it_is = a64_field(instruction, 10, 6) == 0x18;
        if (is_as_it_is && second.base == BASE_ZERO && !second.is_loaded)
            result = plus(first, sign * second.offset);
        target = register_or_sp(instruction, 0);
    } else if ((instruction & 0x7fe00000) == 0x52800000) { /* move a 16-bit constant */
        result = (Value){BASE_ZERO, false, (int32_t)a64_field(instruction, 5, 16)};
    } else if ((instruction & 0xffe0ffe0) == 0xaa0003e0) { /* move a register */
        result = second;
    } else if ((instruction & 0xff800000) == 0x92000000 || /* and, which realigns */
               (instruction & 0xffa0f000) == 0x04205000) { /* add vector lengths */
        target = register_or_sp(instruction, 0);
    }
    assign(path, target, result);
}

/* A stub's jump is a tail call. The one that enters the lazy binder leaves two words behind. */
static Progress leave_through_stub(const Scan *scan, Path *path, size_t jump_at)
{
    if (!a64_ends_stub(scan->code, scan->size, jump_at))
        return PATH_LOST;
    if (a64_at(scan->code, scan->size, jump_at - 4 * (size_t)A64_SIZE) == PUSH_X16_AND_LINK)
        path->sp = plus(path->sp, LAZY_BINDING_BYTES);
    return PATH_RETURNS;
}

static Progress run_branch(Scan *scan, Path *path, uint32_t instruction)
{
    if (instruction == 0xd65f03c0 || (instruction & 0xfffffbff) == 0xd65f0bff) /* ret, reta[ab] */
        return PATH_RETURNS;
    if (a64_is_direct_jump(instruction))
        return jump(scan, path, a64_distance(instruction) - A64_SIZE);
    if (a64_is_call(instruction)) {
        path->link = path->spare = unknown;
        path->has_called = true;
    } else if ((instruction & 0xfe000000) == 0xd6000000) { /* to a register */
        return leave_through_stub(scan, path, path->at - A64_SIZE);
    } else if ((instruction & 0xff000000) == 0x54000000 || /* on a condition, or on zero */
               (instruction & 0x7e000000) == 0x34000000) {
        remember_branch(scan, path, (a64_signed_field(instruction, 5, 19) - 1) * A64_SIZE);
    } else if ((instruction & 0x7e000000) == 0x36000000) { /* on a bit */
        remember_branch(scan, path, (a64_signed_field(instruction, 5, 14) - 1) * A64_SIZE);
    } else if ((instruction & 0xff000000) == 0xd4000000) { /* any trap but a system call */
        return (instruction & 0xffe0001f) == 0xd4000001 ? PATH_GOES_ON : PATH_LOST;
    } else if ((instruction & 0xffe00000) == 0xd5200000) { /* from a system register */
        assign(path, register_or_zero(instruction, 0), unknown);
    }
    return PATH_GOES_ON;
}

static Progress run_instruction(Scan *scan, Path *path)
{
    uint32_t instruction = a64_at(scan->code, scan->size, path->at);
    path->at += A64_SIZE;
    if (instruction >> 16 == A64_UNDEFINED)
        return PATH_LOST;
    if ((instruction & 0x1c000000) == 0x14000000)
        return run_branch(scan, path, instruction);
    if ((instruction & 0x0a000000) == 0x08000000)
        run_memory(path, instruction);
    else if ((instruction & 0x1c000000) == 0x10000000 || /* with a constant */
             (instruction & 0x0e000000) == 0x0a000000 || /* with registers */
             (instruction & 0x5f20fc00) == 0x1e200000 || /* to or from floating point */
             (instruction & 0xffa0f000) == 0x04205000)
        run_arithmetic(path, instruction);
    return path->is_astray ? PATH_LOST : PATH_GOES_ON;
}

/* Where the caller's value of a register is, from the CFA: 0 if it has stayed `untouched`. */
static bool find_slot(Value value, Value untouched, Value cfa, int64_t *slot)
{
    *slot = value.is_loaded ? (int64_t)value.offset - cfa.offset : 0;
    return value.is_loaded ? value.base == cfa.base && *slot < 0 : same(value, untouched);
}

static bool shape_at_return(const Path *path, FrameShape *out)
{
    Value cfa = path->sp;
    *out = (FrameShape){.cfa_from_frame_pointer = cfa.base == BASE_FRAME_POINTER,
                        .cfa_offset = cfa.offset};
    return (cfa.base == BASE_STACK_POINTER || cfa.base == BASE_FRAME_POINTER) && !cfa.is_loaded &&
           cfa.offset >= 0 && find_slot(path->fp, first_fp, cfa, &out->frame_pointer_slot) &&
           find_slot(path->link, first_link, cfa, &out->return_slot);
}

static bool has_called(const Path *path)
{
    return path->has_called;
}

static Path first_path(size_t offset)
{
    return (Path){.at = offset, .sp = {BASE_STACK_POINTER}, .fp = first_fp, .link = first_link};
}

bool arch_last_change(const uint8_t *code, size_t size, size_t offset, unsigned reg, size_t *at)
{
    Scan scan = {.code = code, .size = size};
    for (*at = offset - A64_SIZE; offset - *at <= LONGEST_PROLOGUE; *at -= A64_SIZE) {
        uint32_t instruction = a64_at(code, size, *at);
        Path path = first_path(*at);
        Value before = value_of(&path, reg);
        if (a64_ends_stretch(instruction) || run_instruction(&scan, &path) != PATH_GOES_ON)
            return false;
        if (!same(before, value_of(&path, reg)))
            return true;
    }
    return false;
}

static Path start_path(size_t offset, bool in_call)
{
    Path path = first_path(offset);
    path.link = in_call ? unknown : first_link;
    path.has_called = in_call;
    return path;
}
