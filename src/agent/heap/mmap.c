/* Hooks of the program's own anonymous mappings. The C library's never come through here. */
#include <stdarg.h>

#include "agent/heap/mappings.h"
#include "agent/heap/tracker.h"

static bool enter(const Caller *caller)
{
    return real_is_ready() && process.book &&
           !extent_holds(real.allocator_code, caller->return_address) && tracker_enter(caller);
}

static void *map(void *wanted, size_t size, int protection, int flags, int fd, off_t offset,
                 const Caller *caller)
{
    if (!enter(caller))
        return real.mmap(wanted, size, protection, flags, fd, offset);
    void *start = real.mmap(wanted, size, protection, flags, fd, offset);
    if (start != MAP_FAILED && mappings_lock()) {
        tracker_unmap(start, size);
        /* What cannot be touched is only a reservation of addresses, often of terabytes. */
        if ((flags & MAP_ANONYMOUS) && protection != PROT_NONE)
            tracker_map(start, size, caller);
        mappings_unlock();
    }
    tracker_leave();
    return start;
}

AGENT_HOOK void *mmap(void *wanted, size_t size, int protection, int flags, int fd, off_t offset)
{
    return map(wanted, size, protection, flags, fd, offset, &CALLER);
}

AGENT_HOOK void *mmap64(void *wanted, size_t size, int protection, int flags, int fd, off_t offset)
{
    return map(wanted, size, protection, flags, fd, offset, &CALLER);
}

AGENT_HOOK int munmap(void *start, size_t size)
{
    if (!enter(&CALLER))
        return real.munmap(start, size);
    if ((uint64_t)start % arch_page_size() == 0 && mappings_lock()) {
        tracker_unmap(start, size);
        mappings_unlock();
    }
    int outcome = real.munmap(start, size);
    tracker_leave();
    return outcome;
}

AGENT_HOOK void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    Caller caller = CALLER;
    if (!enter(&caller))
        return real.mremap(old, old_size, size, flags, wanted);
    /* Held throughout, lest another thread be given the old pages and record them first. */
    bool is_locked = mappings_lock();
    void *start = real.mremap(old, old_size, size, flags, wanted);
    if (is_locked && start != MAP_FAILED) {
        bool was_recorded = tracker_unmap(old, old_size);
        tracker_unmap(start, size);
        if (was_recorded)
            tracker_map(start, size, &caller);
    }
    if (is_locked)
        mappings_unlock();
    tracker_leave();
    return start;
}
