#include "wire/preload.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "arch/arch.h"

enum {
    HEAD_SIZE = 256, /* all that the kernel reads of a "#!" line */
    SCRIPT_DEPTH_LIMIT = 5,
};

typedef union {
    Elf64_Ehdr elf;
    Elf32_Ehdr elf32;
    char text[HEAD_SIZE + 1];
} FileHead;

/* Through syscall(), since the wrappers are cancellation points and exec is none. */
static long read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
    return syscall(SYS_pread64, fd, buffer, size, offset);
}

static bool is_our_loader(const WireTicket *ticket, WireClass class, const struct stat64 *file)
{
    return file->st_dev == ticket->loaders[class].device &&
           file->st_ino == ticket->loaders[class].inode;
}

static bool gains_privilege(int fd, const struct stat64 *file)
{
    return ((file->st_mode & S_ISUID) && file->st_uid != getuid()) ||
           ((file->st_mode & S_ISGID) && file->st_gid != getgid()) ||
           (getuid() != 0 && fgetxattr(fd, "security.capability", NULL, 0) > 0);
}

static bool find_class(const FileHead *head, WireClass *class)
{
    *class = head->elf.e_ident[EI_CLASS] == ELFCLASS32 ? WIRE_32_BIT : WIRE_64_BIT;
    if (ARCH_ELF_MACHINE == EM_AARCH64)
        return *class == WIRE_64_BIT && head->elf.e_machine == EM_AARCH64;
    return head->elf.e_machine == (*class == WIRE_32_BIT ? EM_386 : EM_X86_64);
}

/* Gives the segment's type and offset. */
static bool read_segment(int fd, const FileHead *head, WireClass class, size_t index,
                         Elf64_Phdr *out)
{
    if (class == WIRE_64_BIT)
        return read_at(fd, out, sizeof *out, head->elf.e_phoff + index * sizeof *out) ==
               sizeof *out;
    Elf32_Phdr narrow = {0};
    long size = read_at(fd, &narrow, sizeof narrow, head->elf32.e_phoff + index * sizeof narrow);
    *out = (Elf64_Phdr){.p_type = narrow.p_type, .p_offset = narrow.p_offset};
    return size == sizeof narrow;
}

static PreloadObstacle elf_obstacle(const WireTicket *ticket, int fd, const FileHead *head,
                                    WireClass *class)
{
    struct stat64 file;
    if (!find_class(head, class))
        return PRELOAD_OTHER_MACHINE;
    if (fstat64(fd, &file) != 0)
        return PRELOAD_UNREADABLE;
    if (gains_privilege(fd, &file))
        return PRELOAD_PRIVILEGED;
    if (is_our_loader(ticket, *class, &file))
        return PRELOAD_POSSIBLE;

    size_t count = *class == WIRE_32_BIT ? head->elf32.e_phnum : head->elf.e_phnum;
    for (size_t i = 0; i < count; i++) {
        Elf64_Phdr segment;
        if (!read_segment(fd, head, *class, i, &segment))
            return PRELOAD_UNREADABLE;
        if (segment.p_type != PT_INTERP)
            continue;
        char loader[HEAD_SIZE + 1] = {0};
        read_at(fd, loader, HEAD_SIZE, segment.p_offset);
        bool ours = stat64(loader, &file) == 0 && is_our_loader(ticket, *class, &file);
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

static PreloadObstacle file_obstacle(const WireTicket *ticket, int folder, const char *path,
                                     WireClass *class)
{
    FileHead head;
    for (int depth = 0; depth < SCRIPT_DEPTH_LIMIT; depth++) {
        /* Where exec is bound to fail, the answer does not matter. */
        struct stat64 file;
        if (fstatat64(folder, path, &file, AT_EMPTY_PATH) != 0 || !S_ISREG(file.st_mode) ||
            !(file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
            return PRELOAD_POSSIBLE;
        bool borrowed = *path == '\0';
        int fd = borrowed
                     ? folder
                     : (int)syscall(SYS_openat, folder, path, O_RDONLY | O_LARGEFILE | O_CLOEXEC);

        head = (FileHead){.text = {0}};
        PreloadObstacle obstacle = PRELOAD_POSSIBLE;
        if (read_at(fd, &head, HEAD_SIZE, 0) < 0)
            obstacle = PRELOAD_UNREADABLE;
        else if (memcmp(head.text, ELFMAG, SELFMAG) == 0)
            obstacle = elf_obstacle(ticket, fd, &head, class);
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

PreloadObstacle preload_obstacle(const WireTicket *ticket, int folder, const char *path,
                                 WireClass *class)
{
    *class = WIRE_64_BIT;
    if (getuid() != geteuid() || getgid() != getegid())
        return PRELOAD_PRIVILEGED;
    const char *colon = strrchr(ticket->agent_path, ':');
    if (access(colon ? colon + 1 : ticket->agent_path, R_OK) != 0 || !reaches_recorder(ticket))
        return PRELOAD_OUT_OF_REACH;
    PreloadObstacle obstacle = file_obstacle(ticket, folder, path, class);
    if (obstacle != PRELOAD_POSSIBLE || *class == WIRE_64_BIT)
        return obstacle;
    if (ticket->agent32_path[0] == '\0')
        return PRELOAD_NO_32_BIT_AGENT;
    return access(ticket->agent32_path, R_OK) == 0 ? PRELOAD_POSSIBLE : PRELOAD_OUT_OF_REACH;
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
            struct stat64 file;
            if (stat64(buffer, &file) == 0 && S_ISREG(file.st_mode) && access(buffer, X_OK) == 0)
                return buffer;
        }
        folders += length;
        if (*folders == '\0')
            return name;
    }
}
