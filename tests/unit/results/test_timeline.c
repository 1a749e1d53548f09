#include "store/compress.h"
#include "store/timeline.h"
#include "unit.h"

/* Of every magnitude, up to `bits` long. */
static uint64_t random_number(GRand *random, int bits)
{
    uint64_t number = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    return number >> g_rand_int_range(random, 64 - bits, 64);
}

static GArray *random_entries(GRand *random, unsigned count)
{
    GArray *entries = g_array_new(false, false, sizeof(StoreSample));
    while (entries->len < count) {
        StoreSample entry = {
            .time_ns = (int64_t)random_number(random, 63) / TIMELINE_TICK_NS * TIMELINE_TICK_NS,
            .cpu_ns = (int64_t)random_number(random, 63),
            .thread_id = random_number(random, 32),
            .stack_id = random_number(random, 32),
            .is_sample = g_rand_boolean(random),
        };
        g_array_append_val(entries, entry);
    }
    return entries;
}

static GArray *decode(GBytes *block)
{
    return timeline_decode(g_bytes_get_data(block, NULL), g_bytes_get_size(block));
}

TEST(entries_come_back_exactly)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned count = 1; count <= TIMELINE_MAX_ENTRIES; count *= 16) {
        g_autoptr(GArray) entries = random_entries(random, count);
        g_autoptr(GBytes) block = timeline_encode(entries).entries;
        g_autoptr(GArray) decoded = decode(block);
        assert_int_equal(decoded->len, count);
        for (unsigned i = 0; i < count; i++)
            assert_memory_equal(&g_array_index(decoded, StoreSample, i),
                                &g_array_index(entries, StoreSample, i),
                                offsetof(StoreSample, is_sample) + sizeof(bool));
    }
}

TEST(a_changed_block_is_refused)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(GArray) entries = random_entries(random, 20);
    size_t size;
    g_autofree uint8_t *block = g_bytes_unref_to_data(timeline_encode(entries).entries, &size);
    for (size_t at = 0; at < size; at++) {
        assert_null(timeline_decode(block, at));
        block[at] ^= 0x01;
        assert_null(timeline_decode(block, size));
        block[at] ^= 0x01;
    }
}

TEST(columns_that_end_early_or_late_are_refused)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(GArray) entries = random_entries(random, 20);
    g_autoptr(GBytes) block = timeline_encode(entries).entries;
    g_autoptr(GByteArray) columns = g_bytes_unref_to_array(
        store_decompress(g_bytes_get_data(block, NULL), g_bytes_get_size(block), 1 << 20));
    unsigned whole = columns->len;
    g_byte_array_append(columns, (const uint8_t[]){0}, 1);
    for (int size = (int)whole + 1; size >= 0; size--) {
        g_byte_array_set_size(columns, size);
        g_autoptr(GBytes) packed = store_compress(&columns, 1);
        g_autoptr(GArray) decoded = decode(packed);
        assert_int_equal(decoded != NULL, size == (int)whole);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_come_back_exactly),
        cmocka_unit_test(a_changed_block_is_refused),
        cmocka_unit_test(columns_that_end_early_or_late_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
