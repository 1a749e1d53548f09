/* What Dwell and its starter say to each other, over a socket that is the starter's stdin.
 * A request is a command's words, each with its NUL. The answer is a Timing. */
#pragma once

#include <stdint.h>
#include <sys/time.h>

#define STARTER_FILE "dwell-starter"
#define STARTER_LONGEST_REQUEST (160 * 1024)

typedef struct {
    int64_t wall_ns, user_ns, system_ns, peak_bytes;
    int status;      /* as from wait */
    int start_error; /* the errno with which the command could not be started, or 0 */
} Timing;

static inline int64_t timeval_ns(struct timeval time)
{
    return (time.tv_sec * INT64_C(1000000) + time.tv_usec) * 1000;
}
