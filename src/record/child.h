/* The program that Dwell launches. It starts as if Dwell's own parent had started it. */
#pragma once

#include <sys/resource.h>

#include "record/signal_relay.h"

typedef struct {
    pid_t pid; /* 0 once it has been waited for */
    int gate;
    int status; /* as from wait, and the usage with it */
    struct rusage usage;
} Child;

/* Call before opening anything: keeps Dwell's files off standard descriptors that are closed,
 * while the program still finds them closed. */
void child_reserve_standard_descriptors(void);

/* The descriptors that Dwell has inherited, other than stderr. Call before opening anything. */
GArray *child_list_descriptors(void);

/* Lets go of those, so that a pipe's other end sees when the program closes it. */
void child_release_descriptors(const GArray *descriptors);

/* Forks a child that waits. A NULL `environment` is Dwell's own. */
bool child_fork(Child *child, char **command, char **environment, const SignalRelay *relay,
                GError **error);

/* Lets it call exec, for a caller with work to do before child_release. */
void child_open_gate(const Child *child);

/* Lets it call exec, and learns whether that worked. */
bool child_release(Child *child, const char *name, GError **error);

/* Why exec of `name` failed with the error `cause`. */
void child_explain_failure(const char *name, int cause, GError **error);

/* Ends a child that was never released. */
void child_cancel(Child *child);

/* Whether it has ended. Does not wait. */
bool child_has_ended(Child *child);

/* As a shell gives it. */
int child_exit_status(const Child *child);
