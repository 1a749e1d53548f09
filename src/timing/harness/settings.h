/* A benchmark's options: checked, and with their defaults filled in. */
#pragma once

#include <dwell.h>

/* A benchmark whose figures have not settled goes on for up to this many times its `seconds`. */
enum {
    PATIENCE = 2
};

/* `given` may be NULL, or from an older or newer header. Returns what is wrong with it, or NULL. */
const char *settings_read(const dwell_bench_options *given, dwell_bench_options *settings);
