/* What a result holds, as its writer and reader both see it. docs/result-format.md has the tables.
 * Ids count from 1, and 0 is "none". Times are nanoseconds since the recording began. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Stand-ins for what is not the program's code. Each is a module with one function of that name. */
#define STORE_NOT_SAMPLED "[not sampled]" /* a stack of its own: time that no sample saw */
#define STORE_TRUNCATED "[truncated]"     /* the root of a stack whose outer frames are missing */
#define STORE_KERNEL "[kernel]"           /* the leaf of a sample taken inside the kernel */

#define STORE_UNKNOWN (-1)

typedef struct {
    const char *command;        /* quoted as for a shell */
    const char *program;        /* its short name */
    const char *started_at;     /* ISO 8601 */
    const char *machine;        /* system, release and processor, as uname gives them */
    const char *sampler;        /* "kernel" or "agent" */
    const char *cpu_time_grade; /* "precise" or "timer" */
    const char *perf_denial;    /* why perf events could not be used, or NULL */
    const char *perf_remedy;    /* the command that would allow them, or NULL */
    int64_t cpus;
    int64_t frequency;   /* samples per CPU second, as asked */
    int64_t stack_bytes; /* how much of each stack the kernel sampler copied; 0 for the agent */
    int64_t frame_limit; /* the deepest stack that is kept whole */
    int64_t sees_kernel; /* 1 if time in the kernel is sampled, 0 if it is [not sampled] */
    int64_t attached;    /* 1 for a process that was already running */
    int64_t finished;    /* 0 if the recorder is still at work, or died, or ran out of disk */
    int64_t delay_ns;    /* skipped before the recording began */
    int64_t elapsed_ns;  /* so far, in a result that is not finished */
    int64_t lost_samples;
    int64_t out_of_stack_samples; /* truncated because the copy or the frame limit was too small */
    int64_t exit_status;          /* as a shell gives it; STORE_UNKNOWN if no exit was seen */
    int64_t exit_signal;          /* 0 unless a signal ended the program */
    /* What the kernel charged; STORE_UNKNOWN unless the recording spans the program's life. */
    int64_t rusage_user_ns;
    int64_t rusage_system_ns;
} StoreRun;

/* One program image: a process that calls exec goes on in a new row with the same pid. */
typedef struct {
    uint32_t id;
    uint32_t parent_id;
    int32_t pid;
    const char *name;
    int64_t start_ns;
    int64_t end_ns; /* STORE_UNKNOWN if no end was seen */
} StoreProcess;

typedef struct {
    uint32_t id;
    uint32_t process_id;
    int32_t tid;
    const char *name;
    int64_t start_ns;
    int64_t end_ns; /* STORE_UNKNOWN if no end was seen */
} StoreThread;

typedef struct {
    uint32_t id;
    const char *name;
    const char *path;
    const char *build_id;
    const char *names; /* "dwarf", "symbols", "exports" or "none"; NULL for a stand-in */
    const char *debug_path;
    const char *problem; /* why the file or its debug data could not be used */
    const char *remedy;  /* how to get the missing names or lines */
} StoreModule;

/* One function at a location. The first five fields identify the function within its module. */
typedef struct {
    const char *function;
    const char *signature;
    const char *function_file;
    uint32_t function_line;
    bool unnamed; /* `function` is made up, as in "libfoo.so+0x1230" */
    const char *file;
    uint32_t line;
} StoreFrame;

/* CPU time that one thread spent in one stack, up to `time_ns`. It is one sample, unless the stack
 * is [not sampled]. Thread 0 has what the kernel charged beyond all that the threads measured. */
typedef struct {
    int64_t time_ns;
    int64_t cpu_ns;
    uint32_t thread_id;
    uint32_t stack_id;
    bool is_sample;
} StoreSample;
