/* The reader's part for counters.sql. */
#include "store/scan.h"
