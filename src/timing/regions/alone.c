/* A process with no recorder keeps regions only for a debugger's budgets, or for a table at exit.
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "timing/cycles.h"
#include "timing/regions/control.h"
#include "timing/regions/seat.h"
#include "timing/regions/table.h"

#define NEVER (UINT64_C(1) << 40)

/* "1" for stderr, or a path; NULL if no table is wanted. */
static const char *destination(void)
{
    const char *value = secure_getenv("DWELL_REGIONS");
    return value && *value && strcmp(value, "0") != 0 ? value : NULL;
}

/* Else the program's own clock would find that half millisecond in its first region. */
__attribute__((constructor(101))) static void measure_ticks_early(void)
{
    if (destination() && cycles_synchronized())
        cycles_tick_ns();
}

WireRegionArea *alone_open_area(void)
{
    if (!destination() && dwell_region_control.budget_count == 0)
        return NULL;
    WireRegionArea *area = mmap(NULL, region_area_size(0), PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (area == MAP_FAILED) {
        fprintf(stderr, "libdwell: no regions are kept, for lack of %zu MB of address space: %m.\n",
                region_area_size(0) >> 20);
        return NULL;
    }
    madvise(area, region_area_size(0), MADV_DONTDUMP);
    madvise(area, region_area_size(0), MADV_NOHUGEPAGE);
    area->counts_cycles = cycles_synchronized();
    area->tick_scale = (uint64_t)(0x1p32 * (area->counts_cycles ? cycles_tick_ns() : 1));
    area->shortest_stay_ticks = NEVER;
    area->event_interval_ns = NEVER;
    return area;
}

/* One write, so that the tables of several processes do not mingle. */
static void write_table(const WireRegionArea *area, const char *path)
{
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        return;
    table_print(area, memory);
    fclose(memory);
    FILE *out = strcmp(path, "1") == 0 ? stderr : fopen(path, "ae");
    if (out && out != stderr)
        setvbuf(out, NULL, _IONBF, 0);
    if (!out || fwrite(text, 1, size, out) != size)
        fprintf(stderr, "libdwell: cannot write the regions to %s: %m.\n", path);
    if (out && out != stderr)
        fclose(out);
    free(text);
}

/* It comes after the program's own destructors. A closed pipe must not change the exit status. */
__attribute__((destructor(101))) static void print_at_exit(void)
{
    if (!seat_own_area() || !destination())
        return;
    int saved_errno = errno;
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    write_table(seat_own_area(), destination());
    if (!sigismember(&before, SIGPIPE))
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = saved_errno;
}
