#include "record/ptrace/stop.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "record/procfs.h"
#include "record/ptrace/transfer.h"

enum {
    /* The kernel's ERESTARTNOHAND: the call begins anew, or fails with EINTR if a handler runs. */
    RESTART_UNLESS_HANDLED = 514,
    CLOSE_32 = 6,
    EXECVE_32 = 11,
};

const bool stop_can_be_mended = true;

static bool is_call(const Call *call, int64_t number, int64_t number_32)
{
    return call->number == (call->word_size == 8 ? number : number_32);
}

/* Any exec that has worked shows as this one, and clears the registers. A handler that is entered
 * after one that failed has an argument. */
static bool has_begun_program(const Call *call)
{
    return is_call(call, SYS_execve, EXECVE_32) && call->result == 0 && call->arguments[0] == 0;
}

/* Those that sleep or yield, and those that read a CPU clock, which can end a time slice. */
static bool gives_way(const Call *call)
{
    static const int16_t calls[][2] = {
        {SYS_futex, 240},           {SYS_futex, 422},           {SYS_nanosleep, 162},
        {SYS_clock_nanosleep, 267}, {SYS_clock_nanosleep, 407}, {SYS_epoll_wait, 256},
        {SYS_epoll_pwait, 319},     {SYS_epoll_pwait2, 441},    {SYS_poll, 168},
        {SYS_ppoll, 309},           {SYS_select, 142},          {SYS_pselect6, 308},
        {SYS_wait4, 114},           {SYS_waitid, 284},          {SYS_rt_sigtimedwait, 177},
        {SYS_restart_syscall, 0},   {SYS_sched_yield, 158},     {SYS_clock_gettime, 265},
        {SYS_clock_gettime, 403},   {SYS_rt_sigtimedwait, 421}, {SYS_ppoll, 414},
        {SYS_pselect6, 413},        {SYS_getrusage, 77},        {SYS_times, 43},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (is_call(call, calls[i][0], calls[i][1]))
            return true;
    return false;
}

bool stop_read(pid_t tid, Stop *out)
{
    Call call;
    if (!call_read(tid, &call))
        return false;
    const struct user_regs_struct *at = &call.registers;
    const uint64_t sampled[] = {at->rax, at->rbx, at->rcx, at->rdx, at->rsi, at->rdi,
                                at->rbp, at->rsp, at->rip, at->r8,  at->r9,  at->r10,
                                at->r11, at->r12, at->r13, at->r14, at->r15};
    arch_registers_from_perf(sampled, &out->registers);
    out->is_32_bit = call.word_size == 4;
    out->place = call.is_in_encore || has_begun_program(&call) ? STOP_NOWHERE
                 : gives_way(&call)                            ? STOP_GIVING_WAY
                                                               : STOP_AT_WORK;
    return true;
}

static bool is_privileged(const char *path, struct stat *file)
{
    return stat(path, file) == 0 && ((file->st_mode & (S_ISUID | S_ISGID)) ||
                                     getxattr(path, "security.capability", NULL, 0) > 0);
}

/* Where the new program's stack has the path that it was started by, or 0. */
static uint64_t find_exec_path(const Call *call)
{
    size_t size = 0;
    g_autofree char *vector = procfs_read(&size, "/proc/%d/auxv", call->tid);
    for (size_t at = 0; at + (size_t)2 * call->word_size <= size;
         at += (size_t)2 * call->word_size) {
        uint64_t type = 0, value = 0;
        memcpy(&type, vector + at, call->word_size);
        memcpy(&value, vector + at + call->word_size, call->word_size);
        if (type == AT_EXECFN)
            return value;
    }
    return 0;
}

static bool leads_to(const Call *call, uint64_t path_address, const struct stat *file)
{
    char path[PATH_MAX] = "";
    procfs_read_memory(call->tid, path_address, path, sizeof path - 1);
    g_autofree char *from_here =
        g_strdup_printf("/proc/%d/%s/%s", call->tid, path[0] == '/' ? "root" : "cwd", path);
    struct stat found;
    return stat(from_here, &found) == 0 && found.st_dev == file->st_dev &&
           found.st_ino == file->st_ino;
}

/* The kernel withholds a program's privileges if an ordinary user traces its exec. It has not run
 * yet, so it is started again. */
static Mending repeat_exec(const Call *call)
{
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", call->tid);
    struct stat file;
    uint64_t count = 0;
    if (!is_privileged(program, &file))
        return MENDING_NEEDLESS;
    uint64_t path = find_exec_path(call);
    if (!leads_to(call, path, &file) || !call_read_words(call, call->registers.rsp, &count, 1))
        return MENDING_FAILED;
    uint64_t list = call->registers.rsp + call->word_size;
    uint64_t arguments[CALL_ARGUMENTS] = {path, list, list + (count + 1) * call->word_size};
    return encore_begin(call, arguments, NULL, 0) ? MENDING_FINISHES : MENDING_FAILED;
}

Mending stop_mend(pid_t tid, int signal, bool is_go)
{
    Call call;
    if (!call_read(tid, &call) || call.number < 0 || call.is_in_encore)
        return MENDING_NEEDLESS;
    if (has_begun_program(&call))
        return repeat_exec(&call);
    if (call.result > 0)
        return transfer_finish(&call, signal, is_go);
    /* A descriptor is closed whatever the result. */
    if (call.result != -EINTR || is_call(&call, SYS_close, CLOSE_32))
        return MENDING_NEEDLESS;
    call.registers.rax = (uint64_t)-RESTART_UNLESS_HANDLED;
    ptrace(PTRACE_SETREGS, tid, NULL, &call.registers);
    return gives_way(&call) ? MENDING_FINISHES : MENDING_RESTARTS;
}
