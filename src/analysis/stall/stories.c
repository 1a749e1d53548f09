/* Folds the ranks of a stall into groups that have the same to tell. */
#include <string.h>

#include "analysis/stall/inquiry.h"
#include "analysis/units.h"

/* Up to this many calls, those with different peers are told apart. */
#define FEW_WAITS 8
#define NO_OFFSET INT32_MIN

typedef struct {
    StallStory story;
    RankSet *ranks;
    const Need *need; /* of the first */
    RankSet *awaited; /* by all of them, untidy; empty while they have one need */
    int32_t offset;   /* from each to its one peer, if that is the same for all */
} Group;

typedef struct {
    const Inquiry *inquiry;
    GHashTable *by_key;
    GPtrArray *groups;
} Folder;

static void group_free(void *data)
{
    Group *group = data;
    g_array_unref(group->ranks);
    g_array_unref(group->awaited);
    g_free(group);
}

/* `kind` tells apart what the story does not. */
static Group *join_group(Folder *folder, int32_t rank, StallStory story, int64_t kind)
{
    story.is_cause = folder->inquiry->is_cause[rank];
    g_autofree char *key = g_strdup_printf("%d %" G_GINT64_FORMAT " %s %s %s", story.is_cause, kind,
                                           story.state, story.call ?: "", story.stack ?: "");
    Group *group = g_hash_table_lookup(folder->by_key, key);
    if (!group) {
        group = g_new(Group, 1);
        *group = (Group){story, rank_set_new(), .awaited = rank_set_new()};
        g_hash_table_insert(folder->by_key, g_steal_pointer(&key), group);
        g_ptr_array_add(folder->groups, group);
    }
    group->story.for_ns = MIN(group->story.for_ns, story.for_ns);
    rank_set_append(group->ranks, rank, rank);
    return group;
}

/* The shorter way round the ring of all ranks. */
static int32_t offset_of(const Wait *wait, int32_t size)
{
    const RankSet *awaited = wait->need->awaited;
    const RankRange *range = (const RankRange *)awaited->data;
    if (awaited->len != 1 || range->first != range->last)
        return NO_OFFSET;
    int32_t ahead = (range->first - wait->rank + size) % size;
    return ahead > size / 2 ? ahead - size : ahead;
}

static const char *state_of(const Inquiry *inquiry, const Wait *wait)
{
    if (inquiry->verdict == STALL_DEADLOCK && inquiry->is_stuck[wait->rank])
        return "deadlocked";
    if (wait->call->leeway & STORE_LEEWAY_STOPPED)
        return "stopped";
    return wait->call->leeway & STORE_LEEWAY_POLLING ? "polling" : "waiting";
}

static void add_wait(Folder *folder, const Wait *wait)
{
    const Inquiry *inquiry = folder->inquiry;
    const Need *need = wait->need;
    StallStory story = {.state = state_of(inquiry, wait),
                        .call = wait->call->call,
                        .stack = wait->call->stack,
                        .for_ns = wait->call->for_ns};
    int64_t kind = -1;
    if (need)
        kind = inquiry->waits.count <= FEW_WAITS ? need->index : 0;
    Group *group = join_group(folder, wait->rank, story, kind);
    if (!need)
        return;
    int32_t offset = offset_of(wait, inquiry->waits.size);
    group->offset = !group->need || group->offset == offset ? offset : NO_OFFSET;
    group->need = group->need ?: need;
    if (need != group->need)
        g_array_append_vals(group->awaited, need->awaited->data, need->awaited->len);
}

static char *tell_awaited(Group *group)
{
    const Need *need = group->need;
    if (!need)
        return NULL;
    bool varies = group->awaited->len > 0;
    if (varies && group->offset != NO_OFFSET)
        return g_strdup_printf("rank%+d", group->offset);
    g_array_append_vals(group->awaited, need->awaited->data, need->awaited->len);
    rank_set_tidy(group->awaited);
    if (group->awaited->len == 0)
        return NULL;
    g_autoptr(RankSet) outsiders = rank_set_without(group->awaited, group->ranks);
    if (outsiders->len == 0 && rank_set_count(group->awaited) > 1)
        return g_strdup("each other");
    g_autofree char *brief = rank_set_brief(group->awaited);
    bool is_vague = (varies || need->takes_any) && rank_set_count(group->awaited) > 1;
    return g_strconcat(is_vague ? "some of " : "", brief, NULL);
}

static const char *keep(Stall *stall, const char *text)
{
    return text ? g_string_chunk_insert_const(stall->strings, text) : NULL;
}

static void add_story(Stall *stall, Group *group)
{
    g_autofree char *ranks = rank_set_text(group->ranks);
    g_autofree char *brief = rank_set_brief(group->ranks);
    g_autofree char *awaited = tell_awaited(group);
    StallStory story = group->story;
    story.ranks = keep(stall, ranks);
    story.brief = keep(stall, brief);
    story.rank_count = rank_set_count(group->ranks);
    story.call = keep(stall, story.call);
    story.waits_for = keep(stall, awaited);
    story.stack = keep(stall, story.stack);
    g_array_append_val(stall->stories, story);
}

static int compare_stories(const void *one, const void *other)
{
    const StallStory *a = one, *b = other;
    return b->is_cause - a->is_cause ?: (int)(b->rank_count - a->rank_count);
}

void inquiry_tell_stories(const Inquiry *inquiry, Stall *stall)
{
    static const char *const states[] = {
        [STANDING_UNHEARD] = "unheard",      [STANDING_COMPUTING] = "outside MPI",
        [STANDING_CALLING] = "making calls", [STANDING_FINALIZED] = "finalized",
        [STANDING_ABORTED] = "aborted",      [STANDING_DIED] = "died",
    };
    const Waits *waits = &inquiry->waits;
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
    Folder folder = {inquiry, by_key, groups};
    for (int32_t number = 0; number < waits->size; number++) {
        const StallRank *rank = &waits->ranks[number];
        for (unsigned i = waits->first_of[number]; i < waits->first_of[number + 1]; i++)
            add_wait(&folder, &waits->all[i]);
        if (rank->standing != STANDING_WAITING)
            join_group(&folder, number,
                       (StallStory){.state = rank->place ? "computing" : states[rank->standing],
                                    .stack = rank->place,
                                    .for_ns = STORE_UNKNOWN},
                       0);
    }
    for (unsigned i = 0; i < groups->len; i++)
        add_story(stall, groups->pdata[i]);
    g_array_sort(stall->stories, compare_stories);
}

char *stall_tell_story(const StallStory *story)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "rank%s %s: %s", story->rank_count == 1 ? "" : "s", story->brief,
                    story->state);
    if (story->call)
        g_string_append_printf(text, " in %s for %s", story->call, units_time(story->for_ns).text);
    const char *peers = story->waits_for;
    if (peers && g_ascii_isdigit(*peers))
        g_string_append_printf(text, ", on rank%s %s", strpbrk(peers, ",-") ? "s" : "", peers);
    else if (peers)
        g_string_append_printf(text, ", on %s", peers);
    return g_string_free(text, false);
}
