#include "record/processor.h"

#include <glib.h>
#include <stdio.h>
#include <sys/prctl.h>

/* Only the first processor's lines are read: on a large machine the whole file is slow to make. */
char *processor_name(void)
{
    FILE *facts = fopen("/proc/cpuinfo", "re");
    char line[256], *name = NULL;
    while (facts && !name && fgets(line, sizeof line, facts) && line[0] != '\n') {
        char *colon = strchr(line, ':');
        if (colon && g_str_has_prefix(line, "model name"))
            name = g_strdup(g_strstrip(colon + 1));
    }
    if (facts)
        fclose(facts);
    return name;
}

int processor_vector_bits(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx512f") ? 512 : __builtin_cpu_supports("avx") ? 256 : 128;
#else
    int scalable = prctl(PR_SVE_GET_VL);
    return scalable > 0 ? 8 * (scalable & PR_SVE_VL_LEN_MASK) : 128;
#endif
}
