/* Futexes that a program uses through syscall(), as the standard libraries of Rust and C++ do.
 *
 * The kernel is not told what a futex stands for. Rust's locks are recognised by the form of the
 * call and the value that they wait on. */
#include <linux/futex.h>
#include <stdarg.h>
#include <unistd.h>

#include "agent/memory.h"
#include "agent/next.h"
#include "agent/time64.h"
#include "agent/waits/waiters.h"

USES_NEXT(syscall)

#define RUST_WAIT (FUTEX_WAIT_BITSET | FUTEX_PRIVATE_FLAG)
#define RUST_MUTEX_CONTENDED 2U
#define RUST_PARKED UINT32_MAX

/* An RwLock is a word of these bits, on which readers sleep, and then one on which writers do. */
#define RUST_HOLDERS 0x3fffffffU /* a count of readers, or all ones for a writer */
#define RUST_READERS_WAITING 0x40000000U
#define RUST_WRITERS_WAITING 0x80000000U

enum {
    MOST_PLAUSIBLE_READERS = 4096,
    ROLE_SLOT_BITS = 10,
    ROLE_MASK = 3, /* free in the address of a futex */
};

typedef enum {
    ROLE_UNKNOWN,
    ROLE_OTHER, /* such as a Condvar's counter, which passes through a Mutex's value */
    ROLE_RWLOCK,
    ROLE_RWLOCK_WRITERS,
} Role;

static _Atomic uint64_t roles[1 << ROLE_SLOT_BITS];

static _Atomic uint64_t *role_slot(const uint32_t *word)
{
    return &roles[hash_bits((uintptr_t)word, ROLE_SLOT_BITS)];
}

static Role known_role(const uint32_t *word)
{
    uint64_t role = atomic_load_explicit(role_slot(word), memory_order_relaxed) ^ (uintptr_t)word;
    return role <= ROLE_MASK ? (Role)role : ROLE_UNKNOWN;
}

static Role remember_role(const uint32_t *word, Role role)
{
    atomic_store_explicit(role_slot(word), (uintptr_t)word | role, memory_order_relaxed);
    return role;
}

static bool is_rwlock(const uint32_t *word, uint32_t state, uint32_t waiting_bit)
{
    if (state == RUST_PARKED)
        return known_role(word) == ROLE_RWLOCK;
    uint32_t holders = state & RUST_HOLDERS;
    return (state & waiting_bit) && (holders == RUST_HOLDERS || holders < MOST_PLAUSIBLE_READERS);
}

static Role learn_role(const uint32_t *word, uint32_t value)
{
    if (is_rwlock(word, value, RUST_READERS_WAITING))
        return remember_role(word, ROLE_RWLOCK);
    const uint32_t *before = word - 1;
    if (value != RUST_PARKED && memory_is_readable((uintptr_t)before) &&
        is_rwlock(before, __atomic_load_n(before, __ATOMIC_RELAXED), RUST_WRITERS_WAITING)) {
        remember_role(before, ROLE_RWLOCK);
        return remember_role(word, ROLE_RWLOCK_WRITERS);
    }
    if (value == RUST_MUTEX_CONTENDED || known_role(word) == ROLE_RWLOCK_WRITERS)
        return known_role(word);
    return remember_role(word, ROLE_OTHER);
}

static WaitKind kind_of(Role role)
{
    return role == ROLE_OTHER ? WAIT_FUTEX : WAIT_FUTEX_LOCK;
}

static const uint32_t *object_of(const uint32_t *word, Role role)
{
    return role == ROLE_RWLOCK_WRITERS ? word - 1 : word;
}

static long futex(long number, const uint32_t *word, long operation, long value, long timeout,
                  long other_word, long bits)
{
    Wait wait = {0};
    int command = (int)operation & FUTEX_CMD_MASK;
    if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) {
        bool may_be_lock =
            (int)operation == RUST_WAIT && !timeout && !((uintptr_t)word & ROLE_MASK);
        Role role = may_be_lock ? learn_role(word, value) : remember_role(word, ROLE_OTHER);
        wait = waiter_arrive(kind_of(role), object_of(word, role), 0, 0);
    } else if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) {
        Role role = known_role(word);
        waiters_release(kind_of(role), object_of(word, role));
    }
    long result = NEXT(syscall)(number, word, operation, value, timeout, other_word, bits);
    waiter_leave(&wait, result < 0 && errno != EAGAIN);
    return result;
}

/* Like the C library's, this takes six arguments however many were given. */
AGENT_HOOK long syscall(long number, ...)
{
    long given[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        given[i] = va_arg(arguments, long);
    va_end(arguments);
    bool is_futex = number == SYS_futex TIME64_TWIN(|| number == SYS_futex_time64);
    if (is_futex && wait_is_wanted())
        return futex(number, (const uint32_t *)given[0], given[1], given[2], given[3], given[4],
                     given[5]);
    return NEXT(syscall)(number, given[0], given[1], given[2], given[3], given[4], given[5]);
}
