#include "agent/io/report.h"
#include "agent/wait.h"

void thread_flush_hooks(void)
{
    report_flush();
    wait_flush();
}
