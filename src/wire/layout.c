/* The recorder shares these with 32-bit agents, where a plain 64-bit field is aligned on only four
 * bytes. Both compile this file, so a field that comes to lie apart stops the build. */
#include "wire/channel.h"
#include "wire/io.h"
#include "wire/waits.h"

#define HAS_SIZE(type, size) _Static_assert(sizeof(type) == (size) && (size) % 8 == 0, #type)
#define IS_AT(field, offset) _Static_assert(offsetof(WireShared, field) == (offset), #field)

_Static_assert(offsetof(
                   struct {
                       char before;
                       _Atomic uint64_t word;
                   },
                   word) == 8,
               "an atomic is never split between cache lines");

HAS_SIZE(WireHeader, 64);
HAS_SIZE(WireThread, 80);
HAS_SIZE(WireProcess, 232);
HAS_SIZE(WireSample, 72);
HAS_SIZE(WireModule, 136);
HAS_SIZE(WireUnsampled, 72);
HAS_SIZE(WireObject, 24);
HAS_SIZE(WireWaitBegin, 112);
HAS_SIZE(WireWaitEnd, 96);
HAS_SIZE(WireRelease, 80);
HAS_SIZE(WireRegion, 104);
HAS_SIZE(WireDroppedWaits, 416);
HAS_SIZE(WireFile, 72);
HAS_SIZE(WireIo, 128);
HAS_SIZE(WireRing, 128);
HAS_SIZE(WireCallsShared, 56);
HAS_SIZE(WireTimingShared, 24);
HAS_SIZE(WireHeapShared, 192);
HAS_SIZE(WireMpiShared, 64);
HAS_SIZE(WireShared, 532992);

IS_AT(sequence, 64);
IS_AT(calls, 128);
IS_AT(timing, 184);
IS_AT(heap, 256);
IS_AT(mpi, 448);
IS_AT(rings, 512);
IS_AT(modules, 8704);
IS_AT(data, 532992);
