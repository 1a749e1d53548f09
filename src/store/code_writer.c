/* The writer's part for code.sql. */
#include "store/optional_tables.h"
