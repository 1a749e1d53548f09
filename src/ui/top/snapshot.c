#include "ui/top/snapshot.h"

#include <math.h>

#include "store/frame_choice.h"

#define LIVE_SLICE_NS INT64_C(500000000)

typedef struct {
    int64_t from_ns, slice_ns;
    double *cores;
} History;

static void add_sample(const StoreSample *sample, void *context)
{
    const History *history = context;
    history->cores[(sample->time_ns - history->from_ns) / history->slice_ns] +=
        (double)sample->cpu_ns / (double)history->slice_ns;
}

static bool read_history(Snapshot *snapshot, GError **error)
{
    int64_t slice_ns =
        snapshot->is_growing ? LIVE_SLICE_NS : MAX(snapshot->elapsed_ns / SNAPSHOT_SLICES, 1);
    /* Whole slices, so that the picture moves on without changing its shape. */
    int64_t to_ns = snapshot->is_growing ? snapshot->elapsed_ns / slice_ns * slice_ns
                                         : slice_ns * SNAPSHOT_SLICES;
    History history = {to_ns - SNAPSHOT_SLICES * slice_ns, slice_ns, snapshot->cores};
    for (int i = 0; history.from_ns + i * slice_ns < 0; i++)
        snapshot->cores[i] = NAN;
    return result_visit_samples(snapshot->result, MAX(history.from_ns, 0), to_ns, add_sample,
                                &history, error);
}

Snapshot *snapshot_read(const char *path, GError **error)
{
    g_autoptr(Snapshot) snapshot = g_new0(Snapshot, 1);
    const Result *result = snapshot->result = result_open_for_people(path, (FrameChoice){0}, error);
    g_autoptr(Selection) all = result ? selection_new(result, &FILTER_NONE, error) : NULL;
    if (!all)
        return NULL;
    snapshot->is_growing = result->run.finished != 1;
    snapshot->elapsed_ns = MAX(result->run.elapsed_ns, 0);
    snapshot->whole = all->whole_run;
    snapshot->quality = quality_measure(all);
    return read_history(snapshot, error) ? g_steal_pointer(&snapshot) : NULL;
}

void snapshot_free(Snapshot *snapshot)
{
    if (snapshot)
        result_free(snapshot->result);
    g_free(snapshot);
}
