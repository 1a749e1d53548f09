/* Follows each thread's place in the area: matches it with the thread's row, and frees it. */
#include <inttypes.h>
#include <signal.h>

#include "record/clock.h"
#include "record/regions/state.h"

/* A thread of which no source has told by then gets a row of its own. */
#define PATIENCE_NS (200 * NS_PER_MS)

enum {
    BUSY_SHARE = 32, /* of a ring, or of the places, in one drain */
};

static void seat_free(RegionSeat *seat)
{
    if (seat->thread)
        seat->thread->seat = NULL;
    g_ptr_array_unref(seat->tallies);
    g_hash_table_unref(seat->tallies_by_cell);
    g_array_unref(seat->spans);
    g_free(seat);
}

Regions *regions_new(Tasks *tasks, const Analyses *analyses)
{
    Regions *regions = g_new0(Regions, 1);
    regions->tasks = tasks;
    regions->profile = tasks->profile;
    regions->starts_paused = analyses->starts_paused;
    regions->is_held = tasks->profile->run.delay_ns > 0;
    tick_map_begin(&regions->ticks);
    regions->unmatched = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_queue_free);
    regions->processes = g_hash_table_new_full(NULL, NULL, NULL, pauses_free_process);
    regions->region_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    regions->dismissed = g_array_new(false, false, sizeof(pid_t));
    regions->text = g_string_chunk_new(1024);
    if (region_door_open(regions))
        return regions;
    if (analyses->regions || analyses->starts_paused)
        profile_warn(tasks->profile, "regions-unreached",
                     "Regions and pauses were not recorded, since System V shared memory could not "
                     "be made: %s. See `ipcs -l` for the limits.",
                     g_strerror(errno));
    regions_free(regions);
    return NULL;
}

void regions_free(Regions *regions)
{
    FOR_EACH_SEAT (seat, regions)
        seat_free(seat);
    region_door_close(regions);
    tick_map_deinit(&regions->ticks);
    g_hash_table_unref(regions->unmatched);
    g_hash_table_unref(regions->processes);
    g_hash_table_unref(regions->region_ids);
    g_array_unref(regions->dismissed);
    g_string_chunk_free(regions->text);
    g_free(regions);
}

static int by_joining(const void *left, const void *right, void *unused)
{
    (void)unused;
    const RegionSeat *a = left, *b = right;
    return (a->joined_ns > b->joined_ns) - (a->joined_ns < b->joined_ns);
}

static void add_seat(Regions *regions, uint32_t index)
{
    WireRegionThread *wire = &regions->area->threads[index];
    RegionSeat *seat = g_new(RegionSeat, 1);
    *seat = (RegionSeat){
        .index = index,
        .wire = wire,
        .rings = region_rings(regions->roomy_threads, index),
        .pid = (pid_t)((uint32_t)wire->pid % REGION_PID_LIMIT),
        .tid = wire->tid,
        .joined_ns = stays_time_of(regions, wire->joined_tick),
        .tallies = g_ptr_array_new_with_free_func(g_free),
        .tallies_by_cell = g_hash_table_new(NULL, NULL),
        .spans = g_array_new(false, false, sizeof(StoreRegionSpan)),
    };
    regions->seats[index] = seat;
    pauses_process(regions, seat->pid);
    GQueue *queue = g_hash_table_lookup(regions->unmatched, GINT_TO_POINTER(seat->tid));
    if (!queue)
        g_hash_table_insert(regions->unmatched, GINT_TO_POINTER(seat->tid), queue = g_queue_new());
    g_queue_insert_sorted(queue, seat, by_joining, NULL);
}

static void read_events(Regions *regions, RegionSeat *seat)
{
    const RegionRings *rings = &seat->rings;
    uint64_t count = seat->wire->events_written - seat->events_read;
    uint64_t stays = seat->wire->stays_written;
    regions->is_busy |= count > rings->event_size / BUSY_SHARE ||
                        stays - seat->stays_seen > rings->stay_size / BUSY_SHARE;
    seat->stays_seen = stays;
    if (count == 0)
        return;
    for (count = MIN(count, rings->event_size); count > 0; count--) {
        WireRegionEntry event =
            regions->area->entries[rings->events + seat->events_read++ % rings->event_size];
        if (event.kind == REGION_PAUSE || event.kind == REGION_RESUME)
            pauses_turn(regions, seat->pid, event.kind == REGION_PAUSE,
                        stays_time_of(regions, event.end_tick));
        else
            totals_take_event(regions, seat, &event);
    }
    seat->wire->events_read = seat->events_read;
}

void regions_collect(Regions *regions)
{
    uint32_t used = regions->area ? regions->area->threads_used : 0;
    if (used == 0)
        return;
    regions->now = tick_map_read(&regions->ticks);
    regions->seats_used = CLAMP(used, regions->seats_used, REGION_THREAD_LIMIT);
    uint32_t added = 0;
    for (uint32_t i = 0; i < regions->seats_used; i++) {
        if (!regions->seats[i] && regions->area->thread_states[i] == REGION_THREAD_LIVE) {
            add_seat(regions, i);
            added++;
        }
    }
    regions->is_busy = added > REGION_THREAD_LIMIT / BUSY_SHARE;
    FOR_EACH_SEAT (seat, regions)
        read_events(regions, seat);
}

static const char *name_of(Regions *regions, const RegionSeat *seat)
{
    g_autofree char *name = g_strndup(seat->wire->name, REGION_THREAD_NAME_SIZE);
    return g_string_chunk_insert_const(regions->text, name);
}

static void put_stand_in(Regions *regions, const RegionSeat *seat)
{
    Batch *batch = regions->profile->batch;
    StoreThread thread = seat->stand_in;
    thread.name = g_string_chunk_insert_const(batch->text, name_of(regions, seat));
    g_array_append_val(batch->threads, thread);
    StoreProcess *process = &pauses_process(regions, seat->pid)->stand_in;
    if (process->id != thread.process_id || (process->name && seat->tid != seat->pid))
        return;
    process->name = thread.name;
    process->end_ns = seat->tid == seat->pid ? thread.end_ns : STORE_UNKNOWN;
    g_array_append_val(batch->processes, *process);
}

static void take_name(Regions *regions, RegionSeat *seat)
{
    uint32_t namings = seat->wire->namings;
    if (namings == seat->namings)
        return;
    seat->namings = namings;
    if (seat->stand_in.id)
        put_stand_in(regions, seat);
    if (seat->thread) {
        seat->thread->given_name = name_of(regions, seat);
        seat->thread->has_changed = true;
    }
}

static void end_seat(Regions *regions, RegionSeat *seat, int64_t time_ns)
{
    take_name(regions, seat);
    stays_flush(regions, seat);
    seat->has_ended = true;
    seat->end = pauses_moment(regions, seat->pid, time_ns);
    if (seat->thread)
        seat->thread->seat = NULL;
    seat->thread = NULL;
    if (seat->stand_in.id) {
        seat->stand_in.end_ns =
            MAX(profile_time(regions->profile, time_ns), seat->stand_in.start_ns);
        put_stand_in(regions, seat);
    }
}

static void match(Regions *regions, RegionSeat *seat, uint32_t thread_id)
{
    seat->thread_id = thread_id;
    GQueue *queue = g_hash_table_lookup(regions->unmatched, GINT_TO_POINTER(seat->tid));
    g_queue_remove(queue, seat);
    if (queue->length == 0)
        g_hash_table_remove(regions->unmatched, GINT_TO_POINTER(seat->tid));
}

/* A thread has a second place if no source told of its exec. */
bool regions_know_thread(Regions *regions, Thread *thread, int64_t time_ns)
{
    while (g_hash_table_size(regions->unmatched) > 0 && thread->id.namespace == 0) {
        GQueue *queue = g_hash_table_lookup(regions->unmatched, GINT_TO_POINTER(thread->id.id));
        RegionSeat *seat = queue ? g_queue_peek_head(queue) : NULL;
        if (!seat || seat->joined_ns > time_ns)
            break;
        if (thread->seat)
            end_seat(regions, thread->seat, seat->joined_ns);
        match(regions, seat, thread->row.id);
        seat->thread = thread;
        thread->seat = seat;
    }
    return thread->seat != NULL;
}

void regions_end_thread(Regions *regions, Thread *thread, int64_t time_ns)
{
    if (regions_know_thread(regions, thread, time_ns))
        end_seat(regions, thread->seat, time_ns);
}

/* As for a static program, where perf events are denied. */
static void make_stand_in(Regions *regions, RegionSeat *seat)
{
    Tasks *tasks = regions->tasks;
    int64_t start_ns = profile_time(regions->profile, seat->joined_ns);
    const Process *known = tasks_process(tasks, (TaskId){0, seat->pid});
    StoreProcess *process = &pauses_process(regions, seat->pid)->stand_in;
    if (!known && !process->id)
        *process =
            (StoreProcess){++tasks->processes_started, .pid = seat->pid, .start_ns = start_ns};
    seat->stand_in = (StoreThread){++tasks->threads_started,
                                   known ? known->row.id : process->id,
                                   seat->tid,
                                   .start_ns = start_ns,
                                   .end_ns = STORE_UNKNOWN,
                                   .ready_ns = STORE_UNKNOWN,
                                   .blocked_ns = STORE_UNKNOWN};
    match(regions, seat, seat->stand_in.id);
    put_stand_in(regions, seat);
}

static void find_row(Regions *regions, RegionSeat *seat, int64_t now_ns, bool is_due)
{
    Thread *thread = seat->thread_id ? NULL : tasks_thread(regions->tasks, (TaskId){0, seat->tid});
    if (thread)
        regions_know_thread(regions, thread, is_due ? seat->joined_ns : now_ns);
    if (!seat->thread_id && (is_due || now_ns - seat->joined_ns > PATIENCE_NS))
        make_stand_in(regions, seat);
}

static bool has_left(const RegionSeat *seat)
{
    return tgkill(seat->pid, seat->tid, 0) != 0 && errno == ESRCH;
}

static void settle_seat(Regions *regions, RegionSeat *seat, int64_t now_ns, bool is_final)
{
    take_name(regions, seat);
    stays_flush(regions, seat);
    totals_settle(regions, seat,
                  seat->has_ended ? seat->end : pauses_moment(regions, seat->pid, now_ns),
                  is_final);
}

static void free_place(Regions *regions, RegionSeat *seat)
{
    totals_free_cells(regions, seat);
    memset(seat->wire, 0, sizeof *seat->wire);
    regions->area->thread_states[seat->index] = REGION_THREAD_FREE;
    regions->seats[seat->index] = NULL;
    seat_free(seat);
}

/* A place is freed a drain after its thread was found gone, when all about that has come. */
static void follow_seat(Regions *regions, RegionSeat *seat, int64_t now_ns)
{
    find_row(regions, seat, now_ns, seat->is_gone);
    if (!seat->is_gone) {
        seat->is_gone = !seat->thread && has_left(seat);
        return;
    }
    if (!seat->has_ended)
        end_seat(regions, seat, now_ns);
    settle_seat(regions, seat, now_ns, true);
    free_place(regions, seat);
}

int64_t regions_follow_up(Regions *regions, int64_t now_ns)
{
    if (regions->area)
        pauses_follow_up(regions, now_ns);
    FOR_EACH_SEAT (seat, regions)
        follow_seat(regions, seat, now_ns);
    return regions->is_busy ? NS_PER_MS : INT64_MAX;
}

static void warn(const Regions *regions)
{
    Profile *profile = regions->profile;
    int64_t open = regions->left_open.count, stray = regions->stray_ends;
    if (stray > 0)
        profile_warn(profile, "regions-stray",
                     "%" PRId64
                     " %s with no region open, and so had no effect. If the program ends "
                     "a region twice, its outer regions were cut short.",
                     stray, stray == 1 ? "end of a region came" : "ends of regions came");
    if (open > 0)
        profile_warn(profile, "regions-open",
                     "%" PRId64 " %s, %s'%s'. The time until then is in the total, but not in the "
                     "count, median or p99.",
                     open,
                     open == 1 ? "region was left open when its thread ended"
                               : "regions were left open when their threads ended",
                     open == 1 ? "" : "such as ", regions->left_open.example);
    if (regions->area->untallied > 0)
        profile_warn(profile, "regions-lost",
                     "%" PRIu64 " regions, marks or values were not recorded, for lack of room. "
                     "Use fewer names or levels, or at most %d threads at once.",
                     regions->area->untallied, REGION_THREAD_LIMIT);
    if (regions->unplaced > 0)
        profile_warn(profile, "regions-unplaced",
                     "The recorder fell behind, so the region of %" PRId64 " samples or waits is "
                     "unknown, and --region leaves them out. Give Dwell a free CPU.",
                     regions->unplaced);
}

void regions_settle(Regions *regions, int64_t now_ns, bool last)
{
    region_door_settle(regions);
    if (!regions->area)
        return;
    if (last)
        regions_hold(regions, true, now_ns);
    FOR_EACH_SEAT (seat, regions) {
        find_row(regions, seat, now_ns, last);
        if (last && !seat->has_ended && has_left(seat))
            end_seat(regions, seat, now_ns);
        if (seat->thread_id)
            settle_seat(regions, seat, now_ns, last);
    }
    pauses_settle(regions, now_ns, last);
    warn(regions);
}
