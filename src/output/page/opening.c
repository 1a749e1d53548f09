/* The filters of the command line. The page holds the whole result, and opens with these set. */
#include "analysis/mpi/ranks.h"
#include "output/page/parts.h"

static json_t *matched_ids(const bool *matched, uint32_t count)
{
    json_t *ids = json_array();
    for (uint32_t id = 1; matched && id < count; id++)
        if (matched[id])
            json_array_append_new(ids, json_integer(id));
    return ids;
}

/* Thread 0 has no row, so it stands for "none" where the two filters have no thread in common. */
static json_t *admitted_threads(const Selection *opening)
{
    json_t *ids = json_array();
    if (!opening->matched[FILTER_THREAD] && !opening->matched[FILTER_PROCESS])
        return ids;
    for (uint32_t id = 1; id < opening->result->thread_count; id++)
        if (selection_admits_thread(opening, id))
            json_array_append_new(ids, json_integer(id));
    if (json_array_size(ids) == 0)
        json_array_append_new(ids, json_integer(0));
    return ids;
}

/* The numbers of the ranks, if the filters keep those ranks and nothing else; otherwise none. */
static json_t *admitted_ranks(const Selection *opening)
{
    const Result *result = opening->result;
    json_t *numbers = json_array();
    if (!opening->matched[FILTER_PROCESS] || opening->matched[FILTER_THREAD])
        return numbers;
    g_autoptr(GHashTable) kept = g_hash_table_new(g_int_hash, g_int_equal);
    for (const StoreRank *rank = result->ranks + 1; rank < result->ranks + result->rank_count;
         rank++)
        if (selection_admits_process(opening, rank->process_id) &&
            g_hash_table_add(kept, (void *)&rank->rank))
            json_array_append_new(numbers, json_integer(rank->rank));
    g_autofree const StoreRank **ranks = ranks_by_process(result);
    for (uint32_t id = 1; id < result->process_count; id++)
        if (selection_admits_process(opening, id) !=
            (ranks[id] && g_hash_table_contains(kept, &ranks[id]->rank)))
            json_array_clear(numbers);
    return numbers;
}

bool page_add_opening(Page *page, G_GNUC_UNUSED GError **error)
{
    const Selection *opening = page->opening;
    const Result *result = page->result;
    int64_t end_ns = MAX(result->run.elapsed_ns, opening->from_ns) + 1;
    json_int_t to_ns = opening->to_ns == FILTER_NO_END ? end_ns : opening->to_ns;
    json_t *range =
        opening->has_range ? json_pack("[II]", (json_int_t)opening->from_ns, to_ns) : json_array();
    json_t *ranks = admitted_ranks(opening);
    page_put(
        page, "opening",
        json_pack(
            "{so so so so so so so}", "measure", page_text(measure_name(opening->measure)), "range",
            range, "threads", json_array_size(ranks) ? json_array() : admitted_threads(opening),
            "ranks", ranks, "functions",
            matched_ids(opening->matched[FILTER_FUNCTION], result->function_count), "modules",
            matched_ids(opening->matched[FILTER_MODULE], result->module_count), "regions",
            matched_ids(opening->matched[FILTER_REGION], filter_row_count(result, FILTER_REGION))));
    return true;
}
