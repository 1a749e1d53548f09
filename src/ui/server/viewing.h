/* `dwell view`: serves a result's page, leads the user there, and ends at Ctrl-C. */
#pragma once

#include "analysis/filter.h"
#include "ui/server/server.h"

typedef struct {
    const char *address;
    uint16_t port; /* 0 for a free one */
    bool opens_browser;
} ViewingOptions;

/* Prints the address on stdout, and the rest on stderr. */
bool viewing_run(const char *path, const Filter *filter, const ViewingOptions *options,
                 GError **error);

/* Starts the browser, if that is wanted, and says on stderr how to get there from elsewhere. */
void viewing_show_the_way(const Server *server, const ViewingOptions *options);
