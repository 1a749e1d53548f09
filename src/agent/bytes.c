/* Private copies of what the sampling path needs from <string.h>. In a program built with a
 * sanitizer the usual ones are the sanitizer's, which would take our rings for data races and are
 * not ready when the agent starts. */
#include <stddef.h>
#include <stdint.h>

typedef uint64_t __attribute__((may_alias, aligned(1))) AnyWord;

void *memcpy(void *restrict to, const void *restrict from, size_t size);
void *memset(void *to, int byte, size_t size);
size_t strlen(const char *text);
size_t strnlen(const char *text, size_t limit);
char *strrchr(const char *text, int wanted);
int strncmp(const char *left, const char *right, size_t limit);
int strcmp(const char *left, const char *right);

void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
    size_t done = 0;
    for (; size - done >= sizeof(AnyWord); done += sizeof(AnyWord))
        *(AnyWord *)((char *)to + done) = *(const AnyWord *)((const char *)from + done);
    for (; done < size; done++)
        ((char *)to)[done] = ((const char *)from)[done];
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    for (size_t done = 0; done < size; done++)
        ((char *)to)[done] = (char)byte;
    return to;
}

size_t strlen(const char *text)
{
    size_t length = 0;
    while (text[length] != '\0')
        length++;
    return length;
}

size_t strnlen(const char *text, size_t limit)
{
    size_t length = 0;
    while (length < limit && text[length] != '\0')
        length++;
    return length;
}

char *strrchr(const char *text, int wanted)
{
    for (size_t at = strlen(text) + 1; at-- > 0;)
        if (text[at] == (char)wanted)
            return (char *)text + at;
    return NULL;
}

int strncmp(const char *left, const char *right, size_t limit)
{
    size_t same = 0;
    while (same < limit && left[same] != '\0' && left[same] == right[same])
        same++;
    return same == limit ? 0 : (unsigned char)left[same] - (unsigned char)right[same];
}

int strcmp(const char *left, const char *right)
{
    for (; *left != '\0' && *left == *right; left++)
        right++;
    return (unsigned char)*left - (unsigned char)*right;
}
