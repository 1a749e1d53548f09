/* Python functions in a result. Each runs within half a dozen of the interpreter's own, whose names
 * tell a Python programmer nothing, and one of which is nearly always the leaf. */
#pragma once

#include "store/reader.h"

bool result_is_python_function(const Result *result, uint32_t function_id);
bool result_is_in_interpreter(const Result *result, uint32_t function_id);

/* An interpreter's frame that has a Python function above it becomes part of its caller: its stack
 * keeps its id, but has the caller's location and parent. The garbage collector and the wait for
 * the GIL stay. */
void result_hide_interpreter(Result *result);

/* Whether that has changed any stack. */
bool result_hides_interpreter(const Result *result);
