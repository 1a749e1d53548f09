/* The two processes behind a live screen.
 *
 * The recorder does what `dwell run` does. Its parent, the keeper, stands where a shell would: it
 * leads the session of the program's own terminal, so that job control works there and nothing is
 * hung up. Once the screen has gone, it passes on what is still written to that terminal. */
#pragma once

#include "record/recording.h"
#include "record/signal_relay.h"
#include "ui/top/tty.h"

typedef enum {
    NEWS_STARTED,   /* `number` is the recorder, which leads the program's process group */
    NEWS_READABLE,  /* the result is at its path */
    NEWS_FINISHING, /* `text` is the module that holds the result up, or empty */
    NEWS_RECORDED,  /* the result will not grow; `number` is whether the program runs on */
    NEWS_FAILURE,   /* `text` explains it */
    NEWS_STOPPED,   /* as by Ctrl-Z */
    NEWS_ENDED,     /* `number` is the status to exit with */
} NewsKind;

/* One packet from either process to the screen. */
typedef struct {
    NewsKind kind;
    int number;
    char text[8192];
} News;

typedef struct {
    const RecordingOptions *options;
    const SignalRelay *relay; /* knows how signals were when Dwell started */
    const Tty *tty;
    const GArray *inherited; /* from child_list_descriptors */
    int master, slave;       /* of the program's terminal */
    int socket;              /* for News */
} KeeperPlan;

/* Call in a newly forked process. */
G_NORETURN void keeper_run(const KeeperPlan *plan);
