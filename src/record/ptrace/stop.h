/* The registers of a stopped thread, and the harm that stopping it can do: the kernel ends a system
 * call early for a tracer just as for a signal. A file for each processor has these. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "arch/arch.h"

/* Whether stop_mend can undo that harm on this processor. */
extern const bool stop_can_be_mended;

typedef enum {
    STOP_AT_WORK,
    STOP_GIVING_WAY, /* at the end of a brief system call in which it is apt to lose its CPU */
    STOP_NOWHERE,    /* between two programs, or in Dwell's own instructions */
} StopPlace;

typedef struct {
    Registers registers;
    bool is_32_bit;
    StopPlace place;
} Stop;

bool stop_read(pid_t tid, Stop *out);

typedef enum {
    MENDING_NEEDLESS,
    MENDING_RESTARTS, /* a call that would have failed with EINTR begins anew */
    MENDING_FINISHES, /* the thread does what was left undone */
    MENDING_FAILED,
} Mending;

/* `signal` is one that the thread is about to receive, or 0. */
Mending stop_mend(pid_t tid, int signal, bool is_go);
