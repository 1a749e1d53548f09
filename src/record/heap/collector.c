#include "record/agent/collector.h"
#include "record/error.h"

Collector *heap_collector_new(G_GNUC_UNUSED AgentRecords *records, G_GNUC_UNUSED WireShared *shared,
                              G_GNUC_UNUSED const Analyses *analyses, GError **error)
{
    g_set_error_literal(error, RECORD_ERROR, RECORD_ERROR_FAILED, "not written yet.");
    return NULL;
}
