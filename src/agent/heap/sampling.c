/* All in fixed point: floating point would set the program's exception flags, and obey its rounding
 * mode. */
#include "agent/heap/sampling.h"

#include "agent/heap/room.h"

typedef unsigned __int128 Wide;

#define FRACTION_BITS 60
#define UNITY (1ULL << FRACTION_BITS)
#define LN_2 0xb17217f7d1cf79bULL

enum {
    LOGARITHM_BITS = 24,
    CERTAIN_AFTER_MEANS = 32,
};

static uint64_t times(uint64_t a, uint64_t b)
{
    return (uint64_t)((Wide)a * b >> FRACTION_BITS);
}

static uint64_t next_random(uint64_t *state)
{
    *state += GOLDEN_RATIO;
    Wide product = (Wide)*state * (*state ^ 0xd6e8feb86659fd93ULL);
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

/* Squaring a number doubles its logarithm, and so brings up the next bit. */
static uint64_t binary_logarithm(uint64_t number)
{
    int zeros = __builtin_clzl(number);
    uint64_t logarithm = 63 - (uint64_t)zeros;
    uint64_t mantissa = number << zeros >> (63 - FRACTION_BITS);
    for (int bit = 0; bit < LOGARITHM_BITS; bit++) {
        mantissa = times(mantissa, mantissa);
        uint64_t carry = mantissa >> (FRACTION_BITS + 1);
        logarithm = 2 * logarithm + carry;
        mantissa >>= carry;
    }
    return logarithm;
}

uint64_t sampling_distance(uint64_t *random, uint64_t mean_bytes)
{
    uint64_t halvings = (64ULL << LOGARITHM_BITS) - binary_logarithm(next_random(random) | 1);
    return (uint64_t)((Wide)times(halvings, LN_2) * mean_bytes >> LOGARITHM_BITS);
}

/* 1 - exp(-bytes / mean): by its series for a small part of the bytes, then doubled back up. */
static uint64_t chance_of_sample(uint64_t bytes, uint64_t mean_bytes)
{
    if (bytes / mean_bytes >= CERTAIN_AFTER_MEANS)
        return UNITY;
    Wide exponent = ((Wide)bytes << FRACTION_BITS) / mean_bytes;
    int doublings = 0;
    for (; exponent > UNITY / 256; exponent /= 2)
        doublings++;
    uint64_t x = (uint64_t)exponent;
    uint64_t chance = x - times(times(x, x), UNITY / 2 - x / 6);
    for (; doublings > 0; doublings--)
        chance = times(chance, 2 * UNITY - chance);
    return chance ?: 1;
}

static int64_t scale_up(uint64_t amount, uint64_t chance)
{
    return (int64_t)((((Wide)amount << FRACTION_BITS) + chance / 2) / chance);
}

Weight sampling_weight(uint64_t size, uint64_t mean_bytes)
{
    uint64_t chance = chance_of_sample(size + 1, mean_bytes);
    return (Weight){scale_up(WIRE_HEAP_ONE, chance), scale_up(size, chance)};
}
