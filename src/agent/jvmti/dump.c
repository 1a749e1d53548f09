/* System calls are made directly, so that `-a io` does not take them for the program's. */
#include "agent/jvmti/dump.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#include "arch/arch.h"

enum {
    BACKLOG_LIMIT = 64 << 20,
};

static char path[PATH_MAX];
static uint32_t pid;
static _Atomic uint64_t load_count;
static mtx_t lock;
static Bytes backlog; /* what the file did not take, for lack of descriptors or of space */

uint64_t dump_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static long open_dump(int flags)
{
    return arch_syscall(SYS_openat, AT_FDCWD, (long)path, flags | O_CLOEXEC | O_NOFOLLOW, 0600);
}

bool dump_create(const char *folder)
{
    pid = (uint32_t)getpid();
    if (snprintf(path, sizeof path, "%s/jit-%u.dump", folder, pid) >= PATH_MAX ||
        mtx_init(&lock, mtx_plain) != thrd_success)
        return false;
    unlink(path);
    long fd = open_dump(O_RDWR | O_CREAT | O_EXCL);
    if (fd < 0)
        return false;
    JitdumpHeader header = {.magic = JITDUMP_MAGIC,
                            .version = JITDUMP_VERSION,
                            .size = sizeof header,
                            .machine = ARCH_HAS_LINK_REGISTER ? EM_AARCH64 : EM_X86_64,
                            .pid = pid,
                            .time = dump_now()};
    bool is_written = arch_syscall(SYS_write, fd, (long)&header, sizeof header, 0) == sizeof header;
    /* By convention, an executable mapping tells a profiler where the file is. */
    arch_syscall6(SYS_mmap, 0, sizeof header, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    arch_syscall(SYS_close, fd, 0, 0, 0);
    return is_written;
}

void dump_add_load(Bytes *records, uint64_t time, const void *address, size_t size,
                   const char *name)
{
    JitdumpLoad load = {
        .record = {JITDUMP_LOAD, (uint32_t)(sizeof load + strlen(name) + 1), time},
        .pid = pid,
        .tid = pid,
        .mapped_address = (uintptr_t)address,
        .address = (uintptr_t)address,
        .size = size,
        .index = load_count++,
    };
    bytes_add(records, &load, sizeof load);
    bytes_add_text(records, name);
}

static bool write_backlog(void)
{
    long fd = open_dump(O_WRONLY | O_APPEND);
    if (fd < 0)
        return fd != -ENOENT;
    long written = arch_syscall(SYS_write, fd, (long)backlog.data, (long)backlog.size, 0);
    arch_syscall(SYS_close, fd, 0, 0, 0);
    if (written > 0) {
        backlog.size -= (size_t)written;
        memmove(backlog.data, backlog.data + written, backlog.size);
    }
    return true;
}

bool dump_write(Bytes *records)
{
    bool is_there = true;
    if (!records->failed && records->size > 0) {
        mtx_lock(&lock);
        if (backlog.size < BACKLOG_LIMIT)
            bytes_add(&backlog, records->data, records->size);
        is_there = write_backlog();
        mtx_unlock(&lock);
    }
    bytes_clear(records);
    return is_there;
}
