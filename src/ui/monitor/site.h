/* What the front end serves: the live page, its data, and /metrics. */
#pragma once

#include "cluster/front/board.h"
#include "ui/server/server.h"

typedef struct {
    const char *address;
    uint16_t port;
    const char *token_path; /* NULL, or the file with the token for /metrics, made if need be */
    char *const *command;
    int64_t patience_ns;
} SitePlan;

typedef struct Site Site;

Site *site_start(const SitePlan *plan, Board *board, GError **error);
const Server *site_server(const Site *site);

/* False in a build without the viewer, which serves all the rest. */
bool site_has_page(void);

void site_end_job(Site *site, int exit_status);

/* Gives a page that is open a moment to hear of the result, which may be NULL, and frees all. */
void site_stop(Site *site, const char *result_path);
