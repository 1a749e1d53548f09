/* Names code that was made at run time, from the perf maps and jitdump files that the recorded
 * processes left behind. Times are the recording's own. */
#pragma once

#include "import/perf/origin.h"
#include "record/profile.h"

typedef struct GeneratedCode GeneratedCode;

/* `has_dumps_clock` if the records are timed by CLOCK_MONOTONIC, as a jitdump's are. What it puts
 * in batches must not be used once it is freed. */
GeneratedCode *generated_code_new(Profile *profile, const Origin *origin, bool has_dumps_clock);
void generated_code_free(GeneratedCode *generated);

/* A process starts a program: by exec, with a `parent` of 0, or as a fork that has its code. */
void generated_code_begin(GeneratedCode *generated, pid_t pid, pid_t parent);
void generated_code_note_mapping(GeneratedCode *generated, pid_t pid, const char *path);

/* Replaces each of the frames that is a bare address with the location of what lay there. */
void generated_code_locate(GeneratedCode *generated, pid_t pid, CodeLocation *frames, size_t count,
                           int64_t time_ns);
