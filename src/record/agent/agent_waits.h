/* The hooks' records of waiting, checked and passed on to the wait ledger. */
#pragma once

#include "record/agent/agent_records.h"

/* `shift_ns` brings the record's own times onto our clock, as has been done to its header's. */
void agent_waits_take(AgentRecords *records, Thread *thread, WireHeader *record, size_t size,
                      int64_t shift_ns);
