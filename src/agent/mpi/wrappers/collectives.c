#include "agent/mpi/wrappers/collectives.h"

#include "agent/mpi/wrappers/requests.h"
#include "agent/mpi/wrappers/types.h"
#include "agent/mpi/wrappers/world.h"

static int64_t block_bytes(const Blocks *blocks, int index)
{
    int64_t count = !blocks->counts ? blocks->count
                    : blocks->count_size == sizeof(int)
                        ? ((const int *)blocks->counts)[index]
                        : ((const MPI_Count *)blocks->counts)[index];
    return count > 0 ? type_bytes(count, blocks->types ? blocks->types[index] : blocks->type) : 0;
}

static int64_t total_bytes(const Blocks *blocks, int count)
{
    if (!blocks->counts)
        return count > 0 ? count * block_bytes(blocks, 0) : 0;
    int64_t total = 0;
    for (int i = 0; i < count; i++)
        total += block_bytes(blocks, i);
    return total;
}

/* What a collective's step has for a tag: in an intercommunicator 1 or 2, and elsewhere 0. */
static int own_group(const Communicator *communicator)
{
    return communicator->is_inter ? 1 + (communicator->books.position != communicator->rank) : 0;
}

void took_part(Call *call, int root, int64_t sent_bytes, int64_t received_bytes)
{
    Communicator *parent = call->communicator;
    int64_t ordinal = parent->books.id ? ++parent->collectives : 0;
    if (call->form == FORM_PERSISTENT) {
        /* Ranks may start these in different orders, so each counts for itself. */
        call->communicator = communicator_duplicate(parent);
        communicator_release(parent);
    }
    MpiDeed deed;
    describe_deed(&deed, call, STORE_DEED_COLLECTIVE, root, own_group(call->communicator));
    deed.peer = root == MPI_ROOT ? world.rank : deed.peer;
    deed.ordinal = ordinal;
    deed.sent_bytes = sent_bytes;
    deed.received_bytes = received_bytes;
    request_perform(call, &deed);
}

static bool is_root(const Call *call, int root)
{
    return call->communicator->is_inter ? root == MPI_ROOT : root == call->communicator->rank;
}

/* In an intercommunicator, the root's group has no share. */
static bool has_share(int root)
{
    return root >= 0;
}

void broadcast(Call *call, int64_t count, MPI_Datatype type, int root)
{
    int64_t bytes = root == MPI_PROC_NULL ? 0 : type_bytes(count, type);
    took_part(call, root, is_root(call, root) ? bytes : 0, is_root(call, root) ? 0 : bytes);
}

void reduced(Call *call, int64_t count, MPI_Datatype type, int root)
{
    int64_t bytes = root == MPI_PROC_NULL ? 0 : type_bytes(count, type);
    took_part(call, root, has_share(root) ? bytes : 0, is_root(call, root) ? bytes : 0);
}

void reduced_for_all(Call *call, int64_t count, MPI_Datatype type)
{
    int64_t bytes = type_bytes(count, type);
    took_part(call, NO_ROOT, bytes, bytes);
}

void scanned_exclusively(Call *call, int64_t count, MPI_Datatype type)
{
    int64_t bytes = type_bytes(count, type);
    took_part(call, NO_ROOT, bytes, call->communicator->rank > 0 ? bytes : 0);
}

void reduced_and_scattered(Call *call, const Blocks *blocks)
{
    took_part(call, NO_ROOT, total_bytes(blocks, call->communicator->size),
              block_bytes(blocks, call->communicator->rank));
}

/* In place, a rank's own block is described only among those of all ranks. */
static int64_t own_bytes(const Call *call, const void *own, const Blocks *one, const Blocks *all)
{
    return own == MPI_IN_PLACE ? block_bytes(all, call->communicator->rank) : block_bytes(one, 0);
}

void gathered(Call *call, const void *own, const Blocks *out, const Blocks *in, int root)
{
    took_part(call, root, has_share(root) ? own_bytes(call, own, out, in) : 0,
              is_root(call, root) ? total_bytes(in, call->communicator->peers) : 0);
}

void scattered(Call *call, const void *own, const Blocks *out, const Blocks *in, int root)
{
    took_part(call, root, is_root(call, root) ? total_bytes(out, call->communicator->peers) : 0,
              has_share(root) ? own_bytes(call, own, in, out) : 0);
}

void gathered_for_all(Call *call, const void *own, const Blocks *out, const Blocks *in)
{
    took_part(call, NO_ROOT, own_bytes(call, own, out, in),
              total_bytes(in, call->communicator->peers));
}

void exchanged(Call *call, const void *own, const Blocks *out, const Blocks *in)
{
    int peers = call->communicator->peers;
    int64_t received = total_bytes(in, peers);
    took_part(call, NO_ROOT, own == MPI_IN_PLACE ? received : total_bytes(out, peers), received);
}

/* At the edge of a grid there are blocks for neighbours that do not exist. */
static int64_t grid_bytes(MPI_Comm grid, const Blocks *blocks)
{
    int dimensions = 0;
    int64_t total = 0;
    real.Cartdim_get(grid, &dimensions);
    for (int dimension = 0; dimension < dimensions; dimension++) {
        int sides[2];
        real.Cart_shift(grid, dimension, 1, &sides[0], &sides[1]);
        for (int side = 0; side < 2; side++)
            total += sides[side] == MPI_PROC_NULL ? 0 : block_bytes(blocks, 2 * dimension + side);
    }
    return total;
}

static int64_t neighbours_bytes(const Call *call, const Blocks *blocks, bool is_outward)
{
    int topology, sources = 0, destinations = 0, is_weighted;
    real.Topo_test(call->handle, &topology);
    if (topology == MPI_CART)
        return grid_bytes(call->handle, blocks);
    if (topology == MPI_DIST_GRAPH)
        real.Dist_graph_neighbors_count(call->handle, &sources, &destinations, &is_weighted);
    else if (topology == MPI_GRAPH)
        real.Graph_neighbors_count(call->handle, call->communicator->rank,
                                   is_outward ? &destinations : &sources);
    return total_bytes(blocks, is_outward ? destinations : sources);
}

void gathered_from_neighbours(Call *call, const Blocks *out, const Blocks *in)
{
    took_part(call, NO_ROOT, block_bytes(out, 0), neighbours_bytes(call, in, false));
}

void exchanged_with_neighbours(Call *call, const Blocks *out, const Blocks *in)
{
    took_part(call, NO_ROOT, neighbours_bytes(call, out, true), neighbours_bytes(call, in, false));
}

void duplicated(Call *call, Owner owner, uint64_t key)
{
    took_part(call, NO_ROOT, 0, 0);
    communicator_enter(owner, key, communicator_duplicate(call->communicator));
}

void divided(Call *call, MPI_Comm made)
{
    took_part(call, NO_ROOT, 0, 0);
    if (made != MPI_COMM_NULL)
        communicator_enter(OWNER_COMMUNICATOR, KEY(made),
                           communicator_divide(call->communicator, made));
}

void formed(MPI_Comm made, int tag)
{
    if (made != MPI_COMM_NULL)
        communicator_enter(OWNER_COMMUNICATOR, KEY(made), communicator_form(made, tag));
}

/* It leaves the table first, as another thread may be given the handle before the call is back. */
#define DEFINE_FREE(name, Handle, owner)                                                           \
    int name(int (*next)(Handle *), Handle *handle)                                                \
    {                                                                                              \
        uint64_t key = handle ? KEY(*handle) : 0;                                                  \
        Communicator *withdrawn = communicator_withdraw(owner, key);                               \
        int error = next(handle);                                                                  \
        if (error == MPI_SUCCESS)                                                                  \
            communicator_release(withdrawn);                                                       \
        else                                                                                       \
            communicator_enter(owner, key, withdrawn);                                             \
        return error;                                                                              \
    }

DEFINE_FREE(free_communicator, MPI_Comm, OWNER_COMMUNICATOR)
DEFINE_FREE(free_window, MPI_Win, OWNER_WINDOW)
DEFINE_FREE(free_file, MPI_File, OWNER_FILE)
