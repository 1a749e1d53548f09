/* The job's way to the terminal, where a full screen takes the real one. Streams that lead
 * anywhere else are left alone. */
#pragma once

#include <poll.h>

#include "ui/top/live/transcript.h"

typedef struct {
    const Tty *tty;
    int master; /* of a terminal that stands in for the job's output */
    int slave;
    int input;              /* a pipe to its stdin, or -1 */
    int own_stderr;         /* as it was, or -1 */
    Transcript *transcript; /* while output is held back */
} Streams;

/* Replaces this process's standard streams, for the job to inherit. */
bool streams_divert(Streams *streams, const Tty *tty, GError **error);

void streams_hold_output(Streams *streams);

/* Writes what has been held back, and whatever has come since. */
void streams_pass_output(Streams *streams);

/* What to wait for before streams_pass_input, which passes on what has been typed. */
struct pollfd streams_await_input(const Streams *streams);
void streams_pass_input(Streams *streams);

/* Passes on the last output, and gives this process its stderr back. */
void streams_close(Streams *streams);
