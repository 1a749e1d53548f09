/* Tells where a chain of frame pointers may end and still be whole.
 *
 * The kernel does not say why it stopped following one, and the C library seldom keeps frame
 * pointers. But nothing of the program's lies beyond the function that calls `main`, or a thread's
 * start routine. */
#pragma once

#include "record/modules.h"

typedef struct ThreadRoots ThreadRoots;

ThreadRoots *thread_roots_new(const Modules *modules);
void thread_roots_free(ThreadRoots *roots);

/* Whether a frame is in such a function. `callee` is the next frame inwards, or 0. */
bool thread_roots_hold(ThreadRoots *roots, CodeLocation frame, CodeLocation callee);
