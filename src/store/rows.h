/* What a result holds, as its writer and reader both see it. docs/result-format.md has the tables.
 * Ids count from 1, and 0 is "none". Times are nanoseconds since the recording began. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "store/call_rows.h"
#include "store/code_rows.h"
#include "store/counter_rows.h"
#include "store/heap_rows.h"
#include "store/mpi_rows.h"
#include "store/system_rows.h"

/* Stand-ins for what is not the program's code. Each is a module with one function of that name. */
#define STORE_NOT_SAMPLED "[not sampled]" /* a stack of its own: time that no sample saw */
#define STORE_TRUNCATED "[truncated]"     /* the root of a stack whose outer frames are missing */
#define STORE_KERNEL "[kernel]"           /* between the user's frames and the kernel's */
#define STORE_NO_STACK "[no stack]"   /* a stack of its own: waits or I/O whose caller is unknown */
#define STORE_ANONYMOUS "[anonymous]" /* the module of code that was made at run time */

#define STORE_UNKNOWN (-1)

typedef struct {
    const char *command;        /* quoted as for a shell */
    const char *program;        /* its short name */
    const char *started_at;     /* ISO 8601 */
    const char *machine;        /* system, release and processor, as uname gives them */
    const char *sampler;        /* "kernel", "agent" or "ptrace" */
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
    const char *analyses;       /* those recorded, with commas: "hotspots,threading,io" */
    const char *wait_source;    /* "hooks" or "tracepoints"; NULL if waits and I/O were not seen */
    int64_t usable_millicpus;   /* by affinity and cgroup quota; 1000 for each whole CPU */
    int64_t stolen_ns;          /* by a hypervisor, from the whole machine, during the recording */
    int64_t machine_busy_ns;    /* the whole machine's CPU time meanwhile, without the stolen */
    int64_t major_faults;       /* by rusage, where that is known */
    int64_t unsampled_programs; /* that the agent could not enter; a warning says why */
    int64_t thread_states;      /* 1 if StoreSpans were recorded */
    int64_t heap_sample_bytes;  /* the mean distance between the heap's samples; 0 if it is exact */
    int64_t dropped_call_spans; /* timed calls that are in the totals, but not on the timeline */
    const char *processor;      /* its model's name, or NULL */
    int64_t vector_bits;        /* of the widest vectors on which it does floating-point work */
    const char *pipeline_models; /* of top-down level 1, for each PMU: "cpu=zen4", with commas */
    const char *cgroup;          /* the folder of the control group that was recorded, or NULL */
    int64_t recorder_pid;        /* Dwell's own, where the scope takes it in */
    const char *scope;           /* "system" or "cgroup"; NULL if a program was recorded */
    int64_t trace_budget;        /* the most StoreMpiSteps that a rank may keep */
    /* In a result whose steps have been matched, and else unknown: the sends and receives
     * whose other half is missing, and the messages that seemed to arrive before they were sent. */
    int64_t unmatched_messages;
    int64_t early_messages;
    /* Another tool's recording. Its grade is "sampled" if it held times, and else "estimated". */
    const char *imported_format; /* "perf.data", "pprof" or "folded"; NULL if Dwell recorded it */
    const char *imported_from;   /* the file's name */
    const char *call_graph;      /* how perf took stacks: "none", "fp", "dwarf" or "lbr" */
    const char *runtime_support; /* "Python 3.12: perf map", with "; " between; or NULL */
} StoreRun;

/* One program image: a process that calls exec goes on in a new row with the same pid. */
typedef struct {
    uint32_t id;
    uint32_t parent_id;
    int32_t pid;
    const char *name;
    int64_t start_ns;
    int64_t end_ns; /* STORE_UNKNOWN if no end was seen */
    uint32_t
        node_id; /* in a result of several nodes, where only the two together tell a pid; or 0 */
} StoreProcess;

/* The numbers are part of the format. */
typedef enum {
    STORE_STATE_UNKNOWN,
    STORE_STATE_RUNNING,
    STORE_STATE_READY,
    STORE_STATE_BLOCKED,
    STORE_STATES,
} StoreState;

typedef struct {
    uint32_t id;
    uint32_t process_id;
    int32_t tid;
    const char *name;
    int64_t start_ns;
    int64_t end_ns;      /* STORE_UNKNOWN if no end was seen */
    uint32_t creator_id; /* the thread that started it, forked it, or became it by exec */
    /* So far. Its CPU time and these two make up its life. STORE_UNKNOWN if they cannot be told. */
    int64_t ready_ns;
    int64_t blocked_ns;
    /* While it is being recorded: the state in which it has been since its last StoreSpan. */
    StoreState state;
    int64_t state_since_ns;
} StoreThread;

/* A stretch of a thread's life, with its time in each state. Those times make up its length. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    int64_t ns[STORE_STATES];
    uint32_t thread_id;
} StoreSpan;

/* How well the usable CPUs were used. A thread that spins in a wait does not count as running. */
typedef enum {
    STORE_BIN_NONE,  /* not recorded: without -a threading, and for time that no thread measured */
    STORE_BIN_IDLE,  /* no thread running */
    STORE_BIN_POOR,  /* up to 50% of the CPUs */
    STORE_BIN_OK,    /* up to 85% */
    STORE_BIN_IDEAL, /* up to all of them */
    STORE_BIN_OVER,  /* more threads running or ready than there are CPUs */
    STORE_BIN_SPIN,  /* only for CPU time: spent inside a wait */
    STORE_BINS,
} StoreBin;

/* The bin of so many running threads, where no more want to run than there are CPUs. */
static inline StoreBin store_bin_of(int64_t running, int64_t usable_millicpus)
{
    if (running == 0)
        return STORE_BIN_IDLE;
    if (running * 1000 * 100 <= usable_millicpus * 50)
        return STORE_BIN_POOR;
    return running * 1000 * 100 <= usable_millicpus * 85 ? STORE_BIN_OK : STORE_BIN_IDEAL;
}

typedef struct {
    uint32_t id;
    const char *name;
    const char *path;
    const char *build_id;
    /* "dwarf", "symbols", "exports", "kallsyms", "jit" or "none"; NULL for a stand-in */
    const char *names;
    const char *debug_path;
    const char *problem; /* why the file or its debug data could not be used */
    const char *remedy;  /* how to get the missing names or lines */
} StoreModule;

/* The kernel itself, or code that was loaded into it: such a module has STORE_KERNEL as its path.
 */
static inline bool store_module_is_kernel(const StoreModule *module)
{
    return strcmp(module->name, STORE_KERNEL) == 0 ||
           (module->path && strcmp(module->path, STORE_KERNEL) == 0);
}

/* Code that was made at run time, with or without a name. */
static inline bool store_module_is_generated(const StoreModule *module)
{
    return (module->names && strcmp(module->names, "jit") == 0) ||
           (module->name && strcmp(module->name, STORE_ANONYMOUS) == 0);
}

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
 * is [not sampled] or [hard interrupt]. Thread 0 has what the kernel charged beyond all that the
 * threads measured. */
typedef struct {
    int64_t time_ns;
    int64_t cpu_ns;
    uint32_t thread_id;
    uint32_t stack_id;
    bool is_sample;
    uint8_t bin; /* a StoreBin, at that moment */
} StoreSample;

/* The samples between two times, inclusive, that have one location are to have another. */
typedef struct {
    uint32_t location_id;
    uint32_t right_location_id;
    int64_t first_ns;
    int64_t last_ns;
} StoreCorrection;

/* Between `start_ns` and `end_ns`, `running` threads were at work for `elapsed_ns` in all.
 * The interval is one of the recorder's slices of about 10 ms, which several rows share. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    int64_t elapsed_ns;
    uint32_t running;
    uint8_t bin; /* a StoreBin */
} StoreConcurrency;

/* Something that threads wait on, or read and write. */
typedef struct {
    uint32_t id;
    uint32_t process_id; /* 0 for files, pipes and sockets, which processes share */
    /* "mutex", "rwlock", "spinlock", "condition", "semaphore", "barrier", "futex", "omp-critical",
     * "omp-lock", "omp-barrier" (one for each parallel region in the code); or "file", "pipe",
     * "socket", "terminal" */
    const char *kind;
    const char *name;  /* a variable ("ledger_lock", "bank+0x28"), a path or an address; or NULL */
    uint64_t address;  /* of the first, if it stands for several */
    int64_t instances; /* past a limit, objects from one place in the code are merged */
    uint32_t
        origin_stack_id;   /* where it was made (one frame), a region's code, or its first wait */
    bool origin_is_making; /* rather than its first wait */
    /* For a parallel region: how often it ran, for how long, and that times its threads. */
    int64_t runs;
    int64_t elapsed_ns;
    int64_t thread_ns;
} StoreObject;

/* A thread's wait, from `start_ns` to `end_ns`. A wait during which the lock had several holders is
 * several rows with the same times, which share out `wait_ns`; only the last has `count` and waker.
 * Waits whose detail was dropped are one [no stack] row with a greater count, whose times are
 * equal. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    int64_t wait_ns; /* less than the length, where part of that was work */
    int64_t count;
    /* A literal: "lock", "condition", "semaphore", "barrier", "futex", "parked", "join", "sleep",
     * "signal", "child", "poll", "file", "pipe", "socket", "terminal"; or "other", with [no stack],
     * for blocked time that no hook saw. */
    const char *reason;
    uint32_t thread_id;
    uint32_t stack_id; /* its leaf is the caller of the C library's function */
    uint32_t object_id;
    /* Who held the lock, signalled, came last to the barrier, or was joined; and where it released
     * or signalled or, in a wait that never ended, where it was itself waiting. */
    uint32_t holder_thread_id;
    uint32_t holder_stack_id;
    /* The thread that ended the wait, and when it did: at an unlock, say, or by its own end.
     * 0 if that was a time-out or the outside world. */
    uint32_t waker_thread_id;
    int64_t woken_ns;
    bool unfinished; /* the process or the recording ended first */
} StoreWait;

/* The wait that a thread is in, while it is being recorded. It replaces the thread's last. */
typedef struct {
    int64_t start_ns;
    const char *reason; /* NULL if the thread waits no longer */
    uint32_t thread_id;
    uint32_t stack_id;
    uint32_t object_id;
    uint32_t holder_thread_id;
} StoreOpenWait;

/* What one thread did with one file from one stack, in the time up to `time_ns` since the last row.
 */
typedef struct {
    int64_t time_ns;
    uint32_t thread_id;
    uint32_t stack_id;
    uint32_t object_id;
    int64_t reads, read_bytes;
    int64_t writes, written_bytes;
    int64_t other_calls; /* open, fsync, connect and the like */
    int64_t wait_ns;
    int64_t major_faults;
} StoreIo;
