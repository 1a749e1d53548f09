#include "record/heap/levels.h"

#include "record/clock.h"
#include "record/procfs.h"

#define SHORTEST_INTERVAL_NS (5 * NS_PER_MS)

enum {
    LOOKS_PER_AGE = 400,
};

HeapLevels heap_levels_new(uint32_t process_id)
{
    return (HeapLevels){
        .last = {.process_id = process_id, .resident_bytes = STORE_UNKNOWN},
        .peak_resident_bytes = STORE_UNKNOWN,
    };
}

static int64_t less_dwells(const WireHeapBook *shared, int64_t resident_bytes)
{
    return resident_bytes > 0 ? MAX(resident_bytes - heap_amount((uint64_t)shared->own_bytes), 0)
                              : STORE_UNKNOWN;
}

/* A main thread that has ended before the others has no memory to tell of. */
static char *read_status(pid_t pid)
{
    g_autofree char *status = procfs_read(NULL, "/proc/%d/status", pid);
    if (!status || strstr(status, "\nVmRSS:"))
        return g_steal_pointer(&status);
    g_autoptr(GArray) threads = procfs_threads(pid);
    return threads->len > 1
               ? procfs_read(NULL, "/proc/%d/task/%d/status", pid, g_array_index(threads, pid_t, 1))
               : NULL;
}

bool heap_levels_has_memory(pid_t pid)
{
    g_autofree char *status = read_status(pid);
    return procfs_bytes_in(status, "\nVmRSS:") > 0;
}

static void put(HeapLevels *levels, Profile *profile, int64_t time_ns, int64_t bytes,
                int64_t mapping_bytes, int64_t resident_bytes)
{
    StoreHeapLevel *last = &levels->last;
    mapping_bytes = CLAMP(mapping_bytes, 0, bytes);
    if (last->block_bytes == bytes - mapping_bytes && last->mapping_bytes == mapping_bytes &&
        last->resident_bytes == resident_bytes)
        return;
    *last =
        (StoreHeapLevel){MAX(profile_time(profile, time_ns), last->time_ns + 1), last->process_id,
                         bytes - mapping_bytes, mapping_bytes, resident_bytes};
    g_array_append_val(profile->batch->heap_levels, *last);
}

void heap_levels_look(HeapLevels *levels, HeapBook *book, Profile *profile, pid_t pid,
                      int64_t now_ns)
{
    const WireHeapBook *shared = heap_book_shared(book);
    g_autofree char *status = pid ? read_status(pid) : NULL;
    /* By now the id may be that of the program that replaced this one. */
    if (shared->has_tried_exec)
        g_clear_pointer(&status, g_free);
    int64_t resident = less_dwells(shared, procfs_bytes_in(status, "\nVmRSS:"));
    int64_t most = MAX(procfs_bytes_in(status, "\nVmHWM:"),
                       heap_amount((uint64_t)shared->peak_resident_bytes));
    levels->peak_resident_bytes = MAX(levels->peak_resident_bytes, less_dwells(shared, most));

    int64_t peak = heap_amount((uint64_t)shared->peak_bytes);
    int64_t peak_ns = heap_amount((uint64_t)shared->peak_ns);
    int64_t level = heap_book_level(book);
    if (peak > levels->last_peak_bytes && peak > level)
        put(levels, profile, MIN(peak_ns, now_ns), peak, shared->peak_mapping_bytes,
            levels->last.resident_bytes);
    levels->last_peak_bytes = peak;
    put(levels, profile, now_ns, level, shared->mapping_bytes,
        resident == STORE_UNKNOWN ? levels->last.resident_bytes : resident);

    levels->first_look_ns = levels->first_look_ns ?: now_ns;
    levels->next_look_ns =
        now_ns + MAX((now_ns - levels->first_look_ns) / LOOKS_PER_AGE, SHORTEST_INTERVAL_NS);
}
