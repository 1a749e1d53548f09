/* MPI_Wait, MPI_Test and their kin. They overwrite the handles that they complete, so those are
 * copied first; and only a status tells what was received, so there always is one. */
#pragma once

#include "agent/mpi/wrappers/call.h"

enum {
    COMPLETION_FEW = 32
};

typedef struct {
    int count;
    uint64_t made;
    MPI_Request *handles; /* as they were */
    MPI_Status *statuses;
    void *memory;
    bool may_hide_errors;
    MPI_Request few_handles[COMPLETION_FEW];
    MPI_Status few_statuses[COMPLETION_FEW];
} Completion;

#pragma GCC visibility push(hidden)

/* These return the status or statuses to pass on. The first is for a call that fills in one. */
MPI_Status *completion_of_one(Completion *completion, const Call *call, int count,
                              const MPI_Request *handles, MPI_Status *status);
MPI_Status *completion_of_many(Completion *completion, const Call *call, StoreMpiNeed need,
                               int count, const MPI_Request *handles, MPI_Status *statuses);

/* Open MPI's MPI_Waitall reports a truncated persistent receive only if it is given no statuses.
 * This does what it would have done without those of the wrapper, and returns the outcome. */
int raise_hidden_error(const Completion *completion, int error, MPI_Request *handles);

/* One of these follows, whatever the outcome. `is_done` is a test's flag, or NULL for a wait. */
void completed_one(Completion *completion, Call *call, int error, const MPI_Request *handles,
                   const int *is_done, const int *index);
void completed_all(Completion *completion, Call *call, int error, const MPI_Request *handles,
                   const int *is_done);
void completed_some(Completion *completion, Call *call, int error, const int *count,
                    const int *indices);

#pragma GCC visibility pop
