/* Not every Python has a GIL. Entries are only ever added, so no lock is needed. */
#include "agent/envoy/python/codes.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/arch.h"
#include "unwind/hash.h"

enum {
    BUCKET_BITS = 14,
    BLOCK_ENTRIES = 1 << 14,
    MOST_BLOCKS = 256,
};

typedef struct Entry {
    const PythonObject *code;
    Trampoline *_Atomic trampoline;
    struct Entry *next;
} Entry;

static Entry *_Atomic buckets[1 << BUCKET_BITS];
static Entry *_Atomic blocks[MOST_BLOCKS];
static _Atomic size_t entry_count;

static Entry *_Atomic *bucket_of(const PythonObject *code)
{
    return &buckets[hash_bits((uintptr_t)code, BUCKET_BITS)];
}

static Entry *find_entry(const PythonObject *code)
{
    Entry *entry = *bucket_of(code);
    while (entry && entry->code != code)
        entry = entry->next;
    return entry;
}

/* By system calls, so that the heap's hooks do not take it for the program's memory. */
static Entry *new_entry(void)
{
    size_t index = entry_count++;
    if (index / BLOCK_ENTRIES >= MOST_BLOCKS)
        return NULL;
    Entry *_Atomic *block = &blocks[index / BLOCK_ENTRIES];
    if (!*block) {
        long size = BLOCK_ENTRIES * sizeof(Entry);
        long mapped = arch_syscall6(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (arch_syscall_failed(mapped))
            return NULL;
        if (!atomic_compare_exchange_strong(block, &(Entry *){NULL}, (Entry *)mapped))
            arch_syscall(SYS_munmap, mapped, size, 0, 0);
    }
    return *block + index % BLOCK_ENTRIES;
}

/* Threads that raced may each have added an entry, but only the first in the bucket is ever used.
 */
static int forget(int event __attribute__((unused)), PythonObject *code)
{
    Entry *entry = find_entry(code);
    if (entry)
        entry->trampoline = NULL;
    return 0;
}

bool codes_begin(void)
{
    for (size_t i = 0; entry_count > 0 && i < 1 << BUCKET_BITS; i++)
        buckets[i] = NULL;
    entry_count = 0;
    return python.PyCode_AddWatcher(forget) >= 0;
}

Trampoline *code_trampoline(const PythonObject *code)
{
    const Entry *entry = find_entry(code);
    return entry ? entry->trampoline : NULL;
}

bool code_set_trampoline(const PythonObject *code, Trampoline *trampoline)
{
    Entry *entry = find_entry(code);
    if (entry) {
        entry->trampoline = trampoline;
        return true;
    }
    if (!(entry = new_entry()))
        return false;
    *entry = (Entry){code, trampoline, *bucket_of(code)};
    while (!atomic_compare_exchange_weak(bucket_of(code), &entry->next, entry))
        continue;
    return true;
}
