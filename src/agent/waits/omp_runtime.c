#include "agent/waits/omp_runtime.h"

#include <errno.h>
#include <link.h>

#include "agent/timing/probe.h"
#include "agent/waits/omp_team.h"
#include "unwind/hash.h"

enum {
    RUNTIME_LIMIT = 256,
    BINDING_SLOT_BITS = 10,
};

static OmpRuntime runtimes[RUNTIME_LIMIT];
static _Atomic unsigned runtime_count;

/* A calling file's fingerprint, with its runtime's index in the lowest byte. */
static _Atomic uint64_t bindings[1 << BINDING_SLOT_BITS];

/* The program itself is never unloaded, which allows a shorter way. */
static struct {
    const void *_Atomic start;
    const void *_Atomic end;
    const OmpRuntime *_Atomic runtimes[2];
} program;

static struct dl_find_object object_at(const void *address)
{
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0)
        return (struct dl_find_object){0};
    return object;
}

static bool is_own(const struct link_map *file)
{
    return file && file->l_ld == _DYNAMIC;
}

/* Looks in the file and in those that it needs. */
static const struct link_map *provider_for(const struct link_map *file, const char *name)
{
    void *handle = file ? dlopen(file->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!handle)
        return NULL;
    const struct link_map *provider = object_at(dlsym(handle, name)).dlfo_link_map;
    dlclose(handle);
    return is_own(provider) ? NULL : provider;
}

static bool is_llvm(const struct link_map *runtime)
{
    return provider_for(runtime, "__kmpc_fork_call") == runtime;
}

static bool is_loaded_before(const struct link_map *first, const struct link_map *second)
{
    while (first && first != second)
        first = first->l_next;
    return first != NULL;
}

/* The loader prefers a global runtime, if that was there in time and has the symbol's version:
 * LLVM's has those of libgomp, but not the other way round. */
static const struct link_map *find_provider(const struct link_map *caller, const char *name)
{
    const struct link_map *global = object_at(dlsym(RTLD_NEXT, name)).dlfo_link_map;
    const struct link_map *local = provider_for(caller, name);
    if (global && local) {
        bool in_time = is_loaded_before(global, caller) || is_loaded_before(global, local);
        return in_time && (is_llvm(global) || !is_llvm(local)) ? global : local;
    }
    /* After a tail call, the caller is some other file. */
    const struct link_map *found = global ?: local;
    for (const struct link_map *file = _r_debug.r_map; file && !found; file = file->l_next)
        found = provider_for(file, name);
    return found;
}

static unsigned index_of(const struct link_map *file)
{
    for (unsigned i = 0; i < runtime_count && i < RUNTIME_LIMIT; i++) {
        if (runtimes[i].file == file)
            return i;
    }
    unsigned index = runtime_count++ % RUNTIME_LIMIT;
    OmpRuntime *runtime = &runtimes[index];

    /* Never closed, which keeps the addresses good. */
    void *handle = file ? dlopen(file->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
#define LOOK_UP(name) runtime->name = handle ? dlsym(handle, #name) : NULL;
    OMP_FUNCTIONS(LOOK_UP)
#undef LOOK_UP
    runtime->is_llvm = runtime->__kmpc_critical != NULL;
    runtime->file = file;
    return index;
}

static bool is_llvm_only(const char *name)
{
    return name[0] == '_';
}

static const OmpRuntime *runtime_of_file(struct dl_find_object caller, const char *name)
{
    /* A file that takes an unloaded one's place is unlikely to match in all of these. */
    uint64_t key = hash_bits((uintptr_t)caller.dlfo_link_map + is_llvm_only(name), 64) ^
                   (uint64_t)(uintptr_t)caller.dlfo_eh_frame << 8 ^
                   (uint64_t)(uintptr_t)caller.dlfo_map_end << 16;
    key = (key | 1ULL << 63) & -(uint64_t)RUNTIME_LIMIT;
    _Atomic uint64_t *binding = &bindings[hash_bits(key, BINDING_SLOT_BITS)];
    uint64_t index = *binding ^ key;
    if (index >= RUNTIME_LIMIT) {
        int saved_errno = errno;
        index = index_of(find_provider(caller.dlfo_link_map, name));
        *binding = key | index;
        dlerror();
        errno = saved_errno;
    }
    return &runtimes[index];
}

static __attribute__((noinline)) const OmpRuntime *look_up(const void *code, const char *name)
{
    struct dl_find_object caller = object_at(code);
    if (is_own(caller.dlfo_link_map))
        caller = object_at(omp_member.region);
    const OmpRuntime *runtime = runtime_of_file(caller, name);
    if (caller.dlfo_link_map == _r_debug.r_map) {
        program.start = caller.dlfo_map_start;
        program.end = caller.dlfo_map_end;
        program.runtimes[is_llvm_only(name)] = runtime;
    }
    return runtime;
}

const OmpRuntime *omp_runtime_of(const void *code, const char *name)
{
    code = (const void *)(uintptr_t)probe_true_return((uintptr_t)code);
    const OmpRuntime *runtime = program.runtimes[is_llvm_only(name)];
    return runtime && code >= program.start && code < program.end ? runtime : look_up(code, name);
}
