/* Tables of the messages and collectives of which some sides have yet to be read. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t communicator;
    int64_t ordinal;
    uint32_t world;
    int32_t from; /* these three are 0 for a collective */
    int32_t to;
    int32_t tag;
} PendingKey;

/* Every entry begins with one. */
typedef struct {
    PendingKey key;
    int64_t since_ns;
} Pending;

/* A set of entries, to be looked up by key. `end` is given each that leaves, and frees it. */
GHashTable *pending_table_new(GDestroyNotify end);

/* Gives up on the older entries: those that came before the mean, and so at least one. */
void pending_table_thin_out(GHashTable *table);
