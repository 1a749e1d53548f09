/* Empties this CPU's caches, by reading more memory than they hold. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t *words;
    size_t count;
} Eviction;

/* False for lack of memory. */
bool eviction_init(Eviction *eviction);
void eviction_deinit(Eviction *eviction);

void eviction_sweep(const Eviction *eviction);
