#include "symbols/remedy.h"

#include "symbols/debug_search.h"
#include "symbols/download.h"
#include "symbols/go_file.h"
#include "symbols/package.h"

#include <string.h>

/* The C library and Python keep their debug files in the main archive, under older names. */
static char *debug_package_in_main_archive(const char *package)
{
    g_autoptr(GRegex) regex = g_regex_new(
        "^(libc6$|(?:lib)?python3\\.\\d+(?=(?:-minimal|-stdlib)?$))", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, package, 0, &match))
        return NULL;
    g_autofree char *stem = g_match_info_fetch(match, 1);
    return g_strconcat(stem, "-dbg", NULL);
}

static bool is_ubuntu(const char *root)
{
    g_autofree char *path = path_under_root(root, "/usr/lib/os-release");
    g_autofree char *release = NULL;
    return g_file_get_contents(path, &release, NULL, NULL) && strstr(release, "ubuntu");
}

static char *remedy_by_package(const ElfImage *image, const char *owner, const char *root)
{
    g_autofree char *package = g_strndup(owner, strcspn(owner, ":"));
    const char *architecture = elf_image_is_native(image) ? "" : owner + strlen(package);
    g_autofree char *in_main_archive = debug_package_in_main_archive(package);
    if (in_main_archive)
        return g_strdup_printf("sudo apt install %s%s", in_main_archive, architecture);

    bool ubuntu = is_ubuntu(root);
    GString *remedy = g_string_new(NULL);
    g_string_printf(remedy, "sudo apt install %s-dbgsym%s (from %s)", package, architecture,
                    ubuntu ? "ddebs.ubuntu.com" : "the debian-debug archive");
    if (!download_is_configured())
        g_string_append_printf(remedy, ", or export DEBUGINFOD_URLS=https://debuginfod.%s",
                               ubuntu ? "ubuntu.com" : "debian.net");
    return g_string_free(remedy, false);
}

char *remedy_for(const ElfImage *image, const char *path, const char *root, SymbolsSource source)
{
    if (!g_path_is_absolute(path))
        return NULL;
    if (g_str_has_suffix(path, "/libcoreclr.so") || g_str_has_suffix(path, "/libclrjit.so"))
        return g_strdup("put its .dbg file beside it; for Microsoft's builds, the tool "
                        "dotnet-symbol fetches that");
    g_autofree char *owner = package_owning(path, root);
    if (owner)
        return remedy_by_package(image, owner, root);
    if (go_file_is_go(image))
        return g_strdup("rebuild it with Go 1.18 or later and, for the C in it, without -s or -w");
    return g_strdup(source >= SYMBOLS_FROM_SYMBOL_TABLE
                        ? "rebuild it with -g"
                        : "rebuild it with -g, and do not strip it");
}
