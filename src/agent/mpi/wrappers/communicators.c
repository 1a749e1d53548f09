#include "agent/mpi/wrappers/communicators.h"

#include <stdlib.h>

#include "agent/mpi/wrappers/world.h"

Communicator communicator_world = {.is_permanent = true};
Communicator communicator_unknown = {.is_permanent = true};

static Index entered[OWNERS];

/* How many communicators the same members have formed. */
typedef struct {
    Link link;
    uint64_t count;
} Formations;

static Index formations;

typedef struct {
    Members *members;
    int size;
    int32_t first;
    uint64_t hash;
    bool is_in_world;
    bool is_in_order; /* it begins like the world */
} Group;

static uint64_t id_from(uint64_t origin, uint64_t distinction)
{
    return mix(origin, distinction) >> 1 | 1;
}

static int translate_rank(MPI_Group from, int rank, MPI_Group to)
{
    int translated = MPI_UNDEFINED;
    if (to != MPI_GROUP_NULL)
        real.Group_translate_ranks(from, 1, &rank, to, &translated);
    return translated;
}

/* Open MPI searches the whole world for each rank, unless it is asked about a group of one. */
static bool is_quickly_found_at(MPI_Group handle, int rank, MPI_Group whole, int guess)
{
    if (!IS_OPEN_MPI || whole == MPI_GROUP_NULL || guess < 0 || guess >= world.size)
        return false;
    MPI_Group one;
    real.Group_incl(whole, 1, &guess, &one);
    bool is_found = translate_rank(handle, rank, one) == 0;
    real.Group_free(&one);
    return is_found;
}

/* Most groups go through the world in even steps. */
static void translate(MPI_Group handle, MPI_Group whole, int size, int32_t *ranks)
{
    for (int i = 0, last = -1, step = 1; i < size; i++) {
        bool is_next = is_quickly_found_at(handle, i, whole, last + step);
        ranks[i] = is_next ? last + step : translate_rank(handle, i, whole);
        step = ranks[i] - last;
        last = ranks[i];
    }
}

/* Fails for lack of memory. */
static bool read_group(__typeof__(PMPI_Comm_group) *get, MPI_Comm communicator, Group *group)
{
    MPI_Group handle, whole = world_group();
    *group = (Group){.is_in_world = true, .is_in_order = true};
    get(communicator, &handle);
    real.Group_size(handle, &group->size);
    group->members = tables_allocate(sizeof(Members) + group->size * sizeof(int32_t));
    if (group->members)
        translate(handle, whole, group->size, group->members->ranks);
    real.Group_free(&handle);
    if (whole != MPI_GROUP_NULL)
        real.Group_free(&whole);
    if (!group->members)
        return false;

    group->members->holders = 1;
    for (int i = 0; i < group->size; i++) {
        int32_t *rank = &group->members->ranks[i];
        *rank = *rank < 0 ? -1 : *rank;
        group->first = i == 0 ? *rank : group->first;
        group->hash = mix(group->hash, *rank);
        group->is_in_world &= *rank >= 0;
        group->is_in_order &= *rank == i;
    }
    if (group->is_in_order) {
        free(group->members);
        group->members = NULL;
    }
    return true;
}

/* Its id tells only who the members are. */
static Communicator *describe(MPI_Comm handle)
{
    int is_inter;
    Group own, peers;
    real.Comm_test_inter(handle, &is_inter);
    if (!read_group(real.Comm_group, handle, &own))
        return &communicator_unknown;
    peers = own;
    if (is_inter) {
        free(own.members);
        if (!read_group(real.Comm_remote_group, handle, &peers))
            return &communicator_unknown;
    }
    Communicator *made = tables_allocate(sizeof(*made));
    if (!made) {
        free(peers.members);
        return &communicator_unknown;
    }
    *made = (Communicator){.members = peers.members,
                           .peers = peers.size,
                           .size = own.size,
                           .is_inter = is_inter,
                           .holders = 1};
    real.Comm_rank(handle, &made->rank);
    made->books = (MpiCommunicator){
        .id = own.is_in_world && peers.is_in_world ? id_from(0, own.hash + peers.hash) : 0,
        .position = made->rank + (peers.first < own.first ? peers.size : 0),
        .size = own.size + (is_inter ? peers.size : 0),
        .ranks = peers.members ? peers.members->ranks : NULL,
        .rank_count = peers.is_in_world ? peers.size : 0,
    };
    return made;
}

/* An origin of 0 is one that the members do not share. */
static Communicator *derive_id(Communicator *communicator, uint64_t origin)
{
    if (communicator->books.id)
        communicator->books.id = origin ? id_from(origin, communicator->books.id) : 0;
    return communicator;
}

static uint64_t latest_collective(const Communicator *parent)
{
    return parent->books.id ? id_from(parent->books.id, parent->collectives) : 0;
}

void communicators_open(void)
{
    communicator_world = (Communicator){
        .books = {id_from(world.world, 0), world.rank, world.size, .rank_count = world.size},
        .peers = world.size,
        .rank = world.rank,
        .size = world.size,
        .is_permanent = true,
    };
    communicator_enter(OWNER_COMMUNICATOR, KEY(MPI_COMM_SELF),
                       communicator_divide(&communicator_world, MPI_COMM_SELF));
}

Communicator *communicator_duplicate(Communicator *parent)
{
    Communicator *made = tables_allocate(sizeof(*made));
    if (!made)
        return &communicator_unknown;
    LOCK_TABLES();
    *made = *parent;
    made->books.entry = 0;
    made->is_permanent = made->has_missed_message = false;
    made->holders = 1;
    made->collectives = 0;
    if (made->members)
        made->members->holders++;
    return derive_id(made, latest_collective(parent));
}

Communicator *communicator_divide(const Communicator *parent, MPI_Comm handle)
{
    return derive_id(describe(handle), latest_collective(parent));
}

static uint64_t count_formation(uint64_t key)
{
    LOCK_TABLES();
    Link *link = index_newest(&formations, key);
    Formations *earlier = link ? LINKED(link, Formations, link) : tables_allocate(sizeof(*earlier));
    if (!earlier)
        return 0;
    if (!link)
        index_add(&formations, &earlier->link, key);
    return id_from(key, ++earlier->count);
}

Communicator *communicator_form(MPI_Comm handle, int tag)
{
    Communicator *made = describe(handle);
    return derive_id(made, count_formation(mix(mix(world.world, made->books.id), tag)));
}

Communicator *communicator_adopt(MPI_Comm handle)
{
    Communicator *made = derive_id(describe(handle), 0);
    communicator_enter(OWNER_COMMUNICATOR, KEY(handle), communicator_hold(made));
    return made;
}

Communicator *communicator_find(Owner owner, uint64_t key)
{
    LOCK_TABLES();
    Link *link = index_newest(&entered[owner], key);
    if (!link)
        return &communicator_unknown;
    Communicator *found = LINKED(link, Communicator, link);
    found->holders++;
    return found;
}

Communicator *communicator_hold(Communicator *communicator)
{
    if (!communicator->is_permanent) {
        LOCK_TABLES();
        communicator->holders++;
    }
    return communicator;
}

static Communicator *withdraw(Index *index, uint64_t key)
{
    Link *link = index_newest(index, key);
    if (!link)
        return &communicator_unknown;
    index_remove(index, link);
    return LINKED(link, Communicator, link);
}

Communicator *communicator_withdraw(Owner owner, uint64_t key)
{
    LOCK_TABLES();
    return withdraw(&entered[owner], key);
}

void communicator_enter(Owner owner, uint64_t key, Communicator *communicator)
{
    Communicator *replaced;
    {
        LOCK_TABLES();
        replaced = withdraw(&entered[owner], key);
        if (!communicator->is_permanent)
            index_add(&entered[owner], &communicator->link, key);
    }
    communicator_release(replaced);
}

void communicator_drop(Communicator *communicator)
{
    LOCK_TABLES();
    if (--communicator->holders > 0)
        return;
    if (communicator->members && --communicator->members->holders == 0)
        free(communicator->members);
    free(communicator);
}
