#include "analysis/languages.h"

#include <fnmatch.h>
#include <string.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

#define UNNAMED_LOCKS(whose, kind)                                                                 \
    whose " locks have no names: they show as the " kind " that the runtime waits on, and a "      \
          "holder is whoever ended the wait. Go by the waiting function, in --view waits."
#define WHOLE_MAPPINGS "What is mapped to hold them counts whole, and shows as leaked at the exit."
#define NATIVE_CALLS(language, functions)                                                          \
    "Calls to " language " " functions " were not counted, only those of native code. "            \
    "--view callers has their times."

typedef struct {
    const char *analysis, *text;
} Limit;

/* The lists hold patterns. */
typedef struct {
    const char *const *engines; /* modules that show that it ran */
    const char *const *helpers; /* other modules that come with it */
    const char *const *managed; /* modules of the code that it runs */
    const char *const *library_functions, *const *library_files; /* within those */
    Limit limits[4];
} Language;

static const Language languages[] = {
    {.engines = LIST("libjvm.so"),
     .helpers = LIST("libjava.so", "libnio.so", "libnet.so", "libzip.so", "libjimage.so"),
     .managed = LIST("\\[java]"),
     .library_functions = LIST("java.*", "javax.*", "jdk.*", "sun.*", "com.sun.*", "\\[*"),
     .limits = {{"heap", "Java objects are not in the heap's figures, which have native memory "
                         "only: the JVM's own, direct buffers and JNI code. " WHOLE_MAPPINGS
                         " For objects, use Java Flight Recorder."},
                {"calls", NATIVE_CALLS("Java", "methods")},
                {"threading", UNNAMED_LOCKS("Java's", "conditions")},
                {"lines", "Java methods have lines only once they are compiled."}}},
    {.engines = LIST("libcoreclr.so"),
     .helpers = LIST("libclrjit.so", "libSystem.*"),
     .managed = LIST("\\[dotnet]", "*.dll"),
     .library_functions = LIST("System.*", "Interop.*", "Microsoft.Win32.*", "\\[*"),
     .limits = {{"heap", ".NET objects are not in the heap's figures, which have native memory "
                         "only. For objects, use dotnet-gcdump."},
                {"calls", NATIVE_CALLS(".NET", "methods")},
                {"threading", UNNAMED_LOCKS(".NET's", "conditions")},
                {"lines", ".NET methods have no lines: the runtime gives only their names."}}},
    {.engines = LIST("mono-sgen", "mono-boehm", "libmonosgen-*"),
     .helpers = LIST("libmono-*", "mscorlib.dll.so", "System*.dll.so"),
     .managed = LIST("\\[mono]"),
     .library_functions = LIST("System.*", "Interop.*", "Mono.*", "\\[*"),
     .limits = {{"heap", "Mono's objects are not in the heap's figures, which have native memory "
                         "only. " WHOLE_MAPPINGS " For objects, use mono --profile=log:alloc."},
                {"calls", NATIVE_CALLS("Mono's", "managed methods")},
                {"threading", UNNAMED_LOCKS("Mono's", "conditions")},
                {"lines", "Mono's methods have no lines: the runtime gives only their names."}}},
    {.engines = LIST("node", "nodejs", "libnode.so*"),
     .helpers = LIST("libuv.so*"),
     .managed = LIST("\\[node]", "\\[wasm]"),
     .library_functions = LIST("Builtins_*"),
     .library_files = LIST("node:*"),
     .limits = {{"heap", "JavaScript objects are not in the heap's figures, which have native "
                         "memory only: that of Node.js, buffers and addons. For objects, use node "
                         "--heap-prof."},
                {"calls", NATIVE_CALLS("JavaScript", "functions")},
                {"threading", "Waits are those of threads: what JavaScript awaits shows as the "
                              "event loop's poll, not under the function that awaits it."},
                {"lines", "JavaScript functions have lines only once they are optimised."}}},
    {.engines = LIST("python[23].[0-9]*", "libpython[23].[0-9]*"),
     .managed = LIST("\\[python]"),
     .library_files = LIST("*/lib*/python3.*", "<frozen *"),
     .limits = {{"heap", "Python objects of up to 512 bytes are not in the heap's figures one by "
                         "one, only the arenas that hold them. To see each, record with "
                         "PYTHONMALLOC=malloc."},
                {"calls", NATIVE_CALLS("Python", "functions")},
                {"threading", UNNAMED_LOCKS("Python's", "semaphores")},
                {"lines", "Python's time is not split by line: the interpreter gives only "
                          "functions."}}},
};

/* The recorder tells of a Go command. This is for one that the command starts. */
static const Limit go_limits[] = {
    {"heap", "Go's own heap was not recorded, since it does not come from malloc. Use the heap "
             "profile of runtime/pprof, which dwell import reads."},
    {"threading", "Go's own waits were not recorded, since hooks do not see its system calls. "
                  "Record the Go program by itself, with sudo."},
    {"io", "Go's own I/O was not recorded, since hooks do not see its system calls. Record the Go "
           "program by itself, with sudo."},
};

static bool matches(const char *text, const char *const *patterns)
{
    for (; text && patterns && *patterns; patterns++)
        if (fnmatch(*patterns, text, 0) == 0)
            return true;
    return false;
}

static bool is_standard(const Result *result, const Language *language,
                        const ResultFunction *function)
{
    const char *path = result->files[function->file_id].path;
    return matches(function->name, language->library_functions) ||
           (matches(path, language->library_files) && !strstr(path, "-packages/"));
}

Author frame_author(const Result *result, uint32_t frame)
{
    const ResultFunction *function = &result->functions[result->frames[frame].function_id];
    const char *module = result->modules[function->module_id].name;
    for (const Language *each = languages; each < languages + G_N_ELEMENTS(languages); each++) {
        if (matches(module, each->engines) || matches(module, each->helpers))
            return AUTHOR_RUNTIME;
        if (matches(module, each->managed))
            return is_standard(result, each, function) ? AUTHOR_RUNTIME : AUTHOR_MANAGED;
    }
    return AUTHOR_NATIVE;
}

static bool has_run(const Result *result, const Language *language)
{
    for (uint32_t id = 1; id < result->module_count; id++)
        if (matches(result->modules[id].name, language->engines))
            return true;
    return false;
}

static bool has_untold_go(const Result *result)
{
    static const char *const topics[] = {"go-heap", "no-hooks", NULL};
    for (unsigned i = 0; i < result->warning_topics->len; i++)
        if (g_strv_contains(topics, result->warning_topics->pdata[i]))
            return false;
    if (g_strcmp0(result->run.wait_source, "tracepoints") == 0)
        return false;
    for (uint32_t id = 1; id < result->function_count; id++)
        if (g_str_equal(result->functions[id].name, "runtime.goexit"))
            return true;
    return false;
}

static bool add_limit(const Limit *limits, size_t count, const char *analysis, GPtrArray *warnings)
{
    for (const Limit *limit = limits; limit < limits + count; limit++) {
        if (!g_str_equal(limit->analysis, analysis))
            continue;
        if (!g_ptr_array_find_with_equal_func(warnings, limit->text, g_str_equal, NULL))
            g_ptr_array_add(warnings, g_strdup(limit->text));
        return true;
    }
    return false;
}

bool languages_warn(const Result *result, const char *analysis, GPtrArray *warnings)
{
    bool is_limited =
        has_untold_go(result) && add_limit(go_limits, G_N_ELEMENTS(go_limits), analysis, warnings);
    for (const Language *each = languages; each < languages + G_N_ELEMENTS(languages); each++)
        if (has_run(result, each))
            is_limited |= add_limit(each->limits, G_N_ELEMENTS(each->limits), analysis, warnings);
    return is_limited;
}

void languages_warn_of_all(const Result *result, GPtrArray *warnings)
{
    static const char *const analyses[] = {"threading", "io", "heap", "calls"};
    for (size_t i = 0; i < G_N_ELEMENTS(analyses); i++)
        if (result_has_analysis(result, analyses[i]))
            languages_warn(result, analyses[i], warnings);
}
