/* What an MPI job did when. A job may have any amount of that, so each table has a bound. */
#include "output/page/coarse.h"
#include "output/page/parts.h"
#include "output/page/shortlist.h"
#include "store/mpi_reader.h"

#define MOST_SLICES 400000
#define MOST_LOADS 50000
#define MOST_STEPS 200000
#define MOST_WAITS 100000
#define MOST_MESSAGES 100000
#define NEVER_RETURNED (-1) /* in place of a number of calls */

typedef struct {
    const Page *page;
    Coarsener *coarsener;
} Summing;

static void take_slice(const StoreMpiSlice *slice, void *context)
{
    const Summing *summing = context;
    const Page *page = summing->page;
    int64_t length_ns = slice->end_ns - slice->start_ns;
    Piece piece = {
        slice->start_ns,
        slice->end_ns,
        page_rank_id(page, slice->process_id),
        .is_wanted = page_opens_with(page, slice->process_id, slice->start_ns, slice->end_ns),
        .sums = {length_ns, MIN(slice->mpi_ns, length_ns), slice->calls, slice->sent_bytes},
    };
    coarsener_add(summing->coarsener, &piece);
}

static bool read_slices(const Page *page, Coarsener *coarsener, G_GNUC_UNUSED const void *input,
                        GError **error)
{
    return result_visit_mpi_slices(page->result, 0, FILTER_NO_END, take_slice,
                                   &(Summing){page, coarsener}, error);
}

static void write_slice(PageTable *table, const Piece *piece)
{
    int64_t length_ns = piece->end_ns - piece->start_ns;
    PAGE_ROW(table, piece->owner, piece->end_ns, length_ns, length_ns - piece->sums[0],
             piece->sums[1], piece->sums[2], piece->sums[3]);
}

static void take_load(const StoreNodeLoad *load, void *context)
{
    const Summing *summing = context;
    Piece piece = {
        load->start_ns,
        load->end_ns,
        load->node_id,
        .is_wanted = page_opens_with(summing->page, 0, load->start_ns, load->end_ns),
        .sums = {load->end_ns - load->start_ns, load->busy_ns, load->received_bytes,
                 load->sent_bytes},
        .peak = load->used_bytes,
    };
    coarsener_add(summing->coarsener, &piece);
}

static bool read_loads(const Page *page, Coarsener *coarsener, G_GNUC_UNUSED const void *input,
                       GError **error)
{
    return result_visit_node_loads(page->result, 0, FILTER_NO_END, take_load,
                                   &(Summing){page, coarsener}, error);
}

static void write_load(PageTable *table, const Piece *piece)
{
    int64_t length_ns = piece->end_ns - piece->start_ns;
    PAGE_ROW(table, piece->owner, piece->end_ns, length_ns, length_ns - piece->sums[0],
             piece->sums[1], piece->sums[2], piece->sums[3], piece->peak);
}

typedef struct {
    const Page *page;
    Shortlist *list;
    GHashTable *awaited; /* of Awaited */
} Choosing;

/* A wait for a late sender, by the end that it has in common with the start of the message. */
typedef struct {
    int64_t end_ns;
    int64_t thread_id;
    int64_t wait_ns;
} Awaited;

static gboolean is_same_end(const void *left, const void *right)
{
    const Awaited *a = left, *b = right;
    return a->end_ns == b->end_ns && a->thread_id == b->thread_id;
}

static bool is_wanted(const Page *page, uint32_t site_id, int64_t start_ns, int64_t end_ns)
{
    return page_opens_with(page, page->result->mpi_sites[site_id].process_id, start_ns, end_ns);
}

/* What the step moves, by the rule of the views: a transfer counts once. */
static StoreMpiDeed transfer_of(const StoreMpiStep *step)
{
    bool counts =
        step->deed == STORE_DEED_RECEIVE || (step->begins && step->deed != STORE_DEED_PROBE);
    return counts ? step->deed : STORE_DEED_NONE;
}

static void take_step(const StoreMpiStep *step, void *context)
{
    const Choosing *choosing = context;
    int64_t length_ns = step->end_ns - step->start_ns, gap_ns = MIN(step->gap_ns, length_ns);
    Candidate call = {
        is_wanted(choosing->page, step->site_id, step->start_ns, step->end_ns),
        step->calls > 0 ? length_ns - gap_ns : 0,
        {step->end_ns, length_ns, step->thread_id, step->site_id, step->calls, gap_ns,
         step->deed == STORE_DEED_NONE ? STORE_UNKNOWN : step->peer, transfer_of(step),
         step->posted_site_id == step->site_id ? 0 : step->posted_site_id, step->sent_bytes,
         step->received_bytes},
    };
    if (step->calls > 0 || transfer_of(step) != STORE_DEED_NONE)
        shortlist_offer(choosing->list, &call);
}

static bool add_steps(Page *page, GError **error)
{
    const Result *result = page->result;
    g_autoptr(Shortlist) list = shortlist_new(MOST_STEPS);
    if (!result_visit_mpi_steps(result, 0, FILTER_NO_END, take_step, &(Choosing){page, list},
                                error))
        return false;
    for (uint32_t i = 1; i < result->mpi_open_call_count; i++) {
        const StoreMpiOpenCall *open = &result->mpi_open_calls[i];
        int64_t end_ns = MAX(result_rank_at(result, open->site_id)->end_ns, open->since_ns);
        Candidate call = {
            true,
            INT64_MAX,
            {end_ns, end_ns - open->since_ns, open->thread_id, open->site_id, NEVER_RETURNED, 0,
             STORE_UNKNOWN},
        };
        shortlist_offer(list, &call);
    }
    shortlist_put(list, page, "mpiSteps",
                  "+end length thread site calls gap peer transfer postedSite sent received");
    return true;
}

enum {
    WAIT_END,
    WAIT_LENGTH,
    WAIT_THREAD
};

static void take_wait(const StoreMpiWait *wait, void *context)
{
    const Choosing *choosing = context;
    int64_t length_ns = wait->end_ns - wait->start_ns;
    Candidate candidate = {
        is_wanted(choosing->page, wait->site_id, wait->start_ns, wait->end_ns),
        length_ns,
        {wait->end_ns, length_ns, wait->thread_id, wait->site_id, wait->late_site_id,
         wait->pattern},
    };
    shortlist_offer(choosing->list, &candidate);
}

static bool add_waits(Page *page, GHashTable *awaited, GError **error)
{
    g_autoptr(Shortlist) list = shortlist_new(MOST_WAITS);
    if (!result_visit_mpi_waits(page->result, 0, FILTER_NO_END, take_wait, &(Choosing){page, list},
                                error))
        return false;
    const GArray *kept =
        shortlist_put(list, page, "mpiWaits", "+end length thread site lateSite pattern");
    for (unsigned i = 0; i < kept->len; i++) {
        const int64_t *row = g_array_index(kept, Candidate, i).values;
        Awaited wait = {row[WAIT_END], row[WAIT_THREAD], row[WAIT_LENGTH]};
        g_hash_table_add(awaited, g_memdup2(&wait, sizeof wait));
    }
    return true;
}

/* A late message is quick, but weighs as much as the wait for it. */
static void take_message(const StoreMpiMessage *message, void *context)
{
    const Choosing *choosing = context;
    int64_t start_ns = message->start_ns, end_ns = message->end_ns;
    const Awaited *wait =
        g_hash_table_lookup(choosing->awaited, &(Awaited){start_ns, message->to_thread_id});
    int64_t wait_ns = wait ? wait->wait_ns : 0;
    Candidate candidate = {
        is_wanted(choosing->page, message->send_site_id, start_ns, end_ns) ||
            is_wanted(choosing->page, message->receive_site_id, start_ns, end_ns),
        MAX(end_ns - start_ns, wait_ns),
        {end_ns, end_ns - start_ns, message->from_thread_id, message->to_thread_id,
         message->send_site_id, message->receive_site_id, message->tag, message->bytes, wait_ns},
    };
    shortlist_offer(choosing->list, &candidate);
}

static bool add_messages(Page *page, GHashTable *awaited, GError **error)
{
    g_autoptr(Shortlist) list = shortlist_new(MOST_MESSAGES);
    if (!result_visit_mpi_messages(page->result, 0, FILTER_NO_END, take_message,
                                   &(Choosing){page, list, awaited}, error))
        return false;
    shortlist_put(list, page, "mpiMessages",
                  "+end length from to sendSite receiveSite tag bytes awaited");
    return true;
}

bool page_add_mpi_timeline(Page *page, GError **error)
{
    static const CoarseTable slices = {"mpiSlices", "rank +end length gap mpi calls sent",
                                       MOST_SLICES, read_slices, write_slice};
    static const CoarseTable loads = {"nodeLoads", "node +end length gap busy received sent used",
                                      MOST_LOADS, read_loads, write_load};
    if (!page_has_ranks(page))
        return true;
    g_autoptr(GHashTable) awaited = g_hash_table_new_full(g_int64_hash, is_same_end, g_free, NULL);
    return page_coarsen(page, &slices, error) && page_coarsen(page, &loads, error) &&
           add_steps(page, error) && add_waits(page, awaited, error) &&
           add_messages(page, awaited, error);
}
