#include "pmu/event_list.h"

#include <linux/perf_event.h>

#include "pmu/catalogue.h"
#include "pmu/generic.h"
#include "pmu/vendor_names.h"

#define MOST_PRECISE 3
#define MODIFIER_LETTERS "ukpP"
#define SEE_LIST "`dwell stat --list` shows what this machine has."

#define INTEL_SLOTS 0x400

/* Slots, of which a core has several in each cycle. */
#define BRISK_PIPELINE_RATE INT64_C(6000000000)

EventList *event_list_new(const Pmus *pmus)
{
    EventList *list = g_new(EventList, 1);
    *list = (EventList){pmus, g_array_new(false, false, sizeof(PmuEvent)), g_string_new(NULL),
                        g_string_chunk_new(256)};
    return list;
}

void event_list_free(EventList *list)
{
    g_array_unref(list->events);
    g_string_free(list->pipeline_models, true);
    g_string_chunk_free(list->text);
    g_free(list);
}

bool event_is_in_kernel(const PmuEvent *event)
{
    uint64_t id = event->code.config[0];
    return event->code.type == PERF_TYPE_TRACEPOINT ||
           (event->code.type == PERF_TYPE_SOFTWARE &&
            (id == PERF_COUNT_SW_CONTEXT_SWITCHES || id == PERF_COUNT_SW_CPU_MIGRATIONS ||
             id == PERF_COUNT_SW_CGROUP_SWITCHES));
}

bool event_is_clock(const PmuEvent *event)
{
    uint64_t id = event->code.config[0];
    return event->code.type == PERF_TYPE_SOFTWARE &&
           (id == PERF_COUNT_SW_CPU_CLOCK || id == PERF_COUNT_SW_TASK_CLOCK);
}

static bool has_name(const EventList *list, const char *name)
{
    for (guint i = 0; i < list->events->len; i++) {
        if (g_str_equal(g_array_index(list->events, PmuEvent, i).name, name))
            return true;
    }
    return false;
}

/* Counters of one name add up, so one that is asked for again needs another. */
static const char *new_name(EventList *list, const char *stem, const char *modifiers)
{
    g_autofree char *first =
        g_strconcat(stem, *modifiers && !g_str_has_suffix(stem, "/") ? ":" : "", modifiers, NULL);
    g_autofree char *name = g_strdup(first);
    for (int repeat = 2; has_name(list, name); repeat++) {
        g_free(name);
        name = g_strdup_printf("%s#%d", first, repeat);
    }
    return g_string_chunk_insert(list->text, name);
}

/* Intel's slots and its metrics have an event number of 0. The metrics take no samples, and do not
 * count under a leader that does. */
static bool is_of_metrics_register(const PmuEvent *event, const Pmu *pmu)
{
    uint64_t config = event->code.config[0];
    return event->code.type == pmu->type &&
           (config == INTEL_SLOTS || (config & 0x80ff) == 0x8000) &&
           pmu_has_event(pmu, "topdown-retiring");
}

static void add_on(EventList *list, PmuEvent event, const Pmu *pmu)
{
    event.needs_group |= pmu && is_of_metrics_register(&event, pmu);
    event.is_unsampled |= event.needs_group;
    event.pmu = pmu;
    g_array_append_val(list->events, event);
}

static void add_absent(EventList *list, PmuEvent event, const char *absence)
{
    event.absence = absence;
    add_on(list, event, NULL);
}

static void add_on_core(EventList *list, PmuEvent event, const Pmu *core)
{
    if (event.code.type == PERF_TYPE_RAW)
        event.code.type = core->type;
    else if (pmus_are_hybrid(list->pmus))
        event.code.config[0] |= (uint64_t)core->type << PERF_PMU_TYPE_SHIFT;
    add_on(list, event, core);
}

/* On whichever PMUs its type stands for. */
static void add_coded(EventList *list, PmuEvent event)
{
    const GPtrArray *cores = list->pmus->cores;
    uint32_t type = event.code.type;
    const Pmu *pmu = pmus_of_type(list->pmus, type);
    if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW) {
        for (guint i = 0; i < cores->len; i++)
            add_on_core(list, event, cores->pdata[i]);
    } else if (pmu) {
        add_on(list, event, pmu);
    } else {
        add_absent(list, event, "this machine lacks its PMU");
    }
}

static PmuEvent coded_as(PmuEvent event, const GenericEvent *generic)
{
    event.code = (EventCode){generic->type, {generic->config}};
    event.brisk_rate = generic->brisk_rate;
    return event;
}

/* A model's events are found by name, so others that have one of its names give it up. */
static void free_name(EventList *list, guint before, const char *name)
{
    const char *other = new_name(list, name, "");
    for (guint i = 0; i < before; i++) {
        PmuEvent *event = &g_array_index(list->events, PmuEvent, i);
        if (g_str_equal(event->name, name))
            event->name = other;
    }
}

/* Returns whether any kind of core has a model. */
static bool add_pipeline(EventList *list, EventModifiers modifiers)
{
    if (list->pipeline_models->len > 0)
        return true;
    guint before = list->events->len;
    for (guint i = 0; i < list->pmus->cores->len; i++) {
        const Pmu *core = list->pmus->cores->pdata[i];
        const PipelineModel *model = pmu_pipeline_model(core);
        if (!model)
            continue;
        PmuEvent event = {.modifiers = modifiers,
                          .brisk_rate = BRISK_PIPELINE_RATE,
                          .needs_group = model->is_read_only};
        for (const PipelineEvent *part = model->events; part->name; part++) {
            free_name(list, before, part->name);
            event.name = part->name;
            event.group =
                part == model->events || part->starts_group ? ++list->groups : event.group;
            event.code = (EventCode){core->type, {part->config}};
            add_on(list, event, core);
        }
        g_string_append_printf(list->pipeline_models, "%s%s=%s",
                               list->pipeline_models->len > 0 ? "," : "", core->name, model->name);
    }
    return list->pipeline_models->len > 0;
}

static bool add_with_terms(EventList *list, PmuEvent event, const Pmu *pmu, const char *terms,
                           GError **error)
{
    const GenericEvent *generic = generic_event_named(terms);
    if (pmu->is_core && generic && generic->type != PERF_TYPE_SOFTWARE)
        add_on_core(list, coded_as(event, generic), pmu);
    else if (pmu->is_unlisted)
        add_absent(list, event, "sysfs lists no PMU of the processor");
    else if (pmu_encode(pmu, terms, &event.code, error))
        add_on(list, event, pmu);
    else
        return false;
    return true;
}

/* "cpu/event=0xc0/", where cpu stands for every kind of core. */
static bool add_of_pmu(EventList *list, PmuEvent event, const char *typed, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(typed, "/", 0);
    if (g_strv_length(parts) != 3 || !*parts[1] || *parts[2]) {
        g_set_error(error, PMU_ERROR, 0, "the event '%s' is not of the form PMU/TERMS/.", typed);
        return false;
    }
    if (g_str_equal(parts[0], "cpu")) {
        bool is_sound = true;
        for (guint i = 0; is_sound && i < list->pmus->cores->len; i++)
            is_sound = add_with_terms(list, event, list->pmus->cores->pdata[i], parts[1], error);
        return is_sound;
    }
    const Pmu *pmu = pmus_named(list->pmus, parts[0]);
    if (pmu)
        return add_with_terms(list, event, pmu, parts[1], error);
    if (g_regex_match_simple("^(cpu_(core|atom|lowpower)$|armv[89]_)", parts[0], 0, 0)) {
        add_absent(list, event, "this machine has no such kind of core");
        return true;
    }
    g_set_error(error, PMU_ERROR, 0, "there is no PMU '%s' here.\n" SEE_LIST, parts[0]);
    return false;
}

static void explain_unknown(const EventList *list, const char *name, const char *complaint,
                            GError **error)
{
    g_autofree char *near = catalogue_near_names(list->pmus, name);
    g_autoptr(GString) message = g_string_new(NULL);
    g_string_printf(message, "there is no event '%s'", name);
    if (complaint)
        g_string_append_printf(message, ": %s", complaint);
    g_string_append(message, ".\n");
    if (near)
        g_string_append_printf(message, "Did you mean %s?\n", near);
    else if (vendor_names_obstacle())
        g_string_append_printf(message, "The processor's own names are unknown, since %s.\n",
                               vendor_names_obstacle());
    g_set_error(error, PMU_ERROR, 0, "%s" SEE_LIST, message->str);
}

static bool add_of_vendor(EventList *list, PmuEvent event, const char *name, GError **error)
{
    VendorEvent found = {0};
    VendorAnswer answer = vendor_names_find(name, &found);
    const Pmu *owner = pmus_of_type(list->pmus, found.code.type);
    event.code = found.code;
    event.modifiers.user |= found.skips_kernel;
    event.modifiers.kernel |= found.skips_user;
    if (answer == VENDOR_NAME_FOREIGN)
        add_absent(list, event,
                   "libpfm4 knows it only on other processors; give its raw code, or see `dwell "
                   "stat --list`");
    else if (answer != VENDOR_NAME_FOUND)
        explain_unknown(list, name, answer == VENDOR_NAME_MISUSED ? found.complaint : NULL, error);
    else if (owner) /* On another kind of core, its code would mean something else. */
        add_on(list, event, owner);
    else
        add_coded(list, event);
    return answer == VENDOR_NAME_FOUND || answer == VENDOR_NAME_FOREIGN;
}

/* A name that sysfs has for one or more PMUs, or else the processor's maker. */
static bool add_of_machine(EventList *list, PmuEvent event, const char *name, GError **error)
{
    guint before = list->events->len;
    for (guint i = 0; i < list->pmus->all->len; i++) {
        const Pmu *pmu = list->pmus->all->pdata[i];
        if (pmu_has_event(pmu, name) && !add_with_terms(list, event, pmu, name, error))
            return false;
    }
    return list->events->len > before || add_of_vendor(list, event, name, error);
}

static bool are_modifiers(const char *text)
{
    return *text && text[strspn(text, MODIFIER_LETTERS)] == '\0';
}

/* Cuts them off `typed`, and puts them before `modifiers`. */
static void move_modifiers(char *typed, GString *modifiers)
{
    for (char *colon = NULL; (colon = strrchr(typed, ':')) && are_modifiers(colon + 1);) {
        g_string_prepend(modifiers, colon + 1);
        *colon = '\0';
    }
    char *slash = strrchr(typed, '/');
    if (slash && slash != strchr(typed, '/') && are_modifiers(slash + 1)) {
        g_string_prepend(modifiers, slash + 1);
        slash[1] = '\0';
    }
}

static EventModifiers parse_modifiers(const char *letters)
{
    EventModifiers modifiers = {strchr(letters, 'u'), strchr(letters, 'k')};
    for (; *letters; letters++)
        modifiers.precision = MIN(modifiers.precision + (*letters == 'p'), MOST_PRECISE);
    return modifiers;
}

static bool parse_raw(const char *name, guint64 *config)
{
    return name[0] == 'r' &&
           g_ascii_string_to_unsigned(name + (g_str_has_prefix(name, "r0x") ? 3 : 1), 16, 0,
                                      G_MAXUINT64, config, NULL);
}

static bool add_one(EventList *list, char *name, const char *group_modifiers, unsigned group,
                    GError **error)
{
    g_autoptr(GString) modifiers = g_string_new(group_modifiers);
    move_modifiers(name, modifiers);
    const GenericEvent *generic = generic_event_named(name);
    PmuEvent event = {.name = new_name(list, generic ? generic->name : name, modifiers->str),
                      .modifiers = parse_modifiers(modifiers->str),
                      .group = group};
    guint64 raw = 0;
    if (generic) {
        add_coded(list, coded_as(event, generic));
    } else if (g_str_equal(name, PIPELINE_EVENTS_NAME)) {
        if (!add_pipeline(list, event.modifiers))
            add_absent(list, event, "Dwell has no top-down formulas that this PMU can serve");
    } else if (parse_raw(name, &raw)) {
        event.code = (EventCode){PERF_TYPE_RAW, {raw}};
        add_coded(list, event);
    } else {
        return (strchr(name, '/') ? add_of_pmu : add_of_machine)(list, event, name, error);
    }
    return true;
}

/* At the commas outside braces and a PMU's terms. NULL if an item is empty, or left open. */
static GPtrArray *split_items(const char *typed)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);
    bool in_terms = false, in_group = false;
    for (const char *start = typed, *at = typed;; at++) {
        in_terms ^= *at == '/';
        if ((*at == '{' && in_group) || (*at == '}' && !in_group))
            return NULL;
        in_group ^= *at == '{' || *at == '}';
        if (*at != '\0' && (*at != ',' || in_terms || in_group))
            continue;
        char *item = g_strstrip(g_strndup(start, (size_t)(at - start)));
        g_ptr_array_add(items, item);
        if (!*item || in_terms || in_group)
            return NULL;
        if (*at == '\0')
            return g_steal_pointer(&items);
        start = at + 1;
    }
}

static bool refuse_list(const char *typed, GError **error)
{
    g_set_error(error, PMU_ERROR, 0,
                "'%s' is not a list of events.\n"
                "One looks like this: cycles,{branches,branch-misses}:u,cpu/event=0xc0/",
                typed);
    return false;
}

static bool add_group(EventList *list, const char *typed, GError **error)
{
    g_autoptr(GString) modifiers = g_string_new(NULL);
    g_autofree char *inside = g_strdup(typed + 1);
    move_modifiers(inside, modifiers);
    if (!g_str_has_suffix(inside, "}"))
        return refuse_list(typed, error);
    inside[strlen(inside) - 1] = '\0';
    g_autoptr(GPtrArray) members = split_items(inside);
    if (!members)
        return refuse_list(typed, error);
    unsigned group = ++list->groups;
    bool is_sound = true;
    for (guint i = 0; is_sound && i < members->len; i++)
        is_sound = add_one(list, members->pdata[i], modifiers->str, group, error);
    return is_sound;
}

bool event_list_add(EventList *list, const char *typed, GError **error)
{
    g_autoptr(GPtrArray) items = split_items(typed);
    if (!items)
        return refuse_list(typed, error);
    bool is_sound = true;
    for (guint i = 0; is_sound && i < items->len; i++) {
        char *item = items->pdata[i];
        is_sound = item[0] == '{' ? add_group(list, item, error)
                                  : add_one(list, item, "", ++list->groups, error);
    }
    return is_sound;
}

/* What they are misses of comes up to 50 times as often on some processors as on others, which no
 * period suits. The misses lead, since the kernel tells only a leader that it throttles a group. */
static void add_miss_rate(EventList *list, const char *misses, const char *attempts)
{
    PmuEvent event = {.name = misses, .group = ++list->groups};
    add_coded(list, coded_as(event, generic_event_named(misses)));
    event.name = attempts;
    event.is_unsampled = true;
    add_coded(list, coded_as(event, generic_event_named(attempts)));
}

bool event_list_choose(EventList *list, char *const *lists, GError **error)
{
    if (!lists) {
        event_list_add(list, "{cycles,instructions}", NULL);
        add_miss_rate(list, "cache-misses", "cache-references");
        add_miss_rate(list, "branch-misses", "branches");
        add_pipeline(list, (EventModifiers){0});
    }
    for (; lists && *lists; lists++) {
        if (!event_list_add(list, *lists, error))
            return false;
    }
    if (list->events->len > EVENT_LIST_LIMIT)
        g_set_error(error, PMU_ERROR, 0, "that makes %u events, and the most is %d.",
                    list->events->len, EVENT_LIST_LIMIT);
    return list->events->len <= EVENT_LIST_LIMIT;
}
