#include "symbols/debug_search.h"

#include "files/rooted.h"
#include "symbols/download.h"
#include "symbols/problem.h"
#include "symbols/sections.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <unistd.h>

#define DEBUG_FOLDER "/usr/lib/debug"

typedef struct {
    const char *root;
    const char *build_id;
    bool has_checksum;
    uint32_t checksum;
    DebugFile found;
    bool is_done;
    GString *rejection;
} Search;

void debug_file_clear(DebugFile *file)
{
    g_clear_pointer(&file->image, elf_image_free);
    g_clear_pointer(&file->path, g_free);
}

char *path_under_root(const char *root, const char *path)
{
    return root ? g_build_filename(root, path, NULL) : g_strdup(path);
}

static bool has_section(const ElfImage *image, const char *name)
{
    const ElfSection *section = elf_image_section(image, name);
    return section && (section->data.size || section->is_cut_short);
}

bool image_has_dwarf(const ElfImage *image)
{
    return has_section(image, ".debug_info") || has_section(image, ".zdebug_info");
}

/* Build-ids are quicker to compare, and still agree after dwz or compression changed the file. */
static bool is_same_build(const Search *search, const ElfImage *candidate)
{
    if (search->build_id && elf_image_build_id(candidate))
        return g_str_equal(search->build_id, elf_image_build_id(candidate));
    Span file = elf_image_contents(candidate);
    return search->has_checksum && libdeflate_crc32(0, file.bytes, file.size) == search->checksum;
}

/* An absolute link within a root must not lead to Dwell's own files. */
static ElfImage *open_image(const Search *search, const char *path, GError **error)
{
    size_t length = search->root ? strlen(search->root) : 0;
    if (length == 0 || !g_str_has_prefix(path, search->root) || path[length] != '/')
        return elf_image_open_path(path, error);
    int fd = rooted_open(search->root, path + length, 0);
    if (fd < 0) {
        int cause = errno;
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "it cannot be opened: %s",
                    cause == EINVAL ? "it is not a regular file" : g_strerror(cause));
        return NULL;
    }
    ElfImage *image = elf_image_open(fd, error);
    close(fd);
    return image;
}

/* A file with only a symbol table is kept while the search for one with DWARF goes on. */
static void try_file(Search *search, const char *path)
{
    if (search->is_done)
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(ElfImage) image = open_image(search, path, &error);
    if (!image) {
        if (error->code != G_FILE_ERROR_NOENT && error->code != G_FILE_ERROR_NOTDIR &&
            g_file_test(path, G_FILE_TEST_EXISTS))
            note_problem(search->rejection, "%s is unusable: %s", path, error->message);
        return;
    }
    if (elf_image_is_cut_short(image)) {
        note_problem(search->rejection, "%s is cut short", path);
        return;
    }
    if (!is_same_build(search, image)) {
        note_problem(search->rejection, "%s is from another build", path);
        return;
    }
    /* What dwz shares may be strings alone. */
    search->is_done = image_has_dwarf(image) || has_section(image, ".debug_str");
    if (search->is_done || (!search->found.image && has_section(image, ".symtab"))) {
        debug_file_clear(&search->found);
        search->found = (DebugFile){g_steal_pointer(&image), g_strdup(path)};
    }
}

/* A container's debug files are often installed only on the host. */
static void try_in_both_roots(Search *search, const char *path)
{
    if (search->root) {
        g_autofree char *rooted = path_under_root(search->root, path);
        try_file(search, rooted);
    }
    try_file(search, path);
}

static void try_build_id(Search *search)
{
    if (!search->build_id)
        return;
    g_autofree char *path = g_strdup_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug",
                                            search->build_id, search->build_id + 2);
    try_in_both_roots(search, path);
}

static void try_debuglink(Search *search, const ElfImage *image, const char *path)
{
    const ElfSection *link = elf_image_section(image, ".gnu_debuglink");
    const char *name = link ? span_string(link->data, 0) : NULL;
    if (!name || !*name || !g_path_is_absolute(path))
        return;
    Cursor cursor = cursor_from(link->data, (strlen(name) + 4) & ~(size_t)3);
    search->checksum = cursor_unsigned(&cursor, 4);
    search->has_checksum = !cursor.failed;

    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *beside = g_build_filename(folder, name, NULL);
    g_autofree char *hidden = g_build_filename(folder, ".debug", name, NULL);
    g_autofree char *installed = g_build_filename(DEBUG_FOLDER, folder, name, NULL);
    if (!g_str_equal(beside, path))
        try_in_both_roots(search, beside);
    try_in_both_roots(search, hidden);
    try_in_both_roots(search, installed);
}

static DebugFile finish_search(Search *search, GString *problem)
{
    if (!search->is_done && search->build_id) {
        g_autofree char *downloaded = download_debug_file(search->build_id, search->rejection);
        if (downloaded)
            try_file(search, downloaded);
    }
    if (!search->is_done && search->rejection->len)
        note_problem(problem, "%s", search->rejection->str);
    return search->found;
}

DebugFile debug_search_separate(const ElfImage *image, const char *path, const char *root,
                                GString *problem)
{
    g_autoptr(GString) rejection = g_string_new(NULL);
    Search search = {.root = root, .build_id = elf_image_build_id(image), .rejection = rejection};
    try_build_id(&search);
    try_debuglink(&search, image, path);
    return finish_search(&search, problem);
}

static void try_relative_to(Search *search, const char *file, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(file);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    try_file(search, path);
}

static void try_shared_name(Search *search, const char *own_path, const char *name)
{
    if (g_path_is_absolute(name)) {
        try_in_both_roots(search, name);
        return;
    }
    try_relative_to(search, own_path, name);
    /* Entries of .build-id are often links, and the name is relative to the real file. */
    g_autofree char *target = g_file_read_link(own_path, NULL);
    if (!target)
        return;
    g_autofree char *folder = g_path_get_dirname(own_path);
    g_autofree char *real = g_path_is_absolute(target) ? path_under_root(search->root, target)
                                                       : g_build_filename(folder, target, NULL);
    try_relative_to(search, real, name);
}

bool debug_search_shared(const ElfImage *image, const char *own_path, const char *root,
                         DebugFile *shared, GString *problem)
{
    const ElfSection *link = elf_image_section(image, ".gnu_debugaltlink");
    if (!link)
        return true;
    Cursor cursor = cursor_from(link->data, 0);
    const char *name = cursor_string(&cursor);
    if (!name || cursor.rest.size < 2) {
        note_problem(problem, "section .gnu_debugaltlink of %s is damaged", own_path);
        return false;
    }
    g_autofree char *build_id = build_id_to_hex(cursor.rest.bytes, cursor.rest.size);
    g_autoptr(GString) rejection = g_string_new(NULL);
    Search search = {.root = root, .build_id = build_id, .rejection = rejection};
    try_shared_name(&search, own_path, name);
    try_build_id(&search);
    *shared = finish_search(&search, problem);
    if (!search.is_done)
        note_problem(problem, "%s, which holds part of its debug data (dwz), is missing", name);
    return search.is_done;
}
