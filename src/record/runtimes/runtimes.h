/* Runtime support, from the recorder's side: sends the envoy, learns what it switched on, and says
 * so in the result. Of a runtime that ran without it, a warning gives the way out. */
#pragma once

#include "record/account/tasks.h"
#include "wire/environment.h"

typedef struct Runtimes Runtimes;

/* `command` is NULL where Dwell launches nothing. Sets the profile's `runtime_folder`, unless
 * support is off or no runtime can come of the command. Call it before there are threads. */
Runtimes *runtimes_new(Tasks *tasks, const char *command, bool is_off);

/* Removes what the runtimes wrote. */
void runtimes_free(Runtimes *runtimes);

/* For where no agent is loaded. NULL if the envoy has nothing to do. */
const WireTicket *runtimes_ticket(Runtimes *runtimes);

/* One that loads the envoy into the command, or NULL. */
char **runtimes_environment(Runtimes *runtimes, char **command);

/* Before attaching: asks the process for names, if it has a runtime that can give them then. */
void runtimes_attach(Runtimes *runtimes, pid_t pid);

/* Before each batch is taken. */
void runtimes_settle(Runtimes *runtimes, int64_t now_ns, bool last);
