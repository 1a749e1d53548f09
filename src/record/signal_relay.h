/* Lets signals reach the program as they would without Dwell in between: one that is sent to Dwell
 * alone is passed on, and one that is sent to the whole process group, like Ctrl-C, is not.
 *
 * The two look alike to their receiver. So a second process, the witness, sits in the group and
 * says whether it got the signal too. */
#pragma once

#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int fd; /* readable when a signal has come */
    sigset_t first_mask;
    struct sigaction first_child_action;
    int witness_socket;
    pid_t witness;
} SignalRelay;

/* From here on, signals wait for signal_relay_next. Call it before any thread is started. */
bool signal_relay_init(SignalRelay *relay, GError **error);
void signal_relay_deinit(SignalRelay *relay);

/* Needed only where there is a program to pass signals on to. */
void signal_relay_start_witness(SignalRelay *relay);

/* In a child: puts back what Dwell was started with. Async-signal-safe. */
void signal_relay_restore(const SignalRelay *relay);

/* The next signal that has come, or 0. Passes it on to `program`, unless that is 0. */
int signal_relay_next(SignalRelay *relay, pid_t program);

/* Likewise for a program in another session, which no signal to Dwell's group reaches by itself:
 * such a one goes to the whole group that `leader` leads, and any other to `leader` alone. */
int signal_relay_next_for_group(SignalRelay *relay, pid_t leader);

typedef struct {
    bool any_came;
    bool asks_to_end; /* as signal_asks_to_end says of one of them */
} RelayedSignals;

/* Waits for a signal, for one of the `count` others, or for `timeout_ns` (for ever, if negative).
 * Sets the others' `revents`, and takes all signals that have come, as signal_relay_next does. */
RelayedSignals signal_relay_wait(SignalRelay *relay, pid_t program, struct pollfd *others,
                                 size_t count, int64_t timeout_ns);

/* Whether the signal is one with which people end a command. Under nohup, SIGHUP is not. */
bool signal_asks_to_end(int number);
