#include "cluster/match/match.h"

#include "store/mpi_reader.h"
#include "store/mpi_writer.h"

typedef struct {
    const MergePart *part;
    StoreWriter *writer;
} Copy;

static void copy_step(const StoreMpiStep *row, void *context)
{
    const Copy *copy = context;
    StoreMpiStep step = *row;
    step.start_ns = part_time(copy->part, step.start_ns);
    step.end_ns = part_time(copy->part, step.end_ns);
    step.posted_ns = part_time(copy->part, step.posted_ns);
    step.thread_id += copy->part->thread_base;
    step.site_id += copy->part->site_base;
    step.posted_site_id += step.posted_site_id ? copy->part->site_base : 0;
    store_writer_add_mpi_step(copy->writer, &step);
}

bool match_steps(const MergePart *parts, size_t count, StoreWriter *writer, StoreRun *run,
                 GError **error)
{
    (void)run;
    for (size_t i = 0; i < count; i++)
        if (!result_visit_mpi_steps(parts[i].result, 0, INT64_MAX, copy_step,
                                    &(Copy){&parts[i], writer}, error))
            return false;
    return true;
}
