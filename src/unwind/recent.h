/* The modules that a walk has met, so that few frames have to ask for theirs. */
#pragma once

#include "unwind/unwind.h"

static inline bool module_holds(const UnwindModule *module, uint64_t address)
{
    return address - module->start < module->end - module->start;
}

/* Valid until UNWIND_RECENT_MODULES others have been found. */
static inline const UnwindModule *module_at(Unwinder *unwinder, uint64_t address)
{
    for (size_t i = 0; i < unwinder->recent_count && i < UNWIND_RECENT_MODULES; i++) {
        if (module_holds(&unwinder->recent[i], address))
            return &unwinder->recent[i];
    }
    UnwindModule found = {0};
    if (!unwinder->find_module(unwinder->context, address, &found))
        return NULL;
    UnwindModule *module = &unwinder->recent[unwinder->recent_count++ % UNWIND_RECENT_MODULES];
    *module = found;
    return module;
}
