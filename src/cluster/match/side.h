/* One rank's share in a message or a collective. */
#pragma once

#include "cluster/merge/part.h"

typedef struct Call Call; /* see waits.h */

/* A member of an intercommunicator's collective needs only the other group. */
typedef enum {
    SIDE_ONLY_GROUP,
    SIDE_FIRST_GROUP,
    SIDE_SECOND_GROUP,
    SIDE_GROUPS,
} SideGroup;

/* Its times are on the parts' common clock, and its ids are its part's own. */
typedef struct {
    const MergePart *part; /* NULL until a step has told of it */
    int64_t posted_ns;
    int64_t end_ns; /* of the call that ended it, if one has */
    int64_t bytes;
    Call *call; /* that call, while it may yet turn out to have waited; or NULL */
    int32_t rank;
    uint32_t thread_id;
    uint32_t posted_site_id;
    uint32_t site_id;
    SideGroup group;
} Side;

static inline const StoreMpiSite *side_posted_site(const Side *side)
{
    return &side->part->result->mpi_sites[side->posted_site_id];
}
