/* One job under the front end, from its launch to its merged result. The job depends on nothing
 * here: if this process dies, it runs on, and its nodes' folder can be merged. */
#pragma once

#include "cluster/front/advice.h"
#include "record/recording.h"

typedef struct Job Job;

typedef void JobNotice(void *context, AdviceKind kind, const char *text);

/* Forks the launcher, `options->command`, but holds it back. `place` is as in hub_new. Takes over
 * the process's signals for good, so it must come before any thread. `options` must outlive it. */
Job *job_new(const RecordingOptions *options, const char *place, GError **error);
void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

Board *job_board(Job *job);

/* Lets the launcher go, and gives up the descriptors in `inherited`, which it now has. */
bool job_launch(Job *job, const GArray *inherited, GError **error);

/* Passes signals on until the launcher has ended, and returns its status as a shell would. */
int job_wait(Job *job, JobNotice *notice, void *context);

/* Gives nodes time to finish, until a signal asks to end. */
void job_wait_for_nodes(Job *job, JobNotice *notice, void *context);

/* Why there is nothing to merge, for the caller to free; or NULL if there is. */
char *job_explain_emptiness(Job *job);

/* Likewise, why some nodes' results are not there to be merged. */
char *job_explain_absence(Job *job);

/* If so, SIGINT and SIGTERM end the process during job_merge, and leave the nodes' folder. */
bool job_merge_is_long(const Job *job);

/* Returns the result's path. */
char *job_merge(Job *job, GError **error);

/* The nodes' folder, if it holds anything that the result may lack, and so will stay; or NULL. */
const char *job_kept_folder(const Job *job);
