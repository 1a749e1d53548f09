#include <errno.h>
#include <locale.h>
#include <unistd.h>

#include "cli/analyses.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/request.h"
#include "debug/extension.h"
#include "debug/recorder.h"
#include "debug/wrapper.h"
#include "record/child.h"

/* The options have no places, since sort_words hands their words on as they are. */
static Syntax own_syntax(const char *of_frequency)
{
    const Option entries[] = {
        {"output", 'o', .purpose = "The result of the latest run (default: PROGRAM.N.dwell)",
         "FILE"},
        {"frequency", 'F', .purpose = of_frequency, "HZ"},
        {"analysis", 'a', .purpose = "Any of the analyses below, with commas", "LIST",
         &debug_analysis_choices},
        {"sampler", .purpose = "One of the samplers below (default: auto)", "NAME",
         &sampler_choices_but_ptrace},
        {"source-map", .purpose = "Find source that was built in OLD under NEW", "OLD=NEW"},
        {"no-runtime-support", .purpose = "Switch nothing on in Java, .NET, Node.js or Python"},
        {"extension", .purpose = "Only print the file to `source` in your own GDB"},
        CLI_HELP(NULL),
        {0},
    };
    Syntax syntax = {
        .operands = "[GDB OPTION...] [-- COMMAND...]",
        .takes = TAKES_FILES | TAKES_COMMAND_AFTER_SEPARATOR,
        .summary =
            "Runs GDB with commands that profile the program between its stops, and that stop it\n"
            "when a call takes too long. In GDB, `help dwell` lists them.",
        .notes = "All other options are GDB's, such as -ex, -x, -batch and -p.",
    };
    syntax_add(&syntax, entries);
    return syntax;
}

typedef struct {
    GPtrArray *own; /* the command's name, and the options of the recording */
    GPtrArray *for_gdb;
    char **command; /* or NULL */
    bool wants_help, wants_extension;
} Words;

static void words_clear(Words *words)
{
    g_ptr_array_unref(words->own);
    g_ptr_array_unref(words->for_gdb);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Words, words_clear)

/* GDB's long options take one dash, so no parser of ours could pass them by. */
static Words sort_words(const Syntax *syntax, char **argv)
{
    Words words = {g_ptr_array_new(), g_ptr_array_new()};
    g_ptr_array_add(words.own, *argv++);
    for (; *argv && !words.command; argv++) {
        const Option *own = syntax_find(syntax, *argv);
        if (g_str_equal(*argv, "--") || g_str_equal(*argv, "--args")) {
            words.command = argv + 1;
        } else if (g_str_equal(*argv, "-h") || g_str_equal(*argv, "--help")) {
            words.wants_help = true;
        } else if (g_str_equal(*argv, "--extension")) {
            words.wants_extension = true;
        } else if (!own) {
            g_ptr_array_add(words.for_gdb, *argv);
        } else {
            g_ptr_array_add(words.own, *argv);
            if (own->value && !strchr(*argv, '=') && argv[1])
                g_ptr_array_add(words.own, *++argv);
        }
    }
    return words;
}

static bool parse_request(Request *request, int argc, char **argv)
{
    int status = 0;
    return request_parse(request, &(RequestHelp){0}, argc, argv, &status);
}

static bool check_words(const Words *words)
{
    g_autoptr(GPtrArray) argv = g_ptr_array_copy(words->own, NULL, NULL);
    g_ptr_array_add(argv, NULL);
    g_auto(Request) request = {0};
    if (!parse_request(&request, (int)words->own->len, (char **)argv->pdata))
        return false;
    Analyses analyses = request.options.analyses;
    if (analyses.calls || analyses.heap || analyses.hardware || analyses.mpi)
        cli_wrong_call("debug",
                       "in the debugger, -a takes only threading, io and regions: the others would "
                       "count on after `dwell stop`. Use dwell run for them.");
    else if (words->wants_extension && words->for_gdb->len > 0)
        cli_wrong_call("debug", "%s is no option of the recording.",
                       (char *)words->for_gdb->pdata[0]);
    else
        return true;
    return false;
}

static char *options_command(const GPtrArray *own)
{
    GString *command = g_string_new("dwell options");
    for (guint i = 1; i < own->len; i++) {
        g_autofree char *quoted = g_shell_quote(own->pdata[i]);
        g_string_append_printf(command, " %s", quoted);
    }
    return g_string_free(command, false);
}

/* In the C locale, a container's usual one, GDB's Python takes no text but ASCII. */
static bool needs_utf8(char **argv, const char *extension)
{
    g_autofree char *line = g_strjoinv(" ", argv);
    g_autofree char *folder = g_get_current_dir();
    return g_str_equal(setlocale(LC_CTYPE, NULL), "C") &&
           !(g_str_is_ascii(line) && g_str_is_ascii(folder) && g_str_is_ascii(extension));
}

/* The program keeps the locale that it would have had. */
static void give_gdb_utf8(GStrvBuilder *builder)
{
    const char *before = g_getenv("LC_ALL");
    g_autofree char *restore =
        g_strconcat(before && *before ? "set" : "unset", " environment LC_ALL ", before, NULL);
    g_strv_builder_add_many(builder, "-iex", g_strchomp(restore), NULL);
    g_setenv("LC_ALL", "C.UTF-8", true);
}

/* Returns only if it cannot. */
static int become_gdb(const Words *words, const char *extension, bool in_utf8)
{
    g_autofree char *load = g_strconcat("source ", extension, NULL);
    g_autofree char *options = options_command(words->own);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "gdb", "-q", "-iex", load, NULL);
    if (in_utf8)
        give_gdb_utf8(builder);
    if (words->own->len > 1)
        g_strv_builder_add_many(builder, "-iex", options, NULL);
    for (guint i = 0; i < words->for_gdb->len; i++)
        g_strv_builder_add(builder, words->for_gdb->pdata[i]);
    if (words->command && *words->command) {
        g_strv_builder_add(builder, "--args");
        g_strv_builder_addv(builder, (const char **)words->command);
    }
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    execvp(argv[0], argv);
    g_autoptr(GError) error = NULL;
    child_explain_failure(argv[0], errno, &error);
    g_autofree char *message =
        g_strconcat(error->message, "\nInstall GDB with Python, as by: apt install gdb", NULL);
    return cli_fail(message);
}

int command_debug(G_GNUC_UNUSED int argc, char **argv)
{
    g_autofree char *of_frequency = request_describe_frequency(RECORDING_DEFAULT_FREQUENCY);
    g_auto(Syntax) syntax = own_syntax(of_frequency);
    g_auto(Words) words = sort_words(&syntax, argv);
    if (words.wants_help)
        return cli_help(&syntax, "debug");
    if (!check_words(&words))
        return EXIT_WRONG_CALL;
    g_autoptr(GError) error = NULL;
    g_autofree char *extension = extension_find(&error);
    if (!extension)
        return cli_fail(error->message);
    g_autofree char *line = g_strconcat(extension, "\n", NULL);
    return words.wants_extension ? cli_print(line)
                                 : become_gdb(&words, extension, needs_utf8(argv, extension));
}

/* The next two are run by the extension, with the ticket's file as their first argument. */

int command_debug_recorder(int argc, char **argv)
{
    if (argc < 3)
        return cli_wrong_call("debug", "%s is only for the extension to run.", argv[0]);
    const char *ticket_path = argv[1];
    argv[1] = "debug";
    g_auto(Request) request = {0};
    if (!parse_request(&request, argc - 1, argv + 1))
        return EXIT_WRONG_CALL;
    if (!request.options.command && !request.options.pid)
        return cli_wrong_call("debug", "%s takes a command or -p PID.", argv[0]);
    recorder_serve(&request.options, ticket_path);
    return EXIT_SUCCESS;
}

int command_debug_wrapper(int argc, char **argv)
{
    if (argc < 3)
        return cli_wrong_call("debug", "%s is only for GDB to run.", argv[0]);
    g_autoptr(GError) error = NULL;
    wrapper_exec(argv[1], argv + 2, &error);
    cli_fail(error->message);
    return recording_failure_status(error);
}
