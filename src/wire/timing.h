#pragma once

#include "wire/records.h"

/* Part of the memory that the recorder shares with all agents. */
typedef struct {
    uint64_t unused;
} WireTimingShared;
