/* A thread's recent call sites, each with the words on the stack that prove it. A trail knows only
 * the last stack, and a rank takes turns at several: this saves it the walk and the look-ups. */
#pragma once

#include "agent/mpi/ledger/ledger.h"
#include "agent/trail.h"
#include "unwind/hash.h"

enum {
    SHORTCUT_BITS = 8,
    SHORTCUT_CHECKS = 29, /* a deeper stack has no shortcut */
};

typedef struct {
    _Alignas(WIRE_CACHE_LINE) Caller caller;
    const MpiFunction *function;
    uint32_t generation;
    uint32_t site;
    uint16_t check_count;
    bool frame_pointer_matters;
    TrailCheck checks[SHORTCUT_CHECKS];
} Shortcut;

/* Zeroed memory has none. */
typedef struct {
    Shortcut all[1 << SHORTCUT_BITS];
} Shortcuts;

HOT Shortcut *shortcuts_place(Shortcuts *shortcuts, const Caller *caller)
{
    return &shortcuts->all[hash_bits(caller->return_address ^ caller->stack_pointer << 16,
                                     SHORTCUT_BITS)];
}

HOT bool shortcut_holds(const Shortcut *shortcut, const MpiFunction *function, const Caller *caller)
{
    return shortcut->caller.return_address == caller->return_address &&
           shortcut->caller.stack_pointer == caller->stack_pointer &&
           shortcut->function == function && shortcut->generation == trails_generation &&
           (shortcut->caller.frame_pointer == caller->frame_pointer ||
            !shortcut->frame_pointer_matters) &&
           trail_find_change(shortcut->checks, shortcut->check_count) == 0;
}

/* Makes it lead to `site`, if the trail ends at the caller and is short enough. */
static inline void shortcut_learn(Shortcut *shortcut, const Trail *trail,
                                  const MpiFunction *function, const Caller *caller, uint32_t site)
{
    size_t depth = trail->depth;
    if (!trail_meets(trail, &depth, caller))
        return;
    const TrailStep *step = &trail->steps[depth - 1];
    if (step->check_count > SHORTCUT_CHECKS)
        return;
    shortcut->caller = *caller;
    shortcut->function = function;
    shortcut->generation = trail->generation;
    shortcut->site = site;
    shortcut->check_count = step->check_count;
    shortcut->frame_pointer_matters = step->frame_pointer_matters;
    for (size_t i = 0; i < step->check_count; i++)
        shortcut->checks[i] = trail->checks[i];
}
