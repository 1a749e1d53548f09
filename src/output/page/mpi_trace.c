/* An MPI job's single calls, waits and messages. There may be any number, so the page has the
 * longest of each. The lesser calls and waits are added up, so that a range still has all time. */
#include "analysis/groups.h"
#include "output/page/coarse.h"
#include "output/page/parts.h"
#include "output/page/shortlist.h"
#include "store/mpi_reader.h"

#define MOST_STEPS 200000
#define MOST_WAITS 100000 /* fewer than the steps, which have the late call of each */
#define MOST_MESSAGES 100000
#define MOST_LESSER 100000
#define NEVER_RETURNED (-1) /* in place of a number of calls */

/* The end of a wait that the page has. The late call begins then, and so does its message. */
typedef struct {
    int64_t end_ns;
    int64_t id; /* the thread that waited, or the site that was late */
    int64_t wait_ns;
} Awaited;

typedef struct {
    const Page *page;
    GHashTable *by_waiter, *by_late_site; /* of Awaited */
    Groups *totals;                       /* the keys of the result's totals of waits */
    Shortlist *list;
    Coarsener *lesser; /* NULL until the list has been made */
} Choosing;

static gboolean is_same_end(const void *left, const void *right)
{
    const Awaited *a = left, *b = right;
    return a->end_ns == b->end_ns && a->id == b->id;
}

static guint hash_end(const void *key)
{
    const Awaited *awaited = key;
    return g_int64_hash(&awaited->end_ns) ^ (guint)awaited->id * 2654435761U;
}

static int64_t awaited_ns(GHashTable *ends, int64_t end_ns, uint32_t id)
{
    const Awaited *wait = g_hash_table_lookup(ends, &(Awaited){end_ns, id});
    return wait ? wait->wait_ns : 0;
}

static void note_end(GHashTable *ends, Awaited wait)
{
    if (wait.wait_ns > awaited_ns(ends, wait.end_ns, (uint32_t)wait.id))
        g_hash_table_add(ends, g_memdup2(&wait, sizeof wait));
}

static bool is_wanted(const Page *page, uint32_t site_id, int64_t start_ns, int64_t end_ns)
{
    return page_opens_with(page, page->result->mpi_sites[site_id].process_id, start_ns, end_ns);
}

enum {
    WAIT_END,
    WAIT_LENGTH,
    WAIT_THREAD,
    WAIT_SITE,
    WAIT_LATE_SITE,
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
    if (!choosing->lesser) {
        shortlist_offer(choosing->list, &candidate);
    } else if (!shortlist_admits(choosing->list, &candidate)) {
        /* Any rank may be late for any other, so only those are named that the totals name. */
        GroupKey key = {{wait->site_id, wait->late_site_id, wait->pattern}};
        uint32_t cause = groups_find(choosing->totals, key) ? wait->late_site_id : 0;
        coarsener_add(choosing->lesser, &(Piece){wait->start_ns,
                                                 wait->end_ns,
                                                 wait->thread_id,
                                                 wait->site_id,
                                                 wait->pattern,
                                                 cause,
                                                 candidate.is_wanted,
                                                 {1, length_ns},
                                                 length_ns});
    }
}

static bool read_lesser_waits(const Page *page, Coarsener *lesser, const void *input,
                              GError **error)
{
    Choosing choosing = *(const Choosing *)input;
    choosing.lesser = lesser;
    return !shortlist_is_full(choosing.list) ||
           result_visit_mpi_waits(page->result, 0, FILTER_NO_END, take_wait, &choosing, error);
}

static void write_lesser_waits(PageTable *table, const Piece *piece)
{
    PAGE_ROW(table, piece->end_ns, piece->end_ns - piece->start_ns, piece->owner, piece->stack,
             piece->cause, piece->bin, piece->sums[0], piece->sums[1], piece->peak);
}

static bool add_waits(Page *page, Choosing choosing, GError **error)
{
    const Result *result = page->result;
    g_autoptr(Shortlist) list = choosing.list = shortlist_new(MOST_WAITS);
    if (!result_visit_mpi_waits(result, 0, FILTER_NO_END, take_wait, &choosing, error))
        return false;
    const GArray *kept =
        shortlist_put(list, page, "mpiWaits", "+end length thread site lateSite pattern");
    for (unsigned i = 0; i < kept->len; i++) {
        const int64_t *row = g_array_index(kept, Candidate, i).values;
        note_end(choosing.by_waiter, (Awaited){row[WAIT_END], row[WAIT_THREAD], row[WAIT_LENGTH]});
        note_end(choosing.by_late_site,
                 (Awaited){row[WAIT_END], row[WAIT_LATE_SITE], row[WAIT_LENGTH]});
    }
    g_autoptr(Groups) totals = choosing.totals = groups_new(1);
    for (uint32_t i = 1; shortlist_is_full(list) && i < result->mpi_wait_total_count; i++) {
        const StoreMpiWaitTotal *total = &result->mpi_wait_totals[i];
        groups_row(totals, (GroupKey){{total->site_id, total->late_site_id, total->pattern}});
    }
    CoarseTable lesser = {
        "lesserWaits",      "+end length thread site lateSite pattern waits ns longest",
        MOST_LESSER,        read_lesser_waits,
        write_lesser_waits, &choosing};
    return page_coarsen(page, &lesser, error);
}

/* What the step moves, by the rule of the views: a transfer counts once. */
static StoreMpiDeed transfer_of(const StoreMpiStep *step)
{
    bool counts =
        step->deed == STORE_DEED_RECEIVE || (step->begins && step->deed != STORE_DEED_PROBE);
    return counts ? step->deed : STORE_DEED_NONE;
}

static void add_lesser_step(Coarsener *lesser, const StoreMpiStep *step, bool is_wanted,
                            int64_t call_ns)
{
    Piece piece = {step->start_ns, step->end_ns, step->thread_id, step->site_id,
                   .is_wanted = is_wanted};
    Piece call = piece, transfer = piece;
    if (step->calls > 0) {
        call.sums[0] = step->calls;
        call.sums[1] = call_ns;
        call.peak = call_ns / step->calls;
        coarsener_add(lesser, &call);
    }
    if (transfer_of(step) != STORE_DEED_NONE) {
        transfer.stack = step->posted_site_id ?: step->site_id;
        transfer.sums[2] = step->sent_bytes;
        transfer.sums[3] = step->received_bytes;
        coarsener_add(lesser, &transfer);
    }
}

/* A call that came late may be quick, but a wait is shown with its cause. */
static void take_step(const StoreMpiStep *step, void *context)
{
    const Choosing *choosing = context;
    if (step->calls == 0 && transfer_of(step) == STORE_DEED_NONE)
        return;
    int64_t length_ns = step->end_ns - step->start_ns, gap_ns = MIN(step->gap_ns, length_ns);
    int64_t call_ns = step->calls > 0 ? length_ns - gap_ns : 0;
    bool is_late = awaited_ns(choosing->by_late_site, step->start_ns, step->site_id) > 0;
    Candidate call = {
        is_wanted(choosing->page, step->site_id, step->start_ns, step->end_ns),
        is_late && step->calls > 0 ? INT64_MAX - 1 : call_ns,
        {step->end_ns, length_ns, step->thread_id, step->site_id, step->calls, gap_ns,
         step->deed == STORE_DEED_NONE ? STORE_UNKNOWN : step->peer, transfer_of(step),
         step->posted_site_id == step->site_id ? 0 : step->posted_site_id, step->sent_bytes,
         step->received_bytes},
    };
    if (!choosing->lesser)
        shortlist_offer(choosing->list, &call);
    else if (!shortlist_admits(choosing->list, &call))
        add_lesser_step(choosing->lesser, step, call.is_wanted, call_ns);
}

static bool read_lesser_steps(const Page *page, Coarsener *lesser, const void *input,
                              GError **error)
{
    Choosing choosing = *(const Choosing *)input;
    choosing.lesser = lesser;
    return !shortlist_is_full(choosing.list) ||
           result_visit_mpi_steps(page->result, 0, FILTER_NO_END, take_step, &choosing, error);
}

static void write_lesser_steps(PageTable *table, const Piece *piece)
{
    PAGE_ROW(table, piece->end_ns, piece->end_ns - piece->start_ns, piece->owner, piece->stack,
             piece->sums[0], piece->sums[1], piece->sums[2], piece->sums[3], piece->peak);
}

static bool add_steps(Page *page, Choosing choosing, GError **error)
{
    const Result *result = page->result;
    g_autoptr(Shortlist) list = choosing.list = shortlist_new(MOST_STEPS);
    if (!result_visit_mpi_steps(result, 0, FILTER_NO_END, take_step, &choosing, error))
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
    CoarseTable lesser = {
        "lesserCalls",      "+end length thread site calls ns sent received longest",
        MOST_LESSER,        read_lesser_steps,
        write_lesser_steps, &choosing};
    return page_coarsen(page, &lesser, error);
}

/* A late message weighs as much as the wait for it. */
static void take_message(const StoreMpiMessage *message, void *context)
{
    const Choosing *choosing = context;
    int64_t start_ns = message->start_ns, end_ns = message->end_ns;
    int64_t wait_ns = awaited_ns(choosing->by_waiter, start_ns, message->to_thread_id);
    Candidate candidate = {
        is_wanted(choosing->page, message->send_site_id, start_ns, end_ns) ||
            is_wanted(choosing->page, message->receive_site_id, start_ns, end_ns),
        MAX(end_ns - start_ns, wait_ns),
        {end_ns, end_ns - start_ns, message->from_thread_id, message->to_thread_id,
         message->send_site_id, message->receive_site_id, message->tag, message->bytes, wait_ns},
    };
    shortlist_offer(choosing->list, &candidate);
}

static bool add_messages(Page *page, Choosing choosing, GError **error)
{
    g_autoptr(Shortlist) list = choosing.list = shortlist_new(MOST_MESSAGES);
    if (!result_visit_mpi_messages(page->result, 0, FILTER_NO_END, take_message, &choosing, error))
        return false;
    shortlist_put(list, page, "mpiMessages",
                  "+end length from to sendSite receiveSite tag bytes awaited");
    return true;
}

bool page_add_mpi_trace(Page *page, GError **error)
{
    if (!page_has_ranks(page))
        return true;
    g_autoptr(GHashTable) by_waiter = g_hash_table_new_full(hash_end, is_same_end, g_free, NULL);
    g_autoptr(GHashTable) by_late_site = g_hash_table_new_full(hash_end, is_same_end, g_free, NULL);
    Choosing choosing = {page, by_waiter, by_late_site};
    return add_waits(page, choosing, error) && add_steps(page, choosing, error) &&
           add_messages(page, choosing, error);
}
