#include "output/exports/otf2/places.h"

#include "store/mpi_reader.h"

static int by_world_and_rank(const void *left, const void *right)
{
    const StoreRank *a = *(const StoreRank *const *)left, *b = *(const StoreRank *const *)right;
    return a->world != b->world ? (a->world < b->world ? -1 : 1) : a->rank - b->rank;
}

static int by_position(const void *left, const void *right)
{
    return ((const StoreMpiMember *)left)->position - ((const StoreMpiMember *)right)->position;
}

static unsigned hash_id(const void *communicator)
{
    return g_int64_hash(&((const Communicator *)communicator)->id);
}

static gboolean have_equal_ids(const void *left, const void *right)
{
    const Communicator *a = left, *b = right;
    return a->world == b->world && a->id == b->id;
}

static void communicator_free(void *data)
{
    Communicator *communicator = data;
    g_array_unref(communicator->members);
    g_hash_table_unref(communicator->by_rank);
    g_free(communicator);
}

static void add_member(Places *places, const StoreMpiMember *member)
{
    uint64_t index = places->by_process[member->process_id] - 1;
    const StoreRank *rank = places->ranks->pdata[index];
    Communicator key = {rank->world, member->communicator, places->communicators->len,
                        .size = member->size, .is_like_world = member->size == rank->size};
    Communicator *communicator = g_hash_table_lookup(places->by_id, &key);
    if (!communicator) {
        key.members = g_array_new(false, false, sizeof index);
        key.by_rank = g_hash_table_new(NULL, NULL);
        communicator = g_memdup2(&key, sizeof key);
        g_ptr_array_add(places->communicators, communicator);
        g_hash_table_add(places->by_id, communicator);
    }
    g_array_append_val(communicator->members, index);
    g_hash_table_insert(communicator->by_rank, GINT_TO_POINTER(rank->rank),
                        GUINT_TO_POINTER(communicator->members->len));
    communicator->is_like_world &= member->position == rank->rank;
}

Places *places_new(const Selection *selection)
{
    const Result *result = selection->result;
    Places *places = g_new(Places, 1);
    *places = (Places){g_ptr_array_new(), g_new0(uint32_t, result->process_count),
                       g_ptr_array_new_with_free_func(communicator_free),
                       g_hash_table_new(hash_id, have_equal_ids)};
    for (uint32_t id = 1; id < result->thread_count; id++)
        places->by_process[result->threads[id].process_id] |=
            selection_admits_thread(selection, id);
    for (uint32_t i = 1; i < result->rank_count; i++)
        if (places->by_process[result->ranks[i].process_id])
            g_ptr_array_add(places->ranks, (void *)&result->ranks[i]);
    g_ptr_array_sort(places->ranks, by_world_and_rank);
    memset(places->by_process, 0, result->process_count * sizeof *places->by_process);
    for (unsigned i = 0; i < places->ranks->len; i++)
        places->by_process[((const StoreRank *)places->ranks->pdata[i])->process_id] = i + 1;

    g_autoptr(GArray) members = g_array_new(false, false, sizeof(StoreMpiMember));
    for (uint32_t i = 1; i < result->mpi_member_count; i++)
        if (places->by_process[result->mpi_members[i].process_id])
            g_array_append_vals(members, &result->mpi_members[i], 1);
    g_array_sort(members, by_position);
    for (unsigned i = 0; i < members->len; i++)
        add_member(places, &g_array_index(members, StoreMpiMember, i));
    return places;
}

void places_free(Places *places)
{
    g_ptr_array_unref(places->ranks);
    g_free(places->by_process);
    g_hash_table_unref(places->by_id);
    g_ptr_array_unref(places->communicators);
    g_free(places);
}

const Communicator *places_find(const Places *places, const StoreRank *rank, uint64_t id)
{
    const Communicator *found =
        g_hash_table_lookup(places->by_id, &(Communicator){.world = rank->world, .id = id});
    return found && communicator_place(found, rank->rank) >= 0 ? found : NULL;
}
