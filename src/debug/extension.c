#include "debug/extension.h"

#include <unistd.h>

#include "record/error.h"

#define LOADER "dwell-gdb.py"

char *extension_find(GError **error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (!program)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(program);
    g_autofree char *built = g_canonicalize_filename("src/debug/" LOADER, folder);
    g_autofree char *installed = g_canonicalize_filename("../share/dwell/" LOADER, folder);
    if (access(built, R_OK) == 0)
        return g_steal_pointer(&built);
    if (access(installed, R_OK) == 0)
        return g_steal_pointer(&installed);
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                "cannot read the extension for GDB, at %s or %s.\nRun `make install` again.", built,
                installed);
    return NULL;
}
