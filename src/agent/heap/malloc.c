/* Hooks of the malloc family. Each returns just what the real allocator gave it. */
#include <errno.h>

#include "agent/heap/quick.h"

/* The body of a hook that returns `call`, a block of `size` bytes. */
#define ALLOCATE(call, size)                                                                       \
    if (!real_is_ready())                                                                          \
        return NULL;                                                                               \
    Caller caller = CALLER;                                                                        \
    if (!tracker_enter(&caller))                                                                   \
        return call;                                                                               \
    void *block = call;                                                                            \
    tracker_leave_with(block, size, &caller);                                                      \
    return block

/* malloc and free jump to these three, so that an unsampled block costs them no frame. */
__attribute__((noinline)) static void *malloc_seen(size_t size)
{
    ALLOCATE(real.malloc(size), size);
}

__attribute__((noinline)) static void free_seen(void *block)
{
    if (!real.free)
        real_find_standard();
    tracker_free_known(block);
    if (block)
        real.free(block);
}

__attribute__((noinline)) static void *malloc_quickly(size_t size)
{
    tracker_become_busy();
    void *block = real.malloc(size);
    Ledger *ledger = heap_thread.quick_ledger; /* only now: a signal's handler may have forked */
    if (USUALLY(block) && USUALLY(ledger) && tracker_is_recording()) {
        const Proof *proof = proofs_try_next(&ledger->proofs, CALLER);
        if (RARELY(!proof) || RARELY(!quick_record(ledger, proof, block, size)))
            tracker_record_in(ledger, proof, block, size, &CALLER);
    } else if (block) {
        tracker_record(block, size, &CALLER);
    }
    tracker_leave();
    return block;
}

AGENT_HOOK void *malloc(size_t size)
{
    if (quick_is_open())
        return malloc_quickly(size);
    return tracker_skips(size) ? real.malloc(size) : malloc_seen(size);
}

AGENT_HOOK void free(void *block)
{
    if (quick_is_open() ? RARELY(!quick_free(block)) : RARELY(blocks_may_hold(block)))
        free_seen(block);
    else
        real.free(block);
}

AGENT_HOOK void *calloc(size_t count, size_t size)
{
    /* The loader gets a library's record here before it maps the code. Unlike a hook of dlclose,
     * this also sees what the C library loads by itself. */
    if (extent_holds(real.loader_code, (uint64_t)__builtin_return_address(0)))
        trails_expect_new_code();
    ALLOCATE(real.calloc(count, size), count * size);
}

AGENT_HOOK void *aligned_alloc(size_t alignment, size_t size)
{
    ALLOCATE(real.aligned_alloc(alignment, size), size);
}

AGENT_HOOK void *memalign(size_t alignment, size_t size)
{
    ALLOCATE(real.memalign(alignment, size), size);
}

AGENT_HOOK void *valloc(size_t size)
{
    ALLOCATE(real.valloc(size), size);
}

AGENT_HOOK void *pvalloc(size_t size)
{
    ALLOCATE(real.pvalloc(size), size);
}

AGENT_HOOK int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (!real_is_ready())
        return ENOMEM;
    Caller caller = CALLER;
    if (!tracker_enter(&caller))
        return real.posix_memalign(block, alignment, size);
    int error = real.posix_memalign(block, alignment, size);
    tracker_leave_with(error == 0 ? *block : NULL, size, &caller);
    return error;
}

/* A resize counts as a free and a new block. To a size of 0, it may free and return NULL. */
#define RESIZE(call, old, size)                                                                    \
    if (!real_is_ready())                                                                          \
        return NULL;                                                                               \
    Caller caller = CALLER;                                                                        \
    if (!tracker_enter(&caller))                                                                   \
        return call;                                                                               \
    Block before = tracker_set_aside(old);                                                         \
    void *block = call;                                                                            \
    tracker_settle(before, block || size == 0);                                                    \
    tracker_leave_with(block, size, &caller);                                                      \
    return block

AGENT_HOOK void *realloc(void *old, size_t size)
{
    RESIZE(real.realloc(old, size), old, size);
}

/* The rest are withdrawn where the allocator lacks them. But a weak reference, by which a library
 * asks for jemalloc, is bound before that. So each then does its job by the standard calls. */

enum {
    MALLOCX_ALIGNMENT_BITS = 0x3f,
    MALLOCX_ZERO = 0x40,
};

static void *imitate_rallocx(void *old, size_t size, int flags)
{
    void *block = real.memalign((size_t)1 << (flags & MALLOCX_ALIGNMENT_BITS), size);
    if (!block)
        return NULL;
    if (flags & MALLOCX_ZERO)
        __builtin_memset(block, 0, malloc_usable_size(block));
    size_t old_size = malloc_usable_size(old);
    if (old)
        __builtin_memcpy(block, old, old_size < size ? old_size : size);
    real.free(old);
    return block;
}

AGENT_HOOK void *mallocx(size_t size, int flags)
{
    ALLOCATE(real.mallocx ? real.mallocx(size, flags) : imitate_rallocx(NULL, size, flags), size);
}

AGENT_HOOK void *rallocx(void *old, size_t size, int flags)
{
    RESIZE((real.rallocx ?: imitate_rallocx)(old, size, flags), old, size);
}

/* It resizes in place as far as it can, and returns the size that it reached. */
AGENT_HOOK size_t xallocx(void *block, size_t size, size_t extra, int flags)
{
    if (!real.xallocx)
        return malloc_usable_size(block);
    Caller caller = CALLER;
    if (!tracker_enter(&caller))
        return real.xallocx(block, size, extra, flags);
    Block before = tracker_set_aside(block);
    size_t reached = real.xallocx(block, size, extra, flags);
    tracker_settle(before, reached >= size);
    tracker_leave_with(reached >= size ? block : NULL,
                       reached - size < extra ? reached : size + extra, &caller);
    return reached;
}

#define DEFINE_FREE(name, parameters, arguments)                                                   \
    AGENT_HOOK void name parameters                                                                \
    {                                                                                              \
        tracker_free(block);                                                                       \
        if (real.name)                                                                             \
            real.name arguments;                                                                   \
        else if (real_is_ready())                                                                  \
            real.free(block);                                                                      \
    }

DEFINE_FREE(dallocx, (void *block, int flags), (block, flags))
DEFINE_FREE(sdallocx, (void *block, size_t size, int flags), (block, size, flags))
DEFINE_FREE(free_sized, (void *block, size_t size), (block, size))
DEFINE_FREE(free_aligned_sized, (void *block, size_t alignment, size_t size),
            (block, alignment, size))
