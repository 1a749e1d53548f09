/* A buffer that grows. Once memory has run out it is `failed`, and takes no more. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
} Bytes;

static inline void bytes_add(Bytes *bytes, const void *more, size_t size)
{
    if (!bytes->failed && bytes->size + size > bytes->capacity) {
        bytes->capacity = 2 * (bytes->size + size);
        uint8_t *larger = realloc(bytes->data, bytes->capacity);
        bytes->failed = !larger;
        bytes->data = larger ?: bytes->data;
    }
    if (bytes->failed || size == 0)
        return;
    memcpy(bytes->data + bytes->size, more, size);
    bytes->size += size;
}

static inline void bytes_add_text(Bytes *bytes, const char *text)
{
    bytes_add(bytes, text, strlen(text) + 1);
}

static inline void bytes_clear(Bytes *bytes)
{
    free(bytes->data);
    *bytes = (Bytes){0};
}
