/* The rules for findings that rest on counters. */
#pragma once

#include "analysis/findings/rules.h"

bool find_counter_faults(const Inquiry *inquiry, GError **error);
