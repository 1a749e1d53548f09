#pragma once

#include <glib.h>
#include <stdint.h>

/* GLib's own hashes of 64-bit values drop the upper half. */
static inline guint hash_word(uint64_t word)
{
    return (guint)((word * 0x9e3779b97f4a7c15ULL) >> 32);
}
