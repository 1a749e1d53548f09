#include "record/runtimes/kinds.h"

#include <fnmatch.h>

#include "record/agent/linked_files.h"
#include "symbols/go_file.h"
#include "symbols/sections.h"
#include "wire/preload.h"

const RuntimeKind runtime_kinds[RUNTIME_COUNT] = {
    [RUNTIME_JAVA] =
        {"Java",
         {"libjvm.so"},
         "with -XX:+PreserveFramePointer and an -agentpath to Dwell's libdwell-jvmti.so"},
    [RUNTIME_DOTNET] = {".NET", {"libcoreclr.so"}, "with DOTNET_PerfMapEnabled=3"},
    [RUNTIME_MONO] = {"Mono",
                      {"mono-sgen", "mono-boehm", "libmonosgen-*"},
                      "with MONO_ENV_OPTIONS=--jitmap"},
    [RUNTIME_NODE] = {"Node.js",
                      {"node", "nodejs", "libnode.so*"},
                      "with NODE_OPTIONS='--perf-basic-prof --interpreted-frames-native-stack'"},
    [RUNTIME_PYTHON] = {"Python",
                        {"python[23].[0-9]*", "libpython[23].[0-9]*"},
                        "with PYTHONPERFSUPPORT=1, in Python 3.12 or later"},
};

Runtime runtime_in_file(const char *name)
{
    for (Runtime runtime = 0; runtime < RUNTIME_COUNT; runtime++)
        for (const char *const *pattern = runtime_kinds[runtime].files; *pattern; pattern++)
            if (fnmatch(*pattern, name, 0) == 0)
                return runtime;
    return RUNTIME_COUNT;
}

static bool starts_or_loads(const char *function)
{
    static const char *const names[] = {
        "system", "popen", "dlopen", "dlmopen", "fexecve", "_gfortran_system_sub", NULL};
    return g_strv_contains(names, function) || g_str_has_prefix(function, "execl") ||
           g_str_has_prefix(function, "execv") || g_str_has_prefix(function, "posix_spawn") ||
           g_str_has_prefix(function, "_gfortran_execute_command_line");
}

static bool may_bring_runtime(const ElfImage *image, const char *path)
{
    if (runtime_in_file(basename(path)) != RUNTIME_COUNT)
        return true;
    const ElfSection *table = elf_image_section(image, ".dynsym");
    Span names = table ? elf_image_linked_data(image, table) : (Span){0};
    if (names.size == 0 || names.bytes[names.size - 1] != '\0')
        return false;
    for (size_t i = 0, count = elf_image_symbol_count(image, table); i < count; i++) {
        Elf64_Sym symbol = elf_image_symbol(image, table, i);
        if (symbol.st_shndx == SHN_UNDEF && symbol.st_name < names.size &&
            starts_or_loads((const char *)names.bytes + symbol.st_name))
            return true;
    }
    return false;
}

static bool may_bring_go(const ElfImage *image, const char *path)
{
    return go_file_is_go(image) || may_bring_runtime(image, path);
}

static bool may_hold_for(const char *command, LinkedFileTest *test)
{
    char buffer[PATH_MAX];
    const char *path = preload_search_path(command, buffer);
    g_autoptr(ElfImage) image = elf_image_open_path(path, NULL);
    /* Of a script, a static program or the loader itself, nothing can be told. */
    return !image || !elf_image_section(image, ".interp") || linked_files_any(image, path, test);
}

bool runtime_may_run_under(const char *command)
{
    return may_hold_for(command, may_bring_runtime);
}

bool go_may_run_under(const char *command)
{
    return may_hold_for(command, may_bring_go);
}
