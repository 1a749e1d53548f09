/* A recording in progress, as the screen's process sees it. The program gets a terminal of its own
 * in place of the user's; every other descriptor reaches it untouched. */
#pragma once

#include "record/recording.h"
#include "record/signal_relay.h"
#include "ui/top/live/transcript.h"

typedef struct {
    const Tty *tty;
    pid_t attached;    /* or 0 */
    bool has_command;  /* not with -p, nor for a system or a cgroup alone */
    pid_t recorder;    /* leads the program's process group; 0 once all has ended */
    int socket;        /* readable when there is news; closing it tells the keeper to take over */
    int master, slave; /* of the program's terminal */
    Transcript *transcript; /* NULL once the output goes straight to the user */
    bool is_readable;       /* the result is at its path */
    bool is_recorded;       /* and will not grow */
    bool program_runs;      /* a launched one */
    bool is_stopped;
    bool has_ended;         /* the recorder and the program; no more news will come */
    char *finishing_module; /* NULL, or the one that holds the result up, which may be "" */
    GString *failure;       /* empty if there was none */
    int status;             /* to exit with */
} Session;

/* Returns once the program runs, or with a `failure` and no `recorder`. Either way the session
 * needs session_deinit. Lets go of all inherited descriptors but stderr. */
void session_init(Session *session, const RecordingOptions *options, const Tty *tty,
                  const SignalRelay *relay, const GArray *inherited);
void session_deinit(Session *session);

/* Waits for one piece of news, and updates the fields. */
void session_take_news(Session *session);

/* Signals the program's process group, which has the recorder in it. */
void session_signal(const Session *session, int number);

/* Gives the program's terminal the size of the user's. */
void session_copy_size(const Session *session);

/* Hands keys to the program. Those that its terminal has no room for are dropped, as by any. */
void session_type(const Session *session, const char *keys, size_t size);

/* Writes to the user's terminal what the program has written so far. After the first call, call it
 * whenever `master` is readable. */
void session_pass_output(Session *session);
