/* Turns the kernel's call chains into frames, where they can be named and that is worth its cost.
 */
#pragma once

#include "record/kernel/perf_rings.h"
#include "record/profile.h"

enum {
    KERNEL_FRAME_LIMIT = 256,
};

/* Set `profile`; the rest starts as zero. */
typedef struct {
    Profile *profile;
    enum {
        KERNEL_NAMES_UNASKED,
        KERNEL_NAMES_COMING,
        KERNEL_NAMES_HIDDEN,
    } names;
    bool is_worth_a_wait;
    int64_t chains_seen;
    CodeLocation frames[KERNEL_FRAME_LIMIT];
} KernelFrames;

/* Has frames kept from now on, even if the result must wait for their names. Returns false, with a
 * warning, if they can have none. */
bool kernel_frames_insist(KernelFrames *kernel);

/* Puts the frames of a sample's chain into `frames`, innermost first, and returns how many. */
size_t kernel_frames_read(KernelFrames *kernel, const PerfRecord *sample, Cursor chain);
