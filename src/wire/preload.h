/* Whether the agent can be loaded into a program. Trying and failing is no option: the loader
 * would complain on the program's stderr, or refuse to start it. Nothing here allocates. */
#pragma once

#include "wire/environment.h"

typedef enum {
    PRELOAD_POSSIBLE,
    PRELOAD_STATIC,
    PRELOAD_PRIVILEGED,
    PRELOAD_OTHER_MACHINE,
    PRELOAD_NO_32_BIT_AGENT,
    PRELOAD_OTHER_LIBC,
    PRELOAD_UNREADABLE,
    PRELOAD_OUT_OF_REACH, /* it runs as another user, or cannot see the agent or its memory */
    PRELOAD_GO,           /* none, but it is better sampled from outside */
    PRELOAD_OBSTACLE_COUNT,
} PreloadObstacle;

/* Looks at the program that execveat(folder, path) would run, through any "#!" lines; an empty
 * path means `folder` itself. Where nothing is in the way, `*class` says which agent it takes. May
 * change errno. */
PreloadObstacle preload_obstacle(const WireTicket *ticket, int folder, const char *path,
                                 WireClass *class);

/* The file that execvp would run for `name`: either `name` or `buffer`, of PATH_MAX bytes. */
const char *preload_search_path(const char *name, char *buffer);
