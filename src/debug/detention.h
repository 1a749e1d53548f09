/* The stops that GDB makes without telling anyone: to test a condition, step through a line or read
 * a library's symbols. They are estimated from outside, and cut out of the result's time. */
#pragma once

#include <sys/types.h>

#include "record/profile.h"

typedef struct {
    pid_t debugger;
    pid_t program;
    /* As of the last look. */
    int64_t time_ns;
    int64_t debugger_busy_ns;
    int64_t program_cpu_ns;
    bool is_possible; /* the debugger has been at work since the program was last found free */
    int64_t total_ns;
} Detention;

/* What came before is of no concern. */
void detention_restart(Detention *detention);

/* Makes a gap of what there was since the last look. Call it just before each drain. */
void detention_look(Detention *detention, Profile *profile);

/* Says so in the result, if that has come to more than the time which is left. */
void detention_warn(const Detention *detention, Profile *profile);
