/* Keeps a node's last rank from ending before the node's result is finished. */
#pragma once

/* The last thing that a process does. A daemon's rank ends in it; any other returns at once. */
void linger_before_exit(int status);
