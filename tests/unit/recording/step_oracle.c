/* Single-steps a program, and at every instruction compares the unwinder's answer with a shadow
 * stack that knows nothing of unwind tables. Prints each difference, and then the counts.
 *
 * Usage: step-oracle PROGRAM [ARGUMENT...]. Checking ends at exit, or when the program raises
 * SIGUSR2. With SKIP_START set, it begins only once the program has raised SIGSTOP. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/address_space.h"
#include "shadow_stack.h"
#include "unwind/unwind32.h"

enum {
    STACK_COPY = 64 << 10,
};

typedef struct {
    pid_t pid;
    Modules *modules;
    AddressSpace *space;
    GArray *shadow;
    size_t frames_before_start;
    Unwinder unwinder;
    long checked, wrong, cut_short;
} Oracle;

/* As the kernel sampler sees a stack: from the stack pointer up, and nothing below it. */
static UnwindResult unwind(Oracle *oracle, const Registers *registers, CodeLocation *frames)
{
    static uint8_t copy[STACK_COPY];
    uint64_t sp = registers->value[ARCH_STACK_POINTER];
    ssize_t size = process_vm_readv(oracle->pid, &(struct iovec){copy, sizeof copy}, 1,
                                    &(struct iovec){(void *)sp, sizeof copy}, 1, 0);
    StackReader stack = {.bytes = copy, .start = sp, .size = (uint64_t)MAX(size, 0)};
    code_pages_read_through(address_space_pages(oracle->space), oracle->pid);
    return (shadow_word_size(registers) == 4 ? unwind_stack_32 : unwind_stack)(
        &oracle->unwinder, registers, &stack, frames, UNWIND_FRAME_LIMIT);
}

static CodeLocation locate(Oracle *oracle, uint64_t address)
{
    UnwindModule module = {0};
    address_space_find(oracle->space, address, &module);
    return location_make(module.id, address - module.bias);
}

static void check(Oracle *oracle, const Registers *registers)
{
    static CodeLocation frames[UNWIND_FRAME_LIMIT];
    UnwindResult result = unwind(oracle, registers, frames);
    size_t depth = oracle->shadow->len;
    bool agrees =
        result.end != UNWIND_COMPLETE || result.count == 1 + depth + oracle->frames_before_start;
    for (size_t i = 1; i < result.count && i <= depth; i++) {
        ShadowFrame expected = g_array_index(oracle->shadow, ShadowFrame, depth - i);
        agrees &= frames[i] - locate(oracle, expected.address) <= expected.slack;
    }

    oracle->checked++;
    if (agrees && result.end == UNWIND_COMPLETE)
        return;
    ++*(agrees ? &oracle->cut_short : &oracle->wrong);
    CodeLocation here = locate(oracle, registers->value[ARCH_PROGRAM_COUNTER]);
    printf("%s %s 0x%" PRIx64 "\n", agrees ? "cut-short" : "wrong",
           modules_get(oracle->modules, location_module(here))->name, location_address(here));
}

/* Returns the signal that stopped it; 0 if it has ended. */
static int resume(pid_t pid, enum __ptrace_request how, long signal)
{
    int status = 0;
    ptrace(how, pid, NULL, signal);
    waitpid(pid, &status, 0);
    return WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

/* The shadow stack starts out empty, so what is below it has to be taken on trust. */
static void skip_start(Oracle *oracle)
{
    static CodeLocation frames[UNWIND_FRAME_LIMIT];
    resume(oracle->pid, PTRACE_CONT, 0);
    address_space_read(oracle->space, oracle->modules, oracle->pid);
    Registers registers = shadow_read_registers(oracle->pid);
    oracle->frames_before_start = unwind(oracle, &registers, frames).count - 1;
}

int main(int argc, char **argv)
{
    static RuleCache cache;
    static Oracle oracle;
    g_assert(argc > 1);
    oracle.pid = fork();
    if (oracle.pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execv(argv[1], argv + 1);
        _exit(127);
    }
    waitpid(oracle.pid, NULL, 0);
    ptrace(PTRACE_SETOPTIONS, oracle.pid, NULL, PTRACE_O_EXITKILL);
    oracle.modules = modules_new();
    oracle.space = address_space_new(NULL);
    oracle.shadow = g_array_new(false, false, sizeof(ShadowFrame));
    oracle.unwinder =
        (Unwinder){.cache = &cache, .find_module = address_space_find, .context = oracle.space};
    address_space_read(oracle.space, oracle.modules, oracle.pid);
    if (g_getenv("SKIP_START"))
        skip_start(&oracle);

    Registers before = shadow_read_registers(oracle.pid);
    for (int pending = 0, stop = 0;
         (stop = resume(oracle.pid, PTRACE_SINGLESTEP, pending)) && stop != SIGUSR2;) {
        Registers after = shadow_read_registers(oracle.pid);
        if (shadow_follow_step(oracle.shadow, oracle.pid, &before, &after, pending != 0))
            address_space_read(oracle.space, oracle.modules, oracle.pid);
        check(&oracle, &after);
        before = after;
        pending = stop == SIGTRAP ? 0 : stop;
    }
    printf("checked %ld wrong %ld cut-short %ld\n", oracle.checked, oracle.wrong, oracle.cut_short);
    return 0;
}
