#include "store/counter_writer.h"

void store_writer_put_counter(StoreWriter *writer G_GNUC_UNUSED,
                              const StoreCounter *row G_GNUC_UNUSED)
{
}

void store_writer_add_counter_samples(StoreWriter *writer G_GNUC_UNUSED,
                                      const StoreCounterSample *samples G_GNUC_UNUSED,
                                      size_t count G_GNUC_UNUSED)
{
}
