#include "symbols/mapping.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

/* The handler walks these without a lock, so they are recycled and never freed. */
struct FileMapping {
    uint8_t *_Atomic bytes;
    atomic_size_t size;
    atomic_bool lost_pages;
    FileMapping *next;
    FileMapping *next_unused;
};

static FileMapping *_Atomic all_mappings;
static FileMapping *unused_mappings;
static GMutex registry_lock;
static struct sigaction previous_action;
static size_t page_size;

static bool replace_with_zeros(const void *fault)
{
    for (FileMapping *mapping = all_mappings; mapping; mapping = mapping->next) {
        uint8_t *bytes = mapping->bytes;
        size_t size = mapping->size;
        size_t offset = ((uintptr_t)fault - (uintptr_t)bytes) & ~(page_size - 1);
        /* The second look at `bytes` proves that `size` is not that of a later tenant. */
        if (!bytes || offset >= size || bytes != mapping->bytes)
            continue;
        mapping->lost_pages = true;
        return mmap(bytes + offset, size - offset, PROT_READ,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
    }
    return false;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno;
    if (info->si_code != BUS_ADRERR || !replace_with_zeros(info->si_addr)) {
        /* A real fault happens again on return; a signal that was sent has to be repeated. */
        sigaction(number, &previous_action, NULL);
        if (info->si_code <= 0)
            (void)raise(number);
    }
    errno = saved_errno;
}

static void install_handler(void)
{
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, &previous_action);
}

static FileMapping *take_unused_mapping(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&registry_lock);
    FileMapping *mapping = unused_mappings;
    if (mapping) {
        unused_mappings = mapping->next_unused;
        return mapping;
    }
    if (!all_mappings)
        install_handler();
    mapping = g_new0(FileMapping, 1);
    mapping->next = all_mappings;
    all_mappings = mapping;
    return mapping;
}

FileMapping *file_mapping_new(int fd, size_t size, GError **error)
{
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED) {
        int cause = errno;
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "it cannot be mapped: %s",
                    g_strerror(cause));
        return NULL;
    }
    FileMapping *mapping = take_unused_mapping();
    mapping->lost_pages = false;
    mapping->size = size;
    mapping->bytes = bytes;
    return mapping;
}

void file_mapping_free(FileMapping *mapping)
{
    munmap(atomic_exchange(&mapping->bytes, NULL), mapping->size);
    g_mutex_lock(&registry_lock);
    mapping->next_unused = unused_mappings;
    unused_mappings = mapping;
    g_mutex_unlock(&registry_lock);
}

const uint8_t *file_mapping_bytes(const FileMapping *mapping)
{
    return mapping->bytes;
}

bool file_mapping_lost_pages(const FileMapping *mapping)
{
    return mapping->lost_pages;
}
