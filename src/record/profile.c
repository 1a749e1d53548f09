#include "record/profile.h"

#include "record/clock.h"
#include "record/gaps.h"
#include "record/jit/jit.h"
#include "store/format.h"

void profile_init(Profile *profile)
{
    *profile = (Profile){
        .modules = modules_new(),
        .batch = batch_new(),
        .run = {.frame_limit = UNWIND_FRAME_LIMIT,
                .exit_status = STORE_UNKNOWN,
                .stolen_ns = STORE_UNKNOWN,
                .machine_busy_ns = STORE_UNKNOWN,
                .recorder_pid = STORE_UNKNOWN,
                .unmatched_messages = STORE_UNKNOWN,
                .early_messages = STORE_UNKNOWN,
                .major_faults = STORE_UNKNOWN,
                .rusage_user_ns = STORE_UNKNOWN,
                .rusage_system_ns = STORE_UNKNOWN},
        .end_ns = INT64_MAX,
        .gaps = gaps_new(),
    };
    profile->stacks = stack_tree_new(profile->modules, STACK_TREE_LIMIT);
    profile->jit = jit_new(profile);
}

void profile_deinit(Profile *profile)
{
    g_array_unref(profile->gaps);
    jit_free(profile->jit);
    batch_free(profile->batch);
    stack_tree_free(profile->stacks);
    modules_free(profile->modules);
}

bool profile_covers(const Profile *profile, int64_t time_ns)
{
    return time_ns >= profile->start_ns && time_ns <= profile->end_ns && !profile->is_held &&
           !profile_is_paused(profile, time_ns);
}

bool profile_is_paused(const Profile *profile, int64_t time_ns)
{
    return time_ns >= profile->paused_ns && time_ns < profile->resumed_ns;
}

static int64_t all_pauses_ns(const Profile *profile, int64_t now_ns)
{
    return profile->earlier_pauses_ns + profile_time(profile, MIN(profile->resumed_ns, now_ns)) -
           profile_time(profile, profile->paused_ns);
}

bool profile_pause(Profile *profile, bool is_paused, int64_t now_ns)
{
    if (is_paused == (profile->resumed_ns == INT64_MAX))
        return false;
    if (is_paused) {
        profile->earlier_pauses_ns = all_pauses_ns(profile, now_ns);
        profile->paused_ns = now_ns;
    }
    profile->resumed_ns = is_paused ? INT64_MAX : now_ns;
    return true;
}

int64_t profile_time(const Profile *profile, int64_t time_ns)
{
    return MAX(gaps_remove(profile->gaps, MIN(time_ns, profile->end_ns)) - profile->start_ns, 0);
}

int64_t profile_clock_time(const Profile *profile, int64_t result_ns)
{
    return gaps_restore(profile->gaps, profile->start_ns + result_ns);
}

static uint32_t stand_in(Profile *profile, uint32_t parent_id, uint32_t module_id)
{
    return stack_tree_child(profile->stacks, profile->batch, parent_id,
                            location_make(module_id, 0));
}

uint32_t profile_stack(Profile *profile, const CodeLocation *frames, UnwindResult unwound,
                       GArray *trail)
{
    if (unwound.count == 0)
        return stand_in(profile, 0, MODULE_NO_STACK);
    uint32_t root = unwound.end == UNWIND_COMPLETE ? 0 : stand_in(profile, 0, MODULE_TRUNCATED);
    return stack_tree_descend(profile->stacks, profile->batch, root, frames, unwound.count, trail);
}

uint32_t profile_stack_under(Profile *profile, uint32_t stack_id, const CodeLocation *frames,
                             size_t count)
{
    while (count-- > 0)
        stack_id = stack_tree_child(profile->stacks, profile->batch, stack_id, frames[count]);
    return stack_id;
}

static int64_t add(Profile *profile, StoreSample entry)
{
    entry.time_ns = profile_time(profile, entry.time_ns);
    /* The interval that ends here may have begun in the part that was skipped. */
    if (profile->run.delay_ns > 0)
        entry.cpu_ns = MIN(entry.cpu_ns, entry.time_ns);
    /* Clocks that the program scribbled on must not add up to more than a result can hold. */
    entry.cpu_ns = MIN(entry.cpu_ns, STORE_LARGEST_AMOUNT / 2 - profile->cpu_ns);
    profile->cpu_ns += entry.cpu_ns;
    g_array_append_val(profile->batch->samples, entry);
    return entry.cpu_ns;
}

/* In the middle of exec or exit there is no user code to have called the kernel. */
static bool is_truncated(const Sample *sample)
{
    bool only_kernel = sample->in_kernel && sample->unwound.count == 0;
    return sample->unwound.end != UNWIND_COMPLETE && !only_kernel;
}

static uint32_t kernel_stack(Profile *profile, uint32_t caller_id, const Sample *sample)
{
    uint32_t stack_id = stand_in(profile, caller_id, MODULE_KERNEL);
    if (sample->entered_by != KERNEL_ENTRY)
        stack_id = stack_tree_child(profile->stacks, profile->batch, stack_id,
                                    location_make(MODULE_KERNEL, sample->entered_by));
    return profile_stack_under(profile, stack_id, sample->kernel_frames,
                               sample->kernel_frame_count);
}

bool sample_ends_in_kernel(const Sample *sample)
{
    return sample->in_kernel && (sample->unwound.count == 0 || sample->frames[0] != LOCATION_PROBE);
}

uint32_t profile_sample_stack(Profile *profile, const Sample *sample)
{
    uint32_t stack_id = is_truncated(sample) ? stand_in(profile, 0, MODULE_TRUNCATED) : 0;
    stack_id = stack_tree_descend(profile->stacks, profile->batch, stack_id, sample->frames,
                                  sample->unwound.count, sample->trail);
    if (sample->is_in_trap)
        return stand_in(profile, stack_id, MODULE_PROBE);
    if (sample_ends_in_kernel(sample))
        return kernel_stack(profile, stack_id, sample);
    return sample->unwound.count == 0 ? stand_in(profile, stack_id, MODULE_ANONYMOUS) : stack_id;
}

int64_t profile_add_sample(Profile *profile, const Sample *sample)
{
    if (!profile_covers(profile, sample->time_ns))
        return 0;
    profile->run.out_of_stack_samples +=
        is_truncated(sample) && sample->unwound.end == UNWIND_OUT_OF_STACK;
    bool is_timed = sample->entered_by == KERNEL_HARD_INTERRUPT;
    return add(profile,
               (StoreSample){sample->time_ns, sample->cpu_ns, sample->thread_id,
                             profile_sample_stack(profile, sample), !is_timed, sample->bin});
}

int64_t profile_add_unsampled(Profile *profile, StoreSample entry)
{
    if (entry.cpu_ns <= 0 || !profile_covers(profile, entry.time_ns))
        return 0;
    entry.stack_id = stand_in(profile, 0, MODULE_NOT_SAMPLED);
    return add(profile, entry);
}

int64_t profile_take_back(Profile *profile, uint32_t thread_id, int64_t cpu_ns)
{
    GArray *entries = profile->batch->samples;
    int64_t taken_ns = 0;
    for (guint i = 0; i < entries->len && taken_ns < cpu_ns; i++) {
        StoreSample *entry = &g_array_index(entries, StoreSample, i);
        if (entry->is_sample || (thread_id != 0 && entry->thread_id != thread_id))
            continue;
        int64_t part_ns = MIN(entry->cpu_ns, cpu_ns - taken_ns);
        entry->cpu_ns -= part_ns;
        taken_ns += part_ns;
    }
    profile->cpu_ns -= taken_ns;
    return taken_ns;
}

void profile_warn(Profile *profile, const char *topic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Warning warning = {topic, g_string_chunk_insert(profile->batch->text, message)};
    g_array_append_val(profile->batch->warnings, warning);
}

Batch *profile_take_batch(Profile *profile, int64_t now_ns)
{
    if (all_pauses_ns(profile, now_ns) > 0)
        profile_warn(profile, "paused",
                     "Collection was paused for %.1f s, whose CPU time, I/O and MPI calls are left "
                     "out.",
                     (double)all_pauses_ns(profile, now_ns) / NS_PER_SECOND);
    if (stack_tree_refusals(profile->stacks) > 0)
        profile_warn(profile, "many-stacks",
                     "The result has no room for more call paths, so %" G_GUINT64_FORMAT
                     " stacks kept only their innermost frame, under [truncated]. Self times "
                     "still hold. Lower -F, or record a part with --delay and -d.",
                     stack_tree_refusals(profile->stacks));
    Batch *batch = profile->batch;
    profile->batch = batch_new();
    if (profile->holds_samples && !profile->run.finished) {
        GArray *none = profile->batch->samples;
        profile->batch->samples = batch->samples;
        batch->samples = none;
    }
    profile->run.elapsed_ns = profile_time(profile, now_ns);
    batch->run = profile->run;
    return batch;
}
