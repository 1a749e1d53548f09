#pragma once

#include <glib.h>
#include <stdint.h>

#include "unwind/hash.h"

/* GLib's own hashes of 64-bit values drop the upper half. */
static inline guint hash_word(uint64_t word)
{
    return (guint)hash_bits(word, 32);
}

/* For tables whose keys are such words, stored in place of pointers. */
static inline guint hash_word_key(const void *key)
{
    return hash_word(GPOINTER_TO_SIZE(key));
}
