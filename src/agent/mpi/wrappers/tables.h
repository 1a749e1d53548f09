/* What the wrappers' tables are made of: an index, the one lock that guards them all, and memory.
 */
#pragma once

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HOT static inline __attribute__((always_inline))

#pragma GCC visibility push(hidden)

extern bool tables_are_shared; /* under MPI_THREAD_MULTIPLE */
extern atomic_flag tables_lock;

/* Zeroed. If there is none, the result gets a warning. */
void *tables_allocate(size_t size);

#pragma GCC visibility pop

/* Not a mutex, which -a threading would take for the program's. */
static inline bool tables_take(void)
{
    if (!tables_are_shared)
        return false;
    while (atomic_flag_test_and_set_explicit(&tables_lock, memory_order_acquire))
        sched_yield();
    return true;
}

static inline void tables_release(const bool *is_taken)
{
    if (*is_taken)
        atomic_flag_clear_explicit(&tables_lock, memory_order_release);
}

/* Until the end of the block, in which MPI must not be called. */
#define LOCK_TABLES() __attribute__((cleanup(tables_release), unused)) bool is_taken = tables_take()

static inline uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9 + value + 1;
    return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
}

/* A number of so many bits, to which all of the key's contribute. */
static inline size_t spread(uint64_t key, int bits)
{
    return key * 0x9e3779b97f4a7c15 >> (64 - bits);
}

/* Part of whatever is indexed. Several may have one key, and stay in the order of their adding. */
typedef struct Link {
    struct Link *older;
    struct Link *newer;
    uint64_t key;
} Link;

#define LINKED(link, Type, field) ((Type *)((char *)(link)-offsetof(Type, field)))

typedef struct {
    Link *oldest;
    Link *newest;
} Bucket;

enum {
    INDEX_FIRST_BITS = 6
};

/* Zeroed memory is an empty one. */
typedef struct {
    Bucket *grown;
    int more_bits;
    size_t count;
    Bucket first[1 << INDEX_FIRST_BITS];
} Index;

__attribute__((visibility("hidden"))) void index_add(Index *index, Link *link, uint64_t key);

static inline Bucket *index_bucket(Index *index, uint64_t key)
{
    return (index->grown ?: index->first) + spread(key, INDEX_FIRST_BITS + index->more_bits);
}

static inline void index_remove(Index *index, Link *link)
{
    Bucket *bucket = index_bucket(index, link->key);
    *(link->older ? &link->older->newer : &bucket->oldest) = link->newer;
    *(link->newer ? &link->newer->older : &bucket->newest) = link->older;
    index->count--;
}

/* The first with the key, from `link` back. */
static inline Link *link_find(Link *link, uint64_t key)
{
    while (link && link->key != key)
        link = link->older;
    return link;
}

static inline Link *index_newest(Index *index, uint64_t key)
{
    return link_find(index_bucket(index, key)->newest, key);
}
