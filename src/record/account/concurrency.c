#include "record/account/concurrency.h"

#include "record/clock.h"

#define SLICE_NS (10 * NS_PER_MS)

enum {
    POOR_UP_TO_PERCENT = 50,
    OK_UP_TO_PERCENT = 85,
};

Concurrency *concurrency_new(Profile *profile, bool is_estimate)
{
    Concurrency *concurrency = g_new(Concurrency, 1);
    *concurrency = (Concurrency){.profile = profile,
                                 .is_estimate = is_estimate,
                                 .slice = g_array_new(false, false, sizeof(StoreConcurrency))};
    return concurrency;
}

void concurrency_free(Concurrency *concurrency)
{
    g_array_unref(concurrency->slice);
    g_free(concurrency);
}

void concurrency_allow(Concurrency *concurrency, const cpu_set_t *affinity, int64_t quota_millicpus)
{
    bool is_first = CPU_COUNT(&concurrency->affinity) == 0;
    CPU_OR(&concurrency->affinity, &concurrency->affinity, affinity);
    int64_t quota = quota_millicpus ?: INT64_MAX;
    concurrency->quota_millicpus = is_first ? quota : MAX(quota, concurrency->quota_millicpus);
    concurrency->profile->run.usable_millicpus =
        CLAMP((int64_t)CPU_COUNT(&concurrency->affinity) * 1000, 1, concurrency->quota_millicpus);
}

static uint32_t whole_cpus(const Concurrency *concurrency)
{
    return (uint32_t)((concurrency->profile->run.usable_millicpus + 999) / 1000);
}

StoreBin concurrency_bin(const Concurrency *concurrency)
{
    int64_t working = concurrency->threads[LOAD_WORKING];
    int64_t usable = concurrency->profile->run.usable_millicpus;
    if (working == 0)
        return STORE_BIN_IDLE;
    if (working + concurrency->threads[LOAD_READY] > whole_cpus(concurrency))
        return STORE_BIN_OVER;
    if (working * 1000 * 100 <= usable * POOR_UP_TO_PERCENT)
        return STORE_BIN_POOR;
    return working * 1000 * 100 <= usable * OK_UP_TO_PERCENT ? STORE_BIN_OK : STORE_BIN_IDEAL;
}

static void close_slice(Concurrency *concurrency)
{
    for (guint i = 0; i < concurrency->slice->len; i++) {
        StoreConcurrency row = g_array_index(concurrency->slice, StoreConcurrency, i);
        row.start_ns = concurrency->slice_start_ns;
        row.end_ns = concurrency->since_ns;
        g_array_append_val(concurrency->profile->batch->concurrency, row);
    }
    g_array_set_size(concurrency->slice, 0);
    concurrency->slice_start_ns = concurrency->since_ns;
}

static StoreConcurrency *present_row(Concurrency *concurrency)
{
    StoreConcurrency present = {.running = concurrency->threads[LOAD_WORKING],
                                .bin = concurrency_bin(concurrency)};
    if (concurrency->is_estimate)
        present.running = MIN(present.running, whole_cpus(concurrency));
    GArray *slice = concurrency->slice;
    for (guint i = 0; i < slice->len; i++) {
        StoreConcurrency *row = &g_array_index(slice, StoreConcurrency, i);
        if (row->running == present.running && row->bin == present.bin)
            return row;
    }
    g_array_append_val(slice, present);
    return &g_array_index(slice, StoreConcurrency, slice->len - 1);
}

static void advance(Concurrency *concurrency, int64_t time_ns)
{
    if (time_ns <= concurrency->since_ns)
        return;
    /* A long quiet stretch gets a slice of its own, so that a time range cuts it exactly. */
    if (time_ns - concurrency->slice_start_ns > SLICE_NS)
        close_slice(concurrency);
    present_row(concurrency)->elapsed_ns += time_ns - concurrency->since_ns;
    concurrency->since_ns = time_ns;
}

void concurrency_change(Concurrency *concurrency, Load from, Load to, int64_t time_ns)
{
    advance(concurrency, time_ns);
    concurrency->threads[from]--;
    concurrency->threads[to]++;
}

void concurrency_settle(Concurrency *concurrency, int64_t time_ns)
{
    advance(concurrency, time_ns);
    close_slice(concurrency);
}
