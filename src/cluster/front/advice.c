#include "cluster/front/advice.h"

#include <inttypes.h>

#include "record/clock.h"

/* Most launchers have started a rank by then, unless the job is in a queue. */
#define SILENCE_NS (10 * NS_PER_SECOND)
/* A node may use the folder for a moment while it connects. */
#define UNCONNECTED_AFTER_NS (2 * NS_PER_SECOND)
/* How long no new rank may appear before the others count as missing. */
#define MISSING_AFTER_NS (4 * NS_PER_SECOND)

static const char *needs_of_nodes(const Advisor *advisor)
{
    return advisor->is_listening
               ? "A node needs Dwell at the same path, and either the result's folder or a way,\n"
                 "through any firewall, to the address of --listen."
               : "A node needs Dwell at the same path, and either the result's folder or\n"
                 "`dwell monitor --listen all`, with which it connects over the network.";
}

static char *point_to_strays(const Advisor *advisor)
{
    g_autofree char *name = g_path_get_basename(advisor->folder);
    return g_strdup_printf("A node that lacks this folder keeps an undelivered result in\n"
                           "${TMPDIR:-/tmp}/%s-*/. `dwell merge` takes copies of those files.",
                           name);
}

static char *tell_of_folder(const Advisor *advisor)
{
    return g_strdup(advisor->is_listening
                        ? "some nodes cannot reach the address of --listen, so they are followed\n"
                          "through the shared folder, which may lag. Check for a firewall."
                        : "other nodes are followed through the shared folder, which may lag.\n"
                          "With `--listen all` they connect over the network, and their clocks "
                          "are measured.");
}

/* Whether it is to be said now. */
static bool is_news(bool is_so, bool *has_told)
{
    bool is_new = is_so && !*has_told;
    *has_told |= is_so;
    return is_new;
}

char *advice_while_running(Advisor *advisor, const Roll *roll, int64_t now_ns, AdviceKind *kind)
{
    if (roll->heard_ranks != advisor->heard_ranks || roll->heard_ranks == roll->ranks)
        advisor->new_rank_ns = now_ns;
    advisor->heard_ranks = roll->heard_ranks;
    if (roll->nodes_through_folder == 0 || advisor->in_folder_since_ns == 0)
        advisor->in_folder_since_ns = now_ns;

    *kind = ADVICE_HINT;
    if (is_news(roll->nodes == 0 && now_ns - advisor->launch_ns > SILENCE_NS,
                &advisor->has_told_of_silence))
        return g_strconcat("no rank has been heard yet. If the job is already running elsewhere:\n",
                           needs_of_nodes(advisor), NULL);
    if (is_news(now_ns - advisor->in_folder_since_ns > UNCONNECTED_AFTER_NS,
                &advisor->has_told_of_folder))
        return tell_of_folder(advisor);
    *kind = ADVICE_WARNING;
    if (is_news(now_ns - advisor->new_rank_ns > MISSING_AFTER_NS, &advisor->has_told_of_missing))
        return g_strdup_printf("only %" PRId64 " of %" PRId64 " ranks have been heard.\n%s",
                               roll->heard_ranks, roll->ranks, needs_of_nodes(advisor));
    return NULL;
}

char *advice_on_no_result(const Advisor *advisor, const Roll *roll, const char *launcher,
                          int status)
{
    g_autofree char *strays = point_to_strays(advisor);
    if (roll->nodes > 0)
        return g_strconcat("there is no result: no node has delivered its own.\n", strays, NULL);
    if (status != 0 && !advisor->has_told_of_silence)
        return g_strdup_printf("there is no result: %s ended with status %d before any MPI rank "
                               "was heard.",
                               launcher, status);
    return g_strdup_printf(
        "there is no result: no MPI rank was heard.\n"
        "The program must link Open MPI or MPICH dynamically; for any other, use `dwell run`.\n"
        "%s\n%s",
        needs_of_nodes(advisor), strays);
}

char *advice_on_absent_results(const Advisor *advisor, const Roll *roll, int64_t results)
{
    g_autofree char *strays = point_to_strays(advisor);
    if (results < roll->nodes)
        return g_strdup_printf("%" PRId64 " of %" PRId64 " nodes delivered no result.\n%s",
                               roll->nodes - results, roll->nodes, strays);
    /* With more results than that, the others may only have been too brief to be heard. */
    if (results == roll->nodes && roll->heard_ranks < roll->ranks)
        return g_strdup_printf("only %" PRId64 " of %" PRId64 " ranks were heard.\n%s\n%s",
                               roll->heard_ranks, roll->ranks, needs_of_nodes(advisor), strays);
    return NULL;
}
