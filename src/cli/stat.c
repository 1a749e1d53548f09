#include "cli/cli.h"
#include "cli/commands.h"

int command_stat(int argc G_GNUC_UNUSED, char **argv G_GNUC_UNUSED)
{
    return EXIT_FAILURE;
}
