/* The sources that are open: source_choice.c fills this in, and sources.c reads from them. */
#pragma once

#include "record/agent/agent_source.h"
#include "record/agent/itt_users.h"
#include "record/hardware/hardware_source.h"
#include "record/kernel/kernel_source.h"
#include "record/ptrace/ptrace_source.h"
#include "record/runtimes/runtimes.h"
#include "record/sources.h"
#include "record/system/machine.h"
#include "record/trace/trace_source.h"
#include "record/watch/watch_source.h"

struct Sources {
    Tasks *tasks;
    SourcePlan plan;
    KernelSource *kernel;
    AgentSource *agent;
    PtraceSource *ptrace;
    TraceSource *trace;
    HardwareSource *hardware;
    WatchSource *watch;
    Machine *machine;
    Runtimes *runtimes;
    IttAgentState itt_agent;
};

/* A debugger is the tracer already, and an MPI job's ranks are not Dwell's descendants. */
bool source_plan_suits_ptrace(const SourcePlan *plan);
