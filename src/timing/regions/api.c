#include "dwell.h"
#include "timing/regions/control.h"
#include "timing/regions/regions.h"
#include "wire/region_mark.h"

#undef dwell_region_begin
#undef dwell_region_end

DWELL_API __attribute__((section(REGION_CONTROL_SECTION)))
RegionControl dwell_region_control = {.is_awake = true};

DWELL_API __attribute__((noinline)) void dwell_region_over_budget(const char *name, int64_t ns,
                                                                  int64_t budget_ns)
{
    __asm__ volatile("" : : "r"(name), "r"(ns), "r"(budget_ns) : "memory");
}

void dwell_region_begin(const char *name)
{
    if (dwell_regions_awake_())
        regions_begin(name);
}

void dwell_region_end(void)
{
    if (dwell_regions_awake_())
        regions_end();
}

void dwell_mark(const char *name)
{
    if (dwell_regions_awake_())
        regions_mark(name);
}

void dwell_counter(const char *name, double value)
{
    if (dwell_regions_awake_())
        regions_set_counter(name, value);
}

void dwell_pause(void)
{
    if (dwell_regions_awake_())
        regions_pause(true);
}

void dwell_resume(void)
{
    if (dwell_regions_awake_())
        regions_pause(false);
}
