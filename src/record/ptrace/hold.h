/* Stops one thread for the instant of a sample. Dwell is its tracer for no longer than that, so
 * signals, job control, exec and exit go their usual way, and Dwell's death changes nothing.
 *
 * Hold only one thread of a process at a time: an exec waits for its tracer to reap the other
 * threads, while it keeps the lock that attaching needs. Use all this from one thread. */
#pragma once

#include "record/ptrace/stop.h"

typedef struct {
    pid_t pid;
    pid_t tid;     /* 0 if nothing is held */
    bool is_child; /* the process is Dwell's own child, whose end another waits for */
    bool is_go;
    int signal; /* that it stopped to receive, or 0 */
    bool is_suspended;
} Hold;

typedef enum {
    HOLD_PENDING, /* SIGCHLD comes when that changes */
    HOLD_STOPPED,
    HOLD_OVER, /* the thread is gone */
} HoldState;

/* Why nothing can be held here, as a clause, or NULL. */
const char *hold_denial(void);

/* Returns 0 or the error. */
int hold_begin(Hold *hold, pid_t pid, pid_t tid, bool is_child, bool is_go);

/* Does not wait. */
HoldState hold_poll(Hold *hold);

/* For one that has long been pending. A main thread can exit, or be replaced, without a word. */
void hold_end_if_vain(Hold *hold);

/* For a stopped one: undoes what the stop did to its system call, and lets it go. */
Mending hold_release(Hold *hold);

/* For a pending one that nobody will poll any more: holds_tend releases it when it can. That
 * returns whether any are left. */
void hold_abandon(Hold *hold);
bool holds_tend(void);
