#include "analysis/source.h"

#include <string.h>

SourceFile *source_file_load(const Selection *selection, uint32_t file_id, GError **error)
{
    g_autoptr(SourceFile) file = g_new(SourceFile, 1);
    *file = (SourceFile){g_ptr_array_new_with_free_func(g_free),
                         g_ptr_array_new_with_free_func(g_free)};
    if (!selection->result->files[file_id].has_text)
        return g_steal_pointer(&file);
    g_autofree char *text = result_read_source(selection->result, file_id, error);
    for (char *rest = text; rest;)
        g_ptr_array_add(file->lines, g_strdup(strsep(&rest, "\n")));
    return text ? g_steal_pointer(&file) : NULL;
}

void source_file_free(SourceFile *file)
{
    g_ptr_array_unref(file->lines);
    g_ptr_array_unref(file->warnings);
    g_free(file);
}
