#include "agent/envoy/python/trampolines.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>

#include "agent/envoy/envoy.h"
#include "arch/arch.h"
#include "unwind/hash.h"

#if defined(__x86_64__)
static const uint8_t pattern[32] = {
    0xf3, 0x0f, 0x1e,
    0xfa,             /* endbr64 */
    0x55,             /* push %rbp */
    0x48, 0x89, 0xe5, /* mov %rsp, %rbp */
    0x41, 0x50, 0x41,
    0x50,                        /* push %r8, twice for the alignment */
    0xff, 0xd1,                  /* call *%rcx */
    0x59,                        /* pop %rcx */
    0x83, 0x29, TRAMPOLINE_LOAN, /* subl $n, (%rcx) */
    0xc9,                        /* leave */
    0xc3,                        /* ret */
};
#elif defined(__aarch64__)
static const uint32_t pattern[16] = {
    0xa9be7bfd,                         /* stp x29, x30, [sp, -32]! */
    0x910003fd,                         /* mov x29, sp */
    0xf9000be4,                         /* str x4, [sp, 16] */
    0xd63f0060,                         /* blr x3 */
    0xf9400be4,                         /* ldr x4, [sp, 16] */
    0xb9400085,                         /* ldr w5, [x4] */
    0x510000a5 | TRAMPOLINE_LOAN << 10, /* sub w5, w5, n */
    0xb9000085,                         /* str w5, [x4] */
    0xa8c27bfd,                         /* ldp x29, x30, [sp], 32 */
    0xd65f03c0,                         /* ret */
};
#endif

enum {
    ARENA_SIZE = 64 << 10,
    RECENT_BITS = 10,
};

static atomic_flag is_busy = ATOMIC_FLAG_INIT; /* not every Python has a GIL */
static char *next_free, *arena_end;
static long sign; /* where the folder's is mapped: that outlasts setuid and chroot */

/* A loop around eval makes the same function again and again. */
static struct {
    uint64_t name_hash;
    Trampoline *trampoline;
} recent[1 << RECENT_BITS];

/* By system calls, so that the heap's hooks do not take it for the program's memory. */
static bool add_arena(void)
{
    long mapped = arch_syscall6(SYS_mmap, 0, ARENA_SIZE, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (arch_syscall_failed(mapped))
        return false;
    char *arena = (char *)mapped;
    for (size_t at = 0; at < ARENA_SIZE; at += sizeof pattern)
        memcpy(arena + at, pattern, sizeof pattern);
    __builtin___clear_cache(arena, arena + ARENA_SIZE);
    if (arch_syscall(SYS_mprotect, mapped, ARENA_SIZE, PROT_READ | PROT_EXEC, 0) != 0) {
        arch_syscall(SYS_munmap, mapped, ARENA_SIZE, 0, 0);
        return false;
    }
    next_free = arena;
    arena_end = arena + ARENA_SIZE;
    return true;
}

static void map_sign(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" WIRE_RUNTIME_SIGN, folder);
    long fd = arch_syscall(SYS_openat, AT_FDCWD, (long)path, O_RDWR | O_CLOEXEC, 0);
    if (fd < 0)
        return;
    arch_syscall(SYS_ftruncate, fd, sizeof(struct timespec), 0, 0);
    long mapped = arch_syscall6(SYS_mmap, 0, sizeof(struct timespec), PROT_READ | PROT_WRITE,
                                MAP_SHARED, fd, 0);
    sign = arch_syscall_failed(mapped) ? 0 : mapped;
    arch_syscall(SYS_close, fd, 0, 0, 0);
}

/* The kernel does the writing, so that a full disk is an error and no SIGBUS. */
static void tell_of_loss(void)
{
    if (sign)
        arch_syscall(SYS_clock_gettime, CLOCK_REALTIME, sign, 0, 0);
}

bool trampolines_begin(void)
{
    const char *folder = sign ? NULL : envoy_folder();
    if (folder)
        map_sign(folder);
    return next_free || add_arena();
}

/* The file is opened each time, since the program must not find a descriptor of ours. */
static void add_to_map(const char *folder, const char *code, const char *name)
{
    char path[PATH_MAX];
    char range[2 * 16 + 3];
    snprintf(path, sizeof path, "%s/perf-%ld.map", folder, arch_syscall(SYS_getpid, 0, 0, 0, 0));
    int length = snprintf(range, sizeof range, "%lx %zx ", (unsigned long)code, sizeof pattern);
    long fd = arch_syscall(SYS_openat, AT_FDCWD, (long)path,
                           O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0) {
        tell_of_loss();
        return;
    }
    struct iovec line[] = {{range, (size_t)length}, {(char *)name, strlen(name)}, {"\n", 1}};
    arch_syscall(SYS_writev, fd, (long)line, sizeof line / sizeof *line, 0);
    arch_syscall(SYS_close, fd, 0, 0, 0);
}

static Trampoline *make_trampoline(const char *name)
{
    const char *folder = envoy_folder();
    if (!folder)
        tell_of_loss();
    if (!folder || (next_free == arena_end && !add_arena()))
        return NULL;
    char *code = next_free;
    next_free += sizeof pattern;
    add_to_map(folder, code, name);
    return (Trampoline *)code;
}

Trampoline *trampoline_named(const char *name)
{
    uint64_t hash = 0;
    for (const char *next = name; *next; next++) {
        hash = (hash ^ (uint8_t)*next) * GOLDEN_RATIO + 1;
        hash ^= hash >> 32;
    }
    while (atomic_flag_test_and_set(&is_busy))
        arch_syscall(SYS_sched_yield, 0, 0, 0, 0);
    __auto_type known = &recent[hash_bits(hash, RECENT_BITS)];
    if (known->name_hash != hash || !known->trampoline) {
        known->name_hash = hash;
        known->trampoline = make_trampoline(name);
    }
    Trampoline *trampoline = known->trampoline;
    atomic_flag_clear(&is_busy);
    return trampoline;
}
