/* Hash tables whose keys are ids. */
#pragma once

#include "store/reader.h"

G_STATIC_ASSERT(sizeof(void *) == sizeof(uint64_t));

/* GLib's own hashes of 64-bit values drop the upper half. */
static inline uint64_t key_scramble(uint64_t word)
{
    return word * UINT64_C(0x9e3779b97f4a7c15);
}

/* Two ids as a key, which needs no memory. */
static inline void *pair_key(uint32_t first, uint32_t second)
{
    return (void *)((uintptr_t)first << 32 | second);
}

static inline unsigned hash_pair_key(const void *pair)
{
    return key_scramble((uintptr_t)pair) >> 32;
}

static inline GHashTable *pair_table_new(void)
{
    return g_hash_table_new(hash_pair_key, NULL);
}

/* For keys that start with a ResultFrame. */
static inline unsigned hash_frame_key(const void *key)
{
    const ResultFrame *frame = key;
    return key_scramble(key_scramble(key_scramble(frame->function_id) + frame->file_id) +
                        frame->line) >>
           32;
}

static inline gboolean frame_keys_are_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(ResultFrame)) == 0;
}
