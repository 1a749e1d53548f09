#include "record/kernel/kernel_frames.h"

#include "record/clock.h"

#define AGE_WORTH_A_WAIT_NS (100 * NS_PER_MS)

static void restore_deferred(KernelFrames *kernel)
{
    Profile *profile = kernel->profile;
    for (size_t i = 0; i < kernel->deferred_count; i++) {
        const DeferredChain *chain = &kernel->deferred[i];
        StoreSample *sample = &g_array_index(profile->batch->samples, StoreSample, chain->sample);
        sample->stack_id =
            profile_stack_under(profile, sample->stack_id, chain->frames, chain->count);
    }
}

/* Returns why there can be no names, or NULL. */
static char *ask_for_names(KernelFrames *kernel)
{
    char *denial = kernel_symbols_denial();
    if (!denial && kernel->names == KERNEL_NAMES_UNASKED) {
        KernelSymbols *symbols = modules_kernel_symbols(kernel->profile->modules);
        /* The reading would be among the hottest things in a recording of the machine. */
        if (kernel->profile->run.scope)
            kernel_symbols_read_all(symbols);
        else
            kernel_symbols_prefetch(symbols);
        restore_deferred(kernel);
    }
    kernel->deferred_count = 0;
    kernel->profile->holds_samples = false;
    kernel->names = denial ? KERNEL_NAMES_HIDDEN : KERNEL_NAMES_COMING;
    return denial;
}

bool kernel_frames_insist(KernelFrames *kernel)
{
    g_autofree char *denial = ask_for_names(kernel);
    if (denial)
        profile_warn(kernel->profile, "kernel-names",
                     "Time in the kernel stands under " STORE_KERNEL ", without its functions: %s",
                     denial);
    return !denial;
}

size_t kernel_frames_read(KernelFrames *kernel, const PerfRecord *sample, Cursor chain)
{
    if (kernel->chains_seen++ == KERNEL_CHAINS_NOT_WORTH_A_WAIT)
        kernel_frames_insist(kernel);
    if (kernel->names == KERNEL_NAMES_HIDDEN)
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

void kernel_frames_defer(KernelFrames *kernel, Sample *sample)
{
    if (kernel->names != KERNEL_NAMES_UNASKED || sample->kernel_frame_count == 0 ||
        !sample_ends_in_kernel(sample))
        return;
    DeferredChain *chain = &kernel->deferred[kernel->deferred_count++];
    chain->sample = kernel->profile->batch->samples->len;
    chain->count = sample->kernel_frame_count;
    memcpy(chain->frames, sample->kernel_frames, chain->count * sizeof *chain->frames);
    sample->kernel_frame_count = 0;
    kernel->profile->holds_samples = true;
}

void kernel_frames_keep(KernelFrames *kernel, Sample *sample)
{
    if (kernel->names == KERNEL_NAMES_UNASKED && sample->kernel_frame_count > 0 &&
        !kernel_frames_insist(kernel))
        sample->kernel_frame_count = 0;
}

KernelFunctions kernel_frames_locate(const KernelFrames *kernel, const char *first,
                                     const char *second)
{
    if (kernel->names != KERNEL_NAMES_COMING)
        return (KernelFunctions){0};
    KernelSymbols *symbols = modules_kernel_symbols(kernel->profile->modules);
    return (KernelFunctions){kernel_symbols_range(symbols, first),
                             kernel_symbols_range(symbols, second)};
}

static bool is_in(KernelRange range, CodeLocation frame)
{
    uint64_t address = kernel_location_address(frame);
    return address >= range.start && address < range.end;
}

size_t kernel_frames_within(const Sample *sample, KernelFunctions functions)
{
    size_t count = sample->kernel_frame_count;
    while (count > 0 && !is_in(functions.first, sample->kernel_frames[count - 1]) &&
           !is_in(functions.second, sample->kernel_frames[count - 1]))
        count--;
    return count;
}

void kernel_frames_settle(KernelFrames *kernel, int64_t now_ns, bool last)
{
    if (!last && kernel->deferred_count > 0 &&
        profile_time(kernel->profile, now_ns) > AGE_WORTH_A_WAIT_NS)
        g_free(ask_for_names(kernel));
}
