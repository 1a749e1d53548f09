#include "cli/manual/overview.h"

static const Choice statuses[] = {
    {"0, 1, 2", "Success, a failure, a wrong call. But `run`, `top`, `monitor` and `stat` give the "
                "status of the command that they start, or 128 plus its signal, or one of the "
                "following; and `debug` gives GDB's."},
    {"125", "Dwell itself failed, or was called wrongly."},
    {"126, 127", "The command cannot be executed, or was not found."},
    {0},
};

static const Choice variables[] = {
    {"DEBUGINFOD_URLS", "The servers from which missing debug files are fetched."},
    {"BROWSER", "The program that opens the page of `dwell view`."},
    {"COLUMNS", "The width of a report that does not go to a terminal."},
    {"NO_COLOR", "Turns colour off."},
    {0},
};

const Overview overview = {
    .purpose = "Show where a program's time goes",
    .synopsis = "`dwell` COMMAND [OPTION...]\n\n`dwell help` [COMMAND]\n\n`dwell --version`",
    .description =
        "Dwell shows what a program computes, what it waits for and who holds it up, down to the\n"
        "call stack and the source line. It needs no root and no recompiling; build with `-g` to\n"
        "get lines and inlined functions.\n\n"
        "`dwell run` records a program, prints a summary, and leaves a result, PROGRAM.N.dwell.\n"
        "That is one SQLite file with its own names, lines and hot source, so it also opens on\n"
        "another machine. Given no file, the commands that show a result take the newest one in\n"
        "the current folder.",
    .examples = "What is hot?\n\n"
                "  dwell run ./app\n"
                "  dwell view\n\n"
                "Why is it waiting?\n\n"
                "  dwell run -a threading,io ./app\n"
                "  dwell report --view locks\n\n"
                "Who allocates?\n\n"
                "  dwell run -a heap ./app\n"
                "  dwell report --view heap\n\n"
                "Which rank is late?\n\n"
                "  dwell monitor -- mpirun -n 64 ./app\n"
                "  dwell report --view mpi-delays",
    .see_also = "`perf`(1), `gprof`(1), `perf_event_open`(2)\n\n"
                "The full manual begins at README.md, in share/doc/dwell under Dwell's prefix.",
    .statuses = {"Exit status", .more = statuses},
    .variables = {"Environment", .more = variables},
};
