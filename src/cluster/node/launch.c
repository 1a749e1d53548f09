#include "cluster/node/launch.h"

#include "cluster/node/orders.h"
#include "record/agent/agent_file.h"
#include "wire/job.h"

static char *find_usher(GError **error)
{
    g_autofree char *agent = agent_file_find(0, error);
    if (!agent)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(agent);
    g_autofree char *usher = g_build_filename(folder, JOB_USHER_FILE, NULL);
    /* The loader has no way to quote its separator, nor its own variables. */
    if (strpbrk(usher, ":$"))
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot load %s into the ranks, since its path has a colon or a dollar sign.\n"
                    "Install Dwell elsewhere.",
                    usher);
    else if (!g_file_test(usher, G_FILE_TEST_IS_REGULAR))
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot find %s.\nRun `make install` again.", usher);
    else
        return g_steal_pointer(&usher);
    return NULL;
}

char **launch_environment(const RecordingOptions *options, const char *folder,
                          const char *invitation, GError **error)
{
    g_autofree char *usher = find_usher(error);
    uint64_t id = (uint64_t)g_random_int() << 32 | g_random_int();
    g_autofree char *job = usher ? orders_write(id, options, folder, invitation, error) : NULL;
    if (!job)
        return NULL;
    g_autofree char *auditors = g_strjoin(":", usher, g_getenv(JOB_USHER_VARIABLE), NULL);
    char **environment = g_environ_setenv(g_get_environ(), JOB_VARIABLE, job, true);
    return g_environ_setenv(environment, JOB_USHER_VARIABLE, auditors, true);
}
