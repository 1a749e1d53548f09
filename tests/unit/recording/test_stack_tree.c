/* A full tree, which would take a fixture gigabytes to bring about. */
#include "../results/unit.h"
#include "record/profile.h"

static uint32_t stack_of(Profile *profile, GArray *trail, CodeLocation leaf, CodeLocation caller)
{
    const CodeLocation frames[] = {leaf, caller, 0x1000};
    return profile_stack(profile, frames, (UnwindResult){3, UNWIND_COMPLETE}, trail);
}

static NewStack node(const Profile *profile, uint32_t id)
{
    return g_array_index(profile->batch->stacks, NewStack, id - 1);
}

TEST(a_full_tree_keeps_known_paths_and_the_leaves_of_new_ones)
{
    Profile profile;
    profile_init(&profile);
    stack_tree_free(profile.stacks);
    profile.stacks = stack_tree_new(profile.modules, 3);
    g_autoptr(GArray) trail = stack_trail_new();

    uint32_t known = stack_of(&profile, trail, 0x3000, 0x2000);
    uint32_t cut = stack_of(&profile, trail, 0x3000, 0x2001);
    for (CodeLocation caller = 0x2002; caller <= 0x2064; caller++)
        assert_int_equal(stack_of(&profile, trail, 0x3000, caller), cut);
    g_array_set_size(trail, 0);
    assert_int_equal(stack_of(&profile, trail, 0x3000, 0x2000), known);

    assert_int_equal(profile.batch->stacks->len, 5);
    assert_int_equal(node(&profile, cut).location_id, node(&profile, known).location_id);
    assert_int_equal(
        node(&profile, node(&profile, cut).parent_id).location_id,
        stack_tree_location(profile.stacks, profile.batch, location_make(MODULE_TRUNCATED, 0)));
    Batch *batch = profile_take_batch(&profile, 0);
    assert_non_null(strstr(g_array_index(batch->warnings, Warning, 0).message, "so 100 stacks"));
    batch_free(batch);
    profile_deinit(&profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_tree_keeps_known_paths_and_the_leaves_of_new_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
