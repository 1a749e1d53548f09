/* The processor's debug registers, as perf's breakpoint events offer them. */
#pragma once

#include "record/kernel/perf_event.h"

enum {
    WATCHPOINT_MOST_REGISTERS = 16,
    WATCHPOINT_WIDEST = 8,
};

/* What one register covers: 1, 2, 4 or 8 bytes, at a multiple of that. */
typedef struct {
    uint64_t address, size;
} WatchRange;

/* Returns how many ranges cover exactly these bytes, and sets the first WATCHPOINT_MOST_REGISTERS.
 */
uint64_t watchpoint_split(uint64_t address, uint64_t size, WatchRange *ranges);

/* A sample at each write. It lacks only its range, and ends when its thread calls exec. */
struct perf_event_attr watchpoint_describe(bool with_kernel);

/* How many registers a thread can have, found by trying. For 0, `error` says why. */
unsigned watchpoint_count_registers(const PerfAccess *access, GError **error);

/* An event that sends SIGSTOP to a thread as it reaches `address`; or -1, with errno set. */
int watchpoint_open_trap(pid_t tid, uint64_t address);
