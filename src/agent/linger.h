/* Keeps a node's last rank from ending before the node's result is finished. */
#pragma once

/* The last thing that a process does. It returns at once unless the process is a daemon's rank. */
void linger_before_exit(int status);
