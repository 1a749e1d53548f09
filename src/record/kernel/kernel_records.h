/* Turns the kernel's records into tasks, mappings and weighted stacks. */
#pragma once

#include "record/kernel/event_set.h"
#include "record/kernel/kernel_frames.h"

struct KernelRecords {
    Tasks *tasks;
    const EventSet *events;
    int cpus;
    uint64_t lost_records;
    int64_t lost_samples;
    int64_t time_ns;   /* of the record that is being taken */
    int64_t *heard_ns; /* by CPU: the time of its last record */
    pid_t *running;    /* by CPU: the thread last seen there */
    MeterClocks clocks;
    RuleCache rules;
    Unwinder unwinder;
    KernelFrames kernel;
    Span user_chain; /* of the sample at hand, as a StackReader has it */
    CodeLocation frames[UNWIND_FRAME_LIMIT];
};

/* A period of 0 where the kernel takes no samples. */
KernelRecords *kernel_records_new(Tasks *tasks, const EventSet *events, int cpus,
                                  int64_t period_ns);
void kernel_records_free(KernelRecords *records);

/* A PerfRecordHandler whose context is a KernelRecords. */
void kernel_records_take(void *context, const PerfRecord *record);

/* Where the mapping of a PERF_RECORD_MMAP2 starts. */
uint64_t kernel_records_mapped_address(const PerfRecord *record);

/* So far, given the kernel's own count of lost records. */
int64_t kernel_records_lost_samples(const KernelRecords *records, uint64_t lost_records,
                                    int64_t now_ns);

/* Learns from /proc of a thread, and perhaps its process, whose start was not seen. */
Thread *kernel_records_discover(KernelRecords *records, pid_t pid, pid_t tid, int64_t time_ns);

/* Has them read from /proc when they are next needed. */
void kernel_records_doubt_mappings(Process *process);

/* The two halves of a sample's stack. The first moves `body` past the call chain, if it has one. */
void kernel_records_read_kernel_frames(KernelRecords *records, const PerfRecord *record,
                                       bool has_call_chain, Cursor *body, Sample *sample);
void kernel_records_read_user_frames(KernelRecords *records, Thread *thread,
                                     const PerfRecord *record, Cursor body, Sample *sample);

/* For a probe: the stack of the registers and stack copy at `body`, and those registers. */
uint32_t kernel_records_stack(KernelRecords *records, Thread *thread, Cursor body);
bool kernel_records_registers(Cursor *body, Registers *out);

/* For a probe that samples: the whole stack, the kernel's frames included, which ends at the
 * sample's own instruction, as a precise event gives it. `body` is at the call chain if the probe's
 * sample_type has PERF_SAMPLE_CALLCHAIN, else at the registers. */
uint32_t kernel_records_whole_stack(KernelRecords *records, Thread *thread, const Probe *probe,
                                    const PerfRecord *sample, Cursor body);

/* Readies `records->unwinder` for a walk in that process. */
void kernel_records_turn_to(KernelRecords *records, Process *process);

/* The user's frames alone, left in `records->frames`. */
UnwindResult kernel_records_unwind(KernelRecords *records, Process *process, Cursor body);
