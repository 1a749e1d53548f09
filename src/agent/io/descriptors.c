#include "agent/io/descriptors.h"

#include <fcntl.h>
#include <linux/major.h>

#include "agent/agent.h"
#include "agent/io/names.h"
#include "unwind/hash.h"

enum {
    TABLE_SIZE = 1 << 16, /* higher descriptors are examined at every call */
    TRUSTED_USES = 256,   /* then look again, in case of a change that no hook saw */
    USB_MODEM_MAJOR = 166,
    USB_SERIAL_MAJOR = 188,
};

typedef struct {
    _Alignas(8) uint32_t flags_epoch; /* 0 if nothing is known */
    uint8_t blocking;
    uint8_t wait_kind;
    uint16_t uses;
} Traits;

/* Threads share these without a lock: a torn pair of key and seal fits no file. */
typedef struct {
    _Atomic Traits traits;
    _Atomic FileKey key;
    _Atomic uint64_t seal;
} Entry;

static Entry table[TABLE_SIZE];
static _Atomic unsigned table_used;
static _Atomic uint32_t flags_epoch = 1;

static Entry *entry_of(int fd)
{
    return (unsigned)fd < TABLE_SIZE ? &table[fd] : NULL;
}

static Traits traits_of(int fd)
{
    return entry_of(fd) ? atomic_load_explicit(&table[fd].traits, memory_order_relaxed)
                        : (Traits){0};
}

/* NULL if nothing may be noted: a child of vfork has our memory, but descriptors of its own. */
static Entry *entry_to_fill(int fd)
{
    if (!entry_of(fd) || !agent_owns_process())
        return NULL;
    unsigned used = table_used;
    while (used <= (unsigned)fd && !atomic_compare_exchange_weak(&table_used, &used, fd + 1))
        continue;
    return &table[fd];
}

static unsigned device_major(const struct stat64 *status)
{
    return (status->st_rdev >> 8) & 0xfff;
}

/* By number, since an ioctl may mean anything to another kind of device. */
static bool is_terminal(const struct stat64 *status)
{
    unsigned major = device_major(status);
    return S_ISCHR(status->st_mode) &&
           (major == TTY_MAJOR || major == TTYAUX_MAJOR || major == USB_MODEM_MAJOR ||
            major == USB_SERIAL_MAJOR || major - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT);
}

static FileKind file_kind_of(const struct stat64 *status)
{
    if (S_ISFIFO(status->st_mode))
        return FILE_PIPE;
    if (S_ISSOCK(status->st_mode))
        return FILE_SOCKET;
    return is_terminal(status) ? FILE_TERMINAL : FILE_REGULAR;
}

/* An eventfd, timerfd and the like have no type. To read one is to wait for an event. */
static WaitKind wait_kind_of(const struct stat64 *status)
{
    static const WaitKind kinds[FILE_KINDS] = {WAIT_FILE, WAIT_PIPE, WAIT_SOCKET, WAIT_TERMINAL};
    return status->st_mode & S_IFMT ? kinds[file_kind_of(status)] : WAIT_POLL;
}

static Blocking blocking_of(int fd, const struct stat64 *status)
{
    if (wait_kind_of(status) == WAIT_FILE &&
        (!S_ISCHR(status->st_mode) || device_major(status) == MEM_MAJOR))
        return BLOCKS_BRIEFLY;
    return arch_syscall(SYS_fcntl, fd, F_GETFL, 0, 0) & O_NONBLOCK ? BLOCKS_NEVER : BLOCKS_FOR_EVER;
}

static uint64_t seal_of(FileKey key, const struct stat64 *status)
{
    return key ^ (status->st_ino * GOLDEN_RATIO + status->st_dev);
}

static void remember_key(int fd, FileKey key, const struct stat64 *status)
{
    Entry *entry = entry_to_fill(fd);
    if (entry) {
        entry->key = key;
        entry->seal = seal_of(key, status);
    }
}

static FileKey key_of(int fd, const struct stat64 *status)
{
    Entry *entry = entry_of(fd);
    FileKey key = entry ? entry->key : 0;
    if (key != 0 && entry->seal == seal_of(key, status))
        return key;
    descriptor_forget(fd);
    key = name_descriptor(fd, file_kind_of(status), status);
    remember_key(fd, key, status);
    return key;
}

/* Counts a use. Threads may lose one another's counts, but must not undo a forgetting. */
static bool trust(int fd, Traits traits)
{
    if (traits.flags_epoch != flags_epoch || traits.uses >= TRUSTED_USES)
        return false;
    Traits used = traits;
    used.uses++;
    atomic_compare_exchange_weak(&table[fd].traits, &traits, used);
    return true;
}

static bool read_status(int fd, struct stat64 *status)
{
    return fd >= 0 && arch_syscall(SYSCALL_FSTAT, fd, (long)status, 0, 0) == 0;
}

Descriptor descriptor_examine(int fd)
{
    struct stat64 status = {0};
    if (!read_status(fd, &status))
        return (Descriptor){.fd = fd};
    FileKey key = agent.analyses & WIRE_INPUT_OUTPUT ? key_of(fd, &status) : 0;
    WaitKind kind = wait_kind_of(&status);
    Traits traits = traits_of(fd);
    if (traits.wait_kind != kind || !trust(fd, traits)) {
        traits = (Traits){.flags_epoch = flags_epoch, .wait_kind = kind};
        traits.blocking = blocking_of(fd, &status);
        Entry *entry = entry_to_fill(fd);
        if (entry)
            entry->traits = traits;
    }
    return (Descriptor){fd, true, traits.blocking, kind, kind == WAIT_PIPE ? status.st_ino : 0,
                        key};
}

Descriptor descriptor_find(int fd)
{
    Traits traits = traits_of(fd);
    if (!(agent.analyses & WIRE_INPUT_OUTPUT) && traits.wait_kind != WAIT_PIPE &&
        traits.blocking != BLOCKS_FOR_EVER && trust(fd, traits))
        return (Descriptor){fd, true, traits.blocking, traits.wait_kind};
    return descriptor_examine(fd);
}

uint64_t descriptor_pipe(int fd)
{
    Traits traits = traits_of(fd);
    if (traits.flags_epoch != 0 && traits.wait_kind != WAIT_PIPE)
        return 0;
    struct stat64 status = {0};
    return read_status(fd, &status) && S_ISFIFO(status.st_mode) ? status.st_ino : 0;
}

void descriptor_set_peer(int fd, const struct sockaddr *peer, socklen_t size)
{
    struct stat64 status = {0};
    if (read_status(fd, &status) && S_ISSOCK(status.st_mode))
        remember_key(fd, name_connection(fd, peer, size), &status);
}

void descriptor_forget(int fd)
{
    if ((unsigned)fd < table_used) {
        table[fd].traits = (Traits){0};
        table[fd].key = 0;
    }
}

void descriptors_forget(unsigned first, unsigned last)
{
    for (unsigned fd = first; fd <= last && fd < table_used; fd++)
        descriptor_forget((int)fd);
}

void descriptors_doubt_flags(void)
{
    flags_epoch += 2; /* odd, so never 0 */
}
