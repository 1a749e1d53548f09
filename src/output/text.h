/* Making users' strings fit to show. Each function returns a string that the caller frees. */
#pragma once

#include <glib.h>

/* Valid UTF-8 that cannot steer a terminal: control characters, direction overrides and stray
 * bytes are spelled out, as in \x1b. What is not called raw below must be such text. */
char *text_escape(const char *raw);

/* In terminal cells. */
int text_width(const char *text);

/* These give at most `width` cells, with `ellipsis` for what they leave out. */
typedef char *TextFitter(const char *text, int width, const char *ellipsis);
TextFitter text_cut_end, text_cut_start;

/* Gives up template arguments first, from the innermost, and then scopes, from the outermost. */
TextFitter text_shorten_function;

/* Keeps the line number, and the start of the file's name. */
TextFitter text_shorten_source_line;

/* "parser.c:41", without the folder, or the line if that is 0; safe to show. */
char *text_source_line(const char *raw_path, unsigned line);

/* `raw` as one word for a shell, quoted only if need be, and safe to show. */
char *text_shell_word(const char *raw);
