/* Gives each distinct stack a number. A stack is a node whose parent is its caller's stack. */
#pragma once

#include "record/batch.h"

typedef struct StackTree StackTree;

/* A node takes some 40 bytes of the recorder's memory, and 130 of a report's. */
#define STACK_TREE_LIMIT 50000000

/* It is full once it has `limit` nodes. */
StackTree *stack_tree_new(const Modules *modules, uint32_t limit);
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

/* The same for a chain of frames, innermost first. In a full tree, a new chain is cut down to its
 * innermost frame, under [truncated]. */
uint32_t stack_tree_descend(StackTree *tree, Batch *batch, uint32_t parent_id,
                            const CodeLocation *frames, size_t count, GArray *trail);

/* How many chains were cut down so. */
uint64_t stack_tree_refusals(const StackTree *tree);
