/* The writer's part for counters.sql. */
#pragma once

#include "store/writer.h"

void store_writer_put_counter(StoreWriter *writer, const StoreCounter *row);
/* Their counters must have been put by the next commit. */
void store_writer_add_counter_samples(StoreWriter *writer, const StoreCounterSample *samples,
                                      size_t count);
