/* What the ptrace sampler tells the user: what it sampled, at what cost, and what it left alone. */
#pragma once

#include "record/ptrace/census.h"

enum {
    TOLL_STOPS_KEPT = 255,
};

typedef struct {
    int64_t sampled_ns; /* the CPU time of its samples */
    uint64_t stops;
    uint64_t unmended;
    int64_t latest_ns[TOLL_STOPS_KEPT]; /* how long each took */
} Toll;

void toll_add(Toll *toll, int64_t stop_ns, Mending mending);

/* Puts it all in the profile, in place of what was told before. */
void verdicts_tell(const Census *census, const Toll *toll);

/* For -p: why the kernel refuses with the error `cause`; and whether the process is sampled. */
void verdicts_explain_refusal(pid_t pid, int cause, GError **error);
bool verdicts_check_attach(const Census *census, pid_t pid, GError **error);
