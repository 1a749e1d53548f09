#include "cluster/match/evidence.h"

#include <math.h>
#include <string.h>

#include "cluster/match/walk.h"

/* Of one collective's members on one clock. */
typedef struct {
    int64_t last_entry_ns;
    int64_t first_exit_ns;
    bool is_there;
} Presence;

typedef struct {
    const MergePart *parts;
    const unsigned *clock_of;
    Evidence *evidence;
    GHashTable *by_clocks; /* the set of its precedences */
    Presence *presences;   /* by clock */
} Collector;

static unsigned hash_clocks(const void *entry)
{
    const Precedence *precedence = entry;
    return precedence->from * 0x9e3779b1U + precedence->to;
}

static gboolean have_equal_clocks(const void *left, const void *right)
{
    const Precedence *a = left, *b = right;
    return a->from == b->from && a->to == b->to;
}

static Precedence *find(const Collector *collector, unsigned from, unsigned to)
{
    return g_hash_table_lookup(collector->by_clocks, &(Precedence){.from = from, .to = to});
}

static void note(Collector *collector, unsigned from, double earlier_ns, unsigned to,
                 double later_ns)
{
    if (from == to)
        return;
    Precedence *precedence = find(collector, from, to);
    if (!precedence) {
        precedence = precedence_new(from, to);
        if ((precedence->back = find(collector, to, from)))
            precedence->back->back = precedence;
        g_hash_table_add(collector->by_clocks, precedence);
        g_ptr_array_add(collector->evidence->precedences, precedence);
    }
    precedence_add(precedence, earlier_ns, later_ns);
}

static unsigned clock_of(const Collector *collector, const Side *side)
{
    return collector->clock_of[side->part - collector->parts];
}

static void take_message(const Side *send, const Side *receive, G_GNUC_UNUSED int32_t tag,
                         void *collector)
{
    note(collector, clock_of(collector, send), (double)send->posted_ns,
         clock_of(collector, receive), (double)receive->end_ns);
}

/* Whether no member can leave before all have come. Those with a count for each rank need not,
 * nor those between two groups. */
static bool holds_everyone(const Collective *collective)
{
    static const char *const endings[] = {"llreduce", "llgather", "lltoall"};
    if (collective->members[0].group != SIDE_ONLY_GROUP)
        return false;
    bool is_symmetric = false;
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        is_symmetric |= g_str_has_suffix(collective->site->call, endings[i]);
    return g_str_has_suffix(collective->site->call, "arrier") ||
           (is_symmetric && collective->site->kind == STORE_MPI_ALL_TO_ALL &&
            collective->members[0].bytes > 0);
}

/* Each clock is compared with the first only, or the cost would be their number squared. */
static void take_meeting(Collector *collector, const Collective *collective)
{
    const Side *end = collective->members + collective->count;
    unsigned first = UINT_MAX;
    for (const Side *member = collective->members; member < end; member++) {
        Presence *presence = &collector->presences[clock_of(collector, member)];
        if (!presence->is_there)
            *presence = (Presence){INT64_MIN, INT64_MAX, true};
        presence->last_entry_ns = MAX(presence->last_entry_ns, member->posted_ns);
        presence->first_exit_ns = MIN(presence->first_exit_ns, member->end_ns);
        first = MIN(first, clock_of(collector, member));
    }
    const Presence *hub = &collector->presences[first];
    bool blocks = !g_str_has_prefix(collective->site->call, "MPI_I");
    for (const Side *member = collective->members; member < end; member++) {
        unsigned clock = clock_of(collector, member);
        Presence *own = &collector->presences[clock];
        if (own->is_there && clock != first) {
            note(collector, first, (double)hub->last_entry_ns, clock, (double)own->first_exit_ns);
            note(collector, clock, (double)own->last_entry_ns, first, (double)hub->first_exit_ns);
            if (blocks)
                partings_add(
                    collector->evidence->partings->pdata[clock],
                    (Parting){first, (double)hub->first_exit_ns, (double)own->first_exit_ns});
        }
        own->is_there = false;
    }
}

static void take_collective(const Collective *collective, void *collector)
{
    if (holds_everyone(collective))
        take_meeting(collector, collective);
    for (size_t i = 0; collective->root && i < collective->count; i++) {
        const Side *member = &collective->members[i];
        if (member->bytes > 0 && collective->site->kind == STORE_MPI_ONE_TO_ALL)
            take_message(collective->root, member, 0, collector);
        else if (member->bytes > 0 && collective->site->kind == STORE_MPI_ALL_TO_ONE)
            take_message(member, collective->root, 0, collector);
    }
}

/* A reading is a question and an answer. The front end's rough time is set by the first of all. */
static void take_readings(Collector *collector, size_t count, unsigned front)
{
    const StoreClockReading *first = NULL;
    double first_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const MergePart *part = &collector->parts[i];
        double start_ns = (double)part_time(part, part->node.start_ns);
        for (uint32_t id = 1; id < part->result->clock_reading_count; id++) {
            const StoreClockReading *reading = &part->result->clock_readings[id];
            if (reading->answered_ns < reading->asked_ns)
                continue;
            double asked_ns = start_ns + (double)(reading->asked_ns - part->node.monotonic_ns);
            if (!first) {
                first = reading;
                first_ns = asked_ns;
            }
            double front_ns = first_ns + (double)(reading->front_ns - first->front_ns);
            note(collector, collector->clock_of[i], asked_ns, front, front_ns);
            note(collector, front, front_ns, collector->clock_of[i],
                 asked_ns + (double)(reading->answered_ns - reading->asked_ns));
        }
    }
}

Evidence *evidence_collect(const MergePart *parts, size_t count, const unsigned *clock_of,
                           unsigned clocks, GError **error)
{
    g_autoptr(Evidence) evidence = g_new(Evidence, 1);
    *evidence = (Evidence){g_ptr_array_new_with_free_func((GDestroyNotify)precedence_free),
                           g_ptr_array_new_with_free_func((GDestroyNotify)partings_free)};
    for (unsigned clock = 0; clock < clocks; clock++)
        g_ptr_array_add(evidence->partings, partings_new());
    if (clocks == 1)
        return g_steal_pointer(&evidence);

    g_autoptr(GHashTable) by_clocks = g_hash_table_new(hash_clocks, have_equal_clocks);
    g_autofree Presence *presences = g_new0(Presence, clocks);
    Collector collector = {parts, clock_of, evidence, by_clocks, presences};
    take_readings(&collector, count, clocks);
    Walk walk = {.message = take_message, .collective = take_collective, .context = &collector};
    if (!walk_steps(parts, count, &walk, error))
        return NULL;
    for (unsigned i = 0; i < evidence->precedences->len; i++)
        precedence_thin_out(evidence->precedences->pdata[i]);
    return g_steal_pointer(&evidence);
}

void evidence_free(Evidence *evidence)
{
    g_ptr_array_unref(evidence->precedences);
    g_ptr_array_unref(evidence->partings);
    g_free(evidence);
}
