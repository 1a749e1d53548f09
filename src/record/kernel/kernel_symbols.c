#include "record/kernel/kernel_symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "record/kernel/kernel_regions.h"
#include "record/procfs.h"

typedef struct {
    uint64_t address;
    const char *name; /* NULL for a label that only marks a boundary */
} Symbol;

typedef struct {
    KernelRegion region;
    GArray *symbols; /* Symbol, by address; NULL until they are read */
} Code;

struct KernelSymbols {
    GMutex lock;
    GStringChunk *names;
    Code core;
    GArray *loaded; /* Code. What is unloaded stays until something takes its place. */

    GThread *prefetcher;
    _Atomic bool loaded_is_current;
    _Atomic bool is_ready;
    _Atomic bool is_unwanted;
    _Atomic unsigned generation;
};

typedef struct {
    FILE *file;
    char *line;
    size_t room;

    uint64_t address;
    const char *name;
    const char *module; /* NULL for the kernel itself */
    bool is_code;
} Kallsyms;

static Kallsyms kallsyms_open(void)
{
    return (Kallsyms){.file = fopen("/proc/kallsyms", "re")};
}

static void kallsyms_close(Kallsyms *list)
{
    g_clear_pointer(&list->file, fclose);
    free(list->line);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Kallsyms, kallsyms_close)

/* A line is "ADDRESS TYPE NAME", and then perhaps a tab and "[MODULE]". */
static bool kallsyms_next(Kallsyms *list)
{
    if (!list->file || getline(&list->line, &list->room, list->file) < 0)
        return false;
    char *rest = NULL;
    list->address = strtoull(list->line, &rest, 16);
    if (strnlen(rest, 3) < 3)
        return false;
    list->is_code = strchr("tTwW", rest[1]) != NULL;
    rest += 3;
    list->name = strsep(&rest, "\t\n");
    list->module = rest && *rest == '[' ? strsep(&rest, "\n") : NULL;
    return true;
}

uint64_t kernel_symbols_address_of(const char *name)
{
    g_auto(Kallsyms) list = kallsyms_open();
    while (kallsyms_next(&list))
        if (list.address != 0 && !list.module && g_str_equal(list.name, name))
            return list.address;
    return 0;
}

char *kernel_symbols_denial(void)
{
    g_auto(Kallsyms) list = kallsyms_open();
    while (kallsyms_next(&list) && !list.is_code)
        continue;
    if (!list.is_code)
        return g_strdup("/proc/kallsyms cannot be read, or is empty, as in some containers.");
    if (list.address != 0)
        return NULL;
    int64_t restriction = 0;
    procfs_setting("kernel/kptr_restrict", &restriction);
    if (restriction > 1)
        return g_strdup_printf("kernel.kptr_restrict is %d, which hides the kernel's addresses "
                               "even from root. To show them: sudo sysctl kernel.kptr_restrict=1",
                               (int)restriction);
    return g_strdup_printf("the kernel hides its addresses from this user. Run Dwell with sudo or "
                           "CAP_SYSLOG%s.",
                           restriction == 1 ? ", or set kernel.kptr_restrict to 0" : "");
}

static void code_clear(void *code)
{
    g_clear_pointer(&((Code *)code)->symbols, g_array_unref);
}

KernelSymbols *kernel_symbols_new(void)
{
    KernelSymbols *symbols = g_new0(KernelSymbols, 1);
    g_mutex_init(&symbols->lock);
    symbols->names = g_string_chunk_new(1 << 16);
    symbols->loaded = g_array_new(false, false, sizeof(Code));
    g_array_set_clear_func(symbols->loaded, code_clear);
    return symbols;
}

void kernel_symbols_free(KernelSymbols *symbols)
{
    symbols->is_unwanted = true;
    g_clear_pointer(&symbols->prefetcher, g_thread_join);
    code_clear(&symbols->core);
    g_array_unref(symbols->loaded);
    g_string_chunk_free(symbols->names);
    g_mutex_clear(&symbols->lock);
    g_free(symbols);
}

/* The linker's labels, and the padding before a function. */
static bool marks_boundary(const char *name)
{
    if (*name != '_')
        return *name == '$' || *name == '.';
    if (name[1] != '_')
        return g_str_equal(name, "_text") || g_str_equal(name, "_stext");
    return g_str_has_prefix(name, "__pfx_") || g_str_equal(name, "__pi__text") ||
           g_str_has_suffix(name, "text_start") || g_str_has_suffix(name, "text_end");
}

/* A clone, such as "name.isra.0" or "name.cold", counts as its function. */
static void add_symbol(KernelSymbols *symbols, Code *code, const Kallsyms *list)
{
    Symbol symbol = {list->address};
    if (!marks_boundary(list->name))
        symbol.name =
            g_string_chunk_insert_len(symbols->names, list->name, (gssize)strcspn(list->name, "."));
    g_array_append_val(code->symbols, symbol);
}

/* Of several names for one address, the best is put last. */
static int merit(const Symbol *symbol)
{
    if (!symbol->name)
        return INT_MIN;
    return g_str_has_prefix(symbol->name, "__ia32_") ? INT_MIN + 1
                                                     : -(int)strspn(symbol->name, "_");
}

static int by_address(const void *left, const void *right)
{
    const Symbol *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (merit(a) > merit(b)) - (merit(a) < merit(b));
}

/* The kernel's own come first, by address, and its code ends well before they do. */
static void read_core(KernelSymbols *symbols, Kallsyms *list)
{
    Code *core = &symbols->core;
    core->symbols = g_array_new(false, false, sizeof(Symbol));
    while (core->region.end == 0 && !symbols->is_unwanted && kallsyms_next(list)) {
        if (g_str_equal(list->name, "_etext"))
            core->region.end = list->address;
        else if (list->is_code)
            add_symbol(symbols, core, list);
    }
    g_array_sort(core->symbols, by_address);
    if (core->symbols->len > 0)
        core->region.start = g_array_index(core->symbols, Symbol, 0).address;
    symbols->is_ready = true;
}

static void need_core(KernelSymbols *symbols)
{
    if (symbols->core.symbols)
        return;
    g_auto(Kallsyms) list = kallsyms_open();
    read_core(symbols, &list);
}

static void *prefetch(void *data)
{
    KernelSymbols *symbols = data;
    /* The thread that drains the rings, and started this one, goes ahead of the program. */
    if (getpriority(PRIO_PROCESS, (id_t)gettid()) < 0)
        setpriority(PRIO_PROCESS, (id_t)gettid(), 0);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&symbols->lock);
    need_core(symbols);
    return NULL;
}

void kernel_symbols_prefetch(KernelSymbols *symbols)
{
    symbols->prefetcher = g_thread_try_new("kallsyms", prefetch, symbols, NULL);
}

bool kernel_symbols_are_ready(const KernelSymbols *symbols)
{
    return symbols->is_ready;
}

static bool region_holds(const KernelRegion *region, uint64_t address)
{
    return address >= region->start && address < region->end;
}

static bool is_listed(const GArray *regions, size_t size, const KernelRegion *wanted)
{
    for (guint i = 0; i < regions->len; i++) {
        const KernelRegion *region = (const void *)(regions->data + i * size);
        if (region->start == wanted->start && region->module == wanted->module &&
            region->program == wanted->program)
            return true;
    }
    return false;
}

static void update_loaded(KernelSymbols *symbols)
{
    g_autoptr(GArray) regions = kernel_regions_list();
    for (guint i = 0; i < regions->len; i++) {
        Code new = {g_array_index(regions, KernelRegion, i)};
        if (is_listed(symbols->loaded, sizeof(Code), &new.region))
            continue;
        for (guint j = symbols->loaded->len; j-- > 0;) {
            const KernelRegion *old = &g_array_index(symbols->loaded, Code, j).region;
            if (old->start < new.region.end &&new.region.start < old->end &&
                !is_listed(regions, sizeof(KernelRegion), old)) {
                g_array_remove_index_fast(symbols->loaded, j);
                symbols->generation++;
            }
        }
        g_array_append_val(symbols->loaded, new);
    }
    symbols->loaded_is_current = true;
}

/* Since a module's region may reach into the next one, the nearest start wins. */
static Code *loaded_at(const KernelSymbols *symbols, uint64_t address)
{
    Code *nearest = NULL;
    for (guint i = 0; i < symbols->loaded->len; i++) {
        Code *code = &g_array_index(symbols->loaded, Code, i);
        if (region_holds(&code->region, address) &&
            (!nearest || code->region.start > nearest->region.start))
            nearest = code;
    }
    return nearest;
}

/* A module's code is known to reach only to the end of the page in which its last function starts.
 */
static void finish_loaded(void *data, void *unused)
{
    (void)unused;
    Code *code = data;
    g_array_sort(code->symbols, by_address);
    if (code->region.program != 0 || code->symbols->len == 0)
        return;
    uint64_t last = g_array_index(code->symbols, Symbol, code->symbols->len - 1).address;
    code->region.end = MIN(code->region.end, (last | ((uint64_t)getpagesize() - 1)) + 1);
}

static void read_loaded(KernelSymbols *symbols, Kallsyms *list)
{
    g_autoptr(GPtrArray) unread = g_ptr_array_new();
    for (guint i = 0; i < symbols->loaded->len; i++) {
        Code *code = &g_array_index(symbols->loaded, Code, i);
        if (code->symbols)
            continue;
        code->symbols = g_array_new(false, false, sizeof(Symbol));
        g_ptr_array_add(unread, code);
    }
    while (unread->len > 0 && kallsyms_next(list)) {
        Code *code = list->module && list->is_code ? loaded_at(symbols, list->address) : NULL;
        if (code && g_str_equal(code->region.module, list->module) &&
            g_ptr_array_find(unread, code, NULL))
            add_symbol(symbols, code, list);
    }
    g_ptr_array_foreach(unread, finish_loaded, NULL);
}

void kernel_symbols_read_all(KernelSymbols *symbols)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&symbols->lock);
    update_loaded(symbols);
    g_auto(Kallsyms) list = kallsyms_open();
    read_core(symbols, &list);
    read_loaded(symbols, &list);
}

static const Code *code_at(KernelSymbols *symbols, uint64_t address)
{
    need_core(symbols);
    if (region_holds(&symbols->core.region, address))
        return &symbols->core;
    if (!symbols->loaded_is_current)
        update_loaded(symbols);
    const Code *code = loaded_at(symbols, address);
    if (code && !code->symbols) {
        g_auto(Kallsyms) list = kallsyms_open();
        read_loaded(symbols, &list);
    }
    return loaded_at(symbols, address);
}

static const char *name_at(const GArray *symbols, uint64_t address)
{
    guint low = 0;
    for (guint high = symbols->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(symbols, Symbol, middle).address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? g_array_index(symbols, Symbol, low - 1).name : NULL;
}

KernelPlace kernel_symbols_find(KernelSymbols *symbols, uint64_t address)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&symbols->lock);
    const Code *code = code_at(symbols, address);
    if (!code)
        return (KernelPlace){0};
    return (KernelPlace){code->region.module, name_at(code->symbols, address),
                         address - code->region.start};
}

KernelRange kernel_symbols_range(KernelSymbols *symbols, const char *function)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&symbols->lock);
    need_core(symbols);
    const Symbol *all = (const Symbol *)symbols->core.symbols->data;
    KernelRange longest = {0};
    for (guint i = 0; i + 1 < symbols->core.symbols->len; i++) {
        if (g_strcmp0(all[i].name, function) == 0 &&
            all[i + 1].address - all[i].address > longest.end - longest.start)
            longest = (KernelRange){all[i].address, all[i + 1].address};
    }
    return longest;
}

void kernel_symbols_expire(KernelSymbols *symbols)
{
    symbols->loaded_is_current = false;
}

unsigned kernel_symbols_generation(const KernelSymbols *symbols)
{
    return symbols->generation;
}
