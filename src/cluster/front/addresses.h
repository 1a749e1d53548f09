/* Where the hub listens for other machines. */
#pragma once

#include <glib.h>

/* The ZeroMQ endpoints that `place` stands for, other than loopback. It is "all", an interface or
 * an address, and may end in ":PORT". NULL stands for none. */
char **addresses_of_place(const char *place, GError **error);
