/* `dpkg -S` reads every package's list of files for each question. Here the lists whose names are
 * most like the file's are read first, and none is read twice in the life of the process. */
#include "symbols/package.h"

#include "symbols/debug_search.h"

#include <string.h>
#include <sys/stat.h>

#define LIST_SUFFIX ".list"

typedef struct {
    GPtrArray *unread;  /* package names */
    GHashTable *owners; /* path without /usr -> package name */
    GStringChunk *strings;
} Database;

static GMutex lock;
static GHashTable *databases; /* "device:inode" of the folder of lists -> Database */

/* With a merged /usr, a package may list /lib/x for what programs see as /usr/lib/x. */
static const char *without_usr(const char *path)
{
    return g_str_has_prefix(path, "/usr/") ? path + strlen("/usr") : path;
}

/* Most of what packages install is data, which is not worth remembering. */
static bool may_be_packaged_code(const char *path)
{
    static const char *const folders[] = {"/lib", "/bin/", "/sbin/", "/opt/", "/games/"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (strncmp(path, folders[i], strlen(folders[i])) == 0)
            return !g_str_has_suffix(path, ".py") && !g_str_has_suffix(path, ".h");
    return false;
}

static Database *new_database(const char *folder)
{
    Database *database = g_new(Database, 1);
    *database = (Database){g_ptr_array_new(), g_hash_table_new(g_str_hash, g_str_equal),
                           g_string_chunk_new(64 << 10)};
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; entries && (name = g_dir_read_name(entries));) {
        gssize length = (gssize)strlen(name) - (gssize)strlen(LIST_SUFFIX);
        if (g_str_has_suffix(name, LIST_SUFFIX))
            g_ptr_array_add(database->unread,
                            g_string_chunk_insert_len(database->strings, name, length));
    }
    return database;
}

/* Each process of a container has a root of its own name, so the folder's identity is the key. */
static Database *find_database(const char *folder)
{
    struct stat status;
    if (stat(folder, &status) != 0)
        return NULL;
    if (!databases)
        databases = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *key =
        g_strdup_printf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    Database *database = g_hash_table_lookup(databases, key);
    if (!database) {
        database = new_database(folder);
        g_hash_table_insert(databases, g_steal_pointer(&key), database);
    }
    return database;
}

static void read_list(Database *database, const char *folder, char *package)
{
    g_autofree char *path = g_strconcat(folder, "/", package, LIST_SUFFIX, NULL);
    g_autofree char *list = NULL;
    if (!g_file_get_contents(path, &list, NULL, NULL))
        return;
    for (char *rest = list; rest;) {
        const char *file = without_usr(strsep(&rest, "\n"));
        if (may_be_packaged_code(file))
            g_hash_table_insert(database->owners, g_string_chunk_insert(database->strings, file),
                                package);
    }
}

static int likeness(const char *package, const char *file)
{
    int shared = 0;
    while (file[shared] && package[shared] == g_ascii_tolower(file[shared]))
        shared++;
    /* The C library and the base tools own many files that are not named after them. */
    bool is_usual_owner = g_str_has_prefix(package, "libc6:") || g_str_equal(package, "coreutils");
    return is_usual_owner ? INT_MAX : shared;
}

static int likeliest_last(const void *one, const void *other, void *file)
{
    return likeness(*(char *const *)one, file) - likeness(*(char *const *)other, file);
}

char *package_owning(const char *path, const char *root)
{
    const char *file = without_usr(path);
    if (!may_be_packaged_code(file))
        return NULL;
    g_autofree char *folder = path_under_root(root, "/var/lib/dpkg/info");
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    Database *database = find_database(folder);
    if (!database)
        return NULL;
    GPtrArray *unread = database->unread;
    if (!g_hash_table_contains(database->owners, file))
        g_ptr_array_sort_with_data(unread, likeliest_last, strrchr(file, '/') + 1);
    while (unread->len && !g_hash_table_contains(database->owners, file))
        read_list(database, folder, g_ptr_array_steal_index(unread, unread->len - 1));
    return g_strdup(g_hash_table_lookup(database->owners, file));
}
