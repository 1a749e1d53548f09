/* A source file as it is shown: from the result, or from where --source-map says. */
#pragma once

#include "analysis/selection.h"

#define SOURCE_MISSING                                                                             \
    "The result has no copy of %s. If its tree is elsewhere, give --source-map OLD=NEW."

typedef struct {
    GPtrArray *lines;    /* of UTF-8 strings without their ends; none if there is no text */
    GPtrArray *warnings; /* of strings: it is newer than its code, say, or its encoding unknown */
} SourceFile;

/* NULL if the result is damaged. */
SourceFile *source_file_load(const Selection *selection, uint32_t file_id, GError **error);
void source_file_free(SourceFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceFile, source_file_free)

/* Lines count from 1. NULL if there is no such line. */
static inline const char *source_file_line(const SourceFile *file, uint32_t line)
{
    return line >= 1 && line <= file->lines->len ? file->lines->pdata[line - 1] : NULL;
}
