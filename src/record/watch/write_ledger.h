/* Turns the samples of watchpoints into counts of writes, by variable, thread and stack.
 *
 * A program can write faster than stacks can be copied out. So where a register is to spare, a
 * range is watched twice: one event's samples have the stack, and go to rings that may overflow;
 * the other's are only a tally of instructions, and small. A write that has only its tally is given
 * the last stack that its thread had at that instruction. */
#pragma once

#include "record/kernel/kernel_source.h"
#include "record/watch/watchpoint.h"

typedef struct WriteLedger WriteLedger;

WriteLedger *write_ledger_new(KernelSource *kernel);
void write_ledger_free(WriteLedger *ledger);

/* Of one variable. */
typedef struct {
    uint32_t counter_id;
    int64_t kept;
    int64_t estimated; /* those of them whose own stacks were lost */
    int64_t left_out;  /* before or after the recording, or in a pause */
    int64_t
        repeats; /* further ranges that one of those writes touched, which the kernel counts too */
} WriteCount;

/* The events of a variable, in any process. */
typedef struct {
    Probe *stack[WATCHPOINT_MOST_REGISTERS]; /* by range */
    Probe *tally[WATCHPOINT_MOST_REGISTERS];
    Probe *lone_tally; /* a smaller one, for a variable of one range */
} WriteProbes;

/* They live as long as the ledger, and so must `count`. */
WriteProbes write_ledger_probes(WriteLedger *ledger, WriteCount *count, uint32_t stack_bytes,
                                bool with_kernel);

/* After each drain, puts the writes so far into the batch. */
void write_ledger_flush(WriteLedger *ledger, int64_t now_ns);

/* Once the events are disabled and nobody else needs the rings: accounts for what is still there.
 */
void write_ledger_finish(WriteLedger *ledger);
