#include "import/perf/thread_roots.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <unistd.h>

#include "record/hash.h"
#include "symbols/symbols.h"

typedef enum {
    ROLE_UNKNOWN,
    ROLE_NONE,
    ROLE_MAIN,
    ROLE_ROOT,
} Role;

struct ThreadRoots {
    const Modules *modules;
    GHashTable *roles;   /* by location */
    GHashTable *symbols; /* by Module */
    GArray *found;       /* SymbolFrame */

    /* Those functions have no names in a stripped C library. In our own, our threads show them. */
    ElfImage *own_library;
    GArray *own_roots; /* link-time addresses; NULL until they are needed */
};

ThreadRoots *thread_roots_new(const Modules *modules)
{
    ThreadRoots *roots = g_new(ThreadRoots, 1);
    *roots = (ThreadRoots){modules, g_hash_table_new(hash_word_key, NULL),
                           g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)symbols_free),
                           g_array_new(false, false, sizeof(SymbolFrame))};
    return roots;
}

void thread_roots_free(ThreadRoots *roots)
{
    g_hash_table_unref(roots->roles);
    g_hash_table_unref(roots->symbols);
    g_array_unref(roots->found);
    g_clear_pointer(&roots->own_library, elf_image_free);
    g_clear_pointer(&roots->own_roots, g_array_unref);
    g_free(roots);
}

static bool is_c_library(const char *name)
{
    return g_str_has_prefix(name, "libc.so") || g_str_has_prefix(name, "libc-2.") ||
           g_str_has_prefix(name, "libpthread") || g_str_has_prefix(name, "ld-musl");
}

static void *note_own_roots(void *context)
{
    ThreadRoots *roots = context;
    void *calls[64];
    int count = backtrace(calls, G_N_ELEMENTS(calls));
    for (int i = 0; i < count; i++) {
        Dl_info place;
        if (!dladdr(calls[i], &place) || !g_str_has_suffix(place.dli_fname, "/libc.so.6"))
            continue;
        uint64_t address = (uintptr_t)calls[i] - 1 - (uintptr_t)place.dli_fbase;
        g_array_append_val(roots->own_roots, address);
        int fd = roots->own_library ? -1 : open(place.dli_fname, O_RDONLY | O_CLOEXEC);
        if (fd >= 0) {
            roots->own_library = elf_image_open(fd, NULL);
            close(fd);
        }
    }
    return NULL;
}

static bool is_own_c_library(ThreadRoots *roots, const Module *module)
{
    if (!roots->own_roots) {
        roots->own_roots = g_array_new(false, false, sizeof(uint64_t));
        note_own_roots(roots);
        g_thread_join(g_thread_new("root", note_own_roots, roots));
    }
    const char *build_id = elf_image_build_id(module->file.image);
    return build_id && roots->own_library &&
           g_strcmp0(build_id, elf_image_build_id(roots->own_library)) == 0;
}

static Role role_in_own_library(const ThreadRoots *roots, const Module *module, uint64_t address)
{
    uint64_t start = module_function_start(module, address);
    for (guint i = 0; i < roots->own_roots->len; i++)
        if (start == module_function_start(module, g_array_index(roots->own_roots, uint64_t, i)))
            return ROLE_ROOT;
    return ROLE_NONE;
}

static Role role_by_name(ThreadRoots *roots, const Module *module, uint64_t address)
{
    static const char *const names[] = {
        "__libc_start_call_main", "__libc_start_main", "__libc_start_main_impl",
        "libc_start_main_stage2", "start_thread",      "runtime.goexit",
        "runtime.mstart",         "runtime.rt0_go",    NULL};
    Symbols *symbols = g_hash_table_lookup(roots->symbols, module);
    if (!symbols) {
        symbols = symbols_open(module->file.image, module->file.path, module->file.root,
                               is_c_library(module->name) ? SYMBOLS_FULL : SYMBOLS_QUICK);
        g_hash_table_insert(roots->symbols, (void *)module, symbols);
    }
    g_array_set_size(roots->found, 0);
    symbols_resolve(symbols, address, roots->found);
    const char *name =
        roots->found->len ? g_array_index(roots->found, SymbolFrame, 0).function : "";
    return g_strv_contains(names, name) ? ROLE_ROOT
           : g_str_equal(name, "main")  ? ROLE_MAIN
                                        : ROLE_NONE;
}

static Role role_of(ThreadRoots *roots, CodeLocation frame)
{
    const Module *module = modules_get(roots->modules, location_module(frame));
    if (!module->file.image)
        return ROLE_NONE;
    Role role = GPOINTER_TO_UINT(g_hash_table_lookup(roots->roles, GSIZE_TO_POINTER(frame)));
    if (role == ROLE_UNKNOWN) {
        role = is_c_library(module->name) && is_own_c_library(roots, module)
                   ? role_in_own_library(roots, module, location_address(frame))
                   : role_by_name(roots, module, location_address(frame));
        g_hash_table_insert(roots->roles, GSIZE_TO_POINTER(frame), GUINT_TO_POINTER(role));
    }
    return role;
}

bool thread_roots_hold(ThreadRoots *roots, CodeLocation frame, CodeLocation callee)
{
    return role_of(roots, frame) == ROLE_ROOT ||
           (is_c_library(modules_get(roots->modules, location_module(frame))->name) &&
            role_of(roots, callee) == ROLE_MAIN);
}
