#include "analysis/mpi/ranks.h"
#include "analysis/waits/wait_cells.h"

#define ROWS_WITH_STACKS 3
#define FRAMES_SHOWN 6

static const Column columns[] = {
    {"object", COLUMN_TEXT, "Object", false},
    {"kind", COLUMN_TEXT, "Kind", true},
    {"waiter", COLUMN_FUNCTION, "Waiter", false},
    {"waiter_file", COLUMN_PATH, NULL, false},
    {"waiter_line", COLUMN_LINE, NULL, false},
    {"holder", COLUMN_FUNCTION, "Holder", false},
    {"holder_file", COLUMN_PATH, NULL, false},
    {"holder_line", COLUMN_LINE, NULL, false},
    {"wait_ns", COLUMN_TIME, "Waited", false},
    {"waits", COLUMN_COUNT, "Waits", false},
    {"longest_ns", COLUMN_TIME, "Longest", false},
    {"object_wait_ns", COLUMN_TIME, NULL, false},
    {"unfinished", COLUMN_COUNT, NULL, false},
    {"idle", COLUMN_FLAG, NULL, false},
    {"pid", COLUMN_ID, NULL, false},
    {"waiter_stack", COLUMN_TEXT, NULL, false},
    {"holder_stack", COLUMN_TEXT, NULL, false},
    {"rank", COLUMN_ID, NULL, false},
    {0},
};

static bool is_join(const ResultWaitTotal *total)
{
    return g_str_equal(total->reason, "join");
}

/* Objects and joined threads share one range of numbers. */
static size_t subject_of(const Result *result, const ResultWaitTotal *total)
{
    return is_join(total) ? (size_t)result->object_count + total->joined_thread_id
                          : total->object_id;
}

static bool by_object_waiter_and_holder(const Result *result, const ResultWaitTotal *total,
                                        WaitKey *key)
{
    if (!is_join(total) && !object_is_for_threads(&result->objects[total->object_id]))
        return false;
    *key = (WaitKey){{
        subject_of(result, total),
        result->frames[waiting_frame(result, total->stack_id, total->object_id)].function_id,
        result->frames[waiting_frame(result, total->holder_stack_id, total->object_id)].function_id,
    }};
    return true;
}

static size_t tally_index(const WaitGroup *group)
{
    return 2 * group->key.parts[0] + group->idle;
}

/* A join lasts as long as a thread works, which is no contention, so joins follow the rest. */
static int worst_object_first(const void *left, const void *right, void *context)
{
    const WaitGroup *a = left, *b = right;
    const int64_t *object_ns = context;
    if (a->idle != b->idle)
        return a->idle - b->idle;
    if (is_join(&a->total) != is_join(&b->total))
        return is_join(&a->total) - is_join(&b->total);
    size_t one = tally_index(a), other = tally_index(b);
    if (object_ns[one] != object_ns[other])
        return object_ns[one] > object_ns[other] ? -1 : 1;
    return (one > other) - (one < other);
}

static char *name_subject(const Result *result, const ResultWaitTotal *total)
{
    const StoreThread *joined = &result->threads[total->joined_thread_id];
    if (!is_join(total))
        return object_display_name(result, total->object_id);
    return joined->id ? g_strdup_printf("thread %d (%s)", joined->tid, joined->name)
                      : g_strdup("[unknown thread]");
}

/* From the program's own frame outwards, without the libraries' frames. */
static void detail_stack(const Result *result, const char *label, uint32_t stack_id,
                         uint32_t object_id, Table *table)
{
    g_autoptr(GArray) frames = stack_frames_from_caller(result, stack_id);
    uint32_t first = waiting_frame(result, stack_id, object_id);
    if (first != caller_frame(result, stack_id))
        g_array_prepend_val(frames, first);
    unsigned shown = 0;
    for (unsigned i = 0; i < frames->len && shown <= FRAMES_SHOWN; i++) {
        uint32_t frame = g_array_index(frames, uint32_t, i);
        g_autofree char *text = frame_describe(result, frame);
        if (frame != first && (frame_is_library(result, frame) || g_str_equal(text, "_start")))
            continue;
        messages_add(table->details, "  %-12s %s", shown ? "  from" : label,
                     shown < FRAMES_SHOWN ? text : "...");
        shown++;
    }
}

static void detail_row(const Result *result, const ResultWaitTotal *total, const char *name,
                       Table *table)
{
    const char *holder = total->unfinished == total->count && total->count > 0 ? "holder is in"
                         : g_str_equal(total->reason, "lock")                  ? "released in"
                         : g_str_equal(total->reason, "barrier")               ? "last came in"
                                                                               : "woken in";
    messages_add(table->details, "%s", "");
    messages_add(table->details, "%s: %s", name, units_time(total->wait_ns).text);
    detail_stack(result, "waited in", total->stack_id, total->object_id, table);
    detail_stack(result, holder, total->holder_stack_id, total->object_id, table);
}

static void add_row(const Query *query, const WaitGroup *group, int64_t object_ns, Table *table)
{
    const Result *result = query->selection->result;
    const ResultWaitTotal *total = &group->total;
    uint32_t waiter = waiting_frame(result, total->stack_id, total->object_id);
    uint32_t holder = waiting_frame(result, total->holder_stack_id, total->object_id);
    const char *name = table_keep(table, name_subject(result, total));
    unsigned detailed = query->top ? MIN(query->top, ROWS_WITH_STACKS) : ROWS_WITH_STACKS;
    if (table->rows->len < detailed && !is_join(total))
        detail_row(result, total, name, table);
    uint32_t process_id = result->threads[total->thread_id].process_id;
    TABLE_ADD(table, {.text = name},
              {.text = is_join(total) ? "join" : result->objects[total->object_id].kind},
              FRAME_CELLS(result, waiter), FRAME_CELLS(result, holder), {.integer = total->wait_ns},
              {.integer = total->count}, longest_cell(total), {.integer = object_ns},
              {.integer = total->unfinished}, {.integer = group->idle},
              {.integer = result->processes[process_id].pid},
              stack_cell(query, table, total->stack_id),
              stack_cell(query, table, total->holder_stack_id),
              {.integer = rank_number(result_rank_of(result, process_id))});
}

static bool fill(const Query *query, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    if (!waiting_require_calls(result, "threading", table->warnings))
        return true;
    g_autoptr(GArray) waits = waiting_select(query->selection, error);
    if (!waits)
        return false;
    waiting_warn_of_gaps(result, waits, table->warnings);
    g_autoptr(GArray) groups = wait_groups_new(result, waits, by_object_waiter_and_holder);
    wait_groups_fold_idle(groups, query, table);

    const WaitGroup *all = (const WaitGroup *)groups->data;
    g_autofree int64_t *object_ns =
        g_new0(int64_t, 2 * ((size_t)result->object_count + result->thread_count));
    for (unsigned i = 0; i < groups->len; i++)
        object_ns[tally_index(&all[i])] += all[i].total.wait_ns;
    g_array_sort_with_data(groups, worst_object_first, object_ns);
    for (unsigned i = 0; i < groups->len; i++)
        add_row(query, &all[i], object_ns[tally_index(&all[i])], table);
    return true;
}

const View view_locks = {
    .name = "locks",
    .purpose = "who waited on each lock, and who held it (-a threading)",
    .columns = columns,
    .basis = BASIS_WAITS,
    .fill = fill,
};
