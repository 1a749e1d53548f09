#include "record/gaps.h"

typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    int64_t earlier_ns; /* the length of all before it */
} Gap;

GArray *gaps_new(void)
{
    return g_array_new(false, false, sizeof(Gap));
}

static Gap *last_of(GArray *gaps)
{
    return gaps->len > 0 ? &g_array_index(gaps, Gap, gaps->len - 1) : NULL;
}

void gaps_add(GArray *gaps, int64_t start_ns, int64_t end_ns)
{
    Gap *last = last_of(gaps);
    if (last && start_ns <= last->end_ns) {
        last->end_ns = MAX(last->end_ns, end_ns);
        return;
    }
    Gap gap = {start_ns, end_ns, last ? last->earlier_ns + last->end_ns - last->start_ns : 0};
    g_array_append_val(gaps, gap);
}

void gaps_close(GArray *gaps, int64_t end_ns)
{
    last_of(gaps)->end_ns = end_ns;
}

/* The last gap that has begun by `time_ns`, on the real clock or on the one that stands still. */
static const Gap *last_begun(const GArray *gaps, int64_t time_ns, bool is_real)
{
    guint begun = 0;
    for (guint later = gaps->len; begun < later;) {
        guint middle = (begun + later) / 2;
        const Gap *gap = &g_array_index(gaps, Gap, middle);
        if (gap->start_ns - (is_real ? 0 : gap->earlier_ns) <= time_ns)
            begun = middle + 1;
        else
            later = middle;
    }
    return begun > 0 ? &g_array_index(gaps, Gap, begun - 1) : NULL;
}

int64_t gaps_remove(const GArray *gaps, int64_t time_ns)
{
    const Gap *gap = last_begun(gaps, time_ns, true);
    if (!gap)
        return time_ns;
    return time_ns - gap->earlier_ns - (MIN(time_ns, gap->end_ns) - gap->start_ns);
}

int64_t gaps_restore(const GArray *gaps, int64_t time_ns)
{
    const Gap *gap = last_begun(gaps, time_ns, false);
    if (!gap)
        return time_ns;
    int64_t length_ns = gap->end_ns < INT64_MAX ? gap->end_ns - gap->start_ns : 0;
    return time_ns + gap->earlier_ns + length_ns;
}
