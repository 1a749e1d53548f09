/* Receives the results of nodes that do not share the job's folder. A node has no say in the name,
 * and a file gets it only once it is whole. */
#pragma once

#include "cluster/link/protocol.h"

typedef struct Inbox Inbox;

Inbox *inbox_new(const char *folder);
void inbox_free(Inbox *inbox);

/* Returns how much of that sender's result is there now, or -1 if it cannot be kept. */
int64_t inbox_take(Inbox *inbox, uint64_t sender, const Link__Chunk *chunk);
