/* Zeroed private memory that is not the heap's, and that a child does not inherit. */
#pragma once

#include <stddef.h>

/* These return NULL if there is none. The second's is resident at once. */
void *pages_map(size_t size);
void *pages_map_resident(size_t size);

void pages_unmap(void *memory, size_t size);
