/* Reads in a block's innermost frames who really asked for it, and whether the runtime keeps it. */
#pragma once

#include "record/modules.h"

enum {
    ORIGIN_FRAMES = 48, /* more say nothing further */
};

typedef struct {
    size_t skipped;      /* frames of operator new */
    CodeLocation jumped; /* a function that left the stack by jumping to the allocator, or 0 */
    bool is_runtime;
} Origin;

typedef struct Origins Origins;

Origins *origins_new(const Modules *modules);
void origins_free(Origins *origins);

/* Frames in this module, such as the agent or an allocator, are as the runtime's. */
void origins_add_runtime_module(Origins *origins, uint32_t module_id);

/* Whether frames further out than this one can make a difference. */
bool origins_look_past(Origins *origins, CodeLocation frame);

/* `frames` are innermost first. */
Origin origins_find(Origins *origins, const CodeLocation *frames, size_t count);
