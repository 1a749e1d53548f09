#include "record/mpi/stack_names.h"

#include "record/agent/agent_file.h"
#include "record/clock.h"

enum {
    GLANCE_FRAME_LIMIT = 64,
};

typedef struct {
    uint32_t parent_id;
    uint32_t location_id;
    bool is_in_mpi;
} KnownStack;

typedef struct {
    guint first_frame;
    guint frame_count;
    bool is_of_mpi;
    bool is_in_kernel;
} KnownLocation;

typedef struct {
    uint32_t stack_id;
    int64_t time_ns;
} Work;

struct StackNames {
    GMutex mutex;
    GArray *stacks; /* these two by id */
    GArray *locations;
    GArray *frames;
    GStringChunk *text;
    GHashTable *latest_work; /* Work, by thread id */
};

bool module_is_of_mpi(const Module *module)
{
    static const char *const patterns[] = {
        "libmpi.so*", "libmpi_mpifh*",  "libmpi_usempi*", "libmpi_cxx*",
        "libmpich*",  "libmpifort.so*", "libmpicxx.so*",  (AGENT_FILE_PREFIX "mpi*"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        if (g_pattern_match_simple(patterns[i], module->name))
            return true;
    }
    return false;
}

StackNames *stack_names_new(void)
{
    StackNames *names = g_atomic_rc_box_new0(StackNames);
    g_mutex_init(&names->mutex);
    names->stacks = g_array_new(false, true, sizeof(KnownStack));
    names->locations = g_array_new(false, true, sizeof(KnownLocation));
    names->frames = g_array_new(false, false, sizeof(GlanceFrame));
    names->text = g_string_chunk_new(4096);
    names->latest_work = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return names;
}

StackNames *stack_names_ref(StackNames *names)
{
    return g_atomic_rc_box_acquire(names);
}

static void clear(void *data)
{
    StackNames *names = data;
    g_mutex_clear(&names->mutex);
    g_array_unref(names->stacks);
    g_array_unref(names->locations);
    g_array_unref(names->frames);
    g_string_chunk_free(names->text);
    g_hash_table_unref(names->latest_work);
}

void stack_names_unref(StackNames *names)
{
    g_atomic_rc_box_release_full(names, clear);
}

/* One that is not known yet is all zero. */
static void *entry(GArray *array, uint32_t id)
{
    if (id >= array->len)
        g_array_set_size(array, id + 1);
    return array->data + (size_t)id * g_array_get_element_size(array);
}

static KnownStack *stack_at(StackNames *names, uint32_t id)
{
    return entry(names->stacks, id);
}

static KnownLocation *location_at(StackNames *names, uint32_t id)
{
    return entry(names->locations, id);
}

static void note_work(StackNames *names, const StoreSample *sample)
{
    void *thread = GUINT_TO_POINTER(sample->thread_id);
    Work *work = g_hash_table_lookup(names->latest_work, thread);
    if (!work)
        g_hash_table_insert(names->latest_work, thread, work = g_new(Work, 1));
    *work = (Work){sample->stack_id, sample->time_ns};
}

static gboolean is_old(G_GNUC_UNUSED void *thread, void *work, void *now_ns)
{
    return ((Work *)work)->time_ns < *(int64_t *)now_ns - NS_PER_SECOND;
}

void stack_names_take_batch(StackNames *names, const Batch *batch)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&names->mutex);
    for (guint i = 0; i < batch->locations->len; i++) {
        const NewLocation *location = &g_array_index(batch->locations, NewLocation, i);
        *location_at(names, location->id) =
            (KnownLocation){.is_of_mpi = module_is_of_mpi(location->module),
                            .is_in_kernel = location->module->id == MODULE_KERNEL};
    }
    for (guint i = 0; i < batch->stacks->len; i++) {
        NewStack stack = g_array_index(batch->stacks, NewStack, i);
        bool is_in_mpi = stack_at(names, stack.parent_id)->is_in_mpi ||
                         location_at(names, stack.location_id)->is_of_mpi;
        *stack_at(names, stack.id) = (KnownStack){stack.parent_id, stack.location_id, is_in_mpi};
    }
    for (guint i = 0; i < batch->samples->len; i++) {
        const StoreSample *sample = &g_array_index(batch->samples, StoreSample, i);
        if (sample->is_sample && !stack_at(names, sample->stack_id)->is_in_mpi)
            note_work(names, sample);
    }
    g_hash_table_foreach_remove(names->latest_work, is_old, &(int64_t){batch->run.elapsed_ns});
}

static const char *keep(StackNames *names, const char *text)
{
    return text ? g_string_chunk_insert_const(names->text, text) : NULL;
}

void stack_names_take_names(StackNames *names, const Names *found)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&names->mutex);
    for (guint i = 0; i < found->locations->len; i++) {
        const NamedLocation *named = &g_array_index(found->locations, NamedLocation, i);
        KnownLocation *location = location_at(names, named->location.id);
        location->first_frame = names->frames->len;
        location->frame_count = location->is_in_kernel ? 0 : named->frame_count;
        for (guint at = 0; at < location->frame_count; at++) {
            StoreFrame frame = g_array_index(found->frames, StoreFrame, named->first_frame + at);
            GlanceFrame kept = {keep(names, frame.function), keep(names, frame.file), frame.line};
            g_array_append_val(names->frames, kept);
        }
    }
}

const GlanceFrame *stack_names_frames(StackNames *names, uint32_t stack_id, Glance *glance,
                                      size_t *count)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&names->mutex);
    GlanceFrame frames[GLANCE_FRAME_LIMIT];
    *count = 0;
    while (stack_id != 0 && *count < GLANCE_FRAME_LIMIT) {
        KnownStack stack = *stack_at(names, stack_id);
        const KnownLocation *location = location_at(names, stack.location_id);
        if (location->frame_count == 0 && !location->is_in_kernel)
            break;
        for (guint i = 0; i < location->frame_count && *count < GLANCE_FRAME_LIMIT; i++) {
            GlanceFrame frame =
                g_array_index(names->frames, GlanceFrame, location->first_frame + i);
            frames[(*count)++] =
                (GlanceFrame){glance_keep(glance, g_strdup(frame.function)),
                              glance_keep(glance, g_strdup(frame.file)), frame.line};
        }
        stack_id = stack.parent_id;
    }
    return glance_keep(glance, g_memdup2(frames, *count * sizeof *frames));
}

uint32_t stack_names_latest_work(StackNames *names, uint32_t thread_id)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&names->mutex);
    const Work *work = g_hash_table_lookup(names->latest_work, GUINT_TO_POINTER(thread_id));
    return work ? work->stack_id : 0;
}
