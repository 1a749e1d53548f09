#include "record/account/wait_objects.h"

#include "record/hash.h"

enum {
    /* Past this many, objects are told apart only by where they were made or are waited on. */
    DISTINCT_OBJECT_LIMIT = 20000,
};

/* Memory is reused, so an address alone does not make two objects the same. */
typedef struct {
    uint64_t address;
    uint64_t made_at;
    uint32_t process_id;
    uint32_t kind;
    uint32_t waiter_stack_id; /* only where there is neither of the first two */
    GQuark name;
} ObjectKey;

typedef struct {
    ObjectKey key;
    StoreObject row;
    uint64_t last_address;
} Object;

struct WaitObjects {
    Profile *profile;
    GHashTable *all;     /* of Object */
    GHashTable *changed; /* of Object */
};

static const char *const kind_names[WAIT_KINDS] = {
    [WAIT_MUTEX] = "mutex",
    [WAIT_RWLOCK] = "rwlock",
    [WAIT_SPINLOCK] = "spinlock",
    [WAIT_CONDITION] = "condition",
    [WAIT_SEMAPHORE] = "semaphore",
    [WAIT_BARRIER] = "barrier",
    [WAIT_FUTEX_LOCK] = "mutex",
    [WAIT_FUTEX] = "futex",
    [WAIT_OMP_CRITICAL] = "omp-critical",
    [WAIT_OMP_LOCK] = "omp-lock",
    [WAIT_OMP_BARRIER] = "omp-barrier",
};

static guint hash_key(gconstpointer data)
{
    const ObjectKey *key = data;
    return hash_word(key->address ^ key->made_at << 7 ^ (uint64_t)key->waiter_stack_id << 13 ^
                     (uint64_t)key->name << 24 ^ (uint64_t)key->process_id << 40);
}

static gboolean equal_keys(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(ObjectKey)) == 0;
}

WaitObjects *wait_objects_new(Profile *profile)
{
    WaitObjects *objects = g_new(WaitObjects, 1);
    *objects = (WaitObjects){profile, g_hash_table_new_full(hash_key, equal_keys, g_free, NULL),
                             g_hash_table_new(NULL, NULL)};
    return objects;
}

void wait_objects_free(WaitObjects *objects)
{
    g_hash_table_unref(objects->changed);
    g_hash_table_unref(objects->all);
    g_free(objects);
}

static Object *add_object(WaitObjects *objects, ObjectKey key, const WireObject *seen,
                          uint32_t waiter_stack_id)
{
    Profile *profile = objects->profile;
    Object *object = g_new(Object, 1);
    *object = (Object){key, .last_address = seen->address};
    object->row = (StoreObject){
        .id = ++profile->objects_made,
        .process_id = key.process_id,
        .kind = kind_names[key.kind],
        .name = g_quark_to_string(key.name),
        .address = seen->address,
        .instances = 1,
        .origin_stack_id = seen->made_at
                               ? stack_tree_child(profile->stacks, profile->batch, 0, seen->made_at)
                               : waiter_stack_id,
        .origin_is_making = seen->made_at != 0,
    };
    g_hash_table_add(objects->all, object);

    NewObject new = {object->row, NULL, location_address(seen->variable)};
    if (key.address != 0 && key.name == 0 && location_module(seen->variable) != 0)
        new.module = modules_get(profile->modules, location_module(seen->variable));
    g_array_append_val(profile->batch->objects, new);
    return object;
}

static Object *find_or_add(WaitObjects *objects, uint32_t process_id, WaitKind kind,
                           const WireObject *seen, const char *name, uint32_t waiter_stack_id)
{
    bool is_full = g_hash_table_size(objects->all) >= DISTINCT_OBJECT_LIMIT;
    GQuark quark = is_full ? g_quark_try_string(name) : g_quark_from_string(name);
    ObjectKey key = {seen->address, seen->made_at, process_id, kind, 0, quark};
    Object *object = g_hash_table_lookup(objects->all, &key);
    if (!object && is_full) {
        key.address = 0;
        key.waiter_stack_id = seen->made_at ? 0 : waiter_stack_id;
        object = g_hash_table_lookup(objects->all, &key);
        if (!object)
            profile_warn(objects->profile, "many-objects",
                         "Threads waited on more than %d objects. The later ones are grouped by "
                         "where they were made or waited on; the totals are right.",
                         DISTINCT_OBJECT_LIMIT);
    }
    if (!object)
        return add_object(objects, key, seen, waiter_stack_id);
    if (object->last_address != seen->address) {
        object->last_address = seen->address;
        object->row.instances++;
        g_hash_table_add(objects->changed, object);
    }
    return object;
}

uint32_t wait_objects_id(WaitObjects *objects, uint32_t process_id, WaitKind kind,
                         const WireObject *object, const char *name, uint32_t waiter_stack_id)
{
    if (!kind_names[kind])
        return 0;
    return find_or_add(objects, process_id, kind, object, name, waiter_stack_id)->row.id;
}

void wait_objects_count_region(WaitObjects *objects, uint32_t process_id, const WireObject *region,
                               int64_t elapsed_ns, int64_t threads)
{
    Object *object = find_or_add(objects, process_id, WAIT_OMP_BARRIER, region, NULL, 0);
    object->row.runs++;
    object->row.elapsed_ns += elapsed_ns;
    object->row.thread_ns += elapsed_ns * threads;
    g_hash_table_add(objects->changed, object);
}

void wait_objects_settle(WaitObjects *objects)
{
    GHashTableIter changed;
    g_hash_table_iter_init(&changed, objects->changed);
    for (Object *object = NULL; g_hash_table_iter_next(&changed, (void **)&object, NULL);) {
        g_array_append_val(objects->profile->batch->objects, ((NewObject){.row = object->row}));
        g_hash_table_iter_remove(&changed);
    }
}
