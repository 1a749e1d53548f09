/* Makes a result of another tool's recording. */
#pragma once

#include "store/writer.h"

#define IMPORT_ERROR import_error_quark()
GQuark import_error_quark(void);

typedef enum {
    IMPORT_ERROR_FAILED,
    IMPORT_ERROR_WRONG_CALL, /* an option does not fit the file */
} ImportError;

/* What is not given is NULL. */
typedef struct {
    const char *path;        /* NULL for stdin */
    const char *name;        /* of the input, for messages */
    const char *output;      /* by default PROGRAM.N.dwell */
    const char *format;      /* "perf", "pprof" or "folded"; by default the content decides */
    const char *unit;        /* of a folded file's weights */
    const char *sample_type; /* of a pprof profile */
    const char *root;        /* holds the files that a perf.data names */
    char *const *source_maps;
} ImportOptions;

/* Returns the name of the result. A failure leaves none, and replaces none. */
char *import_file(const ImportOptions *options, GError **error);

/* For the readers: an unfinished run of which nothing is known but where it came from. Its
 * `program`, which gives the result its name, is the file's name to begin with. */
StoreRun import_run(const ImportOptions *options, const char *format);
