/* Turns the kernel's call chains into frames, where they can be named and that is worth its cost.
 *
 * Every program is sampled in the kernel a few times, in exec and exit. That is no reason to keep a
 * brief one's summary waiting for the kernel's symbols. So the first chains are put off, and a
 * result has the frames of all its samples or of none. */
#pragma once

#include "record/kernel/perf_rings.h"
#include "record/profile.h"

enum {
    KERNEL_FRAME_LIMIT = 256,
    KERNEL_CHAINS_NOT_WORTH_A_WAIT = 10,
};

typedef struct {
    guint sample; /* its index in the batch */
    size_t count;
    CodeLocation frames[KERNEL_FRAME_LIMIT];
} DeferredChain;

/* Set `profile`; the rest starts as zero. */
typedef struct {
    Profile *profile;
    enum {
        KERNEL_NAMES_UNASKED,
        KERNEL_NAMES_COMING,
        KERNEL_NAMES_HIDDEN,
    } names;
    int64_t chains_seen;
    CodeLocation frames[KERNEL_FRAME_LIMIT];
    DeferredChain deferred[KERNEL_CHAINS_NOT_WORTH_A_WAIT];
    size_t deferred_count;
} KernelFrames;

/* Has frames kept, even if the result must wait for their names. Returns false, with a warning, if
 * they can have none. */
bool kernel_frames_insist(KernelFrames *kernel);

/* Puts the frames of a sample's chain into `frames`, innermost first, and returns how many. */
size_t kernel_frames_read(KernelFrames *kernel, const PerfRecord *sample, Cursor chain);

/* One of these comes before the sample's stack is made. The first may take its frames away for now,
 * and so is only for the sample that the profile gets next. */
void kernel_frames_defer(KernelFrames *kernel, Sample *sample);
void kernel_frames_keep(KernelFrames *kernel, Sample *sample);

/* Where two of the kernel's functions are. A range is empty if there is no such name. */
typedef struct {
    KernelRange first, second;
} KernelFunctions;

KernelFunctions kernel_frames_locate(const KernelFrames *kernel, const char *first,
                                     const char *second);

/* How many of a sample's kernel frames there are up to the outermost in either function, or 0. */
size_t kernel_frames_within(const Sample *sample, KernelFunctions functions);

/* Before each batch is taken. */
void kernel_frames_settle(KernelFrames *kernel, int64_t now_ns, bool last);
