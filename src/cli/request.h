/* The arguments that every command which records takes: what to record, and how. */
#pragma once

#include "cli/syntax.h"
#include "record/recording.h"
#include "store/source_options.h"

typedef struct {
    RecordingOptions options; /* it may have neither a command nor a pid */
    bool has_options;         /* any that concerns the recording was given */
    gboolean quiet;
    SourceOptions sources;
    char *output, *cgroup, *source_encoding;
    char **counted_modules, **traced, **events, **watched;
} Request;

/* The parts of the help that differ between those commands. */
typedef struct {
    const char *operands;
    const char *summary;
    const char *examples;
    const char *output;         /* describes -o */
    bool browses;               /* a result too, and so shows source */
    bool is_for_job;            /* leaves out the options that a job refuses */
    int frequency;              /* without -F, or 0 for the usual one */
    const Option *more_options; /* the command's own, or NULL */
    const Option *live_options; /* likewise */
} RequestHelp;

/* Parses as cli_parse does, but a wrong call's status is EXIT_OWN_FAILURE. `request` starts out
 * zeroed, and points into `argv`. */
bool request_parse(Request *request, const RequestHelp *help, int argc, char **argv, int *status);

void request_clear(Request *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

/* The help's words on -F. The caller frees them. */
char *request_describe_frequency(int usual);

/* For an option's `text`, which may be NULL. These return what is wrong with it, or NULL. */
char *request_take_number(const char *option, const char *text, int limit, int *number);
char *request_take_time(const char *option, const char *text, int64_t least_ns, int64_t *ns);
