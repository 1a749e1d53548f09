#include "cluster/match/collectives.h"

#include "cluster/match/pending.h"
#include "cluster/match/waits.h"

struct Collectives {
    const Roster *roster;
    GHashTable *gatherings;
    size_t waiting; /* members, in all of them */
    size_t limit;
    CollectiveVisitor *visit;
    void *context;
};

typedef struct {
    Pending pending;
    Collectives *owner;
    RosterCommunicator communicator;
    int32_t root;
    GArray *members; /* Sides */
} Gathering;

/* Members that disagree about what it is have not counted alike. */
static void visit_gathering(const Gathering *gathering)
{
    const Side *members = (const Side *)gathering->members->data;
    Collective collective = {
        .members = members,
        .count = gathering->members->len,
        .is_whole = gathering->members->len == (size_t)gathering->communicator.size,
        .site = side_posted_site(members),
    };
    for (const Side *member = members; member < members + collective.count; member++) {
        if (side_posted_site(member)->kind != collective.site->kind)
            return;
        if (member->rank == gathering->root)
            collective.root = member;
    }
    if (collective.count > 1)
        gathering->owner->visit(&collective, gathering->owner->context);
}

static void gathering_end(void *entry)
{
    Gathering *gathering = entry;
    visit_gathering(gathering);
    for (unsigned i = 0; i < gathering->members->len; i++)
        call_release(g_array_index(gathering->members, Side, i).call);
    gathering->owner->waiting -= gathering->members->len;
    g_array_unref(gathering->members);
    g_free(gathering);
}

Collectives *collectives_new(const Roster *roster, size_t limit, CollectiveVisitor *visit,
                             void *context)
{
    Collectives collectives = {roster, pending_table_new(gathering_end), 0, limit, visit, context};
    return g_memdup2(&collectives, sizeof collectives);
}

/* NULL if there is nobody to meet. */
static Gathering *open_gathering(Collectives *collectives, const Pending *pending)
{
    const RosterCommunicator *communicator =
        roster_communicator(collectives->roster, pending->key.world, pending->key.communicator);
    if (!communicator || communicator->present < 2)
        return NULL;
    Gathering *gathering = g_new(Gathering, 1);
    *gathering = (Gathering){*pending, collectives, *communicator, STORE_UNKNOWN,
                             g_array_new(false, false, sizeof(Side))};
    g_hash_table_add(collectives->gatherings, gathering);
    return gathering;
}

void collectives_take(Collectives *collectives, uint32_t world, const StoreMpiStep *step,
                      const Side *side)
{
    if (collectives->waiting >= collectives->limit)
        pending_table_thin_out(collectives->gatherings);
    Pending pending = {
        {.communicator = step->communicator, .ordinal = step->ordinal, .world = world},
        side->end_ns,
    };
    Gathering *gathering = g_hash_table_lookup(collectives->gatherings, &pending);
    if (!gathering && (step->ordinal == 0 || !(gathering = open_gathering(collectives, &pending))))
        return;
    call_hold(side->call);
    g_array_append_vals(gathering->members, side, 1);
    collectives->waiting++;
    gathering->root = MAX(gathering->root, step->peer);
    if (gathering->members->len == (size_t)gathering->communicator.present)
        g_hash_table_remove(collectives->gatherings, &pending);
}

void collectives_finish(Collectives *collectives)
{
    g_hash_table_unref(collectives->gatherings);
    g_free(collectives);
}

/* A member that left before another came did not need it, as with a count of 0. */
static bool was_still_there(const Side *member, const Side *late)
{
    int64_t doubt_ns = part_clock_doubt_ns(member->part, late->part);
    return doubt_ns == STORE_UNKNOWN || late->posted_ns - doubt_ns <= member->end_ns;
}

static bool needs_everyone(const Collective *collective, const Side *member)
{
    StoreMpiKind kind = collective->site->kind;
    return kind == STORE_MPI_BARRIER || kind == STORE_MPI_ALL_TO_ALL ||
           kind == STORE_MPI_ONE_SIDED || kind == STORE_MPI_FILE ||
           (kind == STORE_MPI_ALL_TO_ONE && member == collective->root);
}

static SideGroup needed_group(const Side *member)
{
    static const SideGroup needed[] = {SIDE_ONLY_GROUP, SIDE_SECOND_GROUP, SIDE_FIRST_GROUP};
    return needed[member->group];
}

static const Side *later_of(const Side *one, const Side *other)
{
    return !one || other->posted_ns > one->posted_ns ? other : one;
}

static void blame(const Side *member, const Side *late)
{
    if (late && member != late && late->group == needed_group(member) &&
        was_still_there(member, late))
        call_blame(member->call, late, STORE_WAIT_AT_COLLECTIVE);
}

/* If some members were not traced, the last of the rest may itself have been early. */
void collective_blame(const Collective *collective)
{
    const Side *members = collective->members, *end = members + collective->count;
    const Side *last = members, *last_back = members, *last_of[SIDE_GROUPS] = {0};
    for (const Side *member = members; member < end; member++) {
        last = later_of(last, member);
        last_of[member->group] = later_of(last_of[member->group], member);
        last_back = side_back_ns(member) > side_back_ns(last_back) ? member : last_back;
    }
    for (const Side *member = members; member < end; member++) {
        if (collective->site->kind == STORE_MPI_ONE_TO_ALL)
            blame(member, collective->root);
        bool is_sure = collective->is_whole && needs_everyone(collective, member);
        if (is_sure)
            blame(member, last_of[needed_group(member)]);
        if (member != last && !(is_sure && last->group == needed_group(member)))
            call_suspect(member->call, last, STORE_WAIT_AT_COLLECTIVE);
        call_suspect_absence(member->call, last_back, STORE_WAIT_AT_COLLECTIVE);
    }
}
