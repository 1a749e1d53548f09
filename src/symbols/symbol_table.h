/* The function symbols of one module, gathered from all of its symbol tables. */
#pragma once

#include "symbols/symbols.h"

#include <elf.h>

typedef struct SymbolTable SymbolTable;

/* Starts with the tables of `image`, MiniDebugInfo included. Names are kept in `strings`.
 * All three arguments must outlive the result. */
SymbolTable *symbol_table_new(const ElfImage *image, GStringChunk *strings, GString *problem);
void symbol_table_free(SymbolTable *table);

/* Adds the table of the module's debug file. Call it before any search. */
void symbol_table_add_debug_file(SymbolTable *table, const ElfImage *debug_file);

SymbolsSource symbol_table_source(SymbolTable *table);

/* The function that provably covers `address`, or NULL. It has no lines, and a file only where
 * that tells it from another function of the same name. */
const SymbolFrame *symbol_table_find(SymbolTable *table, uint64_t address);

/* That function's symbol covers no more than this. Where there is none, the room between others. */
typedef struct {
    uint64_t start;
    uint64_t end;
    bool is_exact; /* the symbol states its size */
    bool is_cold;  /* it is the part that the compiler moved away */
} SymbolExtent;
SymbolExtent symbol_table_extent(SymbolTable *table, uint64_t address);

/* Whether the function at `address` also has a name of the kind that the C library uses within. */
bool symbol_table_has_reserved_name(SymbolTable *table, uint64_t address);

/* Whether it is the resolver of an IFUNC, which callers know by the name of what it resolves. */
bool symbol_table_is_resolver(SymbolTable *table, uint64_t address);

/* The name that callers know a function by: `malloc` for `__libc_malloc`. Mostly `name` itself. */
const char *symbol_table_public_name(SymbolTable *table, const char *name);

/* As symbols_name_variable. */
const char *symbol_table_name_variable(SymbolTable *table, uint64_t address);

typedef struct {
    Elf64_Sym entry;
    const char *name;
    const char *file; /* the last that its table has named, or "" */
    bool is_dynamic;
} ListedSymbol;

/* Every symbol of every table, of any type; the dynamic ones come first. */
typedef void SymbolVisitor(void *context, const ListedSymbol *symbol);
void symbol_table_visit(const SymbolTable *table, SymbolVisitor *visit, void *context);
