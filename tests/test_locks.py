"""The locks view, against what each waiter measured."""

import pytest
from harness import FIXTURES
from processors import x86_64_only
from wait_checks import THREADING, assert_blamed, assert_near, record_unnoticed

GLOBALS = {
    "mutex": "plain recursive checking robust inheriting timed clocked given_up c11_mutex",
    "rwlock": "written being_read",
    "spinlock": "spinning",
    "condition": "condition timed_condition c11_condition",
    "semaphore": "semaphore timed_semaphore",
    "barrier": "barrier",
}


def test_each_kind_has_its_name_waiter_and_holder(profiler, program):
    recording = profiler.record(*THREADING, program("lock_kinds.c"))
    locks = recording.rows("locks")
    for kind, names in GLOBALS.items():
        for name in names.split():
            assert assert_blamed(recording, locks, name, kind) == name

    source = (FIXTURES / "recording" / "lock_kinds.c").read_text().splitlines()
    line = source.index("    pthread_mutex_init(on_heap, NULL);") + 1
    made = assert_blamed(recording, locks, "on_heap", "mutex")
    assert f"made in make_account (lock_kinds.c:{line})" in made

    assert not [row for row in locks if row["object"] == "busy_but_free"]


@pytest.mark.modes("kernel", "denied")
def test_cpp(profiler, program):
    recording = profiler.record(*THREADING, program("lock_kinds.cc", "-std=c++20"))
    locks = recording.rows("locks")
    for name, kind in {"exclusive": "mutex", "shared": "rwlock", "changed": "condition"}.items():
        assert assert_blamed(recording, locks, name, kind) == name
    assert_blamed(recording, locks, "promised", "futex")
    assert_blamed(recording, locks, "latched", "futex")
    (join,) = [row for row in locks if row["waiter"] == "wait_joined"]
    assert join["kind"] == "join"
    assert_near(join["wait_ns"], recording.truth["wait_joined"], "the join")


@pytest.mark.modes("kernel", "denied")
def test_rust(profiler, program):
    recording = profiler.record(*THREADING, program("lock_kinds.rs"))
    locks = recording.rows("locks")
    scenes = {"exclusive": "mutex", "written": "mutex", "being_read": "mutex", "changed": "futex"}
    for name, kind in scenes.items():
        found = assert_blamed(recording, locks, name, kind, prefix="lock_kinds::")
        assert found == f"lock_kinds::{name.upper()}"


def test_errors_and_cancellation_are_unchanged(profiler, program):
    recording = record_unnoticed(profiler, program("lock_results.c"))
    assert recording.done.stdout.count("is_cancelled") == 4
    (row,) = [row for row in recording.rows("waits") if row["function"] == "sleep_afterwards"]
    assert_near(row["wait_ns"], recording.truth["sleep_afterwards"], "the last sleep")


@x86_64_only("only its C library has an older kind of condition")
@pytest.mark.modes("denied")
def test_conditions_of_old_programs_are_left_alone(profiler, program):
    record_unnoticed(profiler, program("lock_old_condition.c"))


@pytest.mark.modes("kernel", "denied")
@pytest.mark.parametrize("flag", ["-fsanitize=thread", "-fsanitize=address", "-l:libjemalloc.so.2"])
def test_with_other_interceptors(profiler, program, flag):
    recording = record_unnoticed(profiler, program("lock_sanitized.c", "-Wl,--no-as-needed", flag))
    assert "condition" in {row["object"] for row in recording.rows("locks")}


@pytest.mark.modes("auto")
def test_holder_that_ends_in_a_jump_to_the_unlock(profiler, program):
    binary = program("lock_tail_call.cc", "-foptimize-sibling-calls")
    worst = profiler.record("-a", "threading", binary).rows("locks")[0]
    assert (worst["object"], worst["waiter"], worst["holder"]) == ("ledger", "audit", "audit")
