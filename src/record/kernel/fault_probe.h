/* Major page faults: the reading that a program does without a call, through mapped files. */
#pragma once

#include "record/kernel/probe.h"

Probe *fault_probe_new(void);
