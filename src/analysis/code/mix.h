/* The model of the `mix` view's table, from which its text is drawn. */
#pragma once

#include "analysis/code/profile.h"

typedef struct {
    uint32_t function_id;
    int64_t self; /* more than its mix has, where some of its code was not stored */
} MixedFunction;

typedef struct {
    CodeProfile *profile;
    GArray *functions; /* of MixedFunction, with the most self time first */
} MixModel;
