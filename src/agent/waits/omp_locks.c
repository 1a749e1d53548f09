/* OpenMP's critical sections and locks, under either runtime. The tool interface would not do: it
 * tells of a release only afterwards, and not whether a lock was free.
 *
 * LLVM's runtime builds some of these functions on others. wait_is_covered marks the inner call. */
#include "agent/waits/omp_runtime.h"
#include "agent/waits/origins.h"
#include "agent/waits/waiters.h"

enum {
    SECTION_SLOT_BITS = 8,
    SECTION_LIMIT = 1 << SECTION_SLOT_BITS,
};

/* A critical section cannot be tried, so those who hold or want it are counted. */
typedef struct {
    _Alignas(64) const void *_Atomic name;
    _Atomic int users;
    _Atomic int32_t owner_tid;
} Section;

static Section sections[SECTION_LIMIT];

/* NULL for an inner call, or if there are too many. */
static Section *section_named(const void *name)
{
    if (wait_is_covered || !(agent.analyses & WIRE_THREADING))
        return NULL;
    uint64_t first = hash_bits((uintptr_t)name, SECTION_SLOT_BITS);
    for (uint64_t i = first; i < first + SECTION_LIMIT; i++) {
        Section *section = &sections[i % SECTION_LIMIT];
        const void *found = section->name;
        if ((!found && atomic_compare_exchange_strong(&section->name, &found, name)) ||
            found == name)
            return section;
    }
    return NULL;
}

#define COVERED(call)                                                                              \
    do {                                                                                           \
        bool was_covered = wait_is_covered;                                                        \
        wait_is_covered = true;                                                                    \
        call;                                                                                      \
        wait_is_covered = was_covered;                                                             \
    } while (0)

static bool section_claim_if_free(Section *section)
{
    int none = 0;
    return section->users == 0 && atomic_compare_exchange_strong(&section->users, &none, 1);
}

/* A waiter counts only once it has reported, or else its report would make the others wait too. */
static Wait section_approach(Section *section)
{
    if (!section || section_claim_if_free(section))
        return (Wait){0};
    int64_t since_ns = SPIN_BRIEFLY(section_claim_if_free(section));
    if (since_ns == 0)
        return (Wait){0};
    Wait wait = waiter_arrive(WAIT_OMP_CRITICAL, section->name, section->owner_tid, since_ns);
    section->users++;
    return wait;
}

static void section_entered(Section *section, Wait *wait)
{
    if (section && current_thread)
        atomic_store_explicit(&section->owner_tid, current_thread->tid, memory_order_relaxed);
    waiter_leave(wait, false);
}

static void section_leave(Section *section)
{
    if (!section)
        return;
    waiters_release(WAIT_OMP_CRITICAL, section->name);
    atomic_store_explicit(&section->owner_tid, 0, memory_order_relaxed);
    section->users--;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ENTER_HOOK(hook, parameters, arguments, name)                                              \
    AGENT_HOOK void hook parameters;                                                               \
    void hook parameters                                                                           \
    {                                                                                              \
        const OmpRuntime *runtime = OMP_CALLERS_RUNTIME(hook);                                     \
        Section *section = section_named(name);                                                    \
        Wait wait = section_approach(section);                                                     \
        COVERED(OMP_REAL(runtime, hook) arguments);                                                \
        section_entered(section, &wait);                                                           \
    }

#define LEAVE_HOOK(hook, parameters, arguments, name)                                              \
    AGENT_HOOK void hook parameters;                                                               \
    void hook parameters                                                                           \
    {                                                                                              \
        const OmpRuntime *runtime = OMP_CALLERS_RUNTIME(hook);                                     \
        section_leave(section_named(name));                                                        \
        COVERED(OMP_REAL(runtime, hook) arguments);                                                \
    }
// NOLINTEND(bugprone-macro-parentheses)

/* The runtime keeps the unnamed section's lock to itself. */
#define UNNAMED_SECTION runtime->file

ENTER_HOOK(GOMP_critical_start, (void), (), UNNAMED_SECTION)
LEAVE_HOOK(GOMP_critical_end, (void), (), UNNAMED_SECTION)
ENTER_HOOK(GOMP_critical_name_start, (void *lock), (lock), lock)
LEAVE_HOOK(GOMP_critical_name_end, (void *lock), (lock), lock)
ENTER_HOOK(__kmpc_critical, (void *place, int thread, void *lock), (place, thread, lock), lock)
ENTER_HOOK(__kmpc_critical_with_hint, (void *place, int thread, void *lock, unsigned hint),
           (place, thread, lock, hint), lock)
LEAVE_HOOK(__kmpc_end_critical, (void *place, int thread, void *lock), (place, thread, lock), lock)

static void set_lock(void *lock, int (*test)(void *), void (*set)(void *))
{
    if (!wait_is_wanted()) {
        set(lock);
        return;
    }
    int64_t since_ns = test(lock) ? 0 : SPIN_BRIEFLY(test(lock));
    if (since_ns == 0)
        return;
    Wait wait = waiter_arrive(WAIT_OMP_LOCK, lock, 0, since_ns);
    COVERED(set(lock));
    waiter_leave(&wait, false);
}

#define LOCK_HOOKS(suffix)                                                                         \
    AGENT_HOOK void omp_init_##suffix(void *lock);                                                 \
    AGENT_HOOK void omp_set_##suffix(void *lock);                                                  \
    AGENT_HOOK void omp_unset_##suffix(void *lock);                                                \
    void omp_init_##suffix(void *lock)                                                             \
    {                                                                                              \
        ORIGIN_NOTE_CALLER(WAIT_OMP_LOCK, lock);                                                   \
        OMP_REAL(OMP_CALLERS_RUNTIME(omp_init_##suffix), omp_init_##suffix)(lock);                 \
    }                                                                                              \
    void omp_set_##suffix(void *lock)                                                              \
    {                                                                                              \
        const OmpRuntime *runtime = OMP_CALLERS_RUNTIME(omp_set_##suffix);                         \
        set_lock(lock, runtime->omp_test_##suffix, runtime->omp_set_##suffix);                     \
    }                                                                                              \
    void omp_unset_##suffix(void *lock)                                                            \
    {                                                                                              \
        waiters_release(WAIT_OMP_LOCK, lock);                                                      \
        OMP_REAL(OMP_CALLERS_RUNTIME(omp_unset_##suffix), omp_unset_##suffix)(lock);               \
    }

/* Fortran's names end in an underscore. */
LOCK_HOOKS(lock)
LOCK_HOOKS(lock_)
LOCK_HOOKS(nest_lock)
LOCK_HOOKS(nest_lock_)
