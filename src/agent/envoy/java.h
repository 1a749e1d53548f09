#pragma once

#include "wire/interpreter.h"

/* Filled in once, if HotSpot comes to run in this process. */
extern WireInterpreter java_interpreter;
