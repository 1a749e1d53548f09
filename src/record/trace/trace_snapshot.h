/* Where a thread is blocked, seen from outside without stopping or waking it. */
#pragma once

#include "record/kernel/kernel_records.h"
#include "record/trace/trace_calls.h"

typedef struct {
    SystemCall call; /* without its time */
    uint64_t stack_pointer;
    uint64_t program_counter;
    size_t stack_size;
    uint8_t stack[256 << 10];
} ThreadSnapshot;

/* Fails if the thread is not inside a system call, or may not be looked at. */
bool trace_snapshot_take(ThreadSnapshot *snapshot, pid_t tid);

/* Into the frames of `records`. */
UnwindResult trace_snapshot_unwind(const ThreadSnapshot *snapshot, KernelRecords *records,
                                   Process *process);
