/* For the agent, in place of api.c and alone.c: it always has a recorder, and no debugger. */
#include "timing/regions/control.h"
#include "timing/regions/seat.h"

RegionControl dwell_region_control;

void dwell_region_over_budget(const char *name, int64_t ns, int64_t budget_ns)
{
    (void)name;
    (void)ns;
    (void)budget_ns;
}

WireRegionArea *alone_open_area(void)
{
    return NULL;
}
