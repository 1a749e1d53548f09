#include "record/trace/trace_frames.h"

#include "symbols/sections.h"
#include "symbols/symbol_table.h"

/* The role of a frame is a WaitKind, or this. */
#define PROGRAMS_OWN WAIT_KINDS

struct TraceFrames {
    const Modules *modules;
    GHashTable *roles;  /* by location */
    GHashTable *tables; /* SymbolTable, by module */
    GStringChunk *names;
    GString *problems; /* the namer meets the same ones, and reports them */
};

/* Names without their leading underscores. The first that matches counts. */
static const struct {
    const char *pattern;
    WaitKind kind;
} library_functions[] = {
    {"pthread_cond_*", WAIT_CONDITION},
    {"pthread_rwlock_*", WAIT_RWLOCK},
    {"pthread_barrier_*", WAIT_BARRIER},
    {"pthread_mutex_*", WAIT_MUTEX},
    {"pthread_*join*", WAIT_JOIN},
    {"sem_*wait", WAIT_SEMAPHORE},
    {"new_sem_*", WAIT_SEMAPHORE},
    {"std::*::Condvar::*", WAIT_CONDITION},
    {"std::*::RwLock::*", WAIT_RWLOCK},
    {"runtime.stopm", WAIT_PARKED},
    {"runtime.startm", WAIT_PARKED},
    {"runtime.sysmon", WAIT_PARKED},
    {"runtime.runqgrab", WAIT_PARKED},
    {"runtime.templateThread", WAIT_PARKED},
    {"runtime.*", WAIT_OTHER},
    {"runtime/internal/*", WAIT_OTHER},
    {"internal/runtime/*", WAIT_OTHER},
    {"syscall.*", WAIT_OTHER},
    {"std::sys::*futex*", WAIT_OTHER},
    {"do_futex_wait*", WAIT_OTHER},
    {"new_do_write", WAIT_OTHER},
    {"usleep", WAIT_OTHER},
    {"syscall", WAIT_OTHER},
    {"epoll_wait", WAIT_OTHER},
    {"epoll_pwait", WAIT_OTHER},
};

TraceFrames *trace_frames_new(const Modules *modules)
{
    TraceFrames *known = g_new(TraceFrames, 1);
    *known = (TraceFrames){
        .modules = modules,
        .roles = g_hash_table_new(NULL, NULL),
        .tables = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)symbol_table_free),
        .names = g_string_chunk_new(4096),
        .problems = g_string_new(NULL),
    };
    return known;
}

void trace_frames_free(TraceFrames *known)
{
    g_hash_table_unref(known->roles);
    g_hash_table_unref(known->tables);
    g_string_chunk_free(known->names);
    g_string_free(known->problems, true);
    g_free(known);
}

static SymbolTable *table_of(TraceFrames *known, const Module *module)
{
    SymbolTable *table = g_hash_table_lookup(known->tables, module);
    if (!table) {
        table = symbol_table_new(module->file.image, known->names, known->problems);
        g_hash_table_insert(known->tables, (void *)module, table);
    }
    return table;
}

static bool is_c_library(const Module *module, SymbolTable *table, uint64_t address)
{
    if (g_str_has_prefix(module->name, "libc.so") || g_str_has_prefix(module->name, "libpthread"))
        return true;
    bool is_static = !elf_image_section(module->file.image, ".gnu.version_r");
    return is_static && symbol_table_has_reserved_name(table, address);
}

static unsigned find_role(TraceFrames *known, CodeLocation location)
{
    const Module *module = modules_get(known->modules, location_module(location));
    if (!module->file.image)
        return PROGRAMS_OWN;
    SymbolTable *table = table_of(known, module);
    const SymbolFrame *symbol = symbol_table_find(table, location_address(location));
    const char *name = symbol ? symbol->function : "";
    for (size_t i = 0; i < G_N_ELEMENTS(library_functions); i++) {
        if (g_pattern_match_simple(library_functions[i].pattern, name + strspn(name, "_")))
            return library_functions[i].kind;
    }
    return is_c_library(module, table, location_address(location)) ? WAIT_OTHER : PROGRAMS_OWN;
}

static unsigned role_of(TraceFrames *known, CodeLocation location)
{
    void *role = NULL;
    if (!g_hash_table_lookup_extended(known->roles, GSIZE_TO_POINTER(location), NULL, &role)) {
        role = GUINT_TO_POINTER(find_role(known, location));
        g_hash_table_insert(known->roles, GSIZE_TO_POINTER(location), role);
    }
    return GPOINTER_TO_UINT(role);
}

LibraryCall trace_frames_read(TraceFrames *known, const CodeLocation *frames, size_t count)
{
    LibraryCall call = {0, WAIT_OTHER};
    for (size_t i = 0; i < count; i++) {
        unsigned role = role_of(known, frames[i]);
        if (role == PROGRAMS_OWN) {
            call.library_frames = i;
            break;
        }
        if (call.kind == WAIT_OTHER)
            call.kind = role;
    }
    return call;
}
