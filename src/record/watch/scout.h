/* Holds each program that a command starts at the moment when its variables have their addresses
 * and none of its code has run: after the dynamic loader's work, or at exec if it has no loader.
 * It traces a process only for as long as that has more to show. All calls must be in one thread.
 */
#pragma once

#include "record/watch/loaded.h"

typedef struct Scout Scout;

typedef enum {
    SCOUT_LEAVE,
    SCOUT_AWAIT_PROGRAMS,  /* those that it or its children execute */
    SCOUT_AWAIT_LIBRARIES, /* too; that takes a debug register on x86 */
} ScoutOrder;

/* The looker's own notes on a process. A fork copies them, and exec clears them. */
typedef struct {
    uint32_t settled; /* a bit for each variable */
    unsigned registers;
} ScoutNotes;

/* `loaded` is empty if the program cannot be read. */
typedef ScoutOrder ScoutLook(void *context, pid_t pid, const GArray *loaded, ScoutNotes *notes);

/* For a child that has yet to call exec, and whose end stays its parent's to wait for. NULL, with
 * errno set, if it may not be traced. */
Scout *scout_new(Modules *modules, pid_t child, ScoutLook *look, void *context);

/* Lets go of all. */
void scout_free(Scout *scout);

/* Deals with all who wait for it; each has sent a SIGCHLD. Returns whether any are still traced. */
bool scout_tend(Scout *scout);

bool scout_traces(const Scout *scout, pid_t tid);
