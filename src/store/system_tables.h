/* Writes and reads system.sql. */
#pragma once

#include "store/reader.h"
#include "store/writer.h"

/* Replaces the row of that CPU. */
void store_writer_put_cpu_time(StoreWriter *writer, const StoreCpuTime *row);

/* StoreCpuTimes, by CPU; none in the result of a program. No sum of their times can overflow. */
GArray *result_read_cpu_times(const Result *result, GError **error);
