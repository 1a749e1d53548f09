/* By the time of a stop, this kernel has put a system call's result in place of its first argument,
 * and has forgotten which call it was. So nothing can be mended. */
#include "record/ptrace/stop.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

const bool stop_can_be_mended = false;

bool stop_read(pid_t tid, Stop *out)
{
    struct user_regs_struct registers;
    struct iovec room = {&registers, sizeof registers};
    if (ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &room) != 0 ||
        room.iov_len != sizeof registers)
        return false;
    uint64_t sampled[ARCH_REGISTER_COUNT];
    __builtin_memcpy(sampled, &registers, sizeof sampled);
    *out = (Stop){.place = STOP_AT_WORK};
    arch_registers_from_perf(sampled, &out->registers);
    return true;
}

Mending stop_mend(pid_t tid, int signal, bool is_go)
{
    (void)tid;
    (void)signal;
    (void)is_go;
    return MENDING_NEEDLESS;
}
