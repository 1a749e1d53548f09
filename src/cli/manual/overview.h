/* What dwell.1 says besides the list of commands. Its texts are written as those of a Syntax. */
#pragma once

#include "cli/choices.h"

typedef struct {
    const char *purpose, *synopsis, *description, *examples, *see_also;
    Choices statuses, variables;
} Overview;

extern const Overview overview;
