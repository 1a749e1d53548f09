#include "pmu/pmus.h"

#include <linux/perf_event.h>

#include "pmu/cpuinfo.h"
#include "pmu/ranges.h"

#define DEVICES "/sys/bus/event_source/devices"
#define CPUS "/sys/devices/system/cpu"

enum {
    CONFIG_BITS = 64,
};

/* Without white space around it; NULL if it cannot be read. */
G_GNUC_PRINTF(1, 2) static char *read_text(const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    g_autofree char *path = g_strdup_vprintf(path_format, arguments);
    va_end(arguments);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

/* Takes `text`. */
static uint64_t number_in(char *text)
{
    uint64_t number = text ? g_ascii_strtoull(text, NULL, 0) : 0;
    g_free(text);
    return number;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Leaves out names with a dot, which hold an event's unit or scale. */
static GPtrArray *list_folder(const char *path, bool with_dots)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name = NULL; folder && (name = g_dir_read_name(folder));) {
        if (with_dots || !strchr(name, '.'))
            g_ptr_array_add(names, g_strdup(name));
    }
    g_ptr_array_sort(names, compare_names);
    return names;
}

static cpu_set_t parse_ranges(const char *text)
{
    cpu_set_t set = {0};
    for (NumberRange range; ranges_next(&text, &range);)
        for (uint64_t i = range.first; i <= range.last && i < CPU_SETSIZE; i++)
            CPU_SET(i, &set);
    return set;
}

static Pmu *pmu_new(const char *name, uint32_t type)
{
    Pmu *pmu = g_new(Pmu, 1);
    *pmu = (Pmu){.name = g_strdup(name), .type = type, .is_core = g_str_equal(name, "cpu")};
    memset(&pmu->cpus, 0xff, sizeof pmu->cpus);
    return pmu;
}

/* The kernel lets any of their events be precise, but one that PEBS lacks then counts nothing. */
static bool has_few_precise_events(const char *name)
{
    static const char *const designs[] = {
        "bonnell", "silvermont", "knights-landing", "sandybridge", "ivybridge",
        "haswell", "broadwell",  "skylake",         "goldmont",    NULL};
    g_autofree char *design = read_text(DEVICES "/%s/caps/pmu_name", name);
    return design && g_strv_contains(designs, design);
}

static Pmu *pmu_read(const char *name)
{
    Pmu *pmu = pmu_new(name, (uint32_t)number_in(read_text(DEVICES "/%s/type", name)));
    g_autofree char *own_cpus = read_text(DEVICES "/%s/cpus", name);
    g_autofree char *readers = read_text(DEVICES "/%s/cpumask", name);
    pmu->is_core |= own_cpus != NULL;
    pmu->is_shared = readers && !pmu->is_core;
    if (own_cpus || readers)
        pmu->cpus = parse_ranges(own_cpus ?: readers);
    /* Trying would not tell: Arm's driver takes any precise_ip, and ignores it. */
    if (pmu->is_core)
        pmu->most_precise = (int)number_in(read_text(DEVICES "/%s/caps/max_precise", name));
    pmu->has_few_precise_events = pmu->most_precise > 0 && has_few_precise_events(name);
    return pmu;
}

static void pmu_free(void *data)
{
    Pmu *pmu = data;
    g_free(pmu->name);
    g_free(pmu);
}

Pmus *pmus_read(void)
{
    Pmus *pmus = g_new(Pmus, 1);
    *pmus = (Pmus){g_ptr_array_new_with_free_func(pmu_free), g_ptr_array_new()};
    g_autoptr(GPtrArray) names = list_folder(DEVICES, true);
    for (guint i = 0; i < names->len; i++) {
        Pmu *pmu = pmu_read(names->pdata[i]);
        g_ptr_array_add(pmus->all, pmu);
        if (pmu->is_core && CPU_COUNT(&pmu->cpus) > 0)
            g_ptr_array_add(pmus->cores, pmu);
    }
    if (!pmus_named(pmus, "software"))
        g_ptr_array_add(pmus->all, pmu_new("software", PERF_TYPE_SOFTWARE));
    if (pmus->cores->len == 0) {
        Pmu *pmu = pmu_new("cpu", PERF_TYPE_RAW);
        pmu->is_unlisted = true;
        g_ptr_array_add(pmus->all, pmu);
        g_ptr_array_add(pmus->cores, pmu);
    }
    return pmus;
}

void pmus_free(Pmus *pmus)
{
    g_ptr_array_unref(pmus->cores);
    g_ptr_array_unref(pmus->all);
    g_free(pmus);
}

bool pmus_are_hybrid(const Pmus *pmus)
{
    return pmus->cores->len > 1;
}

const Pmu *pmus_named(const Pmus *pmus, const char *name)
{
    for (guint i = 0; i < pmus->all->len; i++) {
        const Pmu *pmu = pmus->all->pdata[i];
        if (g_str_equal(pmu->name, name))
            return pmu;
    }
    return NULL;
}

const Pmu *pmus_of_type(const Pmus *pmus, uint32_t type)
{
    for (guint i = 0; i < pmus->all->len; i++) {
        const Pmu *pmu = pmus->all->pdata[i];
        if (pmu->type == type)
            return pmu;
    }
    return NULL;
}

int pmu_first_cpu(const Pmu *pmu)
{
    int cpu = 0;
    while (cpu < CPU_SETSIZE - 1 && !CPU_ISSET(cpu, &pmu->cpus))
        cpu++;
    return cpu;
}

/* Cycles, for which the kernel has a stand-in, and Intel's retired loads and stores. */
static bool is_among_few_precise(const EventCode *code)
{
    uint64_t number = code->config[0] & 0xff;
    if (code->type == PERF_TYPE_HARDWARE)
        return number == PERF_COUNT_HW_CPU_CYCLES;
    return code->type == PERF_TYPE_RAW && (number == 0xcd || (number >= 0xd0 && number <= 0xd3));
}

/* Only one or two counters have a higher level than PMU_NO_SKID, so events would queue for them. */
int pmu_precision(const Pmu *pmu, const EventCode *code, int asked)
{
    int usual = !pmu->has_few_precise_events || is_among_few_precise(code) ? PMU_NO_SKID : 0;
    return MIN(asked ?: usual, pmu->most_precise);
}

const PipelineModel *pmu_pipeline_model(const Pmu *pmu)
{
    if (pmu->is_unlisted)
        return NULL;
    int cpu = pmu_first_cpu(pmu);
    g_autoptr(GHashTable) facts = cpuinfo_read();
    CoreIdentity core = {
        .vendor = g_hash_table_lookup(facts, "vendor_id"),
        .family = (uint32_t)number_in(g_strdup(g_hash_table_lookup(facts, "cpu family"))),
        .model = (uint32_t)number_in(g_strdup(g_hash_table_lookup(facts, "model"))),
        .midr = (uint32_t)number_in(read_text(CPUS "/cpu%d/regs/identification/midr_el1", cpu)),
        .pmu = pmu->name,
        .has_sibling_threads = number_in(read_text(CPUS "/smt/active")) != 0,
    };
    const PipelineModel *model = pipeline_model_for(&core);
    /* A hypervisor may withhold the metrics register. Its events would still open, and count 0. */
    return model && model->is_read_only && !pmu_has_event(pmu, "topdown-retiring") ? NULL : model;
}

GPtrArray *pmu_event_names(const Pmu *pmu)
{
    g_autofree char *path = g_strdup_printf(DEVICES "/%s/events", pmu->name);
    return list_folder(path, false);
}

static char *read_definition(const Pmu *pmu, const char *folder, const char *name)
{
    g_autofree char *file = g_ascii_strdown(name, -1);
    return strpbrk(name, "./") ? NULL : read_text(DEVICES "/%s/%s/%s", pmu->name, folder, file);
}

bool pmu_has_event(const Pmu *pmu, const char *name)
{
    g_autofree char *terms = read_definition(pmu, "events", name);
    return terms != NULL;
}

/* Where the field lies: in which config, and in which of its bits. */
static bool find_field(const Pmu *pmu, const char *field, size_t *word, cpu_set_t *bits)
{
    static const char *const words[] = {"config", "config1", "config2"};
    g_autofree char *format =
        read_definition(pmu, "format", field) ?: g_strconcat(field, ":0-63", NULL);
    g_auto(GStrv) parts = g_strsplit(format, ":", 2);
    for (*word = 0; parts[0] && parts[1] && *word < G_N_ELEMENTS(words); ++*word) {
        if (g_str_equal(parts[0], words[*word])) {
            *bits = parse_ranges(parts[1]);
            return true;
        }
    }
    return false;
}

static void explain_unknown_field(const Pmu *pmu, const char *field, GError **error)
{
    g_autofree char *path = g_strdup_printf(DEVICES "/%s/format", pmu->name);
    g_autoptr(GPtrArray) fields = list_folder(path, false);
    g_ptr_array_add(fields, g_strdup("config"));
    g_ptr_array_add(fields, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)fields->pdata);
    g_set_error(error, PMU_ERROR, 0, "%s has no event or field '%s'.\nIts fields are %s.",
                pmu->name, field, list);
}

static bool set_field(const Pmu *pmu, const char *term, EventCode *code, GError **error)
{
    const char *equals = strchrnul(term, '=');
    g_autofree char *field = g_strndup(term, (size_t)(equals - term));
    const char *text = *equals ? equals + 1 : "1";
    size_t word = 0;
    cpu_set_t bits;
    if (!find_field(pmu, field, &word, &bits)) {
        explain_unknown_field(pmu, field, error);
        return false;
    }
    bool is_hex = g_ascii_strncasecmp(text, "0x", 2) == 0;
    guint64 value = 0;
    bool is_number = g_ascii_string_to_unsigned(is_hex ? text + 2 : text, is_hex ? 16 : 10, 0,
                                                G_MAXUINT64, &value, NULL);
    for (int bit = 0; bit < CONFIG_BITS; bit++) {
        if (!CPU_ISSET(bit, &bits))
            continue;
        code->config[word] = (code->config[word] & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
        value >>= 1;
    }
    if (!is_number || value != 0)
        g_set_error(error, PMU_ERROR, 0, "%s of %s takes a number of up to %d bits, not '%s'.",
                    field, pmu->name, CPU_COUNT(&bits), text);
    return is_number && value == 0;
}

bool pmu_encode(const Pmu *pmu, const char *terms, EventCode *code, GError **error)
{
    *code = (EventCode){.type = pmu->type};
    g_auto(GStrv) given = g_strsplit(terms, ",", 0);
    for (char **term = given; *term; term++) {
        g_autofree char *definition = read_definition(pmu, "events", *term);
        g_auto(GStrv) fields = g_strsplit(definition ?: *term, ",", 0);
        for (char **field = fields; *field; field++) {
            if (!set_field(pmu, *field, code, error))
                return false;
        }
    }
    return true;
}
