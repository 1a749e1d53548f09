#include "agent/usher/forwarding.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/usher/mca_files.h"
#include "wire/preload.h"

#define WITH_COMMAS JOB_USHER_VARIABLE "," JOB_VARIABLE
#define OPEN_MPI_LIST "mca_base_env_list"
#define OWN_DESCRIPTORS "/proc/self/fd/"

/* The most words that stand for one of the user's. */
enum {
    MOST_WORDS = 5,
};

/* The launcher's new arguments. Nothing is freed, since exec follows any allocation. */
typedef struct {
    char **next;
    bool has_changed;
} Words;

static bool is(const char *word, const char *text)
{
    return word && strcmp(word, text) == 0;
}

static void keep(Words *words, char *word)
{
    *words->next++ = word;
}

static void add(Words *words, char *word)
{
    keep(words, word);
    words->has_changed = true;
}

static char *with_names(Words *words, char *list, const char *separator)
{
    char *longer = NULL;
    if (strstr(list, JOB_VARIABLE) || asprintf(&longer, "%s%s" JOB_USHER_VARIABLE "%s" JOB_VARIABLE,
                                               list, separator, separator) < 0)
        return list;
    words->has_changed = true;
    return longer;
}

static bool is_among(const char *word, const char *const *texts)
{
    while (*texts && !is(word, *texts))
        texts++;
    return *texts != NULL;
}

/* Whether it belongs to one of the options whose values may well be a command's name. */
static bool is_value(char **word, char **given)
{
    static const char *const take_one[] = {
        "-launcher", "-launcher-exec", "-bootstrap", "-bootstrap-exec", "-J", "--job-name",
        "-p",        "--partition",    "-A",         "--account",       "-q", "--qos",
        NULL};
    static const char *const take_two[] = {"--mca", "-mca", "--prtemca", "-genv", "-env", NULL};
    return is_among(word[-1], take_one) ||
           (word - given > 2 && is_among(word[-2], take_two) && !strchr(word[-1], '='));
}

/* What follows is the program's. Without the launcher's table of options, that is a guess. */
static bool names_program(char **word, char **given)
{
    if (word == given || is_value(word, given))
        return false;
    char buffer[PATH_MAX];
    struct stat file;
    const char *path = preload_search_path(*word, buffer);
    return is(*word, "--") || (**word != '-' && stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
                               access(path, X_OK) == 0);
}

/* Each line of an application file has its own options. Returns the path of an amended copy. */
static char *amend_application_file(Words *words, char *path)
{
    FILE *file = strstr(path, OWN_DESCRIPTORS) == path ? NULL : fopen(path, "re");
    int copy = file ? memfd_create("applications", 0) : -1;
    char *copy_path = NULL;
    if (copy < 0 || asprintf(&copy_path, OWN_DESCRIPTORS "%d", copy) < 0)
        return path;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, file) > 0;) {
        const char *start = line + strspn(line, " \t\r\n");
        if (*start && *start != '#' && strstr(start, "//") != start)
            dprintf(copy, "-x " JOB_VARIABLE " -x " JOB_USHER_VARIABLE " %s", start);
    }
    words->has_changed = true;
    return copy_path;
}

/* Open MPI refuses -x beside a list, and wants it for each program of a job. */
static void amend_open_mpi(Words *words, const char *path, char **given)
{
    mca_files_export(path, OPEN_MPI_LIST);
    mca_files_export(path, OPEN_MPI_LIST "_delimiter");
    const char *separator = getenv("OMPI_MCA_" OPEN_MPI_LIST "_delimiter") ?: ";";
    char *list = getenv("OMPI_MCA_" OPEN_MPI_LIST);
    bool has_list = list != NULL;
    for (char **word = given; *word; word++)
        has_list |= is(*word, OPEN_MPI_LIST);
    if (list && with_names(words, list, separator) != list)
        setenv("OMPI_MCA_" OPEN_MPI_LIST, with_names(words, list, separator), true);
    bool in_program = false;
    for (char **word = given; *word; word++) {
        const char *before = word > given ? word[-1] : NULL;
        if (is(before, OPEN_MPI_LIST))
            keep(words, with_names(words, *word, separator));
        else if (!in_program && !has_list && (is(before, "--app") || is(before, "-app")))
            keep(words, amend_application_file(words, *word));
        else
            keep(words, *word);
        in_program |= names_program(word, given);
        if (has_list || !(word == given || is(*word, ":")) ||
            (is(word[1], "-x") && is(word[2], JOB_VARIABLE)))
            continue;
        add(words, "-x");
        add(words, JOB_VARIABLE);
        add(words, "-x");
        add(words, JOB_USHER_VARIABLE);
    }
}

/* Hydra 4.0 does not find the last of its variables when a list names it. */
static void put_first(const char *prefix)
{
    for (char **entry = environ; *entry; entry++) {
        char *found = *entry;
        if (strncmp(found, prefix, strlen(prefix)) != 0)
            continue;
        memmove(environ + 1, environ, (size_t)(entry - environ) * sizeof *entry);
        environ[0] = found;
    }
}

static void amend_hydra(Words *words, char **given)
{
    keep(words, *given);
    bool in_program = false;
    for (char **word = given + 1; *word; word++) {
        in_program = !is(*word, ":") && (in_program || names_program(word, given));
        if (!in_program && (is(*word, "-genvnone") || is(*word, "-envnone"))) {
            add(words, is(*word, "-genvnone") ? "-genvlist" : "-envlist");
            add(words, WITH_COMMAS);
        } else if (!in_program && (is(word[-1], "-genvlist") || is(word[-1], "-envlist"))) {
            keep(words, with_names(words, *word, ","));
        } else {
            keep(words, *word);
        }
    }
    if (words->has_changed) {
        put_first(JOB_USHER_VARIABLE "=");
        put_first(JOB_VARIABLE "=");
    }
}

/* `value` is the end of `word` that says what Slurm is to export. */
static char *amend_export(Words *words, char *word, const char *value)
{
    if (strcasecmp(value, "ALL") == 0 || strncasecmp(value, "ALL,", strlen("ALL,")) == 0)
        return word;
    if (strcasecmp(value, "NONE") != 0)
        return with_names(words, word, ",");
    words->has_changed = true;
    return value == word ? WITH_COMMAS : "--export=" WITH_COMMAS;
}

static void amend_slurm(Words *words, char **given)
{
    char *exported = getenv("SLURM_EXPORT_ENV");
    if (exported && amend_export(words, exported, exported) != exported)
        setenv("SLURM_EXPORT_ENV", amend_export(words, exported, exported), true);
    keep(words, *given);
    bool in_program = false;
    for (char **word = given + 1; *word; word++) {
        in_program = !is(*word, ":") && (in_program || names_program(word, given));
        if (!in_program && is(word[-1], "--export"))
            keep(words, amend_export(words, *word, *word));
        else if (!in_program && strncmp(*word, "--export=", strlen("--export=")) == 0)
            keep(words, amend_export(words, *word, *word + strlen("--export=")));
        else
            keep(words, *word);
    }
}

void forwarding_ensure(JobHelper launcher, const char *path, char **arguments)
{
    size_t count = 0;
    while (arguments[count])
        count++;
    char *amended[MOST_WORDS * count + 1];
    Words words = {.next = amended};
    if (count < 2)
        return;
    if (launcher == JOB_OPEN_MPI_LAUNCHER)
        amend_open_mpi(&words, path, arguments);
    else if (launcher == JOB_HYDRA_LAUNCHER)
        amend_hydra(&words, arguments);
    else if (launcher == JOB_SLURM_LAUNCHER)
        amend_slurm(&words, arguments);
    keep(&words, NULL);
    if (words.has_changed)
        execv(path, amended);
}
