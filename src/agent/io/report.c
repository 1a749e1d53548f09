#include "agent/io/report.h"

#include <pthread.h>

#include "agent/hooks.h"

enum {
    SLOT_COUNT = 1024,
    SLOT_PROBES = 16,
    HELD_NAME_SIZE = 1024,
    PAUSE_NS = 1000000,
    PATIENCE_PAUSES = 2000,
};

/* What is held up for one file. Nobody waits for a slot: a file may have several. */
typedef struct {
    _Atomic bool taken;
    _Atomic FileKey key; /* 0 if the slot is empty */
    uint32_t name_size;  /* 0 if there is no name to send */
    IoFigures figures;
} Slot;

/* One for the process, since only one thread gets to run at its exit. */
static struct {
    _Atomic uint32_t filled;
    _Atomic bool has_others;
    _Atomic int64_t others[FILE_KINDS][IO_FIGURES]; /* of files that found no slot */
    Slot slots[SLOT_COUNT];
} backlog;

static char held_names[SLOT_COUNT][HELD_NAME_SIZE];
static bool is_exiting;
static _Atomic bool recorder_is_stuck;

static bool backlog_is_empty(void)
{
    return backlog.filled == 0 && !backlog.has_others;
}

static bool send_name(FileKey key, const char *name, size_t size)
{
    WireFile record = {.header.type = WIRE_FILE, .key = key};
    return hook_send(&record.header, sizeof record, name, size);
}

static bool send_held_up(FileKey key, IoFigures figures)
{
    WireIo record = {.header.type = WIRE_IO, .key = key, .figures = figures, .was_held_up = true};
    for (IoFigure figure = 0; figure < IO_FIGURES; figure++) {
        if (figures.of[figure] != 0)
            return hook_send(&record.header, sizeof record, NULL, 0);
    }
    return true;
}

/* The caller clears `taken`. NULL if there is no room. */
static Slot *take_slot(FileKey key)
{
    for (uint32_t probe = 0; probe < SLOT_PROBES; probe++) {
        Slot *slot = &backlog.slots[(key / FILE_KINDS + probe) % SLOT_COUNT];
        if (atomic_exchange(&slot->taken, true))
            continue;
        if (slot->key == 0) {
            slot->key = key;
            backlog.filled++;
        }
        if (slot->key == key)
            return slot;
        slot->taken = false;
    }
    return NULL;
}

static void hold_with_others(FileKind kind, IoFigures figures)
{
    for (IoFigure figure = 0; figure < IO_FIGURES; figure++)
        backlog.others[kind][figure] += figures.of[figure];
    backlog.has_others = true;
}

static void hold_figures(FileKey key, IoFigures figures)
{
    Slot *slot = take_slot(key);
    if (!slot) {
        hold_with_others(file_key_kind(key), figures);
        return;
    }
    for (IoFigure figure = 0; figure < IO_FIGURES; figure++)
        slot->figures.of[figure] += figures.of[figure];
    slot->taken = false;
}

static void hold_name(FileKey key, const char *name, size_t length)
{
    Slot *slot = take_slot(key);
    if (!slot)
        return;
    char *held = held_names[slot - backlog.slots];
    length = length < HELD_NAME_SIZE ? length : HELD_NAME_SIZE - 1;
    __builtin_memcpy(held, name, length);
    held[length] = '\0';
    slot->name_size = length + 1;
    slot->taken = false;
}

static bool send_slot_name(Slot *slot)
{
    if (slot->name_size > 0 &&
        send_name(slot->key, held_names[slot - backlog.slots], slot->name_size))
        slot->name_size = 0;
    return slot->name_size == 0;
}

static bool send_slot(Slot *slot)
{
    if (!send_slot_name(slot) || !send_held_up(slot->key, slot->figures))
        return false;
    slot->figures = (IoFigures){0};
    slot->key = 0;
    backlog.filled--;
    return true;
}

/* Stops when the rings are full. */
static bool for_each_filled_slot(bool (*send)(Slot *))
{
    bool has_room = true;
    for (Slot *slot = backlog.slots; has_room && slot < backlog.slots + SLOT_COUNT; slot++) {
        if (slot->key == 0 || atomic_exchange(&slot->taken, true))
            continue;
        has_room = slot->key == 0 || send(slot);
        slot->taken = false;
    }
    return has_room;
}

static bool send_others(void)
{
    if (!atomic_exchange(&backlog.has_others, false))
        return true;
    for (FileKind kind = 0; kind < FILE_KINDS; kind++) {
        IoFigures figures;
        for (IoFigure figure = 0; figure < IO_FIGURES; figure++)
            figures.of[figure] = atomic_exchange(&backlog.others[kind][figure], 0);
        if (!send_held_up(file_key_of_others(kind), figures)) {
            hold_with_others(kind, figures);
            return false;
        }
    }
    return true;
}

/* Returns whether the rings have room. Names go first, for figures in any slot may need them. */
static bool send_backlog(void)
{
    return backlog_is_empty() || (for_each_filled_slot(send_slot_name) &&
                                  for_each_filled_slot(send_slot) && send_others());
}

void report_file(FileKey key, const char *name, size_t length)
{
    if (!send_name(key, name, length + 1))
        hold_name(key, name, length);
}

void report_call(FileKey key, IoFigures figures)
{
    WireIo record = {.header.type = WIRE_IO, .key = key, .figures = figures};
    if (send_backlog() && hook_send_with_stack(&record.header, sizeof record, &record.unwind_end))
        return;
    hold_figures(key, figures);
    if (is_exiting)
        report_flush();
}

void report_flush(void)
{
    for (int pauses = 0; current_thread && agent_is_recording(); pauses++) {
        send_backlog();
        if (backlog_is_empty() || recorder_is_stuck)
            return;
        recorder_is_stuck = pauses == PATIENCE_PAUSES;
        arch_syscall(SYS_nanosleep, (long)&(struct timespec){.tv_nsec = PAUSE_NS}, 0, 0, 0);
    }
}

/* The parent will send it. */
static void drop_backlog(void)
{
    if (!backlog_is_empty())
        __builtin_memset(&backlog, 0, sizeof backlog);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, drop_backlog);
}

/* The C library flushes its streams after all destructors. */
__attribute__((destructor)) static void note_exit(void)
{
    is_exiting = true;
}
