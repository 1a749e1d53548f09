/* Names for code that is made at run time, from each process's perf maps and jitdump files. No file
 * is sought until a process has made such code. Times are CLOCK_MONOTONIC's. */
#pragma once

#include "record/profile.h"
#include "wire/interpreter.h"

/* A location of module 0 with this bit has a number of the recorder's in place of its address. */
#define LOCATION_GENERATED (1ULL << 61)

/* One program in one process. Its names are final once the last reference is dropped. */
typedef struct JitProcess JitProcess;

/* What it puts in batches must not be used once it is freed. */
Jit *jit_new(Profile *profile);
void jit_free(Jit *jit);

/* Puts names that came late in the profile's batch; `last` if nothing will follow. */
void jit_settle(Jit *jit, bool last);

/* The ids are those of a TaskId. */
JitProcess *jit_process_new(Jit *jit, uint32_t namespace, pid_t id);
JitProcess *jit_process_ref(JitProcess *process);
void jit_process_unref(JitProcess *process);

/* Where its start was seen: by exec, or by a fork of `parent`, whose code it then has. */
void jit_process_begin(JitProcess *process, JitProcess *parent, int64_t time_ns);
void jit_process_end(JitProcess *process, int64_t time_ns);

/* It has mapped code, from a file or not. */
void jit_process_note_mapping(JitProcess *process, const MappedFile *file, uint64_t size,
                              uint64_t offset);

/* For the unwinder, as far as its files have been read. */
WireInterpreter jit_process_interpreter(const JitProcess *process);

/* Replaces each of the frames that is a bare address with the location of what lay there then.
 * JIT_NOW is for a stack whose time is not known. */
#define JIT_NOW INT64_MAX
void jit_process_locate(JitProcess *process, CodeLocation *frames, size_t count, int64_t time_ns);
