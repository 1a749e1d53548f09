/* What is known of where a recording came from, by which to judge the files that it names. */
#pragma once

#include <sys/types.h>
#include <time.h>

typedef struct {
    const char *root;        /* the folder that stands for the recorded machine's "/", or NULL */
    struct timespec written; /* a file that changed after this is not the one that ran */
    uid_t owner;
} Origin;
