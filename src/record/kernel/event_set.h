/* The kernel's events: of each kind, one for each CPU and each thread that is followed directly.
 * The threads and processes that those start inherit them. */
#pragma once

#include "record/kernel/probe.h"

typedef struct EventSet EventSet;

/* A period of 0 takes no samples, and records only tasks and their switches. */
EventSet *event_set_new(PerfRings *rings, int64_t period_ns, uint32_t stack_bytes,
                        bool with_kernel);
void event_set_free(EventSet *set);

/* Has the kernel follow the program's frame pointers at each sample, which lengthens the stall.
 * Only before anything is followed. */
void event_set_add_user_chains(EventSet *set);

/* Takes `probe`. Its PERF_SAMPLE_CALLCHAIN asks for the kernel's frames, and is cleared where the
 * kernel may not be seen. */
void event_set_add_probe(EventSet *set, Probe *probe);
const GPtrArray *event_set_probes(const EventSet *set);

/* For probes whose events another opens: it prepares each probe, is told of each target that the
 * set has begun to follow, and claims each event's samples for its probe. */
typedef void EventFollower(void *context, const PerfTarget *target);
void event_set_prepare_probe(EventSet *set, Probe *probe);
void event_set_tell(EventSet *set, EventFollower *follower, void *context);
bool event_set_claim(EventSet *set, Probe *probe, int fd);

/* The probe that an event's records are for; NULL for the main event's. */
Probe *event_set_probe(const EventSet *set, uint64_t event_id);

/* Starts at once or, with `from_exec`, when the thread next calls exec. Returns 0 or the error.
 * The limit on open files does not limit how many threads can be followed. */
int event_set_follow(EventSet *set, pid_t tid, bool from_exec);

/* Follows, from now on, all that runs on each CPU that is online, or only the tasks of the control
 * group whose folder is open as `cgroup` (else -1). Returns 0 or the error. */
int event_set_follow_machine(EventSet *set, int cgroup);

/* Whether the main event's samples start with a call chain. */
bool event_set_has_call_chains(const EventSet *set);

/* How many records found no room in the rings; 0 where the kernel does not say. A ring tells of
 * its losses too, but only once another record fits. */
uint64_t event_set_lost(const EventSet *set);
