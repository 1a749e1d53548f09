/* Lists routines as they turn hot, within a budget, so that little is left to do at the end. */
#pragma once

#include "record/code/heat.h"
#include "store/code_writer.h"

typedef struct Lister Lister;

/* `namer` must outlive it, and be of the same thread. */
Lister *lister_new(Namer *namer);
void lister_free(Lister *lister);

/* Pushes to `listings` a StoreListing for each routine that is now due. */
void lister_take(Lister *lister, const HeatNews *news, GAsyncQueue *listings);
