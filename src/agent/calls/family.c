#include "agent/family.h"

#include "agent/calls/loaded.h"
#include "agent/calls/recorder.h"
#include "agent/calls/tallies.h"

static void begin_counting(void)
{
    uint32_t program = recorder_attach() ? tallies_begin() : 0;
    if (program)
        loaded_begin(program);
    else
        recorder_shared()->missed_files++;
}

AGENT_FAMILY(calls) = {
    WIRE_CALLS, {[FAMILY_JOINED] = begin_counting, [FAMILY_THREAD_ENDS] = tallies_end_thread}};
