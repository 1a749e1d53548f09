/* The system calls whose plain name means something older on i386: a struct of arguments, a user id
 * of 16 bits, an inode of 32. */
#pragma once

#include <sys/syscall.h>

#ifdef __i386__
enum {
    SYSCALL_MMAP = SYS_mmap2,
    SYSCALL_FSTAT = SYS_fstat64,
    SYSCALL_FSTATAT = SYS_fstatat64,
    SYSCALL_GETUID = SYS_getuid32,
    SYSCALL_GETEUID = SYS_geteuid32,
};
#else
enum {
    SYSCALL_MMAP = SYS_mmap,
    SYSCALL_FSTAT = SYS_fstat, /* both fill a struct stat64 */
    SYSCALL_FSTATAT = SYS_newfstatat,
    SYSCALL_GETUID = SYS_getuid,
    SYSCALL_GETEUID = SYS_geteuid,
};
#endif
