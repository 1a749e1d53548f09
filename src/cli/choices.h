/* The words that an option takes. Help, the man pages and completion all list them from here. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "analysis/table.h"

/* Its strings last for ever. */
typedef struct {
    const char *name;
    const char *purpose;   /* or NULL */
    const Column *columns; /* of a view; else NULL */
} Choice;

typedef struct {
    const char *title;            /* of their part of the help; NULL if they have none */
    void (*add)(GArray *choices); /* appends those that a registry holds; or NULL */
    const Choice *more;           /* ends with a NULL name; or NULL */
    bool are_joined;              /* several may be given, with commas */
} Choices;

extern const Choices table_format_choices, measure_choices, event_choices;

/* For `add`. */
void choices_append(GArray *choices, Choice choice);
void choices_add_table_formats(GArray *choices);

/* An array of Choice. */
GArray *choices_list(const Choices *choices);

bool choices_have(const Choices *choices, const char *name);

/* "text, json or csv", for the `conjunction` "or". The caller frees this and the next. */
char *choices_join(const Choices *choices, const char *conjunction);

/* The title, and then each choice with its purpose and columns, with no newline at the end. */
char *choices_describe(const Choices *choices);
