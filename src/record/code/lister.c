/* Nothing is ever taken out again, so early routines must not use up what later ones will need.
 * Each claim to be listed therefore has a budget of its own. */
#include "record/code/lister.h"

#include "record/code/routine.h"

#define KIB (size_t)1024
#define LEADING_SHARE 0.1

typedef enum {
    HOT,
    WARM,
    SMALL,
    CALLER,
    CLAIMS
} Claim;

static const struct {
    double least_share;
    size_t budget; /* bytes of machine code, each of which takes about 1.5 in the result */
} claims[CLAIMS] = {
    [HOT] = {0.01, 2048 * KIB},
    [WARM] = {0.001, 768 * KIB},
    [SMALL] = {0.0002, 128 * KIB},
    [CALLER] = {0.05, 48 * KIB},
};

enum {
    TELLING_SAMPLES = 12, /* with fewer, chance alone would make many routines hot early in a run */
    /* How much code a sample pays for. For SMALL it halves with each step that is spent, so that a
     * flat profile gets the routines that cover the most time for their size. */
    WARM_BYTES_PER_SAMPLE = 192,
    LAST_BYTES_PER_SAMPLE = 1 * KIB, /* the summary waits for these */
    SMALL_BYTES_PER_SAMPLE = 8 * KIB,
    HALVING_STEP = 16 * KIB,
};

struct Lister {
    Namer *namer;
    Heat *heat;
    size_t spent[CLAIMS];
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

static bool has_claim(const Lister *lister, const Warmth *warmth, Claim claim, bool is_last)
{
    Evidence evidence = claim == CALLER ? warmth->total : warmth->own;
    if (evidence.share < claims[claim].least_share)
        return false;
    bool is_telling = evidence.samples >= TELLING_SAMPLES;
    size_t bytes_per_sample = warmth->routine->code.size / (size_t)evidence.samples;
    switch (claim) {
    case HOT:
        return is_telling || (is_last && (evidence.share >= LEADING_SHARE ||
                                          bytes_per_sample <= LAST_BYTES_PER_SAMPLE));
    case WARM:
        return is_telling && bytes_per_sample <= WARM_BYTES_PER_SAMPLE;
    case SMALL:
        return bytes_per_sample <= (size_t)SMALL_BYTES_PER_SAMPLE >>
               lister->spent[SMALL] / HALVING_STEP;
    default:
        return is_telling;
    }
}

/* NULL if it is not due, but may be later. */
static StoreListing *consider(Lister *lister, const Warmth *warmth, bool is_last)
{
    const Routine *routine = warmth->routine;
    bool was_refused = false;
    for (Claim claim = HOT; claim < CLAIMS; claim++) {
        if (!has_claim(lister, warmth, claim, is_last))
            continue;
        if (routine->code.size > STORE_LARGEST_ROUTINE)
            return routine_leave_out(routine, "it has more than 256 KiB of code");
        if (lister->spent[claim] + routine->code.size <= claims[claim].budget) {
            lister->spent[claim] += routine->code.size;
            return routine_list(lister->namer, routine);
        }
        was_refused |= claim <= WARM;
    }
    if (!was_refused || !is_last)
        return NULL;
    return routine_leave_out(routine,
                             "other hot functions had filled the room for code; record a shorter "
                             "part of the run, with --delay or -d");
}

static double worth(const Warmth *warmth)
{
    return (warmth->own.share + warmth->total.share / 100) / (double)warmth->routine->code.size;
}

static int worthiest_first(const void *left, const void *right)
{
    return (worth(left) < worth(right)) - (worth(left) > worth(right));
}

void lister_take(Lister *lister, const HeatNews *news, GAsyncQueue *listings)
{
    heat_add(lister->heat, news);
    g_autoptr(GArray) survey = heat_survey(lister->heat);
    g_array_sort(survey, worthiest_first);
    for (guint i = 0; i < survey->len; i++) {
        const Warmth *warmth = &g_array_index(survey, Warmth, i);
        StoreListing *listing = consider(lister, warmth, news->is_last);
        if (listing) {
            listing->deserves_source = warmth->own.share >= claims[HOT].least_share ||
                                       warmth->total.share >= claims[CALLER].least_share;
            heat_settle(lister->heat, warmth->routine);
            g_async_queue_push(listings, listing);
        }
    }
}
