#include "record/mpi/glance.h"

Glance *glance_new(void)
{
    Glance *glance = g_new(Glance, 1);
    *glance = (Glance){g_array_new(false, false, sizeof(RankGlance)),
                       g_array_new(false, false, sizeof(GlancePair)),
                       g_ptr_array_new_with_free_func(g_free)};
    return glance;
}

void *glance_keep(Glance *glance, void *memory)
{
    g_ptr_array_add(glance->memory, memory);
    return memory;
}

void glance_free(Glance *glance)
{
    g_array_unref(glance->ranks);
    g_array_unref(glance->pairs);
    g_ptr_array_unref(glance->memory);
    g_free(glance);
}
