/* The processes and threads that are alive. Ids are reused, so each life is a new object, and so
 * is each program that a process executes. Every change is also put in the profile. */
#pragma once

#include "record/account/concurrency.h"
#include "record/account/cpu_meter.h"
#include "record/account/lane.h"
#include "record/account/life.h"
#include "record/address_space.h"
#include "record/analyses.h"
#include "record/jit/jit.h"
#include "record/profile.h"

enum {
    TASK_NAME_SIZE = 16,
};

typedef struct IoLedger IoLedger;
typedef struct Regions Regions;
typedef struct RegionSeat RegionSeat;
typedef struct WaitLedger WaitLedger;
typedef struct ThreadWaits ThreadWaits;

/* A pid or tid, with the inode number of its PID namespace; 0 stands for Dwell's own. */
typedef struct {
    uint32_t namespace;
    pid_t id;
} TaskId;

typedef struct {
    TaskId id;
    StoreProcess row;
    char name[TASK_NAME_SIZE];
    GQueue threads;
    JitProcess *jit;
    bool starts_paused; /* by the program, or by --paused */

    cpu_set_t *first_affinity; /* before its threading runtime could pin threads; or NULL */
    bool quota_is_known;
    int64_t quota_millicpus;
    uint32_t exiting_thread_id; /* the thread that ended it, and when, in the result's time */
    int64_t exit_ns;

    AddressSpace *space; /* kernel sampler */
    uint64_t losses_seen;
    int64_t mappings_due_ns; /* before which a loss is no reason to read them again */

    int64_t counted_ns; /* agent: how much of the process's CPU clock is accounted for */
    int64_t last_seen_ns;
    int64_t missed_since_ns; /* when it was first found to be gone, or 0 */
    uint64_t channel_address;
    bool is_exiting;
} Process;

typedef struct {
    TaskId id;
    StoreThread row;
    char name[TASK_NAME_SIZE];
    char told_name[TASK_NAME_SIZE]; /* by its last record, which may be behind /proc */
    int64_t look_due_ns;            /* when /proc is next asked */
    Process *process;
    GList sibling_link;
    GArray *trail;
    Life life;
    Lane lane;        /* it stays empty unless switches are seen */
    bool has_changed; /* since its row was last put */
    bool was_sampled;
    bool has_exited; /* where whole CPUs are followed, it is seen to run a little longer */
    Load load;
    ThreadWaits *waits;
    RegionSeat *seat;       /* NULL unless it uses regions */
    const char *given_name; /* by the program, in place of `name`; or NULL */

    CodeLocation trapped_at; /* where a watchpoint last stopped it, and when */
    int64_t trapped_ns;

    CpuMeter meter; /* kernel sampler */

    int64_t clock_ns; /* agent: the thread's CPU clock, as last reported */
    int pacer;        /* the perf event that signals it, or -1 */
    bool is_paced;
    bool refuses_pacer;
} Thread;

void thread_close_pacer(Thread *thread);

typedef struct {
    Profile *profile;
    GHashTable *processes;
    GHashTable *threads;
    uint32_t processes_started;
    uint32_t threads_started;
    bool sees_switches;
    LaneCrowd crowd;
    /* Each is NULL unless its analysis is asked for. */
    Concurrency *concurrency;
    WaitLedger *waits;
    IoLedger *io;
    Regions *regions; /* the sources' own, or NULL */
} Tasks;

void tasks_init(Tasks *tasks, Profile *profile);
void tasks_deinit(Tasks *tasks);

/* Before the first task. */
void tasks_begin(Tasks *tasks, Analyses analyses, bool sees_switches);

Process *tasks_process(const Tasks *tasks, TaskId id);
Thread *tasks_thread(const Tasks *tasks, TaskId id);

/* Each first ends whatever had the id; `parent` may be that very process, or NULL. A name needs no
 * terminator if it fills TASK_NAME_SIZE. */
Process *tasks_start_process(Tasks *tasks, TaskId id, const Process *parent, const char *name,
                             int64_t time_ns);
Thread *tasks_start_thread(Tasks *tasks, Process *process, pid_t tid, uint32_t creator_id,
                           const char *name, int64_t time_ns);

/* In place of a PID namespace, for processes that are none. */
typedef enum {
    STAND_IN_INTERRUPTS = 1,
    STAND_IN_EXITED,
} StandInProcess;

/* A thread of such a process. It has id 0, lasts for the whole recording, and has no states. */
Thread *tasks_start_stand_in(Tasks *tasks, StandInProcess kind, const char *process_name,
                             const char *name);

/* A process takes the name of its first thread. */
void tasks_rename(Tasks *tasks, Thread *thread, const char *name);

/* A process ends with its last thread. */
void tasks_end_thread(Tasks *tasks, Thread *thread, int64_t time_ns);
void tasks_end_process(Tasks *tasks, Process *process, int64_t time_ns);

void tasks_set_state(Tasks *tasks, Thread *thread, LifeState state, int64_t time_ns);

/* As life_take_ready_clock, but a hold's share is left out. */
void tasks_take_ready_clock(Tasks *tasks, Thread *thread, int64_t clock_ns);

/* After the thread has begun or ended a wait, at a time of the result's. */
void tasks_update_load(Tasks *tasks, Thread *thread, int64_t result_ns);

/* Whether what the thread did at that time is kept. */
bool tasks_cover(const Tasks *tasks, const Thread *thread, int64_t time_ns);

/* The result is getting a row of the thread's at that time, which --region is to find. */
void tasks_place(Tasks *tasks, Thread *thread, int64_t time_ns);

/* These fill in what the thread knows: its id, its trail and the bin. */
void tasks_add_sample(Tasks *tasks, Thread *thread, Sample *sample);
void tasks_add_unsampled(Tasks *tasks, Thread *thread, int64_t time_ns, int64_t cpu_ns);

/* Puts what has changed into the profile's batch; `last` if the recording is over. */
void tasks_settle(Tasks *tasks, int64_t now_ns, bool last);
