/* From an address in one ELF file to functions and source lines. */
#pragma once

#include "symbols/image.h"

/* One thread at a time may use a Symbols; two of one image are independent. */
typedef struct Symbols Symbols;

typedef enum {
    SYMBOLS_QUICK, /* the file's own symbol tables: milliseconds, no other file, no network */
    SYMBOLS_FULL,  /* also DWARF, separate debug files and debuginfod: may take long */
} SymbolsEffort;

/* The best source of names that was found. */
typedef enum {
    SYMBOLS_FROM_NOTHING,
    SYMBOLS_FROM_EXPORTS,
    SYMBOLS_FROM_SYMBOL_TABLE,
    SYMBOLS_FROM_GO_TABLE,
    SYMBOLS_FROM_DWARF,
} SymbolsSource;

/* The first four fields identify a function within its file: they are equal for its inlined,
 * out-of-line and cloned copies. Strings live as long as the Symbols; unknowns are NULL or 0. */
typedef struct {
    const char *function;  /* demangled and qualified, without parameters or clone suffix */
    const char *signature; /* with parameters, where the language has overloads */
    const char *function_file;
    unsigned function_line;
    const char *file; /* the line being run; in an outer frame, that of the inlined call */
    unsigned line;
} SymbolFrame;

typedef struct {
    SymbolsSource source;
    const char *debug_path; /* the separate debug file in use, or NULL */
    const char *problem;    /* debug data that exists but is unusable, and why; or NULL */
    const char *remedy;     /* how to get the missing names or lines, as a command if possible */
} SymbolsStatus;

/* `path` is where the profiled program sees the file, and `root` is a folder through which Dwell
 * sees that program's "/", or NULL if it is Dwell's own. `image` must outlive the result. */
Symbols *symbols_open(const ElfImage *image, const char *path, const char *root,
                      SymbolsEffort effort);
void symbols_free(Symbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbols, symbols_free)

/* Appends to `frames` the SymbolFrames at a link-time address, outermost first: the function that
 * holds the code, then those inlined into it. Appends nothing where no name provably covers it. */
void symbols_resolve(Symbols *symbols, uint64_t address, GArray *frames);

/* The variable at a link-time address, as in "lock" or "bank+0x28"; NULL if none is known. */
const char *symbols_name_variable(Symbols *symbols, uint64_t address);

/* For listing code: symbols_resolve, but the address has no bearing on the status. */
void symbols_resolve_quietly(Symbols *symbols, uint64_t address, GArray *frames);

/* The bytes of the function, clone, cold part or stub that holds an address. Code that neither a
 * symbol nor an unwind entry covers counts as one routine. Empty if the file has no code there. */
Span symbols_routine_at(Symbols *symbols, uint64_t address);

/* What an instruction that refers to this address means: "parse", "parse.cold+0x12", "free@plt",
 * "stdout@got" or "bank+0x28". It reads no DWARF. NULL if unknown; else the caller frees it. */
char *symbols_name_address(Symbols *symbols, uint64_t address);

/* 1 or 0 if the debug data tells whether the code at an address was optimised; else -1. */
int symbols_is_optimised(Symbols *symbols, uint64_t address);

/* Valid until the next call on `symbols`. Best asked last: damage shows when an address meets it.
 * Only SYMBOLS_FULL gives a remedy, and finding one takes a few milliseconds. */
SymbolsStatus symbols_status(Symbols *symbols);

/* Makes downloads, running and future, give up within a second. Any thread may call it. */
void symbols_cancel_downloads(void);
