#pragma once

#include <stdio.h>

#include "wire/regions.h"

/* Prints the sums of all the threads in an area of the process's own. */
void table_print(const WireRegionArea *area, FILE *out);
