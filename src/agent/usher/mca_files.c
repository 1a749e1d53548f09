#include "agent/usher/mca_files.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

/* The value, if the line is "NAME = VALUE". */
static char *value_in(char *line, const char *name)
{
    char *at = line + strspn(line, BLANKS);
    if (strncmp(at, name, strlen(name)) != 0)
        return NULL;
    at += strlen(name) + strspn(at + strlen(name), BLANKS);
    if (*at != '=')
        return NULL;
    for (char *end = strchr(at, '\0'); isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return at + 1 + strspn(at + 1, BLANKS);
}

/* The first file that has it counts, and in that the last line. */
static void export_from(const char *folder, const char *file_name, const char *name)
{
    char path[PATH_MAX], variable[NAME_MAX];
    snprintf(variable, sizeof variable, "OMPI_MCA_%s", name);
    if (!folder || getenv(variable) ||
        snprintf(path, sizeof path, "%s%s", folder, file_name) >= PATH_MAX)
        return;
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, file) > 0;) {
        const char *value = value_in(line, name);
        if (value && *value)
            setenv(variable, value, 1);
    }
    free(line);
    fclose(file);
}

static void export_from_installation(const char *launcher, const char *name)
{
    char prefix[PATH_MAX];
    if (!realpath(launcher, prefix))
        return;
    for (int i = 0; i < 2 && strchr(prefix, '/'); i++)
        *strrchr(prefix, '/') = '\0';
    export_from(getenv("OPAL_SYSCONFDIR"), "/openmpi-mca-params.conf", name);
    export_from(prefix, "/etc/openmpi-mca-params.conf", name);
    if (strcmp(prefix, "/usr") == 0)
        export_from("/etc/openmpi", "/openmpi-mca-params.conf", name);
}

void mca_files_export(const char *path, const char *name)
{
    const char *chosen = getenv("OMPI_MCA_mca_base_param_files");
    if (!chosen) {
        export_from(getenv("HOME"), "/.openmpi/mca-params.conf", name);
        export_from_installation(path, name);
        return;
    }
    for (char *rest = strdupa(chosen); rest;)
        export_from("", strsep(&rest, ",:"), name);
}
