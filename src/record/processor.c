#include "record/processor.h"

#include <sys/prctl.h>

#include "pmu/cpuinfo.h"

char *processor_name(void)
{
    g_autoptr(GHashTable) facts = cpuinfo_read();
    return g_strdup(g_hash_table_lookup(facts, "model name"));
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
