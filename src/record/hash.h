#pragma once

#include <glib.h>

#include "unwind/hash.h"
#include <stdint.h>

/* GLib's own hashes of 64-bit values drop the upper half. */
static inline guint hash_word(uint64_t word)
{
    return (guint)hash_bits(word, 32);
}
