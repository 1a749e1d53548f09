#include "agent/next.h"

#include <dlfcn.h>
#include <stdbool.h>

const NextFunctions *next_functions(void)
{
    static NextFunctions next;
    static bool found;
    if (!found) {
#define LOOK_UP(name) next.name = dlsym(RTLD_NEXT, #name);
        HOOKED_FUNCTIONS(LOOK_UP)
#undef LOOK_UP
        found = true;
    }
    return &next;
}
