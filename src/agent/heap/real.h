/* The allocator that the hooks stand in for. */
#pragma once

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "agent/agent.h"

/* The C library has these. Its reallocarray needs no hook, since it calls realloc. */
#define STANDARD_ENTRIES(X)                                                                        \
    X(free)                                                                                        \
    X(calloc)                                                                                      \
    X(realloc)                                                                                     \
    X(posix_memalign)                                                                              \
    X(aligned_alloc)                                                                               \
    X(memalign)                                                                                    \
    X(valloc)                                                                                      \
    X(pvalloc)                                                                                     \
    X(mmap)                                                                                        \
    X(munmap)                                                                                      \
    X(mremap)                                                                                      \
    X(malloc)

#define OPTIONAL_ENTRIES(X)                                                                        \
    X(mallocx)                                                                                     \
    X(rallocx)                                                                                     \
    X(xallocx)                                                                                     \
    X(dallocx)                                                                                     \
    X(sdallocx)                                                                                    \
    X(free_sized)                                                                                  \
    X(free_aligned_sized)

void *mallocx(size_t size, int flags);
void *rallocx(void *block, size_t size, int flags);
size_t xallocx(void *block, size_t size, size_t extra, int flags);
void dallocx(void *block, int flags);
void sdallocx(void *block, size_t size, int flags);
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);

typedef struct {
    uint64_t start;
    uint64_t size;
} Extent;

static inline bool extent_holds(Extent extent, uint64_t address)
{
    return address - extent.start < extent.size;
}

typedef struct {
#define DECLARE_POINTER(name) __typeof__(name) *name;
    STANDARD_ENTRIES(DECLARE_POINTER)
    OPTIONAL_ENTRIES(DECLARE_POINTER)
#undef DECLARE_POINTER
    void (*excuse_leak)(const void *block); /* LeakSanitizer's, or NULL */
    Extent allocator_code; /* empty for the C library, which is much else besides */
    Extent loader_code;
    Extent agent_code;
    bool is_linked_in; /* the executable has a malloc of its own, which comes before any hook */
    bool is_c_library; /* every block comes from there, and no leak checker watches */
    bool is_looking;
} RealAllocator;

extern __attribute__((visibility("hidden"))) RealAllocator real;

bool real_find_standard(void);

/* False during a look-up. The loader then wants memory only for an error's text, and can do
 * without; the real allocator must not be woken before the program's environment is there. */
static inline bool real_is_ready(void)
{
    return (real.malloc && !real.is_looking) || real_find_standard();
}

/* At start-up. */
void real_find_optional(void);

/* At start-up: what `hook` stands in for, or NULL. */
void *real_find(const char *name);

/* Takes a hook out of the agent's symbol table, so that a library which is loaded later binds to
 * its own definition, and a program that asks whether there is one is told the truth. */
void real_withdraw(const void *hook);
