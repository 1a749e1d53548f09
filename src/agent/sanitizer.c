#include "agent/sanitizer.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>

static bool contains(const char *text, const char *part)
{
    for (; *text != '\0'; text++) {
        size_t same = 0;
        while (part[same] != '\0' && text[same] == part[same])
            same++;
        if (part[same] == '\0')
            return true;
    }
    return false;
}

/* The loader looks symbols up by another list, so the hooks still come first. */
void sanitizer_stand_behind(void)
{
    struct dl_find_object object;
    if (_dl_find_object((void *)contains, &object) != 0)
        return;
    struct link_map *own = object.dlfo_link_map;
    struct link_map *next = own->l_next;
    /* MPI's wrappers are preloaded beside the agent. */
    while (next && contains(next->l_name, "/libdwell-"))
        next = next->l_next;
    if (!next || !own->l_prev ||
        !(contains(next->l_name, "libasan.so") || contains(next->l_name, "libclang_rt.asan")))
        return;
    next->l_prev->l_next = next->l_next;
    if (next->l_next)
        next->l_next->l_prev = next->l_prev;
    next->l_prev = own->l_prev;
    next->l_next = own;
    own->l_prev->l_next = next;
    own->l_prev = next;
}
