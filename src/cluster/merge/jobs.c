/* Nodes that share an MPI_COMM_WORLD are of one job. */
#include "cluster/merge/jobs.h"

#include "store/format.h"
#include "store/reader.h"

#define MOST_LISTED 12

typedef struct Member {
    Result *result;
    struct Member *leader; /* the way to its job's earliest node, which leads itself */
    int job;               /* from 1, in the order in which they began */
    int32_t lowest_rank;
} Member;

static int64_t start_of(const Member *member)
{
    return member->result->nodes[1].realtime_ns;
}

static int earliest_first(const void *left, const void *right)
{
    return (start_of(left) > start_of(right)) - (start_of(left) < start_of(right));
}

static int by_job_and_rank(const void *left, const void *right)
{
    const Member *a = left, *b = right;
    if (a->job != b->job)
        return a->job - b->job;
    return (a->lowest_rank > b->lowest_rank) - (a->lowest_rank < b->lowest_rank);
}

static Member *leader_of(Member *member)
{
    while (member->leader != member)
        member = member->leader = member->leader->leader;
    return member;
}

static void join(Member *one, Member *other)
{
    Member *a = leader_of(one), *b = leader_of(other);
    MAX(a, b)->leader = MIN(a, b);
}

static void join_by_worlds(Member *members, guint count)
{
    g_autoptr(GHashTable) by_world = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (Member *member = members; member < members + count; member++) {
        member->leader = member;
        for (uint32_t i = 1; i < member->result->rank_count; i++) {
            const StoreRank *rank = &member->result->ranks[i];
            member->lowest_rank = MIN(member->lowest_rank, rank->rank);
            join(member, g_hash_table_lookup(by_world, &rank->world) ?: member);
            g_hash_table_insert(by_world, (void *)&rank->world, member);
        }
    }
}

/* A node whose processes never reached MPI_Init goes with the one that began nearest to it. */
static void join_the_rankless(Member *members, guint count)
{
    for (Member *member = members; member < members + count; member++) {
        if (member->result->rank_count > 1)
            continue;
        Member *nearest = NULL;
        for (Member *other = members; other < members + count; other++)
            if (other->result->rank_count > 1 &&
                (!nearest || ABS(start_of(other) - start_of(member)) <
                                 ABS(start_of(nearest) - start_of(member))))
                nearest = other;
        join(member, nearest ?: members);
    }
}

/* Returns how many there are. */
static int number_jobs(Member *members, guint count)
{
    join_by_worlds(members, count);
    join_the_rankless(members, count);
    int jobs = 0;
    for (Member *member = members; member < members + count; member++)
        member->job = leader_of(member) == member ? ++jobs : leader_of(member)->job;
    return jobs;
}

static void describe_job(GString *text, const Member *members, guint count, int job)
{
    const StoreRun *run = NULL;
    unsigned nodes = 0, ranks = 0;
    for (const Member *member = members; member < members + count; member++) {
        if (member->job != job)
            continue;
        run = run ?: &member->result->run;
        nodes++;
        ranks += member->result->rank_count - 1;
    }
    if (run)
        g_string_append_printf(text, "\n%2d  %s  %u rank%s on %u node%s  %s", job,
                               run->started_at ?: "", ranks, ranks == 1 ? "" : "s", nodes,
                               nodes == 1 ? "" : "s", run->program ?: "");
}

static bool fail_for_choice(const Member *members, guint count, int jobs, GError **error)
{
    g_autoptr(GString) list = g_string_new(jobs > MOST_LISTED ? "\n..." : "");
    for (int job = MAX(jobs - MOST_LISTED, 0) + 1; job <= jobs; job++)
        describe_job(list, members, count, job);
    g_set_error(error, STORE_ERROR, STORE_ERROR_CANNOT_READ,
                "the results are of %d job%s:%s\nChoose one with --job N, or take them together "
                "with --job all.",
                jobs, jobs == 1 ? "" : "s", list->str);
    return false;
}

static guint hash_rank(const void *data)
{
    const StoreRank *rank = data;
    return g_int64_hash(&rank->world) + (guint)rank->rank;
}

static gboolean equal_ranks(const void *left, const void *right)
{
    const StoreRank *a = left, *b = right;
    return a->world == b->world && a->rank == b->rank;
}

static bool check_ranks_differ(const GPtrArray *results, GError **error)
{
    g_autoptr(GHashTable) holders = g_hash_table_new(hash_rank, equal_ranks);
    for (guint i = 0; i < results->len; i++) {
        const Result *result = results->pdata[i];
        for (const StoreRank *rank = result->ranks + 1; rank < result->ranks + result->rank_count;
             rank++) {
            const Result *holder = g_hash_table_lookup(holders, rank);
            if (holder && holder != result) {
                g_set_error(error, STORE_ERROR, STORE_ERROR_CANNOT_READ,
                            "%s and %s both have rank %d, so they are not of one job.\n"
                            "Name only the files of one.",
                            holder->path, result->path, rank->rank);
                return false;
            }
            g_hash_table_insert(holders, (void *)rank, (void *)result);
        }
    }
    return true;
}

bool jobs_choose(GPtrArray *results, const MergeOptions *options, GError **error)
{
    guint count = results->len;
    g_autoptr(GArray) array = g_array_new(false, false, sizeof(Member));
    for (guint i = 0; i < count; i++)
        g_array_append_vals(array, &(Member){results->pdata[i], .lowest_rank = INT32_MAX}, 1);
    g_array_sort(array, earliest_first);
    Member *members = (Member *)array->data;
    int jobs = number_jobs(members, count);
    int wanted =
        options->job == 0 && (jobs == 1 || options->command) ? MERGE_ALL_JOBS : options->job;
    if (wanted == 0 || wanted > jobs)
        return fail_for_choice(members, count, jobs, error);

    g_array_sort(array, by_job_and_rank);
    g_free(g_ptr_array_steal(results, NULL));
    for (const Member *member = members; member < members + count; member++) {
        if (wanted == MERGE_ALL_JOBS || member->job == wanted)
            g_ptr_array_add(results, member->result);
        else
            result_free(member->result);
    }
    return check_ranks_differ(results, error);
}
