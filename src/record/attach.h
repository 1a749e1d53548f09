/* What recording and counting share in opening events for a program. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* A user may name a process by any of its threads. */
pid_t attach_process_of(pid_t id);

/* Only once a launched program has been forked, so that it keeps the limit it was given. */
void attach_raise_descriptor_limit(void);

/* Fails if too few are left to read the program's files and write the result. */
bool attach_check_spare_descriptors(GError **error);

/* After the kernel has answered with `cause`. */
void attach_explain_refusal(pid_t pid, int cause, GError **error);
