#include <signal.h>

#include "arch/aarch64_decode.h"
#include "arch/arch.h"

#define MOVE_X0_TO_ITSELF 0xaa0003e0U
#define MOVE_SIGRETURN_TO_X8 0xd2801168U
#define SYSTEM_CALL 0xd4000001U

enum {
    LONGEST_STUB = 6 * A64_SIZE,
    LONGEST_FIRST_STRETCH = 256 * A64_SIZE,
};

/* What the kernel leaves on the stack for a signal's handler. */
typedef struct {
    siginfo_t info;
    ucontext_t context;
} SignalFrame;

_Static_assert(offsetof(mcontext_t, pc) - offsetof(mcontext_t, regs) ==
                   ARCH_PROGRAM_COUNTER * sizeof(uint64_t),
               "a context has the registers in DWARF's order");

void arch_registers_from_context(const ucontext_t *context, Registers *out)
{
    __builtin_memcpy(out, (const char *)context + offsetof(ucontext_t, uc_mcontext.regs),
                     sizeof *out);
}

void arch_registers_from_perf(const uint64_t *sampled, Registers *out)
{
    __builtin_memcpy(out, sampled, sizeof *out);
}

size_t arch_signal_registers_offset(void)
{
    return offsetof(SignalFrame, context.uc_mcontext.regs);
}

ArchLandmark arch_landmark(const uint8_t *code, size_t size, size_t offset, bool in_call)
{
    uint32_t before = a64_at(code, size, offset - A64_SIZE);
    uint32_t here = a64_at(code, size, offset);
    if ((here == MOVE_SIGRETURN_TO_X8 && a64_at(code, size, offset + A64_SIZE) == SYSTEM_CALL) ||
        (before == MOVE_SIGRETURN_TO_X8 && here == SYSTEM_CALL))
        return ARCH_SIGNAL_RETURN;
    /* runtime.goexit, whose first instruction is there only to be returned past. */
    if (in_call && before == MOVE_X0_TO_ITSELF && a64_is_direct_call(here))
        return ARCH_GOROUTINE_END;
    return ARCH_NO_LANDMARK;
}

bool arch_sets_frame_pointer(const uint8_t *code, size_t size)
{
    for (size_t at = 0; at < size; at += A64_SIZE) {
        if ((a64_at(code, size, at) & 0xff8003ff) == 0x910003fd) /* add x29, sp, #n */
            return true;
    }
    return false;
}

bool arch_has_just_entered(const uint8_t *code, size_t size, size_t return_offset, size_t offset)
{
    size_t at = 0;
    if (!arch_called_function(code, size, return_offset, &at) ||
        offset - at > LONGEST_FIRST_STRETCH)
        return false;
    while (at < offset && !a64_ends_stretch(a64_at(code, size, at)))
        at += A64_SIZE;
    return at == offset;
}

bool arch_follows_call(const uint8_t *code, size_t offset)
{
    return a64_is_call(a64_at(code, offset, offset - A64_SIZE));
}

/* Its callers here are all found by their frame records. */
bool arch_resumes_interpreter(const uint8_t *code, size_t size, size_t offset)
{
    (void)code, (void)size, (void)offset;
    return false;
}

bool arch_jump_distance(const uint8_t *code, size_t size, int64_t *distance)
{
    uint32_t jump = a64_at(code, size, 0);
    *distance = a64_distance(jump);
    return a64_is_direct_jump(jump);
}

bool arch_direct_call_distance(const uint8_t *code, size_t offset, int64_t *distance)
{
    uint32_t call = a64_at(code, offset, offset - A64_SIZE);
    *distance = a64_distance(call) - A64_SIZE;
    return a64_is_direct_call(call);
}

/* Linkers build the target in x16 and x17, which are set aside for them. A jump table may use those
 * too, but its last step adds a scaled or extended register. */
bool a64_ends_stub(const uint8_t *code, size_t size, size_t offset)
{
    uint32_t last = a64_at(code, size, offset - A64_SIZE);
    return (a64_at(code, size, offset) & 0xffffffdf) == 0xd61f0200 && /* br x16 or x17 */
           ((last & 0xffc003ff) == 0x91000210 ||                      /* add x16, x16, #n */
            last == 0x8b110210 ||                                     /* add x16, x16, x17 */
            (last & 0xff00001f) == 0x58000010 ||                      /* ldr x16, literal */
            last == 0xa8c17bf1 || /* ldp x17, x30, [sp], #16: the lazy binder is done */
            (last & 0xffffffbf) == 0xd503219f); /* auti[ab]1716 */
}

static bool is_stub(const uint8_t *code, size_t size, size_t start)
{
    for (size_t at = start; at < start + LONGEST_STUB; at += A64_SIZE) {
        uint32_t instruction = a64_at(code, size, at);
        bool is_landing_pad = (instruction & 0xffffff3f) == 0xd503241f;
        bool sets_x16_or_x17 = a64_field(instruction, 1, 4) == 16 / 2;
        if (a64_ends_stub(code, size, at) || a64_ends_stub(code, size, at + A64_SIZE))
            return true;
        if (!is_landing_pad && !sets_x16_or_x17)
            return false;
    }
    return false;
}

bool arch_called_function(const uint8_t *code, size_t size, size_t offset, size_t *function)
{
    int64_t distance = 0;
    if (offset > size || !arch_direct_call_distance(code, offset, &distance))
        return false;
    *function = offset + (size_t)distance;
    return *function < size && !is_stub(code, size, *function);
}
