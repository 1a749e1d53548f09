/* When does a binary search beat a linear one? libdwell's harness tells.
 *
 *     cc -O2 lookup.c $(pkg-config --cflags --libs dwell) && ./a.out */
#include <dwell.h>

enum {
    KEYS = 1024
};

static int keys[KEYS];

static int scan(int key, int count)
{
    int at = 0;
    while (at < count && keys[at] < key)
        at++;
    return at;
}

static int bisect(int key, int count)
{
    int low = 0, high = count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Keys that the branch predictor cannot learn. */
static int any_key(int count)
{
    static uint64_t state;
    state = state * 6364136223846793005U + 1;
    return (int)((state >> 32) * count >> 32);
}

int main(void)
{
    for (int i = 0; i < KEYS; i++)
        keys[i] = i;

    DWELL_COMPARE("scan 8", scan(any_key(8), 8), "bisect 8", bisect(any_key(8), 8));
    DWELL_COMPARE("scan all", scan(any_key(KEYS), KEYS), "bisect all", bisect(any_key(KEYS), KEYS));
    DWELL_BENCH("bisect all", bisect(any_key(KEYS), KEYS), .cold = true);
}
