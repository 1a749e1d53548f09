/* In place of the collectors of calls, on a processor whose code Dwell cannot patch. */
#include "record/agent/collector.h"

bool call_collectors_add(G_GNUC_UNUSED GPtrArray *collectors, AgentRecords *records,
                         G_GNUC_UNUSED WireShared *shared, const Analyses *analyses,
                         G_GNUC_UNUSED GError **error)
{
    profile_warn(records->tasks->profile, "calls-processor",
                 "Calls were not %s: Dwell can patch only x86-64 code. The rest was recorded, and "
                 "`dwell report --view top-down` shows who calls whom.",
                 analyses->traced ? "counted or timed" : "counted");
    return true;
}
