#include "wire/preload.h"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    HEAD_SIZE = 256, /* all that the kernel reads of a "#!" line */
    SCRIPT_DEPTH_LIMIT = 5,
};

typedef union {
    ElfW(Ehdr) elf;
    char text[HEAD_SIZE + 1];
} FileHead;

extern const ElfW(Ehdr) __ehdr_start; // NOLINT(bugprone-reserved-identifier): the linker's name

/* Through syscall(), since the wrappers are cancellation points and exec is none. */
static long read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
    return syscall(SYS_pread64, fd, buffer, size, offset);
}

static bool is_our_loader(const WireTicket *ticket, const struct stat *file)
{
    return file->st_dev == ticket->loader_device && file->st_ino == ticket->loader_inode;
}

static bool gains_privilege(int fd, const struct stat *file)
{
    return ((file->st_mode & S_ISUID) && file->st_uid != getuid()) ||
           ((file->st_mode & S_ISGID) && file->st_gid != getgid()) ||
           (getuid() != 0 && fgetxattr(fd, "security.capability", NULL, 0) > 0);
}

static PreloadObstacle elf_obstacle(const WireTicket *ticket, int fd, const ElfW(Ehdr) * elf)
{
    struct stat file;
    if (elf->e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
        elf->e_machine != __ehdr_start.e_machine)
        return PRELOAD_OTHER_MACHINE;
    if (fstat(fd, &file) != 0)
        return PRELOAD_UNREADABLE;
    if (gains_privilege(fd, &file))
        return PRELOAD_PRIVILEGED;
    if (is_our_loader(ticket, &file))
        return PRELOAD_POSSIBLE;

    for (size_t i = 0; i < elf->e_phnum; i++) {
        ElfW(Phdr) segment;
        if (read_at(fd, &segment, sizeof segment, elf->e_phoff + i * sizeof segment) !=
            sizeof segment)
            return PRELOAD_UNREADABLE;
        if (segment.p_type != PT_INTERP)
            continue;
        char loader[HEAD_SIZE + 1] = {0};
        read_at(fd, loader, HEAD_SIZE, segment.p_offset);
        bool ours = stat(loader, &file) == 0 && is_our_loader(ticket, &file);
        return ours ? PRELOAD_POSSIBLE : PRELOAD_OTHER_LIBC;
    }
    return PRELOAD_STATIC;
}

static const char *interpreter_of(FileHead *script)
{
    char *name = script->text + 2;
    name += strspn(name, " \t");
    name[strcspn(name, " \t\n")] = '\0';
    return name;
}

static PreloadObstacle file_obstacle(const WireTicket *ticket, int folder, const char *path)
{
    FileHead head;
    for (int depth = 0; depth < SCRIPT_DEPTH_LIMIT; depth++) {
        /* Where exec is bound to fail, the answer does not matter. */
        struct stat file;
        if (fstatat(folder, path, &file, AT_EMPTY_PATH) != 0 || !S_ISREG(file.st_mode) ||
            !(file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
            return PRELOAD_POSSIBLE;
        bool borrowed = *path == '\0';
        int fd = borrowed ? folder : (int)syscall(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC);

        head = (FileHead){.text = {0}};
        PreloadObstacle obstacle = PRELOAD_POSSIBLE;
        if (read_at(fd, &head, HEAD_SIZE, 0) < 0)
            obstacle = PRELOAD_UNREADABLE;
        else if (memcmp(head.text, ELFMAG, SELFMAG) == 0)
            obstacle = elf_obstacle(ticket, fd, &head.elf);
        if (!borrowed)
            syscall(SYS_close, fd);
        if (memcmp(head.text, "#!", 2) != 0)
            return obstacle;
        folder = AT_FDCWD;
        path = interpreter_of(&head);
    }
    return PRELOAD_POSSIBLE;
}

static bool reaches_recorder(const WireTicket *ticket)
{
    if (ticket->segment == WIRE_NO_SEGMENT)
        return access(ticket->runtime_folder, W_OK) == 0;
    struct shmid_ds segment;
    return shmctl((int)ticket->segment, IPC_STAT, &segment) == 0 &&
           (getuid() == 0 || getuid() == segment.shm_perm.uid);
}

PreloadObstacle preload_obstacle(const WireTicket *ticket, int folder, const char *path)
{
    if (getuid() != geteuid() || getgid() != getegid())
        return PRELOAD_PRIVILEGED;
    const char *colon = strrchr(ticket->agent_path, ':');
    if (access(colon ? colon + 1 : ticket->agent_path, R_OK) != 0 || !reaches_recorder(ticket))
        return PRELOAD_OUT_OF_REACH;
    return file_obstacle(ticket, folder, path);
}

const char *preload_search_path(const char *name, char *buffer)
{
    if (strchr(name, '/'))
        return name;
    const char *folders = getenv("PATH");
    if (!folders)
        folders = "/bin:/usr/bin";

    size_t name_size = strlen(name) + 1;
    for (;; folders++) {
        size_t length = strcspn(folders, ":");
        if (length + 1 + name_size <= PATH_MAX) {
            memcpy(buffer, folders, length);
            buffer[length] = '/';
            memcpy(buffer + length + (length > 0), name, name_size);
            struct stat file;
            if (stat(buffer, &file) == 0 && S_ISREG(file.st_mode) && access(buffer, X_OK) == 0)
                return buffer;
        }
        folders += length;
        if (*folders == '\0')
            return name;
    }
}
