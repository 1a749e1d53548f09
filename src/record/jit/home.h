/* Where a process would keep its files, and which of those that lie there are really its own. */
#pragma once

#include <stdint.h>

#include "record/root.h"

typedef struct {
    pid_t pid;       /* in Dwell's PID namespace; 0 if /proc is not to be asked */
    pid_t inner_pid; /* in its own; 0 if unknown */
    Root *root;
    uid_t real_uid, effective_uid;
    int64_t start_ns; /* of its program */
    int64_t end_ns;
    int64_t clock_ahead_ns; /* in a time namespace */
} Home;

/* Of a live process, by its id in the PID namespace with that inode number, or in Dwell's for 0.
 * `start_ns` is negative if unknown. One that is gone is taken to have been where Dwell is. */
Home home_find(uint32_t namespace, pid_t id, int64_t start_ns);

/* Of a process that has ended, by that of a child. */
Home home_of_parent(const Home *child, pid_t id, int64_t start_ns, int64_t end_ns);
void home_clear(Home *home);

bool home_predates(const Home *home, int64_t written_ns);

/* Opens a file that only its name ties to the process. If it is there but cannot be trusted, sets
 * `*refusal` to a literal that says why. Returns -1 on failure. */
int home_open_by_name(const Home *home, const char *path, const char **refusal);

/* Opens a file that the process has mapped, by a path that the kernel gave for it. */
int home_open_mapped(const Home *home, const char *path, uint64_t inode);
