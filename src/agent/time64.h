/* A 32-bit program built with _TIME_BITS=64 calls each function that takes a time by another name,
 * so such a function's hook has a twin. */
#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#ifdef __i386__
typedef struct {
    int64_t tv_sec;
    int32_t tv_nsec;
    int32_t padding;
} Timespec64;

typedef struct {
    int64_t tv_sec;
    int64_t tv_usec;
} Timeval64;

#define TIME64_TWIN(...) __VA_ARGS__
#else
#define TIME64_TWIN(...)
#endif

/* Defines both, by DEFINE(name, Time, ...), where Time is the type that stands for a timespec. */
#define WITH_TIME64_TWIN(DEFINE, name, twin, ...)                                                  \
    DEFINE(name, struct timespec, ##__VA_ARGS__)                                                   \
    TIME64_TWIN(DEFINE(twin, Timespec64, ##__VA_ARGS__))
