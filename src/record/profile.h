/* The recording as it grows: both samplers report to this. Times are CLOCK_MONOTONIC's. */
#pragma once

#include "record/stack_tree.h"
#include "unwind/unwind.h"

typedef struct Jit Jit;

typedef struct Profile {
    Modules *modules;
    StackTree *stacks;
    Jit *jit;
    Batch *batch;
    StoreRun run;
    int64_t start_ns; /* what happens outside these two is not kept */
    int64_t end_ns;
    int64_t paused_ns; /* nor are samples between these two, the latest pause */
    int64_t resumed_ns;
    int64_t earlier_pauses_ns;
    GArray *gaps;          /* the result's clock stands still in these */
    bool is_held;          /* the present is one, and nothing is kept */
    int64_t cpu_ns;        /* all that has been kept */
    int64_t paused_cpu_ns; /* all that the program's own pauses have left out */
    uint32_t objects_made; /* the last StoreObject id */
    bool holds_samples;    /* back from all but the last batch, since their stacks may change */
    const char *runtime_folder; /* where runtimes write what names their code; or NULL */
} Profile;

typedef struct {
    uint32_t thread_id;
    GArray *trail;
    int64_t time_ns;
    int64_t cpu_ns;
    const CodeLocation *frames; /* innermost first */
    UnwindResult unwound;
    bool in_kernel;
    bool is_in_trap;                   /* of a watchpoint, and so Dwell's time */
    KernelStandIn entered_by;          /* an interrupt has no frames of the user's */
    const CodeLocation *kernel_frames; /* innermost first */
    size_t kernel_frame_count;
    StoreBin bin;
} Sample;

void profile_init(Profile *profile);
void profile_deinit(Profile *profile);

bool profile_covers(const Profile *profile, int64_t time_ns);
bool profile_is_paused(const Profile *profile, int64_t time_ns);

/* Begins or ends a pause. Returns whether that changed anything. */
bool profile_pause(Profile *profile, bool is_paused, int64_t now_ns);

/* A time as the result has it: from the start of the recording, within it and without its
 * gaps; and the way back. */
int64_t profile_time(const Profile *profile, int64_t time_ns);
int64_t profile_clock_time(const Profile *profile, int64_t result_ns);

/* The stack of these frames, innermost first; [no stack] if there are none. */
uint32_t profile_stack(Profile *profile, const CodeLocation *frames, UnwindResult unwound,
                       GArray *trail);

/* A stack with more frames at its inner end. They are innermost first. */
uint32_t profile_stack_under(Profile *profile, uint32_t stack_id, const CodeLocation *frames,
                             size_t count);

/* What the kernel does for one of Dwell's probes is the probe's own time. */
bool sample_ends_in_kernel(const Sample *sample);

/* The stack of a sample, whose time and weight do not matter. */
uint32_t profile_sample_stack(Profile *profile, const Sample *sample);

/* These return how much CPU time was kept. The second sets the entry's stack. */
int64_t profile_add_sample(Profile *profile, const Sample *sample);
int64_t profile_add_unsampled(Profile *profile, StoreSample entry);

/* Takes up to `cpu_ns` out of the batch's [not sampled] time, of one thread or, for 0, of any.
 * That is where stolen time lands, since it holds samples up. Returns how much it took. */
int64_t profile_take_back(Profile *profile, uint32_t thread_id, int64_t cpu_ns);

/* Replaces any earlier warning on the topic, which must be a literal. */
G_GNUC_PRINTF(3, 4) void profile_warn(Profile *profile, const char *topic, const char *format, ...);

/* All that is new since the last call. */
Batch *profile_take_batch(Profile *profile, int64_t now_ns);
