#include "record/kernel/kernel_frames.h"

#include "record/clock.h"

/* Every program is sampled in the kernel a few times, in exec and exit. That is no reason to keep
 * its summary waiting for the kernel's symbols. A longer run reads them on the way, in case. */
#define CHAINS_NOT_WORTH_A_WAIT 10
#define AGE_WORTH_A_PREFETCH_NS (100 * NS_PER_MS)

/* Returns why there can be no names, or NULL. */
static char *ask_for_names(KernelFrames *kernel)
{
    char *denial = kernel_symbols_denial();
    if (!denial && kernel->names == KERNEL_NAMES_UNASKED)
        kernel_symbols_prefetch(modules_kernel_symbols(kernel->profile->modules));
    kernel->names = denial ? KERNEL_NAMES_HIDDEN : KERNEL_NAMES_COMING;
    return denial;
}

bool kernel_frames_insist(KernelFrames *kernel)
{
    kernel->is_worth_a_wait = true;
    g_autofree char *denial = ask_for_names(kernel);
    if (denial)
        profile_warn(kernel->profile, "kernel-names",
                     "Time in the kernel stands under " STORE_KERNEL ", without its functions: %s",
                     denial);
    return !denial;
}

static bool keeps_frames(KernelFrames *kernel, int64_t time_ns)
{
    if (++kernel->chains_seen > CHAINS_NOT_WORTH_A_WAIT && !kernel->is_worth_a_wait)
        kernel_frames_insist(kernel);
    if (kernel->names == KERNEL_NAMES_UNASKED &&
        profile_time(kernel->profile, time_ns) > AGE_WORTH_A_PREFETCH_NS)
        g_free(ask_for_names(kernel));
    return kernel->names == KERNEL_NAMES_COMING &&
           (kernel->is_worth_a_wait ||
            kernel_symbols_are_ready(modules_kernel_symbols(kernel->profile->modules)));
}

size_t kernel_frames_read(KernelFrames *kernel, const PerfRecord *sample, Cursor chain)
{
    if (!keeps_frames(kernel, (int64_t)sample->stamp.time_ns))
        return 0;
    unsigned generation =
        kernel_symbols_generation(modules_kernel_symbols(kernel->profile->modules));
    size_t count = 0;
    while (chain.rest.size > 0 && count < KERNEL_FRAME_LIMIT) {
        uint64_t address = cursor_unsigned(&chain, sizeof address);
        /* A precise event knows its instruction better than the chain does. */
        uint64_t within = count == 0 ? perf_sample_address(sample) : address - 1;
        if (address < (uint64_t)PERF_CONTEXT_MAX && is_kernel_address(within))
            kernel->frames[count++] = kernel_location_make(within, generation);
    }
    return count;
}
