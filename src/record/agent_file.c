#include "record/agent_file.h"

#include <unistd.h>

#include "record/error.h"

#define AGENT_NAME "libdwell-agent.so"

char *agent_file_find(GError **error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (!program)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(program);
    g_autofree char *beside = g_build_filename(folder, AGENT_NAME, NULL);
    g_autofree char *installed = g_canonicalize_filename("../lib/dwell/" AGENT_NAME, folder);
    if (access(beside, R_OK) == 0)
        return g_steal_pointer(&beside);
    if (access(installed, R_OK) == 0)
        return g_steal_pointer(&installed);
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                "cannot read the agent, at %s or %s.\nKeep it with the dwell program, or run "
                "`make install` again.",
                beside, installed);
    return NULL;
}
