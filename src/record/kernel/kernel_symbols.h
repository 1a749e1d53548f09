/* Names the running kernel's code, from /proc/kallsyms. Any thread may use it.
 *
 * The kernel takes some 50 ms to write that file out, so it is read only when asked for, and no
 * further than needed. It gives no sizes: an address is named only inside code whose extent is
 * known otherwise. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct KernelSymbols KernelSymbols;

/* The text lives as long as the KernelSymbols. */
typedef struct {
    const char *module;   /* interned, as in "[ext4]"; NULL for the kernel itself, or if unknown */
    const char *function; /* NULL if unknown */
    uint64_t offset;      /* from the start of its code, so it gives no address away; or 0 */
} KernelPlace;

typedef struct {
    uint64_t start;
    uint64_t end;
} KernelRange;

/* Why this process may not see the kernel's addresses, with the way out; NULL if it may. */
char *kernel_symbols_denial(void);

/* Of one of the kernel's own symbols, code or not; 0 if there is none. Each call reads anew. */
uint64_t kernel_symbols_address_of(const char *name);

KernelSymbols *kernel_symbols_new(void);
void kernel_symbols_free(KernelSymbols *symbols);

/* One of these may be called, once, before any search. The first starts to read the kernel's own
 * symbols in the background; the second reads them now, with those of all that is loaded. */
void kernel_symbols_prefetch(KernelSymbols *symbols);
void kernel_symbols_read_all(KernelSymbols *symbols);
bool kernel_symbols_are_ready(const KernelSymbols *symbols);

/* These read what they need, or wait for it. The range is empty if there is no such function. */
KernelPlace kernel_symbols_find(KernelSymbols *symbols, uint64_t address);
KernelRange kernel_symbols_range(KernelSymbols *symbols, const char *function);

/* Has the next search look for modules and programs that were loaded since the last. */
void kernel_symbols_expire(KernelSymbols *symbols);

/* How often code was found to have taken the place of other code. It does not wait. */
unsigned kernel_symbols_generation(const KernelSymbols *symbols);
