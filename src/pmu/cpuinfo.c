#include "pmu/cpuinfo.h"

#include <stdio.h>
#include <string.h>

/* It stops at the first blank line: on a large machine the whole file is slow to make. */
GHashTable *cpuinfo_read(void)
{
    GHashTable *facts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return facts;
    g_autofree char *line = NULL;
    for (size_t room = 0; getline(&line, &room, file) > 1;) {
        char *value = line, *key = strsep(&value, ":");
        if (value)
            g_hash_table_insert(facts, g_strdup(g_strstrip(key)), g_strdup(g_strstrip(value)));
    }
    fclose(file);
    return facts;
}
