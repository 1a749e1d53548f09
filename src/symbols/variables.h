/* From what a programmer calls a variable, or a part of one, to its bytes in one file. */
#pragma once

#include "symbols/symbols.h"

#define VARIABLE_ERROR g_quark_from_static_string("dwell-variable-error")

typedef enum {
    VARIABLE_ERROR_UNDESCRIBED, /* there is no debug data for it */
    VARIABLE_ERROR_NO_SUCH_PART,
} VariableError;

/* "parser.c:config.limits[2]" in its three pieces. */
typedef struct {
    char *scope; /* NULL if there is none */
    char *name;
    char *parts; /* may be empty */
} VariableName;

VariableName variable_name_split(const char *text);
void variable_name_clear(VariableName *name);

/* Its strings live as long as the Symbols. */
typedef struct {
    const char *symbol; /* without its version */
    const char *name;   /* demangled and qualified */
    const char *file;   /* the source, without its folder, of one that is local to it; or NULL */
    uint64_t address;   /* at link time */
    uint64_t size;
    bool is_global;
    bool is_exported; /* so that another module's copy may take its place */
    bool is_thread_local;
    bool is_function;
} Variable;

/* The Variables that `name` fits, with or without their namespaces, modules and functions. */
GArray *symbols_find_variables(Symbols *symbols, const char *name);

/* Narrows the variable's address and size to its `parts`. Needs SYMBOLS_FULL. */
bool symbols_narrow_variable(Symbols *symbols, Variable *variable, const char *parts,
                             GError **error);
