/* Telling the program's own frames from those of the libraries through which it waits. */
#pragma once

#include "store/reader.h"

static inline uint32_t stack_leaf_function(const Result *result, uint32_t stack_id)
{
    return result->frames[result_leaf_frame(result, stack_id)].function_id;
}

/* The innermost frame outside the threading, I/O and MPI libraries; the innermost of all, if there
 * is none such. Where a runtime works for managed code, it is that code's. 0, the blank frame, for
 * stack 0. */
uint32_t caller_frame(const Result *result, uint32_t stack_id);

/* Whether the frame belongs to a language's runtime, or to a threading or MPI library. */
bool frame_is_library(const Result *result, uint32_t frame);

/* Whether it is part of an MPI library, or holds Dwell's wrappers for one. */
bool module_is_mpi(const StoreModule *module);

/* Whether CPU time in this stack is the overhead of a threading runtime, or of Dwell's hooks. */
bool stack_is_threading_overhead(const Result *result, uint32_t stack_id);

/* `prefixes` ends with NULL. */
bool starts_with_any(const char *text, const char *const *prefixes);

/* By stack: whether it has a frame of any of `functions`, which is by id. The caller frees it. */
bool *stacks_under(const Result *result, const bool *functions);

/* A stack's frames (uint32_t), innermost first. */
GArray *stack_frames(const Result *result, uint32_t stack_id);

/* The same, from its caller_frame outwards. */
GArray *stack_frames_from_caller(const Result *result, uint32_t stack_id);

/* The caller frees these. "audit (bank.c:41)"; and "main > run > audit", or NULL for stack 0. */
char *frame_describe(const Result *result, uint32_t frame);
char *stack_describe(const Result *result, uint32_t stack_id);

/* Likewise, but ending at its caller_frame. */
char *stack_describe_to_caller(const Result *result, uint32_t stack_id);
