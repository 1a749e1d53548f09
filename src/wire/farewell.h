/* How a rank that is about to end takes leave of its node's daemon.
 *
 * It connects, sends its exit status as an int32_t, and waits for the daemon to hang up. The daemon
 * holds only the last rank, until the result is finished: Slurm kills all that outlives the ranks.
 */
#pragma once

#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Each rank has its own, so the rank's children find nobody there. `cookie` is the ticket's. */
static inline struct sockaddr_un farewell_address(uint64_t cookie, int32_t pid)
{
    struct sockaddr_un address = {AF_UNIX, "\0dwell-farewell-"};
    char *digit = address.sun_path + 1 + strlen(address.sun_path + 1);
    for (uint64_t rest = cookie + (uint64_t)pid; rest != 0; rest >>= 4)
        *digit++ = "0123456789abcdef"[rest & 0xf];
    return address;
}
