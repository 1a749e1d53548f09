/* Keeps a runtime's files out of the way, so that the program's own get their usual numbers. */
#pragma once

/* Returns the descriptor that stands for `fd` from now on. A moved one is closed at exec. */
int envoy_move_up(int fd);

/* Best before there are threads: then a larger table takes the kernel many milliseconds. */
void envoy_make_room_above(void);
