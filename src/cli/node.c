#include "cli/cli.h"
#include "cli/commands.h"
#include "cluster/node/daemon.h"

int command_node(int argc, char **argv)
{
    (void)argv;
    if (argc == 1 && daemon_run())
        return EXIT_SUCCESS;
    return cli_wrong_call("monitor", "`dwell node` is the daemon that a job's ranks start.");
}
