#include "record/agent/agent_file.h"

#include <unistd.h>

#include "record/error.h"
#include "wire/channel.h"

static const char *name_for(uint32_t duties)
{
    bool has_waits = duties & (WIRE_THREADING | WIRE_INPUT_OUTPUT);
    if (duties & WIRE_HEAP)
        return has_waits ? "libdwell-hooks-heap.so" : "libdwell-heap.so";
    return has_waits ? "libdwell-hooks.so" : "libdwell-agent.so";
}

char *agent_file_find_named(const char *name, const char *role, GError **error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (!program)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(program);
    g_autofree char *beside = g_build_filename(folder, name, NULL);
    g_autofree char *prefix = g_path_get_dirname(folder);
    g_autofree char *installed = g_build_filename(prefix, "lib", "dwell", name, NULL);
    if (access(beside, R_OK) == 0)
        return g_steal_pointer(&beside);
    if (access(installed, R_OK) == 0)
        return g_steal_pointer(&installed);
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                "cannot read %s, at %s or %s.\nKeep it with the dwell program, or run "
                "`make install` again.",
                role, beside, installed);
    return NULL;
}

char *agent_file_32_bit_twin(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    const char *twin = strstr(name, "hooks")   ? "libdwell-hooks32.so"
                       : strstr(name, "envoy") ? "libdwell-envoy32.so"
                                               : "libdwell-agent32.so";
    g_autofree char *twin_path = g_build_filename(folder, twin, NULL);
    return access(twin_path, R_OK) == 0 ? g_strdup(twin) : NULL;
}

char *agent_file_find(uint32_t duties, GError **error)
{
    g_autofree char *path = agent_file_find_named(name_for(duties), "the agent", error);
    if (!path || !(duties & WIRE_MPI))
        return g_steal_pointer(&path);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *wrappers = g_build_filename(folder, AGENT_FILE_MPI, NULL);
    if (access(wrappers, R_OK) == 0)
        return g_steal_pointer(&path);
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                "cannot record MPI calls: there is no %s.\nInstall the development files of Open "
                "MPI or MPICH, and build Dwell again with -Dmpi=enabled.",
                wrappers);
    return NULL;
}
