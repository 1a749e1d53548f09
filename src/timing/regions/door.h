/* Finds the recorder of this process, with no help from the environment and no lasting descriptor.
 */
#pragma once

#include "wire/regions.h"

/* NULL if there is none. */
WireRegionArea *door_attach_area(void);
void door_detach(const void *segment);

/* 0 if the process has none, or cannot be seen. */
int32_t door_parent_of(int32_t pid);
