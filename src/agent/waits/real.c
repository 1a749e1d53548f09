#include "agent/waits/real.h"

#include "agent/hooks.h"

RealFunctions real_functions;

/* Before glibc 2.36, dlsym gives a function's oldest version, whose conditions have another layout.
 * Asking for the new one outright would pass over a sanitizer's, which has no version. */
static void *find_condition_function(const char *name)
{
    void *next = hook_find_next(name, NULL);
    bool is_old = ARCH_HAS_OLD_CONDITIONS && next == hook_find_next(name, "GLIBC_2.2.5");
    return is_old ? hook_find_next(name, "GLIBC_2.3.2") : next;
}

const RealFunctions *real_functions_find(void)
{
    RealFunctions found;
#define LOOK_UP(name) found.name = hook_find_next(#name, NULL);
    REAL_FUNCTIONS(LOOK_UP)
#undef LOOK_UP
    found.pthread_cond_broadcast = find_condition_function("pthread_cond_broadcast");
    found.pthread_cond_destroy = find_condition_function("pthread_cond_destroy");
    found.pthread_cond_init = find_condition_function("pthread_cond_init");
    found.pthread_cond_signal = find_condition_function("pthread_cond_signal");
    found.pthread_cond_timedwait = find_condition_function("pthread_cond_timedwait");
    found.pthread_cond_wait = find_condition_function("pthread_cond_wait");
    real_functions = found;
    return &real_functions;
}

__attribute__((constructor)) static void find_at_start(void)
{
    real_functions_find();
}
