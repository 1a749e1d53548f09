#include "dwell.h"

const char *dwell_version(void)
{
    return DWELL_VERSION;
}
