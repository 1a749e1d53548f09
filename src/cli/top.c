#include "cli/cli.h"
#include "cli/commands.h"

int command_top(G_GNUC_UNUSED int argc, G_GNUC_UNUSED char **argv)
{
    return cli_fail("not written yet.");
}
