/* A block is the runtime's own if the frames between the allocator and the program's code include
 * the loader, or a function that is known to keep what it allocates. Anything else is taken for the
 * program's, so a mistake here shows a leak that is none rather than hiding one. */
#include "record/heap/origins.h"

#include "arch/arch.h"
#include "record/hash.h"
#include "symbols/symbols.h"

/* As patterns, after any leading underscores. Many of the C library's functions jump to a nameless
 * one, so they are also recognised by the call that the program made. */
// clang-format off
static const char *const keepers[] = {
    /* buffers of streams */
    "IO_*doalloc*",
    /* locales and messages */
    "setlocale", "*textdomain*", "*gettext", "strerror*", "strsignal", "gconv_*", "wcsmbs_*",
    "mb*towc*", "wc*tomb*", "mbrlen", "btowc", "wctob",
    /* time zones */
    "tzset", "localtime*", "gmtime*", "mktime", "timegm", "ctime*", "strftime*",
    /* users, groups and hosts */
    "getpw*", "getgr*", "getsp*", "gethostby*", "getservby*", "getprotoby*", "initgroups",
    "getlogin*", "nss_*", "res_*init", "resolv_*", "ttyname", "getmntent",
    /* the environment, handlers and threads */
    "setenv", "putenv", "atexit", "on_exit", "cxa_*at*exit*", "register_atfork",
    "pthread_setspecific", "tss_set", "dlerror", "dlopen", "dlsym", "dlvsym", "libc_alloc_buffer_*",
    /* C++, OpenMP and Fortran */
    "std::ios_base::Init::*", "std::ios_base::sync_with_stdio", "std::locale::*",
    "std::__*punct_cache<*", "std::__use_cache<*", "std::num_put<*", "std::num_get<*",
    "GOMP_parallel*", "GOMP_task*", "omp_set_*", "gfortran_st_*", "gfortran_*random_*",
    /* Rust */
    "std::rt::lang_start_internal", "std::io::stdio::std*", "std::io::stdio::*print*",
    "std::sync::once*std::io::stdio::*", "std::thread::current::init_current",
};

/* Rust's runtime is linked into the program. These never call back into the program's own code
 * without a frame of another name in between. */
static const char *const runtime_functions[] = {
    "std::rt::lang_start_internal", "std::io::stdio::*", "std::sys::pal::*", "std::sys::unix::*",
    "std::thread::Thread::*", "std::thread::thread::Thread*", "std::thread::current::*",
    "std::sync::once*", "std::sys::sync::once::*", "alloc::*",
};
// clang-format on

static const char *const runtime_modules[] = {
    "libc.so*",    "libstdc++.so*",   "libc++.so*",      "libc++abi.so*", "libgcc_s.so*",
    "libgomp.so*", "libgfortran.so*", "libquadmath.so*", "libnss_*",
};

/* What one call instruction is. */
typedef struct {
    bool in_runtime;
    bool in_keeper;
    bool calls_keeper;
    bool in_new;
    CodeLocation callee; /* if it calls a function of its own module, other than operator new */
} Call;

struct Origins {
    const Modules *modules;
    GHashTable *calls;         /* by location */
    GHashTable *symbols;       /* by module id */
    GHashTable *added_modules; /* a set of ids */
    GArray *frames;            /* working room */
};

Origins *origins_new(const Modules *modules)
{
    Origins *origins = g_new(Origins, 1);
    *origins = (Origins){
        .modules = modules,
        .calls = g_hash_table_new_full(hash_word_key, NULL, NULL, g_free),
        .symbols = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)symbols_free),
        .added_modules = g_hash_table_new(NULL, NULL),
        .frames = g_array_new(false, false, sizeof(SymbolFrame)),
    };
    return origins;
}

void origins_free(Origins *origins)
{
    g_hash_table_unref(origins->calls);
    g_hash_table_unref(origins->symbols);
    g_hash_table_unref(origins->added_modules);
    g_array_unref(origins->frames);
    g_free(origins);
}

void origins_add_runtime_module(Origins *origins, uint32_t module_id)
{
    if (module_id >= MODULE_FIRST_FILE)
        g_hash_table_add(origins->added_modules, GUINT_TO_POINTER(module_id));
}

static bool matches(const char *const *patterns, size_t count, const char *name)
{
    name += strspn(name, "<"); /* Rust puts a method's type in brackets */
    for (size_t i = 0; i < count; i++) {
        if (g_pattern_match_simple(patterns[i], name))
            return true;
    }
    return false;
}

static bool is_keeper(const char *name)
{
    g_autofree char *plain = g_strndup(name, strcspn(name, "@"));
    return matches(keepers, G_N_ELEMENTS(keepers), plain + strspn(plain, "_"));
}

static bool is_new(const char *name)
{
    return g_str_has_prefix(name, "operator new");
}

static const char *name_at(Origins *origins, const Module *module, uint64_t address)
{
    Symbols *symbols = g_hash_table_lookup(origins->symbols, GUINT_TO_POINTER(module->id));
    if (!symbols) {
        symbols =
            symbols_open(module->file.image, module->file.path, module->file.root, SYMBOLS_QUICK);
        g_hash_table_insert(origins->symbols, GUINT_TO_POINTER(module->id), symbols);
    }
    g_array_set_size(origins->frames, 0);
    symbols_resolve(symbols, address, origins->frames);
    return origins->frames->len ? g_array_index(origins->frames, SymbolFrame, 0).function ?: ""
                                : "";
}

static void study_callee(Origins *origins, const Module *module, uint64_t address, Call *call)
{
    Span code = module_code_at(module, address);
    size_t after = address + 1 - code.address;
    int64_t distance = 0;
    if (!span_holds(code, address) || !arch_direct_call_distance(code.bytes, after, &distance))
        return;
    uint64_t target = address + 1 + (uint64_t)distance;
    const char *name = name_at(origins, module, target);
    size_t offset = 0;
    EhFunction function;
    bool is_local = arch_called_function(code.bytes, code.size, after, &offset);
    call->calls_keeper = !is_local && is_keeper(name);
    if (is_local && !is_new(name) && eh_frame_find(&module->eh_frame, target, &function) &&
        function.start == target)
        call->callee = location_make(module->id, target);
}

static Call study(Origins *origins, CodeLocation location)
{
    const Module *module = modules_get(origins->modules, location_module(location));
    bool in_loader = g_str_has_prefix(module->name, "ld-linux");
    Call call = {
        .in_runtime = in_loader ||
                      matches(runtime_modules, G_N_ELEMENTS(runtime_modules), module->name) ||
                      g_hash_table_contains(origins->added_modules, GUINT_TO_POINTER(module->id)),
    };
    if (!module->file.image)
        return call;
    const char *name = name_at(origins, module, location_address(location));
    call.in_runtime |= matches(runtime_functions, G_N_ELEMENTS(runtime_functions), name);
    call.in_keeper = in_loader || (call.in_runtime && is_keeper(name));
    call.in_new = is_new(name);
    study_callee(origins, module, location_address(location), &call);
    return call;
}

static const Call *call_at(Origins *origins, CodeLocation location)
{
    Call *call = g_hash_table_lookup(origins->calls, GSIZE_TO_POINTER(location));
    if (!call) {
        call = g_new(Call, 1);
        *call = study(origins, location);
        g_hash_table_insert(origins->calls, GSIZE_TO_POINTER(location), call);
    }
    return call;
}

bool origins_look_past(Origins *origins, CodeLocation frame)
{
    const Call *call = call_at(origins, frame);
    return call->in_runtime || call->in_new;
}

Origin origins_find(Origins *origins, const CodeLocation *frames, size_t count)
{
    Origin origin = {0};
    while (origin.skipped + 1 < count && call_at(origins, frames[origin.skipped])->in_new)
        origin.skipped++;
    for (size_t i = origin.skipped; i < count && !origin.is_runtime; i++) {
        const Call *call = call_at(origins, frames[i]);
        if (i == origin.skipped)
            origin.jumped = call->callee;
        origin.is_runtime = call->in_keeper || (call->calls_keeper && i > origin.skipped);
        if (!call->in_runtime)
            break;
    }
    return origin;
}
