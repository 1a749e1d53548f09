#include "record/code/lister.h"

#include "record/code/routine.h"

#define WARM_SHARE 0.001
#define HOT_SHARE 0.01
#define CALLER_SHARE 0.02

enum {
    LEAST_SAMPLES_MEANWHILE = 4,
    LEAST_SAMPLES = 2
};

typedef enum {
    HOT,
    WARM,
    CALLER,
    RANKS
} Rank;

/* In bytes of code. Each rank has a budget of its own, so that none crowds out another. */
static const size_t budgets[RANKS] = {[HOT] = 1 << 20, [WARM] = 256 << 10, [CALLER] = 64 << 10};

struct Lister {
    Namer *namer;
    Heat *heat;
    size_t spent[RANKS];
};

Lister *lister_new(Namer *namer)
{
    return g_memdup2(&(Lister){namer, heat_new(namer)}, sizeof(Lister));
}

void lister_free(Lister *lister)
{
    heat_free(lister->heat);
    g_free(lister);
}

static Rank rank_of(const Warmth *warmth)
{
    if (warmth->own_share >= WARM_SHARE)
        return warmth->own_share >= HOT_SHARE ? HOT : WARM;
    return warmth->total_share >= CALLER_SHARE ? CALLER : RANKS;
}

static int hottest_first(const void *left, const void *right)
{
    const Warmth *a = left, *b = right;
    if (a->own_share != b->own_share)
        return a->own_share > b->own_share ? -1 : 1;
    return (a->total_share < b->total_share) - (a->total_share > b->total_share);
}

void lister_take(Lister *lister, const HeatNews *news, GAsyncQueue *listings)
{
    heat_add(lister->heat, news);
    g_autoptr(GArray) survey =
        heat_survey(lister->heat, news->is_last ? LEAST_SAMPLES : LEAST_SAMPLES_MEANWHILE);
    g_array_sort(survey, hottest_first);
    for (guint i = 0; i < survey->len; i++) {
        const Warmth *warmth = &g_array_index(survey, Warmth, i);
        const Routine *routine = warmth->routine;
        Rank rank = rank_of(warmth);
        if (rank == RANKS || lister->spent[rank] + routine->code.size > budgets[rank])
            continue;
        lister->spent[rank] += routine->code.size;
        heat_settle(lister->heat, routine);
        g_async_queue_push(listings, routine_list(lister->namer, routine));
    }
}
