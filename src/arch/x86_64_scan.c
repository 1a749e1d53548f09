/* What x86-64 and i386 instructions do to the stack, for scan.h. */
#include "arch/arch.h"
#include "arch/x86_64_decode.h"

enum {
    LAZY_BINDING_WORDS = 2,
};

typedef enum {
    BASE_UNKNOWN,
    BASE_STACK_POINTER,
    BASE_FRAME_POINTER,
    BASE_LOADED, /* what the frame pointer got from a slot that was filled before the scan began */
} Base;

/* An offset from the value that a register had where the scan began. */
typedef struct {
    Base base;
    int32_t offset;
} Value;

/* A word that may be the return address on the move. Where the scan began, it was in `slot` if that
 * is known, and otherwise in the register itself. */
typedef struct {
    uint8_t reg; /* X86_NO_REGISTER if there is no such word */
    Value slot;
} Carried;

/* The frame pointer as it was when the path itself last put it on the stack. */
typedef struct {
    Value slot;
    Value fp;
    Value fp_loaded_from;
    Carried above; /* what had been pushed just before */
} Saved;

typedef struct {
    size_t at;
    Value sp;
    Value fp;
    Value fp_loaded_from;
    Value sp_at_call;
    Saved saved;
    Carried popped; /* the last word that was */
    Carried top;    /* of the stack, if the path pushed it */
    bool has_just_added;
} Path;

#include "arch/scan.h"

static const Value unknown = {BASE_UNKNOWN, 0};
static const Value first_fp = {BASE_FRAME_POINTER, 0};
static const Value loaded_fp = {BASE_LOADED, 0};
static const Carried nothing = {X86_NO_REGISTER, {BASE_UNKNOWN, 0}};

static bool same(Value a, Value b)
{
    return a.base != BASE_UNKNOWN && a.base == b.base && a.offset == b.offset;
}

static Value plus(Value value, int64_t addend)
{
    return __builtin_add_overflow(value.offset, addend, &value.offset) ? unknown : value;
}

static Value value_of(const Path *path, uint8_t reg)
{
    return reg == X86_RSP ? path->sp : reg == X86_RBP ? path->fp : unknown;
}

static void assign(Path *path, uint8_t reg, Value value)
{
    if (reg == X86_RSP) {
        path->sp = value;
        path->top = nothing;
    }
    if (reg == X86_RBP)
        path->fp = value;
}

static void store(Path *path, uint8_t reg, Value slot)
{
    if (reg == X86_RBP && (same(path->fp, first_fp) || same(path->fp, loaded_fp)))
        path->saved = (Saved){slot, path->fp, path->fp_loaded_from, path->top};
}

static void load(Path *path, uint8_t reg, Value slot)
{
    if (reg != X86_RBP) {
        assign(path, reg, unknown);
    } else if (same(slot, path->saved.slot)) {
        path->fp = path->saved.fp;
        path->fp_loaded_from = path->saved.fp_loaded_from;
        path->saved.slot = unknown;
    } else {
        path->fp = slot.base == BASE_UNKNOWN ? unknown : loaded_fp;
        path->fp_loaded_from = slot;
    }
}

static void push(Path *path, uint8_t reg)
{
    path->sp = plus(path->sp, -ARCH_WORD_SIZE);
    store(path, reg, path->sp);
    path->top = reg == path->popped.reg ? path->popped : (Carried){reg, unknown};
}

static void pop(Path *path, uint8_t reg)
{
    load(path, reg, path->sp);
    path->popped = (Carried){reg, path->sp};
    assign(path, X86_RSP, plus(path->sp, ARCH_WORD_SIZE));
}

/* The frame, if `slot` is where the return address was and the frame pointer is the caller's. */
static bool shape_at_slot(const Path *path, Value slot, FrameShape *out)
{
    Value cfa = plus(slot, ARCH_WORD_SIZE);
    if (cfa.base == BASE_UNKNOWN || cfa.base == BASE_LOADED || cfa.offset < ARCH_WORD_SIZE)
        return false;
    bool popped = same(path->fp, loaded_fp) && path->fp_loaded_from.base == cfa.base;
    *out = (FrameShape){
        .cfa_from_frame_pointer = cfa.base == BASE_FRAME_POINTER,
        .cfa_offset = cfa.offset,
        .return_slot = ARCH_RETURN_ADDRESS_SLOT,
        .frame_pointer_slot = popped ? (int64_t)path->fp_loaded_from.offset - cfa.offset : 0,
    };
    return popped || same(path->fp, first_fp);
}

/* The return address is in `slot`, unless it has been `carried` there. */
static void note_clue(Scan *scan, Clue clue, const Path *path, Value slot, Carried carried)
{
    static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    FrameShape shape = {0};
    /* After a call, only an epilogue shows that the path is leaving its function. */
    if (clue <= scan->clue || (has_called(path) && !same(path->fp, loaded_fp)))
        return;
    if (carried.reg != X86_NO_REGISTER && carried.slot.base == BASE_UNKNOWN) {
        if (!same(path->fp, first_fp))
            return;
        shape.returns_by_register = true;
        shape.return_register = ARCH_WORD_SIZE == 8 ? dwarf_numbers[carried.reg] : carried.reg;
        shape.return_slot = ARCH_RETURN_ADDRESS_SLOT;
    } else if (!shape_at_slot(path, carried.reg != X86_NO_REGISTER ? carried.slot : slot, &shape)) {
        return;
    }
    scan->clue = clue;
    scan->clue_shape = shape;
}

/* For a path that has just changed the frame pointer from what it was `before`. */
static void note_frame_record(Scan *scan, const Path *path, Value before)
{
    bool is_saved = path->saved.slot.base != BASE_UNKNOWN;
    if (path->fp.base != BASE_STACK_POINTER || (is_saved && !same(path->saved.slot, path->fp)))
        return;
    Path entering = *path;
    entering.fp = before;
    note_clue(scan, CLUE_FRAME_RECORD, &entering, plus(path->fp, ARCH_WORD_SIZE),
              is_saved ? path->saved.above : nothing);
}

/* Moves and arithmetic on words: the only ways in which code sets up and tears down a frame. */
static void run_arithmetic(Path *path, const X86Instruction *instruction)
{
    enum {
        ADD = 0,
        SUB = 5,
        CMP = 7,
    };
    uint8_t reg = instruction->reg;
    uint8_t rm = instruction->rm;
    Value memory = plus(value_of(path, instruction->base), instruction->displacement);

    switch (instruction->opcode) {
    case 0x81:
    case 0x83:
        if (reg == ADD || reg == SUB)
            assign(path, rm,
                   plus(value_of(path, rm), instruction->immediate * (reg == ADD ? 1 : -1)));
        else if (reg != CMP)
            assign(path, rm, unknown);
        break;
    case 0x89: /* mov to rm */
        if (rm == X86_NO_REGISTER)
            store(path, reg, memory);
        assign(path, rm, value_of(path, reg));
        break;
    case 0x8b: /* mov from rm */
        if (rm == X86_NO_REGISTER)
            load(path, reg, memory);
        else
            assign(path, reg, value_of(path, rm));
        break;
    case 0x8d: /* lea */
        assign(path, reg, memory);
        break;
    case 0x87: /* xchg */
        assign(path, reg, unknown);
        assign(path, rm, unknown);
        break;
    default: /* add, or, adc, sbb, and, sub and xor between registers */
        if (instruction->opcode < 0x38 && (instruction->opcode & 5) == 1)
            assign(path, instruction->opcode & 2 ? reg : rm, unknown);
    }
}

/* Calls are made on a 16-byte boundary, and the CFA lies on one. A path that has run on from a call
 * that never returns, into the next function, is off by a word. */
static bool is_off_boundary(const Path *path, Value boundary)
{
    return boundary.base != BASE_UNKNOWN && boundary.base == path->sp_at_call.base &&
           ((int64_t)boundary.offset - path->sp_at_call.offset) % 16 != 0;
}

static Progress call(Path *path)
{
    path->popped = path->top = nothing;
    if (path->sp_at_call.base == BASE_UNKNOWN)
        path->sp_at_call = path->sp;
    return is_off_boundary(path, path->sp) ? PATH_LOST : PATH_GOES_ON;
}

/* i386 code learns its own address by a call, on any boundary: either of the next instruction, or
 * of a thunk that loads its return address into a register. */
static Progress call_directly(const Scan *scan, Path *path, int64_t distance)
{
    enum {
        THUNK_SIZE = 4,
    };
    size_t target = path->at + (size_t)distance;
    if (ARCH_WORD_SIZE == 8 || target >= scan->size || scan->size - target < THUNK_SIZE)
        return call(path);
    const uint8_t *code = scan->code + target;
    if (distance == 0)
        push(path, X86_NO_REGISTER);
    else if (code[0] == 0x8b && (code[1] & 0xc7) == 0x04 && code[2] == 0x24 && code[3] == 0xc3)
        assign(path, code[1] >> 3, unknown);
    else
        return call(path);
    return PATH_GOES_ON;
}

/* Position-independent i386 code has the table's address in ebx. */
static bool reads_offset_table(const X86Instruction *instruction)
{
    return instruction->rip_relative || (ARCH_WORD_SIZE == 4 && instruction->base == X86_RBX);
}

/* The jump that enters the lazy binder comes straight after a push from the global offset table. On
 * i386 that may be through ebx or, as mold has it, through ecx. */
static bool enters_lazy_binder(const uint8_t *code, size_t jump_at)
{
    if (ARCH_WORD_SIZE == 4 && jump_at >= 2 && code[jump_at + 1] == 0x61)
        return code[jump_at - 2] == 0xff && code[jump_at - 1] == 0x31;
    return jump_at >= 6 && code[jump_at - 6] == 0xff &&
           (code[jump_at - 5] == 0x35 || (ARCH_WORD_SIZE == 4 && code[jump_at - 5] == 0xb3));
}

/* A jump by a table's entry, or by a sum with one, stays in its function. Any other may not. */
static Progress leave_indirectly(Scan *scan, const Path *path, const X86Instruction *jump)
{
    bool by_register = jump->rm != X86_NO_REGISTER;
    bool is_by_table = by_register ? path->has_just_added : jump->base == X86_NO_REGISTER;
    bool is_return = by_register && jump->rm == path->popped.reg;
    if (!is_by_table)
        note_clue(scan, CLUE_TAIL_CALL, path, path->sp, is_return ? path->popped : path->top);
    return PATH_LOST;
}

/* A jump through the global offset table is a tail call. The lazy binder's arguments are left on
 * top of the return address. */
static Progress leave_by_jump(Scan *scan, Path *path, const X86Instruction *jump)
{
    bool is_by_table = reads_offset_table(jump);
    bool is_lazy = (is_by_table || ARCH_WORD_SIZE == 4) &&
                   enters_lazy_binder(scan->code, path->at - jump->length);
    if (is_lazy)
        path->sp = plus(path->sp, (int64_t)LAZY_BINDING_WORDS * ARCH_WORD_SIZE);
    return is_by_table || is_lazy ? PATH_RETURNS : leave_indirectly(scan, path, jump);
}

static Progress leave_by_return(Scan *scan, const Path *path)
{
    if (path->top.reg == X86_NO_REGISTER)
        return PATH_RETURNS;
    note_clue(scan, CLUE_TAIL_CALL, path, path->sp, path->top);
    return PATH_LOST;
}

static Progress run_group_ff(Scan *scan, Path *path, const X86Instruction *instruction)
{
    switch (instruction->reg & 7) {
    case 2:
        return call(path);
    case 4:
        return leave_by_jump(scan, path, instruction);
    case 6:
        push(path, X86_NO_REGISTER);
        return PATH_GOES_ON;
    default:
        return PATH_GOES_ON;
    }
}

static Progress run_one_byte(Scan *scan, Path *path, const X86Instruction *instruction)
{
    switch (instruction->opcode) {
    case 0x40 ... 0x4f: /* i386's inc and dec */
        assign(path, instruction->rm, unknown);
        break;
    case 0x50 ... 0x57:
        push(path, instruction->rm);
        break;
    case 0x58 ... 0x5f:
    case 0x8f:
        pop(path, instruction->rm);
        break;
    case 0x68:
    case 0x6a:
    case 0x9c:
        push(path, X86_NO_REGISTER);
        break;
    case 0x9d:
        pop(path, X86_NO_REGISTER);
        break;
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
        remember_branch(scan, path, instruction->immediate);
        break;
    case 0xc2: /* with arguments, as V8 does, and i386 for a structure */
    case 0xc3:
        return leave_by_return(scan, path);
    case 0xc9: /* leave */
        path->sp = path->fp;
        pop(path, X86_RBP);
        break;
    case 0xcc: /* int3 */
    case 0xf4: /* hlt */
        return PATH_LOST;
    case 0xe8:
        return call_directly(scan, path, instruction->immediate);
    case 0xe9:
    case 0xeb:
        return jump(scan, path, instruction->immediate);
    case 0xff:
        return run_group_ff(scan, path, instruction);
    default:
        if (instruction->wide)
            run_arithmetic(path, instruction);
    }
    return PATH_GOES_ON;
}

/* How GCC leaves a frame that it realigned through a third register: lea -8(%r10), %rsp. */
static bool undoes_realignment(const X86Instruction *next)
{
    return next->opcode == 0x8d && next->reg == X86_RSP && next->base != X86_RSP &&
           next->base != X86_RBP && next->base != X86_NO_REGISTER &&
           (next->displacement == -ARCH_WORD_SIZE || next->displacement == -2 * ARCH_WORD_SIZE);
}

static Progress run_instruction(Scan *scan, Path *path)
{
    X86Instruction instruction;
    if (path->at >= scan->size ||
        !x86_decode(scan->code + path->at, scan->size - path->at, &instruction))
        return PATH_LOST;
    path->at += instruction.length;

    if (instruction.map == 0) {
        Value fp = path->fp;
        Progress progress = run_one_byte(scan, path, &instruction);
        path->has_just_added = instruction.opcode == 0x01 || instruction.opcode == 0x03;
        scan->is_realigned |= undoes_realignment(&instruction);
        if (fp.base != path->fp.base)
            note_frame_record(scan, path, fp);
        return progress;
    }
    if (instruction.map == 1 && (instruction.opcode & 0xf0) == 0x80)
        remember_branch(scan, path, instruction.immediate);
    bool is_ud2 = instruction.map == 1 && instruction.opcode == 0x0b;
    return is_ud2 ? PATH_LOST : PATH_GOES_ON;
}

static bool shape_at_return(const Path *path, FrameShape *out)
{
    return !is_off_boundary(path, plus(path->sp, ARCH_WORD_SIZE)) &&
           shape_at_slot(path, path->sp, out);
}

static bool has_called(const Path *path)
{
    return path->sp_at_call.base != BASE_UNKNOWN;
}

static Path start_path(size_t offset, bool in_call)
{
    Value sp = {BASE_STACK_POINTER, 0};
    return (Path){.at = offset,
                  .sp = sp,
                  .fp = first_fp,
                  .sp_at_call = in_call ? sp : unknown,
                  .popped = nothing,
                  .top = nothing};
}

/* HotSpot's interpreter pushes such an address and jumps. There it first fetches its stack pointer
 * from its frame. */
bool arch_resumes_interpreter(const uint8_t *code, size_t size, size_t offset)
{
    X86Instruction load;
    return offset < size && x86_decode(code + offset, size - offset, &load) && load.map == 0 &&
           load.opcode == 0x8b && load.base == X86_RBP && load.displacement == -2 * ARCH_WORD_SIZE;
}

bool arch_follows_call(const uint8_t *code, size_t offset)
{
    if (offset >= 5 && code[offset - 5] == 0xe8)
        return true;
    for (size_t length = 2; length <= 7 && length <= offset; length++) {
        X86Instruction call;
        if (code[offset - length] == 0xff && x86_decode(code + offset - length, length, &call) &&
            call.length == length && call.reg == 2)
            return true;
    }
    return false;
}

/* It drops the fiber's arguments, whose number is in ebx: lea (%esp,%ebx,4), %esp. */
bool arch_ends_fiber(const uint8_t *code, size_t size, size_t offset)
{
    return offset + 3 <= size && code[offset] == 0x8d && code[offset + 1] == 0x24 &&
           code[offset + 2] == 0x9c;
}

bool arch_jump_distance(const uint8_t *code, size_t size, int64_t *distance)
{
    int32_t relative = 0;
    if (size < ARCH_JUMP_SIZE || code[0] != 0xe9)
        return false;
    __builtin_memcpy(&relative, code + 1, sizeof relative);
    *distance = (int64_t)relative + ARCH_JUMP_SIZE;
    return true;
}

bool arch_direct_call_distance(const uint8_t *code, size_t offset, int64_t *distance)
{
    int32_t relative = 0;
    if (offset <= sizeof relative || code[offset - sizeof relative - 1] != 0xe8)
        return false;
    __builtin_memcpy(&relative, code + offset - sizeof relative, sizeof relative);
    *distance = relative;
    return true;
}

/* A stub jumps through the global offset table, after at most an endbr and a move to r11,
 * or to ecx on i386. */
static bool is_stub(const uint8_t *code, size_t size, size_t at)
{
    enum {
        SCRATCH = ARCH_WORD_SIZE == 8 ? 11 : 1,
    };
    for (X86Instruction next; x86_decode(code + at, size - at, &next); at += next.length) {
        bool is_endbr = next.map == 1 && next.opcode == 0x1e;
        bool sets_scratch = next.map == 0 && (next.opcode & 0xf8) == 0xb8 && next.rm == SCRATCH;
        if (!is_endbr && !sets_scratch)
            return next.map == 0 && next.opcode == 0xff && next.reg == 4 &&
                   reads_offset_table(&next);
    }
    return true;
}

bool arch_called_function(const uint8_t *code, size_t size, size_t offset, size_t *function)
{
    X86Instruction call;
    if (offset < 5 || offset > size || code[offset - 5] != 0xe8 ||
        !x86_decode(code + offset - 5, 5, &call))
        return false;
    *function = offset + (size_t)call.immediate;
    return *function < size && !is_stub(code, size, *function);
}
