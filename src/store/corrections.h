/* Moves samples that are already in a result to other stacks, where code turns out to have had
 * another name at their time. */
#pragma once

#include "store/connection.h"
#include "store/writer.h"

/* All samples must be in the timeline. Those of one location do not overlap. */
void corrections_apply(StoreWriter *writer, Connection *connection, GArray *corrections);
