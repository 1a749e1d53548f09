#include "cluster/node/unwatched.h"

#include <glib/gstdio.h>
#include <unistd.h>

#include "cluster/node/orders.h"
#include "files/guarded.h"
#include "record/child.h"
#include "store/format.h"
#include "wire/job.h"
#include "wire/preload.h"

/* An interactive shell that srun started is a job of one rank, and so is not enough to go by. */
bool unwatched_is_meant(const RecordingOptions *options)
{
    if (!options->analyses.mpi || !options->command)
        return false;
    JobSeat seat = job_seat();
    bool names_folder = options->output && !g_str_has_suffix(options->output, STORE_SUFFIX);
    return seat.rank >= 0 && (seat.size != 1 || names_folder) &&
           !job_is_launcher(options->command[0]);
}

char *unwatched_folder(const RecordingOptions *options)
{
    g_autofree char *program = g_path_get_basename(options->command[0]);
    return options->output ? g_strdup(options->output) : g_strconcat(program, ".nodes", NULL);
}

bool unwatched_prepare(const char *folder)
{
    /* If it cannot be made, each node's daemon says why. */
    return guarded_make_folders(folder) && job_seat().rank == 0;
}

void unwatched_enter(const RecordingOptions *options, const char *folder, GError **error)
{
    char buffer[PATH_MAX];
    const char *name = options->command[0];
    const char *path = preload_search_path(name, buffer);
    g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
    g_autofree char *job = orders_write(g_str_hash(absolute), options, folder, "", error);
    if (!job)
        return;
    if (!strchr(path, '/') && path == name)
        errno = ENOENT;
    else if (access(path, X_OK) == 0)
        job_enter(job, path, options->command, environ);
    child_explain_failure(name, errno, error);
}
