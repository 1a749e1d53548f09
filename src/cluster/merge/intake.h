/* Decides which of the files go into a merge. */
#pragma once

#include "cluster/merge/merge.h"
#include "store/reader.h"

typedef struct {
    GPtrArray *results;    /* nodes' own, of one job, each once */
    GPtrArray *unreadable; /* why, for each file that is; whole messages of the reader's */
} Intake;

/* `intake` starts out zeroed. To find no part is an error, and so is to be asked to write over one.
 */
bool intake_open(Intake *intake, char *const *paths, const MergeOptions *options, GError **error);
void intake_clear(Intake *intake);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Intake, intake_clear)

/* After a merge has failed with `cause`: drops the part that is to blame. False if none is, or if
 * it is the only one. */
bool intake_drop_damaged(Intake *intake, const GError *cause);

/* The warning that says what was unreadable, or NULL. */
char *intake_describe_losses(const Intake *intake);
