/* Brings the agent into a program that GDB starts, but not into the shell that GDB starts it with.
 * The recorder leaves its ticket in a file, and GDB's exec-wrapper takes it from there. */
#pragma once

#include <glib.h>

#include "wire/environment.h"

bool wrapper_leave_ticket(const char *path, const WireTicket *ticket, GError **error);

/* Without a ticket, only runs the command. Returns if it cannot. */
void wrapper_exec(const char *ticket_path, char **command, GError **error);
