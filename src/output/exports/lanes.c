/* A sample stands for CPU time before its moment. It is laid backwards from there, over the time in
 * which its thread may have been running, and never past the sample before it. */
#include "output/exports/lanes.h"

#include "output/exports/timed.h"

/* A sample takes in a gap before it of up to this part of its own length. Rounding, interrupts and
 * stolen time would otherwise cut a long call into as many pieces as it has samples. */
#define GAP_WHILE_RUNNING 4
#define GAP_OTHERWISE 50

typedef struct {
    int64_t time_ns;
    int64_t cpu_ns;
    uint32_t stack_id;
    bool is_kept; /* the others still mark where the next begins */
    bool is_sample;
    bool spins;
} Entry;

/* Time in which a thread may have been on a CPU. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    bool is_certain;
} Room;

struct Lanes {
    const Selection *selection;
    GArray *spans;
    unsigned *first_span; /* by thread, and one more */
    GPtrArray *entries;   /* by thread, as is the next */
    GPtrArray *waits;
    Lane lane;
};

static void add_entry(const StoreSample *sample, void *context)
{
    Lanes *lanes = context;
    Entry entry = {sample->time_ns,   sample->cpu_ns,
                   sample->stack_id,  timed_keeps_sample(lanes->selection, sample),
                   sample->is_sample, sample->bin == STORE_BIN_SPIN};
    if (sample->thread_id && selection_admits_thread(lanes->selection, sample->thread_id))
        by_thread_add(lanes->entries, sample->thread_id, &entry, sizeof entry);
}

static void add_wait(const StoreWait *wait, void *waits)
{
    if (wait->end_ns > wait->start_ns)
        by_thread_add(waits, wait->thread_id, wait, sizeof *wait);
}

Lanes *lanes_read(const Selection *selection, GError **error)
{
    const Result *result = selection->result;
    g_autoptr(Lanes) lanes = g_new(Lanes, 1);
    *lanes = (Lanes){
        .selection = selection,
        .spans = thread_spans_read(result, selection->from_ns, selection->to_ns, error),
        .first_span = g_new0(unsigned, result->thread_count + 1),
        .entries = by_thread_new(result),
        .waits = by_thread_new(result),
        .lane.waits = g_array_new(false, false, sizeof(Stretch)),
        .lane.stacks = g_array_new(false, false, sizeof(Stretch)),
    };
    if (!lanes->spans ||
        !result_visit_samples(result, selection->from_ns, selection->to_ns, add_entry, lanes,
                              error) ||
        !timed_visit_waits(selection, add_wait, lanes->waits, error))
        return NULL;
    for (unsigned i = 0; i < lanes->spans->len; i++)
        lanes->first_span[g_array_index(lanes->spans, ThreadSpan, i).thread_id + 1]++;
    for (uint32_t id = 0; id < result->thread_count; id++)
        lanes->first_span[id + 1] += lanes->first_span[id];
    return g_steal_pointer(&lanes);
}

void lanes_free(Lanes *lanes)
{
    if (!lanes)
        return;
    g_clear_pointer(&lanes->spans, g_array_unref);
    g_free(lanes->first_span);
    g_ptr_array_unref(lanes->entries);
    g_ptr_array_unref(lanes->waits);
    g_array_unref(lanes->lane.waits);
    g_array_unref(lanes->lane.stacks);
    g_free(lanes);
}

static int first_to_end(const void *left, const void *right)
{
    const StoreWait *a = left, *b = right;
    return (a->end_ns > b->end_ns) - (a->end_ns < b->end_ns);
}

/* The rows of a wait with several holders follow one another, and any work in it comes first.
 * A wait within another, as in a signal handler, keeps its place. */
static void place_waits(const Selection *selection, GArray *array, GArray *placed)
{
    g_array_sort(array, first_to_end);
    const StoreWait *rows = (const StoreWait *)array->data;
    int64_t free_from_ns = selection->from_ns, at_ns = 0;
    for (unsigned i = 0; i < array->len; i++) {
        if (i == 0 || rows[i].end_ns != rows[i - 1].end_ns) {
            at_ns = rows[i].end_ns;
            for (unsigned j = i; j < array->len && rows[j].end_ns == rows[i].end_ns; j++)
                at_ns -= MIN(rows[j].wait_ns, at_ns);
        }
        int64_t start_ns = MAX(at_ns, MAX(rows[i].start_ns, free_from_ns));
        at_ns += MIN(rows[i].wait_ns, rows[i].end_ns - at_ns);
        Stretch stretch = {start_ns, MIN(at_ns, selection->to_ns), rows[i].stack_id, &rows[i]};
        if (stretch.start_ns < stretch.end_ns) {
            g_array_append_val(placed, stretch);
            free_from_ns = stretch.end_ns;
        }
    }
}

static void add_room(GArray *rooms, Room room)
{
    if (room.start_ns < room.end_ns)
        g_array_append_val(rooms, room);
}

/* Where the spans say nothing, the thread may have been running. */
static GArray *find_rooms(const Lane *lane)
{
    GArray *rooms = g_array_new(false, false, sizeof(Room));
    int64_t known_to_ns = 0;
    for (unsigned i = 0; i < lane->span_count; i++) {
        const ThreadSpan *span = &lane->spans[i];
        int64_t length_ns = span->end_ns - span->start_ns;
        add_room(rooms, (Room){known_to_ns, span->start_ns});
        if (span->ready_ns + span->blocked_ns < length_ns)
            add_room(rooms, (Room){span->start_ns, span->end_ns, span->running_ns == length_ns});
        known_to_ns = span->end_ns;
    }
    add_room(rooms, (Room){known_to_ns, INT64_MAX});
    return rooms;
}

static GArray *rooms_without(const GArray *rooms, const GArray *waits, bool even_if_certain)
{
    GArray *rest = g_array_new(false, false, sizeof(Room));
    const Stretch *wait = (const Stretch *)waits->data;
    unsigned next = 0;
    for (unsigned i = 0; i < rooms->len; i++) {
        Room room = g_array_index(rooms, Room, i);
        while (next < waits->len && wait[next].end_ns <= room.start_ns)
            next++;
        bool yields = even_if_certain || !room.is_certain;
        for (unsigned j = next; yields && j < waits->len && wait[j].start_ns < room.end_ns; j++) {
            add_room(rest, (Room){room.start_ns, wait[j].start_ns, room.is_certain});
            room.start_ns = wait[j].end_ns;
        }
        add_room(rest, room);
    }
    return rest;
}

static unsigned count_rooms_before(const GArray *rooms, int64_t time_ns)
{
    unsigned low = 0, high = rooms->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (g_array_index(rooms, Room, middle).start_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Lays it between `floor_ns` and `top_ns`, and returns where it begins. */
static int64_t place_entry(const Entry *entry, const GArray *rooms, int64_t floor_ns,
                           int64_t top_ns, GArray *placed)
{
    int64_t left_ns = entry->cpu_ns;
    for (unsigned i = count_rooms_before(rooms, top_ns); i > 0 && left_ns > 0; i--) {
        Room room = g_array_index(rooms, Room, i - 1);
        int64_t start_ns = MAX(room.start_ns, floor_ns), end_ns = MIN(room.end_ns, top_ns);
        if (start_ns >= end_ns)
            break;
        int64_t gap_ns = entry->cpu_ns / (room.is_certain ? GAP_WHILE_RUNNING : GAP_OTHERWISE);
        if (end_ns - start_ns - left_ns > gap_ns)
            start_ns = end_ns - left_ns;
        if (entry->is_kept)
            g_array_append_vals(placed, &(Stretch){start_ns, end_ns, entry->stack_id}, 1);
        left_ns -= end_ns - start_ns;
        top_ns = start_ns;
    }
    return top_ns;
}

/* Within a moment the sample is last, and so is placed first. */
static int by_moment(const void *left, const void *right)
{
    const Entry *a = left, *b = right;
    return a->time_ns != b->time_ns ? (a->time_ns < b->time_ns ? -1 : 1)
                                    : a->is_sample - b->is_sample;
}

static void place_entries(const Selection *selection, GArray *array, Lane *lane)
{
    g_autoptr(GArray) on_cpu = find_rooms(lane);
    g_autoptr(GArray) at_work =
        rooms_without(on_cpu, lane->waits, selection->measure == MEASURE_WALL);
    g_array_sort(array, by_moment);
    const Entry *entries = (const Entry *)array->data;
    int64_t floor_ns = selection->from_ns;
    for (unsigned first = 0, end = 0; first < array->len; first = end) {
        int64_t top_ns = entries[first].time_ns;
        while (end < array->len && entries[end].time_ns == top_ns)
            end++;
        for (unsigned i = end; i-- > first;)
            top_ns = place_entry(&entries[i], entries[i].spins ? on_cpu : at_work, floor_ns, top_ns,
                                 lane->stacks);
        floor_ns = entries[first].time_ns;
    }
}

const Lane *lanes_lay_out(Lanes *lanes, uint32_t thread_id)
{
    const Selection *selection = lanes->selection;
    Lane *lane = &lanes->lane;
    lane->span_count = lanes->first_span[thread_id + 1] - lanes->first_span[thread_id];
    lane->spans = lane->span_count
                      ? &g_array_index(lanes->spans, ThreadSpan, lanes->first_span[thread_id])
                      : NULL;
    g_array_set_size(lane->waits, 0);
    g_array_set_size(lane->stacks, 0);
    if (lanes->waits->pdata[thread_id])
        place_waits(selection, lanes->waits->pdata[thread_id], lane->waits);
    if (lanes->entries->pdata[thread_id])
        place_entries(selection, lanes->entries->pdata[thread_id], lane);
    if (selection->measure != MEASURE_CPU)
        g_array_append_vals(lane->stacks, lane->waits->data, lane->waits->len);
    sort_by_time(lane->stacks);
    return lane;
}
