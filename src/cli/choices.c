#include "cli/choices.h"

#include <string.h>

#include "analysis/measure.h"
#include "output/report.h"
#include "record/hardware/offer.h"

#define HELP_INDENT 14
#define HELP_WIDTH 80

void choices_append(GArray *choices, Choice choice)
{
    g_array_append_val(choices, choice);
}

void choices_add_table_formats(GArray *choices)
{
    for (const TableFormat *format = table_formats; format->name; format++)
        choices_append(choices, (Choice){format->name});
}

static void add_measures(GArray *choices)
{
    for (Measure measure = 0; measure < MEASURES; measure++)
        choices_append(choices, (Choice){measure_name(measure), measure_facts(measure)->noun});
}

static void add_events(GArray *choices)
{
    g_autoptr(Offer) offer = offer_find();
    for (guint i = 0; i < offer->entries->len; i++) {
        const CatalogueEntry *entry = &g_array_index(offer->entries, CatalogueEntry, i);
        choices_append(choices,
                       (Choice){g_intern_string(entry->name), g_intern_string(entry->description)});
    }
}

const Choices table_format_choices = {.add = choices_add_table_formats};
const Choices measure_choices = {.add = add_measures};
const Choices event_choices = {.add = add_events, .are_joined = true};

GArray *choices_list(const Choices *choices)
{
    GArray *list = g_array_new(false, false, sizeof(Choice));
    if (choices->add)
        choices->add(list);
    for (const Choice *choice = choices->more; choice && choice->name; choice++)
        choices_append(list, *choice);
    return list;
}

bool choices_have(const Choices *choices, const char *name)
{
    g_autoptr(GArray) list = choices_list(choices);
    for (guint i = 0; i < list->len; i++)
        if (g_str_equal(g_array_index(list, Choice, i).name, name))
            return true;
    return false;
}

char *choices_join(const Choices *choices, const char *conjunction)
{
    g_autoptr(GArray) list = choices_list(choices);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < list->len; i++) {
        if (i > 0 && i + 1 == list->len)
            g_string_append_printf(text, " %s ", conjunction);
        else if (i > 0)
            g_string_append(text, ", ");
        g_string_append(text, g_array_index(list, Choice, i).name);
    }
    return g_string_free(text, false);
}

static void describe_columns(GString *help, const Column *columns)
{
    size_t width = HELP_WIDTH;
    for (const Column *column = columns; column && column->name; column++) {
        if (width + 1 + strlen(column->name) > HELP_WIDTH) {
            width = HELP_INDENT + 1;
            g_string_append_printf(help, "\n%*s", (int)width, "");
        }
        g_string_append_printf(help, " %s", column->name);
        width += 1 + strlen(column->name);
    }
}

char *choices_describe(const Choices *choices)
{
    g_autoptr(GArray) list = choices_list(choices);
    GString *help = g_string_new(choices->title);
    g_string_append_c(help, ':');
    for (guint i = 0; i < list->len; i++) {
        const Choice *choice = &g_array_index(list, Choice, i);
        g_string_append_printf(help, "\n  %-*s %s", HELP_INDENT - 3, choice->name, choice->purpose);
        describe_columns(help, choice->columns);
    }
    return g_string_free(help, false);
}
