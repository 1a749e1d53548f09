/* A class file has only its source's base name. This looks for the file, by the class's package,
 * where javac, Maven and Gradle keep it. */
#pragma once

/* Settles the folders to search, from the current one and two properties, which may be NULL. */
void sources_start(const char *class_path, const char *command);

/* The file's whole path, or else its path from the root of the packages. The caller frees it.
 * `class_signature` is as in "Lcom/example/Foo;". NULL if memory is short. */
char *sources_find(const char *class_signature, const char *base_name);
