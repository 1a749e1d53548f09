/* What a job's daemons are to do. It travels to them in the ranks' environment. */
#pragma once

#include "record/recording.h"

typedef struct {
    RecordingOptions options; /* without a command or an output */
    char *folder;
    char *invitation; /* empty if there is no front end */
} Orders;

/* A value for JOB_VARIABLE. Ranks share a daemon only if their `id` is the same. */
char *orders_write(uint64_t id, const RecordingOptions *options, const char *folder,
                   const char *invitation, GError **error);

/* Undoes that. `orders` starts out zeroed. */
bool orders_read(const char *text, Orders *orders, GError **error);

void orders_clear(Orders *orders);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Orders, orders_clear)
