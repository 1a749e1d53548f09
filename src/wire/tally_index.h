/* How a thread's tallies are found, by the agent's routine and by the stubs that do without it.
 *
 * A thread-local word is 0, or holds the address of the thread's index with a shift in its low
 * bits. A pair's first slot is `(uint32_t)(return address * factor + probe * factor) >> shift`, and
 * a slot is 0 or the address of a WirePair. */
#pragma once

#define TALLY_RETURN_FACTOR 0x61c88647
#define TALLY_PROBE_FACTOR 0x6a09e667
#define TALLY_PROBE 8
#define TALLY_CALLS 16
#define INDEX_SLOTS 8
#define INDEX_ALIGNMENT 64

/* Among the stubs, after the routines: that word's distance from the thread pointer. */
#define INDEX_DISTANCE_AT (8 * WIRE_ROUTINES)
