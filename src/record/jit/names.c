#include "record/jit/names.h"

#include "record/hash.h"
#include "record/jit/jit.h"

/* Each keeps a container's mounts. The source files of any further one are not found. */
#define MOST_ROOTS 256
#define NOWHERE "/dev/null"

struct JitNames {
    Profile *profile;
    GStringChunk *text;
    GHashTable *all; /* each GeneratedName, with its shared location or 0 */
    GPtrArray *roots;
    uint64_t locations_made;
    GeneratedName *wanted; /* working room */
};

static size_t size_of_name(size_t count)
{
    return sizeof(GeneratedName) + count * sizeof(JitFrame);
}

static guint hash_name(gconstpointer key)
{
    const GeneratedName *name = key;
    guint hash = name->runtimes;
    for (const JitFrame *frame = name->frames; frame < name->frames + name->count; frame++)
        hash = hash_word(((uint64_t)hash << 32 | frame->line) ^ GPOINTER_TO_SIZE(frame->name));
    return hash;
}

static gboolean equal_names(gconstpointer left, gconstpointer right)
{
    const GeneratedName *a = left, *b = right;
    bool is_equal = a->root == b->root && a->runtimes == b->runtimes && a->count == b->count;
    for (uint32_t i = 0; is_equal && i < a->count; i++) {
        const JitFrame *x = &a->frames[i], *y = &b->frames[i];
        is_equal = x->name == y->name && x->function_file == y->function_file &&
                   x->file == y->file && x->line == y->line;
    }
    return is_equal;
}

JitNames *jit_names_new(Profile *profile)
{
    JitNames *names = g_new(JitNames, 1);
    *names = (JitNames){profile, g_string_chunk_new(4096),
                        g_hash_table_new_full(hash_name, equal_names, NULL, NULL),
                        g_ptr_array_new_with_free_func((GDestroyNotify)root_unref),
                        .wanted = g_malloc(size_of_name(JIT_INLINING_LIMIT))};
    return names;
}

static void free_key(void *key, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *context)
{
    g_free(key);
}

void jit_names_free(JitNames *names)
{
    g_hash_table_foreach(names->all, free_key, NULL);
    g_hash_table_unref(names->all);
    g_string_chunk_free(names->text);
    g_ptr_array_unref(names->roots);
    g_free(names->wanted);
    g_free(names);
}

static const char *keep(JitNames *names, const char *text)
{
    return text ? g_string_chunk_insert_const(names->text, text) : NULL;
}

static const char *hold(JitNames *names, Root *root)
{
    if (root && !g_ptr_array_find(names->roots, root, NULL)) {
        if (names->roots->len == MOST_ROOTS)
            return NOWHERE;
        g_ptr_array_add(names->roots, root_ref(root));
    }
    return root_folder(root);
}

const GeneratedName *jit_names_intern(JitNames *names, const JitCode *code, uint64_t offset,
                                      JitRuntimes runtimes, Root *root)
{
    GeneratedName *wanted = names->wanted;
    wanted->root = hold(names, root);
    wanted->runtimes = runtimes;
    wanted->count = (uint32_t)jit_code_frames(code, offset, wanted->frames);
    for (JitFrame *frame = wanted->frames; frame < wanted->frames + wanted->count; frame++)
        *frame = (JitFrame){keep(names, frame->name), keep(names, frame->function_file),
                            keep(names, frame->file), frame->line};
    void *name = NULL;
    if (!g_hash_table_lookup_extended(names->all, wanted, &name, NULL))
        g_hash_table_insert(names->all, name = g_memdup2(wanted, size_of_name(wanted->count)),
                            NULL);
    return name;
}

void jit_names_rename(JitNames *names, CodeLocation location, uint64_t address,
                      const GeneratedName *name)
{
    stack_tree_put_generated(names->profile->stacks, names->profile->batch, location, address,
                             name);
}

CodeLocation jit_names_new_location(JitNames *names, uint64_t address, const GeneratedName *name)
{
    CodeLocation location = LOCATION_GENERATED | names->locations_made++;
    jit_names_rename(names, location, address, name);
    return location;
}

CodeLocation jit_names_shared_location(JitNames *names, const GeneratedName *name)
{
    if (!name)
        return location_make(MODULE_ANONYMOUS, 0);
    CodeLocation location = GPOINTER_TO_SIZE(g_hash_table_lookup(names->all, name));
    if (location == 0) {
        location = jit_names_new_location(names, 0, name);
        g_hash_table_insert(names->all, (void *)name, GSIZE_TO_POINTER(location));
    }
    return location;
}

void jit_names_correct(JitNames *names, CodeLocation location, int64_t from_ns, int64_t to_ns,
                       const GeneratedName *name)
{
    Profile *profile = names->profile;
    StoreCorrection correction = {
        stack_tree_location(profile->stacks, profile->batch, location),
        stack_tree_location(profile->stacks, profile->batch,
                            jit_names_shared_location(names, name)),
        profile_time(profile, from_ns),
        profile_time(profile, to_ns),
    };
    g_array_append_val(profile->batch->corrections, correction);
}
