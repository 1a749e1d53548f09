#include "wire/go_note.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/arch.h"

bool go_note_is_in(int folder, const char *path)
{
    /* The type and owner of the note with its build id, which linkers put among the headers. */
    static const char note[] = {4, 0, 0, 0, 'G', 'o', 0, 0};
    char head[4096];
    struct stat file;
    if (fstatat(folder, path, &file, 0) != 0 || !S_ISREG(file.st_mode))
        return false;
    /* Not through the C library, whose wrappers are cancellation points. */
    long fd = arch_syscall(SYS_openat, folder, (long)(uintptr_t)path, O_RDONLY | O_CLOEXEC, 0);
    if (fd < 0)
        return false;
    long size = arch_syscall(SYS_read, fd, (long)(uintptr_t)head, sizeof head, 0);
    arch_syscall(SYS_close, fd, 0, 0, 0);
    return size > 0 && memmem(head, (size_t)size, note, sizeof note);
}
