/* Gives the things that threads wait on their rows in the result, within bounded memory. */
#pragma once

#include "record/profile.h"
#include "wire/waits.h"

typedef struct WaitObjects WaitObjects;

WaitObjects *wait_objects_new(Profile *profile);
void wait_objects_free(WaitObjects *objects);

/* 0 for a kind of wait that has no such object. `object`'s locations are in the profile's terms.
 * `name` is the program's for it, or NULL; under another name it is another object. */
uint32_t wait_objects_id(WaitObjects *objects, uint32_t process_id, WaitKind kind,
                         const WireObject *object, const char *name, uint32_t waiter_stack_id);

void wait_objects_count_region(WaitObjects *objects, uint32_t process_id, const WireObject *region,
                               int64_t elapsed_ns, int64_t threads);

/* Puts the rows that have changed into the profile's batch. */
void wait_objects_settle(WaitObjects *objects);
