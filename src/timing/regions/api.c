#include <stdatomic.h>

#include "dwell.h"
#include "timing/regions/control.h"
#include "timing/regions/regions.h"

DWELL_API RegionControl dwell_region_control = {.is_awake = true};

DWELL_API __attribute__((noinline)) void dwell_region_over_budget(const char *name, int64_t ns,
                                                                  int64_t budget_ns)
{
    __asm__ volatile("" : : "r"(name), "r"(ns), "r"(budget_ns) : "memory");
}

static bool is_awake(void)
{
    return __builtin_expect(
        atomic_load_explicit(&dwell_region_control.is_awake, memory_order_relaxed), false);
}

void dwell_region_begin(const char *name)
{
    if (is_awake())
        regions_begin(name);
}

void dwell_region_end(void)
{
    if (is_awake())
        regions_end();
}

void dwell_mark(const char *name)
{
    if (is_awake())
        regions_mark(name);
}

void dwell_counter(const char *name, double value)
{
    if (is_awake())
        regions_set_counter(name, value);
}

void dwell_pause(void)
{
    if (is_awake())
        regions_pause(true);
}

void dwell_resume(void)
{
    if (is_awake())
        regions_pause(false);
}
