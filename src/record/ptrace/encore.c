#include "record/ptrace/encore.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

#include "record/procfs.h"

enum {
    CODE_SIZE = 32,
    SYSTEM_CALL_SIZE = 2,
    RED_ZONE = 128,
    SEGMENT_32 = 0x23,
    LAST_IN_PAGE = 4095,
    FIRST_RESTART = -516,
    LAST_RESTART = -512,
};

/* What the code finds at the stack pointer. */
enum {
    SLOT_RESULT,
    SLOT_ARGUMENTS,
    SLOT_RETURN = SLOT_ARGUMENTS + CALL_ARGUMENTS,
    SLOT_STACK,
    SLOT_COUNT,
};

static const uint8_t code_64[CODE_SIZE] = {
    0x0f, 0x05,                   /* syscall */
    0x48, 0x85, 0xc0, 0x79, 0x02, /* test %rax,%rax; jns past the next */
    0x31, 0xc0,                   /* xor %eax,%eax */
    0x59, 0x48, 0x01, 0xc8,       /* pop %rcx; add %rcx,%rax */
    0x5f, 0x5e, 0x5a, 0x41, 0x5a, /* pop %rdi, %rsi, %rdx, %r10 */
    0x59, 0x5c, 0xff, 0xe1,       /* pop %rcx, %rsp; jmp *%rcx */
};

/* No register is free here, so the way back is stored just below the program's stack. */
static const uint8_t code_32[CODE_SIZE] = {
    0xcd, 0x80,             /* int $0x80 */
    0x85, 0xc0, 0x79, 0x02, /* test %eax,%eax; jns past the next */
    0x31, 0xc0,             /* xor %eax,%eax */
    0x5b, 0x01, 0xd8,       /* pop %ebx; add %ebx,%eax */
    0x5b, 0x59, 0x5a, 0x5e, /* pop %ebx, %ecx, %edx, %esi */
    0x83, 0xc4, 0x04,       /* add $4,%esp */
    0x5c, 0xc3,             /* pop %esp; ret */
};

static const uint8_t *code_for(const Call *call)
{
    return call->word_size == 8 ? code_64 : code_32;
}

/* How far below the program's stack pointer the code's last step leaves it. */
static uint64_t return_room(const Call *call)
{
    return call->word_size == 8 ? 0 : call->word_size;
}

static unsigned long long *argument_in(struct user_regs_struct *registers, const Call *call,
                                       size_t index)
{
    unsigned long long *wide[] = {&registers->rdi, &registers->rsi, &registers->rdx,
                                  &registers->r10};
    unsigned long long *narrow[] = {&registers->rbx, &registers->rcx, &registers->rdx,
                                    &registers->rsi};
    return call->word_size == 8 ? wide[index] : narrow[index];
}

bool call_read_words(const Call *call, uint64_t address, uint64_t *words, size_t count)
{
    size_t size = count * call->word_size;
    g_autofree uint8_t *bytes = g_malloc(size + 1);
    if (procfs_read_memory(call->tid, address, bytes, size) != size)
        return false;
    for (size_t i = 0; i < count; i++) {
        words[i] = 0;
        memcpy(&words[i], bytes + i * call->word_size, call->word_size);
    }
    return true;
}

static bool write_words(const Call *call, uint64_t address, const uint64_t *words, size_t count)
{
    size_t size = count * call->word_size;
    g_autofree uint8_t *bytes = g_malloc(size + 1);
    for (size_t i = 0; i < count; i++)
        memcpy(bytes + i * call->word_size, &words[i], call->word_size);
    return process_vm_writev(call->tid, &(struct iovec){bytes, size}, 1,
                             &(struct iovec){GSIZE_TO_POINTER(address), size}, 1,
                             0) == (ssize_t)size;
}

static bool holds_code(const Call *call, uint64_t address, const uint8_t *code)
{
    uint8_t found[CODE_SIZE];
    return procfs_read_memory(call->tid, address, found, sizeof found) == sizeof found &&
           memcmp(found, code, sizeof found) == 0;
}

bool call_is_returning(const Call *call)
{
    uint8_t last[SYSTEM_CALL_SIZE];
    return procfs_read_memory(call->tid, call->registers.rip - sizeof last, last, sizeof last) ==
               sizeof last &&
           memcmp(last, code_for(call), sizeof last) == 0;
}

static void see_through_encore(Call *call)
{
    struct user_regs_struct *registers = &call->registers;
    uint64_t start = (registers->rip | LAST_IN_PAGE) + 1 - CODE_SIZE;
    if (registers->rip < start || !holds_code(call, start, code_for(call)))
        return;
    uint64_t slots[SLOT_COUNT];
    bool goes_on =
        call->result > 0 || (call->result >= FIRST_RESTART && call->result <= LAST_RESTART);
    call->is_in_encore = registers->rip != start + SYSTEM_CALL_SIZE || call->number < 0 ||
                         !(goes_on || call->result == -EINTR) ||
                         !call_read_words(call, registers->rsp, slots, SLOT_COUNT);
    if (call->is_in_encore)
        return;
    call->result = (int64_t)slots[SLOT_RESULT] + MAX(call->result, 0);
    for (size_t i = 0; i < CALL_ARGUMENTS; i++)
        *argument_in(registers, call, i) = slots[SLOT_ARGUMENTS + i];
    registers->rip = slots[SLOT_RETURN];
    registers->rsp = slots[SLOT_STACK] + return_room(call);
}

bool call_read(pid_t tid, Call *out)
{
    struct user_regs_struct *registers = &out->registers;
    *out = (Call){.tid = tid};
    if (ptrace(PTRACE_GETREGS, tid, NULL, registers) != 0)
        return false;
    bool is_narrow = registers->cs == SEGMENT_32;
    out->word_size = is_narrow ? 4 : 8;
    out->number = (int32_t)registers->orig_rax;
    out->result = is_narrow ? (int32_t)registers->rax : (int64_t)registers->rax;
    see_through_encore(out);
    for (size_t i = 0; i < CALL_ARGUMENTS; i++)
        out->arguments[i] = *argument_in(registers, out, i) & (is_narrow ? UINT32_MAX : UINT64_MAX);
    return true;
}

/* Returns where it is, or 0. The process gets a copy of the page, as for a breakpoint. */
static uint64_t place_code(const Call *call)
{
    static const uint8_t padding[CODE_SIZE] = {0};
    uint64_t address = 0;
    g_autoptr(GArray) mappings = procfs_mappings(call->tid);
    for (guint i = 0; i < mappings->len; i++)
        if (g_str_equal(g_array_index(mappings, ProcMapping, i).path, "[vdso]"))
            address = g_array_index(mappings, ProcMapping, i).end - CODE_SIZE;
    if (holds_code(call, address, padding)) {
        uint64_t words[CODE_SIZE / sizeof(uint64_t)];
        memcpy(words, code_for(call), sizeof words);
        for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
            ptrace(PTRACE_POKETEXT, call->tid, address + i * sizeof *words, words[i]);
    }
    return holds_code(call, address, code_for(call)) ? address : 0;
}

uint64_t encore_data_address(const Call *call, size_t count)
{
    return (call->registers.rsp - RED_ZONE - count * call->word_size) & -(uint64_t)call->word_size;
}

bool encore_begin(const Call *call, const uint64_t arguments[CALL_ARGUMENTS], const uint64_t *data,
                  size_t count)
{
    struct user_regs_struct registers = call->registers;
    uint64_t stack = registers.rsp - return_room(call);
    uint64_t words[SLOT_COUNT + ENCORE_MOST_WORDS] = {[SLOT_RESULT] = (uint64_t)call->result,
                                                      [SLOT_RETURN] = registers.rip,
                                                      [SLOT_STACK] = stack};
    for (size_t i = 0; i < CALL_ARGUMENTS; i++) {
        words[SLOT_ARGUMENTS + i] = call->arguments[i];
        *argument_in(&registers, call, i) = arguments[i];
    }
    for (size_t i = 0; i < count; i++)
        words[SLOT_COUNT + i] = data[i];
    registers.rip = place_code(call);
    registers.rsp = encore_data_address(call, SLOT_COUNT + count);
    registers.rax = (uint64_t)call->number;
    registers.orig_rax = UINT64_MAX;
    /* Only this way in grows the stack. */
    ptrace(PTRACE_PEEKDATA, call->tid, registers.rsp, NULL);
    return registers.rip != 0 && write_words(call, registers.rsp, words, SLOT_COUNT + count) &&
           write_words(call, stack, &words[SLOT_RETURN], return_room(call) / call->word_size) &&
           ptrace(PTRACE_SETREGS, call->tid, NULL, &registers) == 0;
}
