#include "cluster/front/roll.h"

#include "record/clock.h"

#define SILENT_AFTER_NS (3 * NS_PER_SECOND)

Roll roll_call(Board *board)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    g_autoptr(GHashTable) with_ranks = g_hash_table_new(NULL, NULL);
    Roll roll = {.nodes = board->nodes->len};
    for (guint i = 0; i < board->worlds->len; i++) {
        const BoardWorld *world = board->worlds->pdata[i];
        roll.ranks += world->size;
        roll.heard_ranks += world->heard;
        for (int32_t number = 0; number < world->size; number++) {
            const BoardRank *rank = world->ranks[number];
            if (rank && rank->glance.end == STORE_RANK_RUNNING)
                g_hash_table_add(with_ranks, (void *)rank->node);
        }
    }
    int64_t now_ns = clock_now_ns();
    for (guint i = 0; i < board->nodes->len; i++) {
        const BoardNode *node = board->nodes->pdata[i];
        bool is_working = !node->is_finished && now_ns - node->spoke_ns < SILENT_AFTER_NS;
        roll.unfinished_nodes += !node->is_finished;
        roll.working_nodes += is_working;
        roll.closing_nodes += is_working && !g_hash_table_contains(with_ranks, node);
        roll.nodes_through_folder += node->is_through_folder;
        roll.sent_result_ns = MAX(roll.sent_result_ns, node->sent_result_ns);
    }
    return roll;
}
