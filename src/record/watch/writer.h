/* Which instruction wrote, given where a watchpoint stopped its thread. */
#pragma once

#include "record/modules.h"

/* It decodes the function up to there, so the answer is worth keeping. */
CodeLocation writer_before(const Modules *modules, CodeLocation stop);
