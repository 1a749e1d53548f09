/* The agents' records of threads and processes. Where the kernel tells of those, they only say
 * which of its threads is speaking; elsewhere they are all that is known. */
#pragma once

#include "record/agent/agent_records.h"

/* Ten years: a larger reading of a clock was scribbled, and would overflow the totals. */
#define AGENT_CLOCK_LIMIT_NS (INT64_C(1000000000) * 3600 * 24 * 3650)

/* The sender of a record; NULL if the kernel knows no such thread. */
Thread *agent_tasks_sender(AgentRecords *records, const WireHeader *header);

/* The CPU time that the sender has used since its last record that said. */
int64_t agent_tasks_advance_clock(Thread *thread, const WireHeader *header);

/* The same, for time that no sample will stand for. */
void agent_tasks_skip_time(AgentRecords *records, Thread *thread, const WireHeader *header);

/* Where the kernel tells of switches: sets the thread's meter by the clock in its record. */
void agent_tasks_correct_meter(AgentRecords *records, Thread *thread, const WireHeader *header);

void agent_tasks_take_process(AgentRecords *records, const WireProcess *record);
void agent_tasks_take_thread(AgentRecords *records, const WireThread *record);
