/* Finds the critical path: which thread it is in at each moment, and what that thread is doing. */
#pragma once

#include "store/reader.h"

typedef enum {
    PATH_RUNNING,   /* with nobody on the path waiting for it */
    PATH_AWAITED,   /* running while the next thread on the path waits */
    PATH_BLOCKED,   /* on the outside: a sleep, a file, a time-out */
    PATH_HAND_OVER, /* woken, but not yet at work again */
    PATH_CLASSES,
} PathClass;

typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t thread_id;
    uint32_t stack_id; /* of the wait; 0 while running. If no wait explains it, [no stack] or 0 */
    PathClass class;
} PathSegment;

typedef void PathVisitor(const PathSegment *segment, void *context);

/* Visits segments that cover the elapsed time exactly once, latest first. None is empty. */
bool path_walk(const Result *result, PathVisitor *visit, void *context, GError **error);

/* The stack that is just this stand-in, or 0 if the result has none. */
uint32_t path_stand_in_stack(const Result *result, const char *name);
