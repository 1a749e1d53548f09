/* -a io: adds up calls, bytes and blocked time by thread, stack and file. */
#pragma once

#include "record/account/tasks.h"
#include "wire/io.h"

IoLedger *io_ledger_new(Tasks *tasks);
void io_ledger_free(IoLedger *ledger);

/* Turns the frames that end an agent's record, of which there may be none, into a stack's id. */
typedef struct {
    uint32_t (*intern)(void *context, Thread *thread, CodeLocation *frames, size_t count,
                       uint32_t unwind_end);
    void *context;
} FrameReader;

/* A WIRE_FILE or WIRE_IO record from `thread`, as a WireRecordHandler gets it: unchecked. */
void io_ledger_take(IoLedger *ledger, Thread *thread, WireHeader *record, size_t size,
                    FrameReader frames);

/* Calls that tracepoints saw. `calls` lacks its object, and its time is CLOCK_MONOTONIC's. */
void io_ledger_add(IoLedger *ledger, FileKind kind, const char *name, const StoreIo *calls);

/* A page fault that had to wait for the file at `path`, or for swap if that is NULL. */
void io_ledger_add_fault(IoLedger *ledger, Thread *thread, uint32_t stack_id, const char *path,
                         int64_t time_ns, int64_t wait_ns);

/* Puts all that is new into the profile's batch. */
void io_ledger_settle(IoLedger *ledger, int64_t now_ns);
