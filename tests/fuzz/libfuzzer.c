/* libFuzzer's way in. One program has all the targets, and DWELL_FUZZ_TARGET chooses. */
#include "fuzz.h"

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static FuzzTarget *target;

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *count, G_GNUC_UNUSED char ***words)
{
    target = fuzz_start(g_getenv("DWELL_FUZZ_TARGET"), false);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    target((Span){bytes, size});
    return 0;
}
