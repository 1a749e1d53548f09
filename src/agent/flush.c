#include "agent/wait.h"

void thread_flush_hooks(void)
{
    wait_flush();
}
