/* One job under the front end, from its launch to its merged result. The job depends on nothing
 * here: if this process dies, it runs on, and its nodes' folder can be merged. */
#pragma once

#include "cluster/front/board.h"
#include "record/recording.h"

typedef struct Job Job;

typedef enum {
    JOB_HINT,
    JOB_WARNING, /* something is missing from what is shown */
} JobNoticeKind;

typedef void JobNotice(void *context, JobNoticeKind kind, const char *text);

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

/* Returns the result's path. */
char *job_merge(Job *job, GError **error);

/* The nodes' folder, if it holds anything that the result may lack, and so will stay; or NULL. */
const char *job_kept_folder(const Job *job);
