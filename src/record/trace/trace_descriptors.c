#include "record/trace/trace_descriptors.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "record/clock.h"
#include "record/hash.h"

enum {
    SLOTS = 16384,
};

typedef struct {
    uint64_t key;
    Descriptor *descriptor;
} Slot;

struct TraceDescriptors {
    Slot slots[SLOTS];
};

Descriptor *descriptor_ref(Descriptor *descriptor)
{
    return g_rc_box_acquire(descriptor);
}

static void clear_descriptor(void *descriptor)
{
    g_free(((Descriptor *)descriptor)->name);
}

void descriptor_unref(Descriptor *descriptor)
{
    g_rc_box_release_full(descriptor, clear_descriptor);
}

static void vacate(Slot *slot, int64_t closed_ns)
{
    if (!slot->descriptor)
        return;
    slot->descriptor->is_mistaken = closed_ns < slot->descriptor->looked_up_ns;
    descriptor_unref(slot->descriptor);
    *slot = (Slot){0};
}

TraceDescriptors *trace_descriptors_new(void)
{
    return g_new0(TraceDescriptors, 1);
}

void trace_descriptors_free(TraceDescriptors *table)
{
    for (size_t i = 0; i < SLOTS; i++)
        vacate(&table->slots[i], INT64_MAX);
    g_free(table);
}

static uint64_t key_of(const Thread *thread, uint32_t fd)
{
    return (uint64_t)thread->process->row.id << 32 | fd;
}

static Slot *slot_of(TraceDescriptors *table, uint64_t key)
{
    return &table->slots[hash_word(key) % SLOTS];
}

static WaitKind kind_of(const char *name, mode_t mode)
{
    if (S_ISFIFO(mode))
        return WAIT_PIPE;
    if (S_ISSOCK(mode))
        return WAIT_SOCKET;
    if (g_str_has_prefix(name, "/dev/pts/") || g_str_has_prefix(name, "/dev/tty"))
        return WAIT_TERMINAL;
    return name[0] == '/' ? WAIT_FILE : WAIT_OTHER;
}

static Descriptor *look_up(pid_t tid, uint32_t fd)
{
    Descriptor *descriptor = g_rc_box_new(Descriptor);
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%u", tid, fd);
    *descriptor = (Descriptor){.kind = WAIT_OTHER, .name = g_file_read_link(link, NULL)};
    struct statx file;
    /* Without that flag, a network file system that hangs would hang the recorder too. */
    if (descriptor->name &&
        statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &file) == 0) {
        descriptor->kind = kind_of(descriptor->name, file.stx_mode);
        descriptor->inode = file.stx_ino;
    }
    descriptor->looked_up_ns = clock_now_ns();
    return descriptor;
}

Descriptor *trace_descriptors_find(TraceDescriptors *table, const Thread *thread, uint32_t fd)
{
    uint64_t key = key_of(thread, fd);
    Slot *slot = slot_of(table, key);
    if (slot->key != key) {
        /* The closing of the one that gives way would go unseen. */
        vacate(slot, 0);
        *slot = (Slot){key, look_up(thread->id.id, fd)};
    }
    return slot->descriptor;
}

void trace_descriptors_close(TraceDescriptors *table, const Thread *thread, uint32_t first,
                             uint32_t last, int64_t time_ns)
{
    uint64_t lowest = key_of(thread, first);
    uint64_t highest = key_of(thread, last);
    Slot *slot = first == last ? slot_of(table, lowest) : table->slots;
    for (const Slot *end = slot + (first == last ? 1 : SLOTS); slot < end; slot++) {
        if (slot->key >= lowest && slot->key <= highest)
            vacate(slot, time_ns);
    }
}
