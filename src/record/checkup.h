/* What this machine lets this user do, found by trying it. */
#pragma once

#include <glib.h>

typedef enum {
    CHECK_FINE,
    CHECK_LIMITED, /* Dwell works, but could do better */
    CHECK_BROKEN,
} CheckVerdict;

typedef struct {
    const char *subject;
    CheckVerdict verdict;
    char *finding;
    char *remedy; /* what lifts the limit, or NULL */
} Check;

/* An array of Check. */
GArray *checkup_run(void);
