#include "analysis/diff/changes.h"

#include <math.h>

/* A chain of callers repeats one comparison, so there are never more independent ones than this. */
#define MOST_COMPARISONS (2 / NOISE_LEAST_SHARE)
/* Of changes that are nearly as steep as the steepest, the innermost is the cause. */
#define NEARLY 0.75
#define LEAST_UNEXPLAINED 0.5
/* In ordering noise, a change of few samples counts for less than its steepness. */
#define FEW_SAMPLES 50
#define ERRATIC_WEIGHT 0.02

typedef struct {
    const DiffTree *tree;
    Grouping grouping;
    Change *changes; /* by key */
    uint32_t count;
    double *depths; /* by key, of its mean stack */
    double
        *unclaimed_amount; /* by node: the change of its self time, until a cause accounts for it */
} Inquiry;

typedef struct {
    uint32_t key;
    Scope scope;
} Candidate;

static uint32_t key_of(const Inquiry *inquiry, uint32_t node)
{
    return inquiry->grouping == BY_STACK ? node : inquiry->tree->nodes[node].function;
}

static bool counts_in_total(const Inquiry *inquiry, uint32_t node)
{
    return inquiry->grouping == BY_STACK || inquiry->tree->nodes[node].is_outermost;
}

static Amounts sum_by_function(const DiffTree *tree, uint32_t functions)
{
    Amounts sums = amounts_new(functions, tree->amounts.runs);
    for (uint32_t node = 1; node < tree->count; node++)
        for (Scope scope = SELF; scope < SCOPES; scope++)
            if (scope == SELF || tree->nodes[node].is_outermost)
                amounts_add(amounts_at(&sums, scope, tree->nodes[node].function),
                            amounts_at(&tree->amounts, scope, node), sums.runs);
    return sums;
}

static double pooled_amount(const Amount *by_run, const Runs *runs)
{
    return amounts_mean(by_run, runs, BEFORE) + amounts_mean(by_run, runs, AFTER);
}

/* What is too small to be marked cannot be marked falsely. */
static unsigned count_comparisons(const Amounts *amounts, const Runs *runs, double whole_amount)
{
    unsigned count = 0;
    for (uint32_t key = 1; key < amounts->count; key++) {
        double self_amount = pooled_amount(amounts_at(amounts, SELF, key), runs);
        double total_amount = pooled_amount(amounts_at(amounts, TOTAL, key), runs);
        count += self_amount >= NOISE_LEAST_SHARE * whole_amount;
        count += total_amount >= NOISE_LEAST_SHARE * whole_amount && total_amount > self_amount;
    }
    return MIN(count, MOST_COMPARISONS);
}

static double steepness(const Estimate *estimate)
{
    return fabs(estimate->change) / (estimate->base + estimate->change / 2);
}

/* A total says the less about where to look, the more of the program it covers. */
static double weigh(const Estimate *estimate, Scope scope, const Noise *noise)
{
    double value = estimate->base + estimate->change / 2;
    double focus = scope == SELF ? 1 : fmax(1 - pow(value / noise->whole, 2), 0) * NEARLY;
    return focus * pow(estimate->change, 2) / (value + FEW_SAMPLES * noise->grain);
}

static void judge(Change *change, const Noise *noise, const Amounts *amounts, bool is_erratic)
{
    change->verdict = VERDICT_NOISE;
    change->weight = -1;
    for (Scope scope = SELF; scope < SCOPES; scope++) {
        const Amount *by_run = amounts_at(amounts, scope, change->key);
        if (pooled_amount(by_run, noise->runs) == 0)
            continue;
        Estimate own = change->estimates[scope] = noise_judge(noise, by_run, is_erratic);
        if (scope == TOTAL && !runs_have_like_stacks(noise->runs)) {
            change->estimates[TOTAL].certainty = CERTAINTY_NONE;
            continue;
        }
        double weight = weigh(&own, scope, noise) * (is_erratic ? ERRATIC_WEIGHT : 1);
        bool is_marked = own.certainty != CERTAINTY_NONE;
        bool was_marked = change->verdict == VERDICT_FOLLOWS;
        if (is_marked == was_marked ? weight > change->weight : is_marked) {
            change->verdict = is_marked ? VERDICT_FOLLOWS : VERDICT_NOISE;
            change->scope = scope;
            change->weight = weight;
        }
    }
}

static void survey_nodes(Inquiry *inquiry, const Runs *runs, const Drift *drift)
{
    const DiffTree *tree = inquiry->tree;
    for (uint32_t node = 1; node < tree->count; node++) {
        const Amount *self = amounts_at(&tree->amounts, SELF, node);
        for (unsigned run = 0; run < runs->count; run++) {
            Side side = runs->list[run].side;
            inquiry->unclaimed_amount[node] += (side == AFTER ? 1 : -1) * self[run].value *
                                               drift->scales[run] / runs->on_side[side];
        }
        const Estimate *total = &inquiry->changes[key_of(inquiry, node)].estimates[TOTAL];
        if (counts_in_total(inquiry, node))
            inquiry->depths[key_of(inquiry, node)] +=
                tree->nodes[node].depth *
                pooled_amount(amounts_at(&tree->amounts, TOTAL, node), runs) /
                (total->value[BEFORE] + total->value[AFTER]);
    }
}

static const Estimate *estimate_of(const Inquiry *inquiry, Candidate candidate)
{
    return &inquiry->changes[candidate.key].estimates[candidate.scope];
}

static void drop_explained(const Inquiry *inquiry, GArray *candidates)
{
    const DiffTree *tree = inquiry->tree;
    g_autofree double *under = g_memdup2(inquiry->unclaimed_amount, tree->count * sizeof *under);
    g_autofree double *by_key = g_new0(double, (size_t)inquiry->count *SCOPES);
    for (uint32_t node = tree->count - 1; node > 0; node--) {
        double *sums = by_key + (size_t)key_of(inquiry, node) * SCOPES;
        sums[SELF] += inquiry->unclaimed_amount[node];
        sums[TOTAL] += counts_in_total(inquiry, node) ? under[node] : 0;
        under[tree->nodes[node].parent] += under[node];
    }
    for (unsigned i = candidates->len; i-- > 0;) {
        Candidate candidate = g_array_index(candidates, Candidate, i);
        const Estimate *estimate = estimate_of(inquiry, candidate);
        double left_amount = by_key[(size_t)candidate.key * SCOPES + candidate.scope];
        if (left_amount / estimate->change < LEAST_UNEXPLAINED ||
            fabs(left_amount) < estimate->hint)
            g_array_remove_index_fast(candidates, i);
    }
}

static Candidate take_likeliest_cause(const Inquiry *inquiry, GArray *candidates)
{
    const Candidate *list = (const Candidate *)candidates->data;
    double steepest = 0, deepest = -1;
    for (unsigned i = 0; i < candidates->len; i++)
        steepest = fmax(steepest, steepness(estimate_of(inquiry, list[i])));
    unsigned chosen = 0;
    for (unsigned i = 0; i < candidates->len; i++) {
        double depth = list[i].scope == SELF ? INFINITY : inquiry->depths[list[i].key];
        if (steepness(estimate_of(inquiry, list[i])) >= NEARLY * steepest && depth > deepest) {
            chosen = i;
            deepest = depth;
        }
    }
    Candidate cause = list[chosen];
    g_array_remove_index_fast(candidates, chosen);
    return cause;
}

static void convict(Inquiry *inquiry, Candidate cause)
{
    const DiffTree *tree = inquiry->tree;
    g_autofree bool *is_claimed = g_new0(bool, tree->count);
    for (uint32_t node = 1; node < tree->count; node++) {
        is_claimed[node] = key_of(inquiry, node) == cause.key ||
                           (cause.scope == TOTAL && is_claimed[tree->nodes[node].parent]);
        if (is_claimed[node])
            inquiry->unclaimed_amount[node] = 0;
    }
    const Estimate *estimate = estimate_of(inquiry, cause);
    Verdict slower = estimate->certainty == CERTAINTY_SURE ? VERDICT_SLOWER : VERDICT_MAYBE_SLOWER;
    Verdict verdict = estimate->change > 0 ? slower : slower + 1;
    Change *change = &inquiry->changes[cause.key];
    if (verdict <= change->verdict) {
        change->verdict = verdict;
        change->scope = cause.scope;
        change->weight = fabs(estimate->change);
    }
}

/* One change shows in a function, its callers and its callees. The steepest row is taken as the
 * cause, and another only if most of its change is still unaccounted for. */
static void find_causes(Inquiry *inquiry)
{
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(Candidate));
    for (uint32_t key = 1; key < inquiry->count; key++)
        for (Scope scope = SELF; scope < SCOPES; scope++)
            if (inquiry->changes[key].estimates[scope].certainty != CERTAINTY_NONE)
                g_array_append_vals(candidates, &(Candidate){key, scope}, 1);
    while (candidates->len > 0) {
        convict(inquiry, take_likeliest_cause(inquiry, candidates));
        drop_explained(inquiry, candidates);
    }
}

static int most_important_first(const void *left, const void *right)
{
    const Change *a = left, *b = right;
    if (a->verdict != b->verdict)
        return a->verdict < b->verdict ? -1 : 1;
    return (a->weight < b->weight) - (a->weight > b->weight);
}

GArray *changes_find(const DiffTree *tree, const Runs *runs, const Matching *matching,
                     const Drift *drift, Grouping grouping)
{
    g_auto(Amounts) sums = {0};
    if (grouping == BY_FUNCTION)
        sums = sum_by_function(tree, matching->functions->len);
    const Amounts *amounts = grouping == BY_FUNCTION ? &sums : &tree->amounts;
    double whole_amount = pooled_amount(amounts_at(&tree->amounts, TOTAL, 0), runs) / 2;
    Noise noise = noise_new(runs, drift, count_comparisons(amounts, runs, whole_amount));

    GArray *changes = g_array_set_size(g_array_new(false, true, sizeof(Change)), amounts->count);
    Change *list = (Change *)changes->data;
    for (uint32_t key = 1; key < amounts->count; key++) {
        list[key] = (Change){key, grouping == BY_FUNCTION ? key : tree->nodes[key].function};
        judge(&list[key], &noise, amounts,
              matching_function(matching, list[key].function)->is_stand_in);
    }
    g_autofree double *depths = g_new0(double, amounts->count);
    g_autofree double *unclaimed_amount = g_new0(double, tree->count);
    Inquiry inquiry = {tree, grouping, list, amounts->count, depths, unclaimed_amount};
    survey_nodes(&inquiry, runs, drift);
    find_causes(&inquiry);

    unsigned kept = 0;
    for (uint32_t key = 1; key < amounts->count; key++)
        if (list[key].estimates[TOTAL].value[BEFORE] + list[key].estimates[TOTAL].value[AFTER] > 0)
            list[kept++] = list[key];
    g_array_sort(g_array_set_size(changes, kept), most_important_first);
    return changes;
}

unsigned changes_count(const GArray *changes, Verdict verdict)
{
    unsigned count = 0;
    for (unsigned i = 0; i < changes->len; i++)
        count += change_at(changes, i)->verdict == verdict;
    return count;
}

const char *change_novelty(const Change *change)
{
    const double *value = change->estimates[TOTAL].value;
    return value[BEFORE] == 0 ? "new" : value[AFTER] == 0 ? "gone" : NULL;
}

const char *verdict_name(Verdict verdict, Measure measure)
{
    static const char *const names[VERDICTS] = {"slower",       "faster",  "maybe-slower",
                                                "maybe-faster", "follows", "noise"};
    static const char *const of_amounts[VERDICTS] = {"larger",        "smaller", "maybe-larger",
                                                     "maybe-smaller", "follows", "noise"};
    return (measure_is_time(measure) ? names : of_amounts)[verdict];
}
