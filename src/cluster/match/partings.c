#include "cluster/match/partings.h"

#include <math.h>

#define MOST_KEPT 256
#define FEWEST_FOR_OFFSET 3
#define FEWEST_FOR_SLOPE 8
/* A slope must explain this many times the scatter that it leaves. */
#define CLEAR_RATIO 4

struct Partings {
    GArray *kept; /* one in every `stride` */
    size_t stride;
    size_t seen;
};

Partings *partings_new(void)
{
    Partings partings = {g_array_new(false, false, sizeof(Parting)), 1, 0};
    return g_memdup2(&partings, sizeof partings);
}

void partings_free(Partings *partings)
{
    g_array_unref(partings->kept);
    g_free(partings);
}

void partings_add(Partings *partings, Parting parting)
{
    if (partings->seen++ % partings->stride == 0)
        g_array_append_val(partings->kept, parting);
    if (partings->kept->len < MOST_KEPT)
        return;
    Parting *kept = (Parting *)partings->kept->data;
    for (size_t i = 0; i < MOST_KEPT / 2; i++)
        kept[i] = kept[2 * i];
    g_array_set_size(partings->kept, MOST_KEPT / 2);
    partings->stride *= 2;
}

static int by_value(const void *left, const void *right)
{
    const double *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

/* It sorts them. */
static double quartile(double *values, size_t count, size_t which)
{
    qsort(values, count, sizeof *values, by_value);
    return values[count * which / 4];
}

static double lead_of(const Parting *parting, double slope, const Line *lines)
{
    return parting->other_ns * (1 + lines[parting->other_clock].slope) -
           parting->own_ns * (1 + slope);
}

/* The median of the slopes between partings that lie half of the run apart. Offsets are not known
 * yet, so all must be with one other clock. */
double partings_slope(const Partings *partings, const Line *lines)
{
    const Parting *all = (const Parting *)partings->kept->data, *chosen[MOST_KEPT];
    size_t count = 0;
    for (unsigned i = 0; i < partings->kept->len; i++)
        if (all[i].other_clock == all[0].other_clock)
            chosen[count++] = &all[i];
    if (count < FEWEST_FOR_SLOPE)
        return 0;
    double values[MOST_KEPT];
    size_t half = count / 2;
    for (size_t i = 0; i < half; i++) {
        const Parting *early = chosen[i], *late = chosen[i + half];
        double span_ns = late->own_ns - early->own_ns;
        values[i] = span_ns ? (lead_of(late, 0, lines) - lead_of(early, 0, lines)) / span_ns : 0;
    }
    double slope = quartile(values, half, 2);
    for (size_t i = 0; i < count; i++)
        values[i] = lead_of(chosen[i], slope, lines);
    double scatter_ns = quartile(values, count, 3) - quartile(values, count, 1);
    double explained_ns = fabs(slope * (chosen[count - 1]->own_ns - chosen[0]->own_ns)) / 2;
    return fabs(slope) < STEEPEST_SLOPE && explained_ns > CLEAR_RATIO * scatter_ns
               ? round(slope * 1e9) / 1e9
               : 0;
}

double partings_offset(const Partings *partings, double slope, const Line *lines)
{
    double offsets_ns[MOST_KEPT];
    size_t count = 0;
    for (unsigned i = 0; i < partings->kept->len; i++) {
        const Parting *parting = &g_array_index(partings->kept, Parting, i);
        offsets_ns[count] = lines[parting->other_clock].offset_ns + lead_of(parting, slope, lines);
        count += !isnan(offsets_ns[count]);
    }
    return count < FEWEST_FOR_OFFSET ? NAN : quartile(offsets_ns, count, 2);
}
