/* libdwell: clocks, named regions and a benchmark harness, for C99 and C++11 or later.
 *
 *     cc app.c $(pkg-config --cflags --libs dwell)
 *
 * The library needs only the C library, and no setting up. docs/libdwell.md is its manual. */
#ifndef DWELL_H
#define DWELL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define DWELL_API __attribute__((__visibility__("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* That of the library in use, such as "1.2.3". */
DWELL_API const char *dwell_version(void);

/* ---- Clocks (docs/clocks.md) -------------------------------------------------------------------
 * Any thread may call these. They take no lock, allocate nothing and leave errno alone. */

typedef enum dwell_clock {
    /* Elapsed time. */
    DWELL_CLOCK_MONOTONIC = 0,
    DWELL_CLOCK_CYCLES = 1,            /* the cycle counter, between fences */
    DWELL_CLOCK_CYCLES_UNFENCED = 2,   /* cheaper, but it overtakes earlier instructions */
    DWELL_CLOCK_CYCLES_SERIALIZED = 3, /* waits for stores too, by cpuid, which traps in a VM */
    /* CPU time, user and system together. */
    DWELL_CLOCK_THREAD_CPU = 4,
    DWELL_CLOCK_PROCESS_CPU = 5,
    DWELL_CLOCK_CLOCK = 6, /* of the process, by clock() */
    DWELL_CLOCK_TIMES = 7, /* of the process, by times() */
    /* No clock: it keeps room in the type for later ones. */
    DWELL_CLOCK_NONE = 0x7fffffff
} dwell_clock;

/* Such as "thread-cpu". Clocks are numbered from 0 with no gap; past the last, this gives NULL. */
DWELL_API const char *dwell_clock_name(dwell_clock which);

/* In the clock's own ticks, from an arbitrary start. 0 if there is no such clock. */
DWELL_API uint64_t dwell_clock_ticks(dwell_clock which);

/* The length of a tick. The first call for the cycle counter takes half a millisecond to measure
 * it. 0 if there is no such clock. */
DWELL_API double dwell_clock_tick_ns(dwell_clock which);

/* Whether the processor promises that the counter keeps its rate at any frequency, and asleep. */
DWELL_API bool dwell_cycles_invariant(void);

/* Whether the kernel has found that the counter keeps time, and that all CPUs agree on it. */
DWELL_API bool dwell_cycles_synchronized(void);

/* A plain value, with nothing to free. Its members are the library's own. */
typedef struct dwell_timer {
    uint64_t opaque[4];
} dwell_timer;

/* What may be wrong with an interval. */
enum {
    DWELL_INTERVAL_MIGRATED = 1,  /* it ended on another CPU than it began on */
    DWELL_INTERVAL_TOO_SHORT = 2, /* a tick and the cost of a reading are over 1% of it */
    DWELL_INTERVAL_UNRELIABLE = 4 /* do not use it: docs/clocks.md lists the causes */
};

typedef struct dwell_interval {
    double ns;
    uint64_t ticks;
    uint32_t flags; /* DWELL_INTERVAL_* */
} dwell_interval;

/* A clock's first timer calibrates it before it starts. */
DWELL_API dwell_timer dwell_timer_start(dwell_clock which);

/* The time since the start, with the cost of one reading in it. The timer goes on. */
DWELL_API dwell_interval dwell_timer_elapsed(const dwell_timer *timer);

/* ---- Regions (docs/regions.md) -----------------------------------------------------------------
 * `dwell run` records these. Without it they do nothing, unless DWELL_REGIONS=1 asks for a table at
 * exit. Any thread may call them, but no signal handler. They leave errno alone.
 *
 * A name is read only during the call, and its first 255 bytes are kept. */

/* Each thread's regions nest: an end closes the latest that is open. */
DWELL_API void dwell_region_begin(const char *name);
DWELL_API void dwell_region_end(void);

/* Notes an instant, within the open region. */
DWELL_API void dwell_mark(const char *name);

/* Sets a value of the process's, such as a queue's length. One that is not finite is ignored. */
DWELL_API void dwell_counter(const char *name, double value);

/* Stop and start the recording of this process, and of those that it then starts. They do not nest.
 */
DWELL_API void dwell_pause(void);
DWELL_API void dwell_resume(void);

/* A region from here to the end of the block, however that is left, short of longjmp. */
#define DWELL_REGION(name) DWELL_REGION_NUMBERED_(name, __COUNTER__)

/* The rest is the library's own. It lets a region that nothing records make no call at all. */
struct dwell_region_control_;
extern DWELL_API struct dwell_region_control_ dwell_region_control;

#define DWELL_INLINE_ static inline __attribute__((__always_inline__, __artificial__))

DWELL_INLINE_ bool dwell_regions_awake_(void)
{
    return __atomic_load_n((const uint32_t *)(const void *)&dwell_region_control, __ATOMIC_RELAXED);
}

DWELL_INLINE_ void dwell_region_begin_(const char *name)
{
    if (dwell_regions_awake_())
        dwell_region_begin(name);
}

DWELL_INLINE_ void dwell_region_end_(void)
{
    if (dwell_regions_awake_()) {
        dwell_region_end();
        __asm__ __volatile__(""); /* No tail call: a debugger needs the region's frame. */
    }
}

#define dwell_region_begin(...) dwell_region_begin_(__VA_ARGS__)
#define dwell_region_end() dwell_region_end_()

#define DWELL_REGION_NUMBERED_(name, number) DWELL_REGION_SCOPE_(name, number)
#define DWELL_REGION_SCOPE_(name, number)                                                          \
    __attribute__((__cleanup__(dwell_region_leave_), __unused__))                                  \
    const char dwell_region_##number = (dwell_region_begin(name), 0)

static inline void dwell_region_leave_(const char *scope)
{
    (void)scope;
    dwell_region_end();
}

/* ---- Benchmarks (docs/harness.md) --------------------------------------------------------------
 *
 *     DWELL_BENCH("strlen", strlen(text));
 *     DWELL_COMPARE("linear", find(key), "binary", bisect(key), .cold = true);
 *
 * Each prints its figures and returns them. The code is an expression, whose value is kept from
 * the optimiser, or statements in ({ }). Members of dwell_bench_options may follow. */

#define DWELL_BENCH(name, ...) DWELL_BENCH_(name, __VA_ARGS__, )
#define DWELL_COMPARE(first_name, first, second_name, ...)                                         \
    DWELL_COMPARE_(first_name, first, second_name, __VA_ARGS__, )

/* The value must be computed, and whatever it points to must be written. */
#define DWELL_KEEP(...) DWELL_KEEP_(dwell_kept_, (__VA_ARGS__))

/* The same number or pointer, of which the compiler then knows nothing. */
#define DWELL_OPAQUE(...) DWELL_OPAQUE_((__VA_ARGS__))

/* Memory must be written before this, and read again after it. */
#define DWELL_CLOBBER() __asm__ __volatile__("" : : : "memory")

enum {
    DWELL_BENCH_TEXT = 1,
    DWELL_BENCH_JSON = 2,
    DWELL_BENCH_SILENT = 3
};

/* Zero chooses a member's default. */
typedef struct dwell_bench_options {
    uint32_t size;                  /* of this struct; the macros and the C++ functions set it */
    uint32_t k;                     /* how many of the fastest runs must agree: 3 */
    double tolerance;               /* how closely; also the least difference that counts: 0.01 */
    double seconds;                 /* to measure for: 0.3, and up to twice that while unsettled */
    double max_seconds;             /* the limit, after the warm-up: 5 more than twice `seconds` */
    double warmup_seconds;          /* a tenth of the lesser of those two */
    void (*prepare)(void *context); /* called before every call of the code, and not timed */
    void *context;
    FILE *output;    /* stdout */
    uint32_t format; /* $DWELL_BENCH_FORMAT, or else DWELL_BENCH_TEXT */
    bool cold;       /* empty the caches before every call */
    bool skip_pmu;   /* never call perf_event_open */
    uint16_t reserved;
} dwell_bench_options;

/* What to know of a timing before relying on it. */
enum {
    DWELL_TIMING_UNSETTLED = 1,  /* the k fastest runs never agreed */
    DWELL_TIMING_FEW_RUNS = 2,   /* too few for an interval */
    DWELL_TIMING_EMPTY = 4,      /* no slower than an empty loop: optimised away? The times are 0 */
    DWELL_TIMING_BLOCKS = 8,     /* most runs waited, so these were kept: elapsed time */
    DWELL_TIMING_PREEMPTED = 16, /* nearly all runs were preempted, so these were kept: CPU time */
    DWELL_TIMING_COARSE = 32,    /* single calls, which are too short for the clock */
    DWELL_TIMING_UNEVEN = 64     /* slow runs recur, which the median hides: see the mean */
};

/* Times and counts are of one call. What is not known is NaN. */
typedef struct dwell_timing {
    uint32_t size;
    uint32_t flags; /* DWELL_TIMING_* */
    double best_ns;
    double best_spread; /* the k-th fastest run was slower than the best by this fraction */
    double median_ns;
    double median_low_ns, median_high_ns; /* 95% confidence */
    double mean_ns;
    double best_ticks, median_ticks;
    double overhead_ns; /* of timing a run, which was subtracted from each */
    uint64_t calls_per_run;
    uint64_t runs;                                            /* that the figures come from */
    uint64_t blocked_runs, preempted_runs, migrated_runs;     /* that were thrown out */
    double cycles, instructions, branch_misses, cache_misses; /* medians, in user mode */
} dwell_timing;

/* Of the second piece of code, beside the first. */
enum {
    DWELL_VERDICT_UNDECIDED = 0,
    DWELL_VERDICT_SAME = 1,
    DWELL_VERDICT_FASTER = 2,
    DWELL_VERDICT_SLOWER = 3
};

typedef struct dwell_ratio {
    uint32_t size;
    uint32_t verdict; /* DWELL_VERDICT_* */
    double value;     /* the second's time over the first's */
    double low, high; /* 95% confidence */
} dwell_ratio;

typedef struct dwell_comparison {
    dwell_timing first, second;
    dwell_ratio ratio;
} dwell_comparison;

/* The functions beneath the macros, for other languages. A benchmark belongs to one thread. */
typedef struct dwell_bench dwell_bench;

enum {
    DWELL_TURN_DONE = 0,
    DWELL_TURN_FIRST = 1,
    DWELL_TURN_SECOND = 2,
    DWELL_TURN_EMPTY = 3 /* the same loop, around no code */
};

typedef struct dwell_turn {
    uint64_t code;  /* DWELL_TURN_* */
    uint64_t calls; /* may be 0 */
} dwell_turn;

/* `second_name` is NULL unless two are compared; `options` may be NULL. The names must outlive the
 * benchmark. On failure, says why on stderr and gives NULL, which the others take as no runs. */
DWELL_API dwell_bench *dwell_bench_new(const char *first_name, const char *second_name,
                                       const dwell_bench_options *options);
DWELL_API void dwell_bench_free(dwell_bench *bench);

/* Ends a turn and begins the next. Before DWELL_TURN_DONE, it prints the figures. */
DWELL_API dwell_turn dwell_bench_next(dwell_bench *bench);

/* These fill in `size` bytes. `code` is DWELL_TURN_FIRST or DWELL_TURN_SECOND. */
DWELL_API void dwell_bench_timing(const dwell_bench *bench, uint64_t code, dwell_timing *timing,
                                  size_t size);
DWELL_API void dwell_bench_ratio(const dwell_bench *bench, dwell_ratio *ratio, size_t size);

/* Names that end in an underscore are the macros' own. */

static inline void dwell_bench_leave_(dwell_bench **bench)
{
    dwell_bench_free(*bench);
}

static inline dwell_bench *dwell_bench_enter_(const char *first_name, const char *second_name,
                                              dwell_bench_options options)
{
    options.size = sizeof options;
    return dwell_bench_new(first_name, second_name, &options);
}

static inline dwell_comparison dwell_bench_figures_(const dwell_bench *bench)
{
    dwell_comparison both;
    dwell_bench_timing(bench, DWELL_TURN_FIRST, &both.first, sizeof both.first);
    dwell_bench_timing(bench, DWELL_TURN_SECOND, &both.second, sizeof both.second);
    dwell_bench_ratio(bench, &both.ratio, sizeof both.ratio);
    return both;
}

static inline dwell_timing dwell_bench_first_(dwell_comparison both)
{
    return both.first;
}

#define DWELL_REPEAT_(turn, expression)                                                            \
    if (dwell_turn_.code == (turn))                                                                \
        for (uint64_t dwell_left_ = dwell_turn_.calls; dwell_left_ > 0; dwell_left_--)             \
    DWELL_KEEP_(dwell_result_, (expression))

#define DWELL_RUN_(first_name, first, second_name, second, options)                                \
    __extension__({                                                                                \
        dwell_bench *dwell_bench_ __attribute__((__cleanup__(dwell_bench_leave_))) =               \
            dwell_bench_enter_(first_name, second_name, options);                                  \
        for (dwell_turn dwell_turn_; (dwell_turn_ = dwell_bench_next(dwell_bench_)).code;) {       \
            DWELL_REPEAT_(DWELL_TURN_FIRST, first);                                                \
            DWELL_REPEAT_(DWELL_TURN_SECOND, second);                                              \
            DWELL_REPEAT_(DWELL_TURN_EMPTY, (void)0);                                              \
        }                                                                                          \
        dwell_bench_figures_(dwell_bench_);                                                        \
    })

#define DWELL_BENCH_(name, code, ...)                                                              \
    dwell_bench_first_(DWELL_RUN_(name, code, NULL, (void)0, DWELL_OPTIONS_(__VA_ARGS__)))
#define DWELL_COMPARE_(first_name, first, second_name, second, ...)                                \
    DWELL_RUN_(first_name, first, second_name, second, DWELL_OPTIONS_(__VA_ARGS__))

#ifndef __cplusplus

#define DWELL_OPTIONS_(...) ((dwell_bench_options){.size = 0, __VA_ARGS__})

/* A number or pointer is asked for in a register: in memory, it need not be loaded. */
#define DWELL_KEEP_(kept, value)                                                                   \
    __extension__({                                                                                \
        __auto_type kept = __builtin_choose_expr(                                                  \
            __builtin_types_compatible_p(__typeof__ value, void), ((void)value, 0), value);        \
        if (__builtin_classify_type(kept) <= 8 && sizeof kept <= sizeof(void *))                   \
            __asm__ __volatile__("" : : "r"(kept) : "memory");                                     \
        else                                                                                       \
            __asm__ __volatile__("" : : "m"(kept) : "memory");                                     \
    })

#define DWELL_OPAQUE_(value)                                                                       \
    __extension__({                                                                                \
        __auto_type dwell_hidden_ = ((void)0, value);                                              \
        __asm__ __volatile__("" : "+r"(dwell_hidden_));                                            \
        dwell_hidden_;                                                                             \
    })

#else

/* Unlike C, C++ warns of the members that designators leave out. */
/* clang-format off */
#define DWELL_OPTIONS_(...)                                                                        \
    __extension__({                                                                                \
        _Pragma("GCC diagnostic push")                                                             \
        _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"")                         \
        dwell_bench_options dwell_options_ = {__VA_ARGS__};                                        \
        _Pragma("GCC diagnostic pop")                                                              \
        dwell_options_;                                                                            \
    })
/* clang-format on */
#define DWELL_KEEP_(kept, value) ((void)(value, ::dwell::keeper_()), ::dwell::clobber_())
#define DWELL_OPAQUE_(value) ::dwell::opaque_ value

extern "C++" {
#include <type_traits>

namespace dwell
{

inline __attribute__((__always_inline__)) void clobber_()
{
    DWELL_CLOBBER();
}

/* An overloaded comma sees any value, and lets a void expression pass. */
struct keeper_ {
};

template <class T>
using in_register_ =
    std::integral_constant<bool, std::is_scalar<T>::value && sizeof(T) <= sizeof(void *)>;

template <class T, typename std::enable_if<in_register_<T>::value, int>::type = 0>
inline __attribute__((__always_inline__)) void operator,(const T &value, keeper_)
{
    __asm__ __volatile__("" : : "r"(value) : "memory");
}

template <class T, typename std::enable_if<!in_register_<T>::value, int>::type = 0>
inline __attribute__((__always_inline__)) void operator,(const T &value, keeper_)
{
    __asm__ __volatile__("" : : "r"(__builtin_addressof(value)) : "memory");
}

template <class T> inline __attribute__((__always_inline__)) T opaque_(T value)
{
    __asm__ __volatile__("" : "+r"(value));
    return value;
}

/* DWELL_BENCH and DWELL_COMPARE for lambdas, or anything else that can be called. */
template <class Code>
dwell_timing bench(const char *name, Code &&code, const dwell_bench_options &options = {})
{
    return DWELL_RUN_(name, code(), nullptr, (void)0, options).first;
}

template <class First, class Second>
dwell_comparison compare(const char *first_name, First &&first, const char *second_name,
                         Second &&second, const dwell_bench_options &options = {})
{
    return DWELL_RUN_(first_name, first(), second_name, second(), options);
}

} // namespace dwell
}

#endif

#ifdef __cplusplus
}
#endif

#endif
