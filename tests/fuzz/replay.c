/* fuzz-replay TARGET FILE...: runs each input once, and says whether it was understood. */
#include "fuzz.h"

int main(int count, char **words)
{
    FuzzTarget *target = fuzz_start(words[1], true);
    for (int i = 2; i < count; i++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *content = NULL;
        size_t size = 0;
        g_file_get_contents(words[i], &content, &size, &error);
        g_assert_no_error(error);
        g_autofree uint8_t *exact = g_memdup2(content, size);
        g_print("%s: ", words[i]);
        g_print("%s\n", target((Span){exact, size}) ? "understood" : "refused");
    }
    return 0;
}
