#include "cluster/node/unwatched.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "cluster/merge/merge.h"
#include "cluster/node/orders.h"
#include "record/child.h"
#include "store/format.h"
#include "store/reader.h"
#include "wire/job.h"
#include "wire/preload.h"

enum {
    SILENCE_OF_THE_DEAD_SECONDS = 5, /* a daemon at work commits every second */
};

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

/* Other nodes of this job may have begun their results already, but cannot have ended them. */
static bool is_of_earlier_job(const char *path, time_t now)
{
    g_autoptr(Result) result = result_open(path, NULL);
    struct stat file;
    bool is_a_nodes_own =
        result && result->node_count > 0 && result->run.unmatched_messages == STORE_UNKNOWN;
    return is_a_nodes_own &&
           (result->run.finished ||
            (stat(path, &file) == 0 && now - file.st_mtime > SILENCE_OF_THE_DEAD_SECONDS));
}

static char *make_shelf(const char *folder)
{
    for (int number = 1;; number++) {
        g_autofree char *shelf = g_strdup_printf("%s/earlier.%d", folder, number);
        if (g_mkdir(shelf, 0777) == 0 || errno != EEXIST)
            return g_steal_pointer(&shelf);
    }
}

/* A file server's clock may differ from the node's. */
static time_t time_at(const char *folder)
{
    struct stat file;
    return utimensat(AT_FDCWD, folder, NULL, 0) == 0 && stat(folder, &file) == 0 ? file.st_mtime
                                                                                 : time(NULL);
}

/* Returns where they went, or NULL if there were none. */
static char *shelve_earlier_job(const char *folder)
{
    g_auto(GStrv) parts = merge_list_parts(folder, NULL);
    time_t now = time_at(folder);
    char *shelf = NULL;
    for (char **part = parts; part && *part; part++) {
        if (!is_of_earlier_job(*part, now))
            continue;
        shelf = shelf ?: make_shelf(folder);
        g_autofree char *name = g_path_get_basename(*part);
        g_autofree char *shelved = g_build_filename(shelf, name, NULL);
        g_rename(*part, shelved);
    }
    return shelf;
}

char *unwatched_prepare(const char *folder, bool quiet)
{
    /* If it cannot be made, each node's daemon says why. */
    if (g_mkdir_with_parents(folder, 0777) != 0 || job_seat().rank != 0)
        return NULL;
    g_autofree char *shelf = shelve_earlier_job(folder);
    g_autofree char *quoted = g_shell_quote(folder);
    const char *plain = strpbrk(folder, " \t\n\\\"'`$&|;<>()[]{}*?#~!") ? quoted : folder;
    if (shelf)
        return g_strdup_printf("recording; when the job has ended: dwell merge %s\n"
                               "An earlier job's results were there, and are now in %s",
                               plain, shelf);
    return quiet ? NULL
                 : g_strdup_printf("recording; when the job has ended: dwell merge %s", plain);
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
