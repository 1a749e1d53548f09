#include "cluster/node/local_job.h"

#include "cluster/merge/merge.h"
#include "store/reader.h"

static bool lacks_ranks(const Result *result)
{
    for (uint32_t i = 1; i < result->rank_count; i++)
        if ((uint32_t)result->ranks[i].size >= result->rank_count)
            return true;
    return false;
}

bool local_job_finish(Recording *recording, const RecordingOptions *options, GError **error)
{
    if (!options->analyses.mpi)
        return true;
    /* After -d, its exit status is still to be written. */
    recording_wait(recording);
    const char *path = recording_path(recording);
    g_autoptr(Result) result = result_open(path, error);
    if (!result)
        return false;
    if (result->rank_count <= 1)
        return true;
    char *warnings[] = {"`dwell run` sees only the ranks on its own machine. For a job on several "
                        "nodes, use `dwell monitor` in its place.",
                        NULL};
    MergeOptions merging = {.output = path,
                            .exit_status = result->run.exit_status,
                            .exit_signal = result->run.exit_signal,
                            .warnings = lacks_ranks(result) ? warnings : NULL};
    g_autofree char *merged = merge_results((char *[]){(char *)path, NULL}, &merging, error);
    if (!merged)
        g_prefix_error(error, "the result has no waits, since its MPI calls were not matched: ");
    return merged != NULL;
}
