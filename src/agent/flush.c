/* Sends what the hooks of waits and I/O hold for a thread that is about to end. */
#include "agent/family.h"
#include "agent/io/report.h"
#include "agent/wait.h"

static void flush(void)
{
    report_flush();
    wait_flush();
}

AGENT_FAMILY(waits) = {
    WIRE_THREADING | WIRE_INPUT_OUTPUT,
    {[FAMILY_THREAD_ENDS] = flush, [FAMILY_EXECS] = flush, [FAMILY_EXITS] = flush},
};
