/* An MPI job's nodes and ranks, and its sums over the whole run. */
#include "analysis/callers.h"
#include "analysis/mpi/lateness.h"
#include "analysis/mpi/library.h"
#include "analysis/mpi/traffic.h"
#include "analysis/system/kernel_time.h"
#include "output/page/parts.h"
#include "output/page/shortlist.h"
#include "store/mpi_reader.h"

/* These two can grow as the square of the number of ranks. */
#define MOST_PAIRS 1100000
#define MOST_WAIT_TOTALS 300000

static json_t *nodes_of(const Result *result)
{
    json_t *nodes = json_array();
    for (uint32_t id = 0; id < result->node_count; id++) {
        const StoreNode *node = &result->nodes[id];
        json_array_append_new(nodes, json_pack("{si so so so sb si sI sI so}", "id", id, "name",
                                               page_text(node->name ?: ""), "cpus",
                                               page_amount(node->cpus), "memoryBytes",
                                               page_amount(node->memory_bytes), "isFinished",
                                               node->is_finished, "clockSource", node->clock_source,
                                               "clockOffsetNs", (json_int_t)node->clock_offset_ns,
                                               "clockDriftPpb", (json_int_t)node->clock_drift_ppb,
                                               "clockErrorNs", page_amount(node->clock_error_ns)));
    }
    return nodes;
}

/* Worlds are numbered from 1, since JavaScript's numbers are too short for their ids. */
static void add_ranks(Page *page)
{
    const Result *result = page->result;
    g_autoptr(GHashTable) worlds = g_hash_table_new(g_int64_hash, g_int64_equal);
    PageTable *table =
        page_table(page, "ranks", "+process node world +number size ending start end mpi paused");
    page_add_blank_row(table);
    for (uint32_t id = 1; id < result->rank_count; id++) {
        const StoreRank *rank = &result->ranks[id];
        if (!g_hash_table_contains(worlds, &rank->world))
            g_hash_table_insert(worlds, (void *)&rank->world,
                                GUINT_TO_POINTER(g_hash_table_size(worlds) + 1));
        PAGE_ROW(table, rank->process_id, rank->node_id,
                 GPOINTER_TO_UINT(g_hash_table_lookup(worlds, &rank->world)), rank->rank,
                 rank->size, rank->end, rank->start_ns, rank->end_ns, rank->mpi_ns,
                 rank->paused_ns);
    }
}

/* The first site of any rank that makes the same call from the same line. */
static uint32_t place_of(const Result *result, Groups *places, uint32_t site_id)
{
    uint32_t *first = groups_row(places, site_key(result, site_id));
    return *first = *first ?: site_id;
}

/* Gives the names of the calls. */
static json_t *add_sites(Page *page, const Traffic *traffic)
{
    const Result *result = page->result;
    json_t *names = json_array();
    g_autoptr(Groups) numbers = groups_new(sizeof(uint32_t)), places = groups_new(sizeof(uint32_t));
    PageTable *table = page_table(
        page, "mpiSites", "+rank stack frame call place calls unfinished sent received ns longest");
    page_add_blank_row(table);
    json_array_append_new(names, page_text(""));
    for (uint32_t id = 1; id < result->mpi_site_count; id++) {
        const StoreMpiSite *site = &result->mpi_sites[id];
        uint32_t *call = groups_row(numbers, (GroupKey){{(uintptr_t)site->call}});
        if (!*call) {
            *call = numbers->rows->len;
            json_array_append_new(names, page_text(site->call));
        }
        const CallSum *sum = &traffic->by_site[id];
        PAGE_ROW(table, page_rank_id(page, site->process_id), page->stack_ids[site->stack_id],
                 site_frame(result, id), *call, place_of(result, places, id), sum->calls,
                 sum->unfinished, sum->sent_bytes, sum->received_bytes, sum->total_ns,
                 sum->longest_ns);
    }
    PageTable *sizes = page_table(page, "mpiSizes", "+site from messages bytes");
    for (uint32_t i = 1; i < result->mpi_size_count; i++) {
        const StoreMpiSize *size = &result->mpi_sizes[i];
        PAGE_ROW(sizes, size->site_id, size->from_bytes, size->messages, size->bytes);
    }
    return names;
}

static void add_pairs(Page *page)
{
    g_autoptr(Shortlist) list = shortlist_new(MOST_PAIRS);
    for (uint32_t i = 1; i < page->result->mpi_pair_count; i++) {
        const StoreMpiPair *pair = &page->result->mpi_pairs[i];
        shortlist_offer(list,
                        &(Candidate){selection_admits_process(page->opening, pair->process_id),
                                     pair->bytes,
                                     {page_rank_id(page, pair->process_id), pair->peer,
                                      pair->deed == STORE_DEED_GET, pair->messages, pair->bytes}});
    }
    shortlist_put(list, page, "mpiPairs", "+rank +peer isGet messages bytes");
}

static void add_waits(Page *page)
{
    const Result *result = page->result;
    g_autoptr(Shortlist) list = shortlist_new(MOST_WAIT_TOTALS);
    for (uint32_t i = 1; i < result->mpi_wait_total_count; i++) {
        const StoreMpiWaitTotal *total = &result->mpi_wait_totals[i];
        uint32_t process_id = result->mpi_sites[total->site_id].process_id;
        shortlist_offer(list, &(Candidate){selection_admits_process(page->opening, process_id),
                                           total->wait_ns,
                                           {total->site_id, total->late_site_id, total->pattern,
                                            total->waits, total->wait_ns, total->longest_ns}});
    }
    shortlist_put(list, page, "mpiWaitTotals", "+site lateSite pattern waits ns longest");
}

static uint32_t entry_function(const Result *result, const Delay *delay)
{
    uint32_t entry = result->stacks[delay->entry_id].location_id;
    return entry ? result_callee(result, entry) : 0;
}

static GroupKey key_in_rank(const Result *result, const Delay *delay)
{
    return (GroupKey){{result_rank_at(result, delay->late_site_id)->rank, delay->function_id,
                       entry_function(result, delay)}};
}

/* With the function's heaviest line before that call, and before all of the rank's calls. Gives
 * the names of the entries. */
static json_t *add_delays(Page *page, const GArray *waits)
{
    const Result *result = page->result;
    g_autoptr(Groups) of_ranks = lateness_delays(result, waits, DELAYS_BY_RANK);
    g_autoptr(Groups) frames = groups_new(sizeof(uint32_t));
    for (unsigned i = 0; i < of_ranks->rows->len; i++) {
        const Delay *delay = of_ranks->rows->pdata[i];
        *(uint32_t *)groups_row(frames, key_in_rank(result, delay)) = delay->frame;
    }
    g_autoptr(Groups) delays = lateness_delays(result, waits, DELAYS_BY_LATE_SITE);
    json_t *names = json_pack("[n]");
    g_autoptr(Groups) entries = groups_new(sizeof(uint32_t));
    PageTable *table = page_table(page, "mpiDelays", "lateSite frame rankFrame entry ns");
    for (unsigned i = 0; i < delays->rows->len; i++) {
        const Delay *delay = delays->rows->pdata[i];
        uint32_t rank_frame = *(uint32_t *)groups_row(frames, key_in_rank(result, delay));
        uint32_t *entry = groups_row(entries, (GroupKey){{entry_function(result, delay)}});
        if (delay->entry_id && !*entry) {
            g_autofree char *name = mpi_entry_name(result, delay->entry_id);
            *entry = (uint32_t)json_array_size(names);
            json_array_append_new(names, page_text(name));
        }
        PAGE_ROW(table, delay->late_site_id, delay->frame, rank_frame, *entry, delay->wait_ns);
    }
    return names;
}

static uint32_t function_of_stack(const Result *result, const uint32_t *entries, uint32_t stack_id)
{
    if (entries[stack_id])
        return result_callee(result, result->stacks[entries[stack_id]].location_id);
    return stack_leaf_function(result, kernel_entry_stack(result, stack_id));
}

/* By stack, the function whose time it is when ranks are compared. */
static void add_owners(Page *page)
{
    const Result *result = page->result;
    g_autofree uint32_t *entries = mpi_entries(result);
    g_autofree uint32_t *stack_ids = g_new(uint32_t, result->stack_count);
    for (uint32_t id = 0; id < result->stack_count; id++)
        stack_ids[page->stack_ids[id]] = id;
    PageTable *table = page_table(page, "stackOwners", "fn isMpi");
    for (uint32_t i = 0; i < result->stack_count; i++)
        PAGE_ROW(table, function_of_stack(result, entries, stack_ids[i]),
                 entries[stack_ids[i]] != 0);
}

bool page_add_mpi_totals(Page *page, GError **error)
{
    const Result *result = page->result;
    if (!page_has_ranks(page))
        return true;
    g_autoptr(Traffic) traffic = traffic_new(page->whole_run, false, error);
    g_autoptr(GArray) waits =
        traffic ? lateness_select(page->whole_run, FILTER_THE_LATE, error) : NULL;
    if (!waits)
        return false;
    page_put(page, "job",
             json_pack("{so so sb}", "nodes", nodes_of(result), "callNames",
                       add_sites(page, traffic), "isMatched",
                       result->run.unmatched_messages != STORE_UNKNOWN));
    add_ranks(page);
    add_owners(page);
    page_put(page, "entryNames", add_delays(page, waits));
    add_pairs(page);
    add_waits(page);
    return true;
}
