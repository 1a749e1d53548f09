/* A frame is judged by its module and by where its source lies. Its name counts only where the
 * language reserves that name, so a program's own `wait` or `lock` is never skipped. */
#include "analysis/callers.h"

#include <string.h>

#include "analysis/languages.h"

static const char *const threading_modules[] = {
    "libgomp.", "libgomp-",    "libomp.",     "libomp-",   "libomp5.", "libiomp5.",
    "libtbb.",  "libpthread.", "libpthread-", "libdwell-", NULL};
static const char *const mpi_modules[] = {
    "libmpi.",      "libmpi_",    "libmpich",     "libmpifort",       "libmpicxx", "libopen-pal.",
    "libopen-rte.", "mca_",       "libmca_",      "libpmix.",         "libucp.",   "libucs.",
    "libuct",       "libfabric.", "libdwell-mpi", "libdwell-openmpi", NULL};
static const char *const c_modules[] = {"libc.so", "libc-2.", "ld-musl-", "libc.musl-", NULL};
static const char *const runtime_modules[] = {
    "libstdc++.", "libc++.", "libc++abi.",       "libgcc_s.", "librt.", "libgfortran.",
    "ld-linux",   "libstd-", "libboost_thread.", "[vdso]",    NULL};

static const char *const library_folders[] = {"/include/c++/",
                                              "-linux-gnu/c++/",
                                              "-linux-gnu/bits/",
                                              "/usr/include/bits/",
                                              "/rustc/",
                                              "/library/std/src/",
                                              "/library/core/src/",
                                              "/library/alloc/src/",
                                              "/include/oneapi/tbb/",
                                              "/include/tbb/",
                                              "/include/boost/thread/",
                                              "/include/boost/mpi/",
                                              "/openmpi/include/",
                                              "/parking_lot",
                                              "/lock_api-",
                                              "/sysdeps/",
                                              "/nptl/",
                                              "/libio/",
                                              NULL};
static const char *const reserved_scopes[] = {
    "std::",    "core::",      "alloc::",   "<std::",      "<&std::",   "<core::",
    "<alloc::", "__gnu_cxx::", "__gthread", "__cxa_guard", "__libcpp_", NULL};
static const char *const go_packages[] = {
    "runtime.",  "runtime/internal/", "sync.",       "syscall.",
    "internal/", "time.Sleep",        "os.(*File).", NULL};

/* Parts of the names of the C library's own threading code. */
static const char *const threading_names[] = {"pthread_", "futex",       "lll_",       "sem_wait",
                                              "sem_post", "sched_yield", "__condvar_", "mtx_",
                                              "cnd_",     NULL};
/* A static program has the C library within it, under these names. */
static const char *const static_libc_names[] = {
    "pthread_",        "__pthread_",  "___pthread_", "__futex_",   "__lll_",
    "__libc_",         "_IO_",        "__GI_",       "__new_sem_", "sem_wait",
    "clock_nanosleep", "__nanosleep", "GOMP_",       "gomp_",      NULL};

bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static bool contains_any(const char *text, const char *const *parts)
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts != NULL;
}

static const ResultFunction *function_of(const Result *result, uint32_t frame)
{
    return &result->functions[result->frames[frame].function_id];
}

static const char *module_name_of(const Result *result, uint32_t frame)
{
    return result->modules[function_of(result, frame)->module_id].name;
}

static bool is_in_kernel(const Result *result, uint32_t frame)
{
    return store_module_is_kernel(&result->modules[function_of(result, frame)->module_id]);
}

bool module_is_mpi(const StoreModule *module)
{
    return starts_with_any(module->name, mpi_modules);
}

bool frame_is_library(const Result *result, uint32_t frame)
{
    const ResultFunction *function = function_of(result, frame);
    const char *module = module_name_of(result, frame);
    if (starts_with_any(module, threading_modules) || starts_with_any(module, c_modules) ||
        starts_with_any(module, runtime_modules) || starts_with_any(module, mpi_modules) ||
        is_in_kernel(result, frame))
        return true;
    uint32_t file_id = function->file_id ? function->file_id : result->frames[frame].file_id;
    const char *path = result->files[file_id].path;
    if (!path)
        return starts_with_any(function->name, reserved_scopes) ||
               starts_with_any(function->name, static_libc_names) ||
               starts_with_any(function->name, go_packages);
    if (g_str_has_suffix(path, ".go") || g_str_has_suffix(path, ".s"))
        return starts_with_any(function->name, go_packages);
    return contains_any(path, library_folders) || g_str_has_prefix(function->name, "std::") ||
           g_str_has_prefix(function->name, "__gthread");
}

uint32_t caller_frame(const Result *result, uint32_t stack_id)
{
    uint32_t in_runtime = 0; /* which serves if no managed code called it */
    for (uint32_t id = stack_id; id; id = result->stacks[id].parent_id) {
        ResultLocation location = result->locations[result->stacks[id].location_id];
        for (uint32_t frame = location.last_frame; frame >= location.first_frame; frame--) {
            if (frame_is_library(result, frame))
                continue;
            Author author = frame_author(result, frame);
            if (author == AUTHOR_RUNTIME)
                in_runtime = in_runtime ?: frame;
            else if (author == AUTHOR_NATIVE && in_runtime)
                return in_runtime;
            else
                return g_str_equal(module_name_of(result, frame), STORE_TRUNCATED)
                           ? result_leaf_frame(result, stack_id)
                           : frame;
        }
    }
    return in_runtime ?: result_leaf_frame(result, stack_id);
}

bool stack_is_threading_overhead(const Result *result, uint32_t stack_id)
{
    /* Outwards through the kernel and the C library, until a frame shows on whose behalf they ran.
     */
    for (uint32_t id = stack_id; id; id = result->stacks[id].parent_id) {
        uint32_t frame = result->locations[result->stacks[id].location_id].first_frame;
        const char *module = module_name_of(result, frame);
        if (g_str_has_prefix(module, "libdwell-")) {
            /* A hook calls what the program asked for: read() is still the program's work. */
            if (id == stack_id)
                return true;
        } else if (starts_with_any(module, threading_modules) ||
                   starts_with_any(module, mpi_modules)) {
            return true;
        } else if (starts_with_any(module, c_modules)) {
            if (contains_any(function_of(result, frame)->name, threading_names))
                return true;
        } else if (!is_in_kernel(result, frame) && !g_str_equal(module, "[vdso]")) {
            return false;
        }
    }
    return false;
}

bool *stacks_under(const Result *result, const bool *functions)
{
    bool *under = g_new0(bool, result->stack_count);
    for (uint32_t id = 1; id < result->stack_count; id++) {
        ResultLocation location = result->locations[result->stacks[id].location_id];
        under[id] = under[result->stacks[id].parent_id];
        for (uint32_t frame = location.first_frame; frame <= location.last_frame; frame++)
            under[id] |= functions[result->frames[frame].function_id];
    }
    return under;
}

GArray *stack_frames(const Result *result, uint32_t stack_id)
{
    GArray *frames = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t id = stack_id; id; id = result->stacks[id].parent_id) {
        ResultLocation location = result->locations[result->stacks[id].location_id];
        for (uint32_t frame = location.last_frame; frame >= location.first_frame; frame--)
            g_array_append_val(frames, frame);
    }
    return frames;
}

GArray *stack_frames_from_caller(const Result *result, uint32_t stack_id)
{
    GArray *frames = stack_frames(result, stack_id);
    uint32_t caller = caller_frame(result, stack_id);
    unsigned inner = 0;
    while (inner < frames->len && g_array_index(frames, uint32_t, inner) != caller)
        inner++;
    return inner > 0 ? g_array_remove_range(frames, 0, inner) : frames;
}

char *frame_describe(const Result *result, uint32_t frame)
{
    const char *name = function_of(result, frame)->name;
    const char *path = result->files[result->frames[frame].file_id].path;
    if (!path || !result->frames[frame].line)
        return g_strdup(name);
    const char *slash = strrchr(path, '/');
    return g_strdup_printf("%s (%s:%u)", name, slash ? slash + 1 : path,
                           result->frames[frame].line);
}

static char *describe_down_to(const Result *result, uint32_t stack_id, uint32_t last_frame)
{
    if (!stack_id)
        return NULL;
    g_autoptr(GArray) frames = stack_frames(result, stack_id);
    unsigned last = 0;
    while (g_array_index(frames, uint32_t, last) != last_frame)
        last++;
    GString *text = g_string_new(NULL);
    for (unsigned i = frames->len; i-- > last;) {
        g_string_append(text, function_of(result, g_array_index(frames, uint32_t, i))->name);
        g_string_append(text, i > last ? " > " : "");
    }
    return g_string_free(text, false);
}

char *stack_describe(const Result *result, uint32_t stack_id)
{
    return describe_down_to(result, stack_id, result_leaf_frame(result, stack_id));
}

char *stack_describe_to_caller(const Result *result, uint32_t stack_id)
{
    return describe_down_to(result, stack_id, caller_frame(result, stack_id));
}
