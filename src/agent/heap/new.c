/* Hooks of operator new and delete, for an allocator that has its own, as jemalloc and tcmalloc do.
 * The C++ library's call malloc and free, and are seen there.
 *
 * After the size or block, every form takes at most two words: an alignment, a size, a reference
 * to std::nothrow. So one signature passes on the arguments of any. */
#include "agent/heap/new.h"

#include "agent/heap/tracker.h"

#define NEW_FORMS(X)                                                                               \
    X(_Znwm)                                                                                       \
    X(_Znam)                                                                                       \
    X(_ZnwmRKSt9nothrow_t)                                                                         \
    X(_ZnamRKSt9nothrow_t)                                                                         \
    X(_ZnwmSt11align_val_t)                                                                        \
    X(_ZnamSt11align_val_t)                                                                        \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t)                                                          \
    X(_ZnamSt11align_val_tRKSt9nothrow_t)

#define DELETE_FORMS(X)                                                                            \
    X(_ZdlPv)                                                                                      \
    X(_ZdaPv)                                                                                      \
    X(_ZdlPvm)                                                                                     \
    X(_ZdaPvm)                                                                                     \
    X(_ZdlPvRKSt9nothrow_t)                                                                        \
    X(_ZdaPvRKSt9nothrow_t)                                                                        \
    X(_ZdlPvSt11align_val_t)                                                                       \
    X(_ZdaPvSt11align_val_t)                                                                       \
    X(_ZdlPvmSt11align_val_t)                                                                      \
    X(_ZdaPvmSt11align_val_t)                                                                      \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t)                                                         \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t)

typedef void *New(size_t size, size_t second, size_t third);
typedef void Delete(void *block, size_t second, size_t third);

typedef struct {
    void *next;
    bool is_allocators;
} Operator;

/* The thread is not busy during the call: a new_handler allocates and frees as the program does,
 * and an exception would leave it busy for good. */
__attribute__((noinline)) static void *new_seen(size_t size, size_t second, size_t third, New *next)
{
    Caller caller = CALLER;
    if (!tracker_enter(&caller))
        return next(size, second, third);
    tracker_leave();
    heap_thread.is_in_new = true;
    void *block = next(size, second, third);
    heap_thread.is_in_new = false;
    if (tracker_enter(&caller))
        tracker_leave_with(block, size, &caller);
    return block;
}

/* A weak reference may have been bound to a form that nothing else defines. */
static void *plain_new(size_t size, size_t second, size_t third)
{
    (void)second;
    (void)third;
    return malloc(size);
}

static void plain_delete(void *block, size_t second, size_t third)
{
    (void)second;
    (void)third;
    free(block);
}

#define DEFINE_NEW(name)                                                                           \
    static Operator operator##name = {plain_new};                                                  \
    New name;                                                                                      \
    AGENT_HOOK void *name(size_t size, size_t second, size_t third)                                \
    {                                                                                              \
        New *next = operator##name.next;                                                           \
        return operator##name.is_allocators ? new_seen(size, second, third, next)                  \
                                            : next(size, second, third);                           \
    }

#define DEFINE_DELETE(name)                                                                        \
    static Operator operator##name = {plain_delete};                                               \
    Delete name;                                                                                   \
    AGENT_HOOK void name(void *block, size_t second, size_t third)                                 \
    {                                                                                              \
        if (operator##name.is_allocators)                                                          \
            tracker_free(block);                                                                   \
        ((Delete *)operator##name.next)(block, second, third);                                     \
    }

NEW_FORMS(DEFINE_NEW)
DELETE_FORMS(DEFINE_DELETE)

static void find_operator(Operator *form, const char *name, const void *hook)
{
    form->next = real_find(name) ?: form->next;
    form->is_allocators = extent_holds(real.allocator_code, (uint64_t)form->next);
    if (!form->is_allocators)
        real_withdraw(hook);
}

void operators_find(void)
{
#define FIND(name) find_operator(&operator##name, #name, name);
    NEW_FORMS(FIND)
    DELETE_FORMS(FIND)
#undef FIND
}
