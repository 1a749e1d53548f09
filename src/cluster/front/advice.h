/* What the user is told when nodes are out of the front end's reach. The caller frees each text. */
#pragma once

#include "cluster/front/roll.h"

typedef enum {
    ADVICE_HINT,
    ADVICE_WARNING, /* something is missing from what is shown */
} AdviceKind;

/* Set the first three, and zero the rest. */
typedef struct {
    const char *folder;
    bool is_listening; /* to other machines */
    int64_t launch_ns;

    int64_t heard_ranks, new_rank_ns;
    int64_t in_folder_since_ns;
    bool has_told_of_silence, has_told_of_folder, has_told_of_missing;
} Advisor;

/* Call it often while the job runs. It says each thing once, and mostly returns NULL. */
char *advice_while_running(Advisor *advisor, const Roll *roll, int64_t now_ns, AdviceKind *kind);

/* For a job whose folder has stayed empty. */
char *advice_on_no_result(const Advisor *advisor, const Roll *roll, const char *launcher,
                          int status);

/* For one whose folder has so many results. NULL if no node is known to lack one. */
char *advice_on_absent_results(const Advisor *advisor, const Roll *roll, int64_t results);
