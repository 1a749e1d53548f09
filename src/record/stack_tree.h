/* Gives each distinct stack a number. A stack is a node whose parent is its caller's stack. */
#pragma once

#include "record/batch.h"

typedef struct StackTree StackTree;

StackTree *stack_tree_new(const Modules *modules);
void stack_tree_free(StackTree *tree);

/* A thread's previous stack, root first. Most of the next one is usually the same. */
GArray *stack_trail_new(void);

/* Its id in the result. If it is new, it is also put in `batch`. */
uint32_t stack_tree_location(StackTree *tree, Batch *batch, CodeLocation location);

/* Gives a location of generated code its address and its name, or NULL; or gives it others. */
void stack_tree_put_generated(StackTree *tree, Batch *batch, CodeLocation location,
                              uint64_t address, const GeneratedName *name);

/* The stack of `location` called from `parent_id`. What is new is also put in `batch`. */
uint32_t stack_tree_child(StackTree *tree, Batch *batch, uint32_t parent_id, CodeLocation location);

/* The same for a chain of frames, innermost first. */
uint32_t stack_tree_descend(StackTree *tree, Batch *batch, uint32_t parent_id,
                            const CodeLocation *frames, size_t count, GArray *trail);
