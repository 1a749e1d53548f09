#include "cluster/merge/merge.h"

#include "cli/cli.h"
#include "cli/commands.h"
#include "output/summary/summary.h"

#define SUMMARY                                                                                    \
    "Makes one result of those that the nodes of an MPI job kept, and sums it up:\n\n"             \
    "  srun dwell run -a mpi -o parts ./app\n"                                                     \
    "  dwell merge parts"

static void remark(const char *text)
{
    cli_fail(text);
}

static char *merge_operands(char **operands, const MergeOptions *options, GError **error)
{
    g_autoptr(GStrvBuilder) files = g_strv_builder_new();
    for (char **operand = operands; *operand; operand++) {
        if (!g_file_test(*operand, G_FILE_TEST_EXISTS)) {
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "there is no file or folder %s.",
                        *operand);
            return NULL;
        }
        if (!g_file_test(*operand, G_FILE_TEST_IS_DIR)) {
            g_strv_builder_add(files, *operand);
            continue;
        }
        g_auto(GStrv) inside = merge_list_parts(*operand, error);
        if (!inside)
            return NULL;
        g_strv_builder_addv(files, (const char **)inside);
    }
    g_auto(GStrv) parts = g_strv_builder_end(files);
    return merge_results(parts, options, error);
}

static bool parse_job(const char *text, int *job)
{
    gint64 number = MERGE_ALL_JOBS;
    bool good =
        g_str_equal(text, "all") || g_ascii_string_to_signed(text, 10, 1, G_MAXINT, &number, NULL);
    *job = (int)number;
    return good;
}

int command_merge(int argc, char **argv)
{
    g_autofree char *output = NULL;
    g_autofree char *job = NULL;
    g_auto(GStrv) operands = NULL;
    gboolean quiet = false;
    const Option entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The result (default: PROGRAM.N.dwell)",
         "FILE"},
        {"job", 0, 0, G_OPTION_ARG_FILENAME, &job, "Which job, if the results are of several",
         "N|all"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Print no summary", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &operands},
        {0},
    };
    g_auto(Syntax) syntax = {
        .operands = "DIR|FILE...",
        .takes = TAKES_RESULTS,
        .summary = SUMMARY,
    };
    syntax_add(&syntax, entries);
    int status;
    if (!cli_parse(&syntax, &argc, &argv, &status))
        return status;
    MergeOptions options = {output, .exit_status = STORE_UNKNOWN, .remark = remark};
    if (!operands)
        return cli_wrong_call(
            "merge", "merge takes the folder that has the nodes' results, or their files.");
    if (job && !parse_job(job, &options.job))
        return cli_wrong_call("merge", "--job takes a number from 1, or all, not '%s'.", job);

    g_autoptr(GError) error = NULL;
    g_autofree char *path = merge_operands(operands, &options, &error);
    if (!path || (!quiet && !output_summary_of_file(path, stdout, &error)))
        return cli_fail(error->message);
    return EXIT_SUCCESS;
}
