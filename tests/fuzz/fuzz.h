/* The fuzz targets, and what they share. docs/testing.md says how to run and add them. */
#pragma once

#include "record/account/tasks.h"
#include "store/writer.h"
#include "unwind/cursor.h"

/* Returns whether the input was understood, which every seed must be. */
typedef bool FuzzTarget(Span input);

// clang-format off
#define FUZZ_TARGETS(X) \
    X(folded) X(pprof) X(perf_data) \
    X(jitdump) X(perf_map) X(ready_to_run) X(elf) X(line_table) \
    X(eh_frame) X(scanner) X(go_table) \
    X(perf_ring) X(agent_ring) X(calls) X(heap) X(mpi) X(regions) \
    X(blocks) X(cluster)
// clang-format on

#define FUZZ_DECLARE(name) FuzzTarget fuzz_##name;
FUZZ_TARGETS(FUZZ_DECLARE)

/* Readies the process for that target, or exits with the list of targets. Without `checks_all`,
 * only some inputs have their result written and opened, since that is slow. */
FuzzTarget *fuzz_start(const char *name, bool checks_all);

/* Takes what precedes the next "@@@@", and that mark. A part can so grow without moving others. */
Span fuzz_next_part(Cursor *input);

/* The same, in an allocation of its own, so that the sanitizer sees a read past either end. */
GBytes *fuzz_copy_part(Cursor *input);
Span fuzz_span(GBytes *bytes, uint64_t address);

/* One of a few ids that no process can have, so that no input makes Dwell look at one. */
pid_t fuzz_task_id(int64_t said);

/* Whether this input is one whose result is to be written and opened. */
bool fuzz_is_checked(Span input);

/* For the others: a writer that has failed, and so drops its rows. It is not the caller's to free.
 */
StoreWriter *fuzz_sink(void);

/* Whatever Dwell writes, it must be able to read: the second aborts if it cannot. */
StoreWriter *fuzz_new_result(void);
void fuzz_check_result(StoreWriter *writer);

/* A recorder with no program, which began a second ago. */
typedef struct {
    Profile profile;
    Tasks tasks;
    bool is_checked;
} FuzzRecorder;

void fuzz_recorder_init(FuzzRecorder *recorder, Span input, Analyses analyses, bool sees_switches);

/* Once all is settled: checks the result. */
void fuzz_recorder_store(FuzzRecorder *recorder);
void fuzz_recorder_deinit(FuzzRecorder *recorder);
