#include "agent/jvmti/sources.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ROOT_LIMIT = 64,
    ENTRY_LIMIT = 256,
    LEVELS_TO_PROJECT = 4, /* from Gradle's build/classes/java/main */
};

static const char *const layouts[] = {
    "src/main/java", "src/main/kotlin", "src/main/scala", "src/main/groovy", "src/test/java", "src",
};

static char *roots[ROOT_LIMIT];
static size_t root_count;

static void add_root(const char *folder)
{
    struct stat status;
    if (root_count == ROOT_LIMIT || stat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
        return;
    for (size_t i = 0; i < root_count; i++) {
        if (strcmp(roots[i], folder) == 0)
            return;
    }
    roots[root_count] = strdup(folder);
    root_count += roots[root_count] != NULL;
}

/* Returns whether the folder is a project's. */
static bool add_project(const char *folder)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/src", folder) >= PATH_MAX || access(path, X_OK) != 0)
        return false;
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        if (snprintf(path, sizeof path, "%s/%s", folder, layouts[i]) < PATH_MAX)
            add_root(path);
    }
    return true;
}

/* Only the nearest project can be the one that built it. */
static void add_entry(const char *entry, int levels)
{
    char path[PATH_MAX];
    if (!realpath(entry, path))
        return;
    add_root(path);
    for (char *slash; !add_project(path) && levels-- > 0 && (slash = strrchr(path, '/'));)
        *slash = '\0';
}

/* `java Foo.java` runs the compiler's launcher, whose first argument is the file. */
static void add_launched_file(const char *command)
{
    static const char launcher[] = "jdk.compiler/com.sun.tools.javac.launcher.";
    if (!command || strncmp(command, launcher, strlen(launcher)) != 0)
        return;
    const char *file = strchr(command, ' ');
    const char *end = file ? strstr(file, ".java") : NULL;
    const char *slash = end ? memrchr(file, '/', (size_t)(end - file)) : NULL;
    char *folder = slash ? strndup(file + 1, (size_t)(slash - file)) : NULL;
    if (folder)
        add_entry(folder, LEVELS_TO_PROJECT);
    free(folder);
}

void sources_start(const char *class_path, const char *command)
{
    add_launched_file(command);
    char *entries = class_path ? strdup(class_path) : NULL;
    char *rest = entries;
    for (int i = 0; rest && i < ENTRY_LIMIT; i++)
        add_entry(strsep(&rest, ":"), LEVELS_TO_PROJECT);
    free(entries);
    add_entry(".", 0);
}

char *sources_find(const char *class_signature, const char *base_name)
{
    const char *package = class_signature + 1;
    const char *slash = strrchr(package, '/');
    int package_length = slash ? (int)(slash + 1 - package) : 0;
    char *relative = NULL;
    if (asprintf(&relative, "%.*s%s", package_length, package, base_name) < 0)
        return NULL;

    /* The name is whatever the class file says, and the result will hold the file. */
    for (size_t i = 0; i < root_count && !strchr(base_name, '/'); i++) {
        char *whole = NULL;
        if (asprintf(&whole, "%s/%s", roots[i], relative) < 0)
            break;
        if (access(whole, R_OK) == 0) {
            free(relative);
            return whole;
        }
        free(whole);
    }
    return relative;
}
