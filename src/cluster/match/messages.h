/* Pairs sends with their receives, in whatever order the two are read. */
#pragma once

#include "cluster/match/pending.h"
#include "cluster/match/side.h"

typedef struct Messages Messages;
typedef void MessageVisitor(const Side *send, const Side *receive, int32_t tag, void *context);

/* It keeps at most `limit` messages in flight. */
Messages *messages_new(size_t limit, MessageVisitor *visit, void *context);

/* For a step that sends, receives or probes. `may_follow` says whether a step of the peer's can
 * still come. */
void messages_take(Messages *messages, uint32_t world, const StoreMpiStep *step, const Side *side,
                   bool may_follow);

/* Frees it, and returns how many sends and receives stayed alone. */
int64_t messages_finish(Messages *messages);
