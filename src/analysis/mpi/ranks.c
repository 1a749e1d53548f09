#include "analysis/mpi/ranks.h"

#include "analysis/filter.h"

const StoreRank **ranks_by_process(const Result *result)
{
    const StoreProcess *processes = result->processes;
    const StoreRank **ranks = g_new0(const StoreRank *, result->process_count);
    for (uint32_t i = 1; i < result->rank_count; i++)
        ranks[result->ranks[i].process_id] = &result->ranks[i];
    for (uint32_t id = result->process_count; id-- > 1;) {
        uint32_t parent_id = processes[id].parent_id;
        if (parent_id && !ranks[parent_id] && processes[parent_id].pid == processes[id].pid)
            ranks[parent_id] = ranks[id];
    }
    for (uint32_t id = 1; id < result->process_count; id++)
        ranks[id] = ranks[id] ?: ranks[processes[id].parent_id];
    return ranks;
}

static bool parse_range(const char *text, gint64 *first, gint64 *last)
{
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);
    return ends[0] && g_ascii_string_to_signed(ends[0], 10, 0, G_MAXINT32, first, NULL) &&
           g_ascii_string_to_signed(ends[1] ?: ends[0], 10, *first, G_MAXINT32, last, NULL);
}

static bool fail_to_match(const Result *result, const char *range, GError **error)
{
    g_set_error(error, ANALYSIS_ERROR, ANALYSIS_ERROR_NO_MATCH, "%s: no rank matches '%s'.\n%s",
                result->path, range,
                result->rank_count > 1
                    ? "Give numbers or ranges, as in 0-3,8. To see them, use --view mpi-ranks."
                    : "It has no MPI ranks. Record with: dwell monitor -- mpirun ...");
    return false;
}

static bool mark_range(const Result *result, const StoreRank **ranks, const char *range,
                       bool *matched, GError **error)
{
    gint64 first, last;
    if (!parse_range(range, &first, &last))
        return fail_to_match(result, range, error);
    bool has_any = false;
    for (uint32_t id = 1; id < result->process_count; id++)
        if (rank_number(ranks[id]) >= first && rank_number(ranks[id]) <= last)
            has_any = matched[id] = true;
    return has_any || fail_to_match(result, range, error);
}

bool *ranks_match(const Result *result, char *const *lists, GError **error)
{
    g_autofree const StoreRank **ranks = ranks_by_process(result);
    g_autofree bool *matched = g_new0(bool, result->process_count);
    for (; *lists; lists++) {
        g_auto(GStrv) ranges = g_strsplit(*lists, ",", 0);
        if (!*ranges && !fail_to_match(result, "", error))
            return NULL;
        for (char **range = ranges; *range; range++)
            if (!mark_range(result, ranks, g_strstrip(*range), matched, error))
                return NULL;
    }
    return g_steal_pointer(&matched);
}
