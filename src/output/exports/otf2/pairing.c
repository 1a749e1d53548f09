#include "output/exports/otf2/pairing.h"

struct Pairing {
    const Result *result;
    const Places *places;
    GHashTable *meetings; /* a set of those that still lack a side */
    GByteArray *is_whole; /* by serial number */
    int64_t lone;
};

/* A message or a collective. */
typedef struct {
    struct {
        int64_t ordinal;
        uint32_t communicator;
        int32_t from, to, tag; /* -1 for a collective */
    } key;
    int64_t sent_ns;
    int64_t received_ns;
    int64_t bytes;
    GArray *serials;
} Meeting;

static unsigned hash_meeting(const void *entry)
{
    const Meeting *meeting = entry;
    const uint32_t words[] = {meeting->key.communicator, meeting->key.from, meeting->key.to,
                              meeting->key.tag};
    unsigned hash = (unsigned)meeting->key.ordinal;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        hash = hash * 0x9e3779b1U + words[i];
    return hash;
}

static gboolean are_one_meeting(const void *left, const void *right)
{
    const Meeting *a = left, *b = right;
    return memcmp(&a->key, &b->key, sizeof a->key) == 0;
}

static void meeting_free(void *meeting)
{
    g_array_unref(((Meeting *)meeting)->serials);
    g_free(meeting);
}

Pairing *pairing_new(const Result *result, const Places *places)
{
    Pairing pairing = {result, places,
                       g_hash_table_new_full(hash_meeting, are_one_meeting, meeting_free, NULL),
                       g_byte_array_new(), 0};
    return g_memdup2(&pairing, sizeof pairing);
}

void pairing_free(Pairing *pairing)
{
    g_hash_table_unref(pairing->meetings);
    g_byte_array_unref(pairing->is_whole);
    g_free(pairing);
}

/* NULL if it cannot become whole. */
static Meeting *find_meeting(Pairing *pairing, const StoreMpiStep *step, unsigned *sides)
{
    const StoreRank *rank = result_rank_at(pairing->result, step->site_id);
    const Communicator *communicator = places_find(pairing->places, rank, step->communicator);
    bool is_message = step->deed != STORE_DEED_COLLECTIVE, sends = step->deed == STORE_DEED_SEND;
    if (!communicator || step->ordinal == 0 ||
        (is_message && communicator_place(communicator, step->peer) < 0))
        return NULL;
    Meeting sought = {{step->ordinal, communicator->index, -1, -1, -1}};
    if (is_message) {
        sought.key.from = sends ? rank->rank : step->peer;
        sought.key.to = sends ? step->peer : rank->rank;
        sought.key.tag = step->tag;
        sought.sent_ns = INT64_MAX;
        sought.received_ns = -1;
    }
    *sides = is_message ? 2 : communicator->members->len;
    Meeting *meeting = g_hash_table_lookup(pairing->meetings, &sought);
    if (!meeting) {
        sought.serials = g_array_new(false, false, sizeof(size_t));
        g_hash_table_add(pairing->meetings, meeting = g_memdup2(&sought, sizeof sought));
    }
    return meeting;
}

static void meet(Pairing *pairing, const LaidStep *laid, size_t serial)
{
    pairing->lone++;
    unsigned sides = 0;
    Meeting *meeting = find_meeting(pairing, &laid->step, &sides);
    if (!meeting)
        return;
    g_array_append_val(meeting->serials, serial);
    if (laid->step.deed == STORE_DEED_SEND) {
        meeting->sent_ns = laid->start_ns;
        meeting->bytes += laid->step.sent_bytes;
    } else if (laid->step.deed == STORE_DEED_RECEIVE) {
        meeting->received_ns = laid->end_ns;
        meeting->bytes -= laid->step.received_bytes;
    }
    if (meeting->serials->len < sides)
        return;
    if (meeting->sent_ns <= meeting->received_ns && meeting->bytes == 0) {
        for (unsigned i = 0; i < sides; i++)
            pairing->is_whole->data[g_array_index(meeting->serials, size_t, i)] = true;
        pairing->lone -= sides;
    }
    g_hash_table_remove(pairing->meetings, meeting);
}

size_t pairing_add(Pairing *pairing, const LaidStep *laid)
{
    const StoreMpiStep *step = &laid->step;
    size_t serial = pairing->is_whole->len;
    g_byte_array_append(pairing->is_whole, &(uint8_t){false}, 1);
    if (step->deed == STORE_DEED_SEND ? step->begins
                                      : step->ends && (step->deed == STORE_DEED_RECEIVE ||
                                                       step->deed == STORE_DEED_COLLECTIVE))
        meet(pairing, laid, serial);
    return serial;
}

bool pairing_is_whole(const Pairing *pairing, size_t serial)
{
    return pairing->is_whole->data[serial];
}

int64_t pairing_count_lone(const Pairing *pairing)
{
    return pairing->lone;
}
