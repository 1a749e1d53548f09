#include "timing/harness/eviction.h"

#include <dwell.h>
#include <sched.h>
#include <stdlib.h>

enum {
    ASSUMED_CACHE_BYTES = 32 << 20,
    /* A cache does not always give up its oldest line. */
    MARGIN = 2,
    WORDS_PER_LINE = 64 / sizeof(size_t),
};

/* Of all levels, since one need not hold what another does. sysconf would give the whole socket's
 * on AMD, and nothing on Arm. */
static size_t cache_bytes(void)
{
    size_t total = 0;
    for (int cpu = sched_getcpu(), index = 0;; index++) {
        char path[96], kilobytes[32];
        snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/cache/index%d/size", cpu, index);
        FILE *file = fopen(path, "re");
        if (!file)
            return total > 0 ? total : ASSUMED_CACHE_BYTES;
        if (fgets(kilobytes, sizeof kilobytes, file))
            total += strtoul(kilobytes, NULL, 10) << 10;
        fclose(file);
    }
}

bool eviction_init(Eviction *eviction)
{
    eviction->count = MARGIN * cache_bytes() / sizeof *eviction->words;
    eviction->words = calloc(eviction->count, sizeof *eviction->words);
    if (!eviction->words)
        return false;
    /* Pages that are untouched or equal may all be one page. */
    for (size_t i = 0; i < eviction->count; i += WORDS_PER_LINE)
        eviction->words[i] = i;
    return true;
}

void eviction_deinit(Eviction *eviction)
{
    free(eviction->words);
}

void eviction_sweep(const Eviction *eviction)
{
    for (size_t i = 0; i < eviction->count; i += WORDS_PER_LINE)
        DWELL_KEEP(eviction->words[i]);
}
