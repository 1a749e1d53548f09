/* The writer's connection to its file. After the first error, which it keeps, it does nothing. */
#pragma once

#include "store/format.h"

typedef struct {
    char *path; /* as the user knows it; NULL until a numbered name is taken */
    sqlite3 *db;
    GHashTable *statements; /* by the address of their text */
    GError *error;
} Connection;

/* Opens `file`, and begins a transaction. Closing rolls that back, and may be repeated. */
void connection_open(Connection *connection, const char *file);
void connection_close(Connection *connection);

void connection_execute(Connection *connection, const char *sql);

/* Keeps the error of the last call on `db`. */
void connection_note_failure(Connection *connection);

/* One value for a statement. A zeroed one is NULL. */
typedef struct {
    bool is_number;
    bool is_real;
    int64_t number;
    double real;
    const char *text;
    GBytes *blob;
} Value;

static inline Value number(int64_t value)
{
    return (Value){.is_number = true, .number = value};
}

static inline Value number_unless(int64_t value, int64_t none)
{
    return (Value){.is_number = value != none, .number = value};
}

static inline Value amount(int64_t value)
{
    return number(store_tame(value));
}

static inline Value text(const char *value)
{
    return (Value){.text = value};
}

static inline Value blob(GBytes *value)
{
    return (Value){.blob = value};
}

/* Runs `sql`, which is a literal, with one Value for each of its parameters. */
#define PUT(connection, sql, ...)                                                                  \
    connection_put(connection, sql, (Value[]){__VA_ARGS__},                                        \
                   sizeof((Value[]){__VA_ARGS__}) / sizeof(Value))
void connection_put(Connection *connection, const char *sql, const Value *values, size_t count);
