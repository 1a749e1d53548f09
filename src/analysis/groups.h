/* Rows that are summed under a key. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t words[6];
} GroupKey;

typedef struct {
    GPtrArray *rows; /* in the order in which their keys first came; it may be sorted */
    GHashTable *by_key;
    size_t row_size;
} Groups;

Groups *groups_new(size_t row_size);
void groups_free(Groups *groups);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Groups, groups_free)

/* The key's row, which is zeroed if it is new. */
void *groups_row(Groups *groups, GroupKey key);

/* Likewise, but NULL if there is none. */
void *groups_find(const Groups *groups, GroupKey key);
