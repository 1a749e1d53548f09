/* Tells which programs are linked with ittnotify, whose annotations only the agent can bring in. */
#pragma once

#include "record/profile.h"

typedef enum {
    ITT_AGENT_LOADED,
    ITT_AGENT_NOT_ASKED_FOR,
    ITT_AGENT_REFUSED,  /* by the command */
    ITT_AGENT_TOO_LATE, /* the program was running already */
} IttAgentState;

/* Whether the command's file has it, or a library that the file needs. */
bool itt_is_used_by(const char *command);

/* Warns if a module that ran has it, and cannot have been recorded. */
void itt_note_unrecorded(Profile *profile, IttAgentState agent);
