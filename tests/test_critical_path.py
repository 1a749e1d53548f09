"""The chain of work and waits that sets the elapsed time."""

import random

import pytest
from harness import report, rows
from made_results import MS, THREADING, Builder, pick, typical

CLASSES = ("running_ns", "awaited_ns", "blocked_ns", "hand_over_ns")


def relay():
    """Main starts a stage that sleeps and works, and joins it. A hotter thread runs beside them."""
    made = Builder(**THREADING)
    made.threads += [
        (2, 1, 101, "stage", 100 * MS, 890 * MS, 1),
        (3, 1, 102, "hot", 0, 800 * MS, 1),
    ]
    made.add("main prepare", 100).add("main off_path", 50)
    made.wait("main collect", "join", 700, 900, holder=2, woken=890 * MS)
    made.wait("stage nap|std::this_thread::sleep_for", "sleep", 100, 600, thread=2)
    made.now = 600 * MS
    made.add("stage cook", 290, thread=2)
    made.now = 900 * MS
    made.add("main finish", 100)
    made.now = 0
    return made.add("hot", 800, thread=3)


def own_times(result, *filters):
    found = pick(rows(result, "critical-path", *filters), "function", *CLASSES)
    return {function: tuple(times) for function, *times in found if any(times)}


def test_each_moment_has_one_function_and_one_class(tmp_path):
    assert own_times(relay().write(tmp_path / "r")) == {
        "prepare": (100, 0, 0, 0),
        "nap": (0, 0, 500, 0),
        "cook": (100, 190, 0, 0),
        "collect": (0, 0, 0, 10),
        "finish": (100, 0, 0, 0),
    }


@pytest.mark.parametrize("view", ["critical-path", "critical-tree"])
def test_time_without_a_stack_has_one_row(tmp_path, view):
    """The path is in a wait that lacks its stack, then in a thread that has no samples."""
    made = Builder(**THREADING).wait("[no stack]", "sleep", 0, 200)
    found = pick(rows(made.write(tmp_path / "r"), view), "function", "self_ns")
    assert found == [("[no stack]", 1000)]


def test_filters_keep_a_part_of_the_same_path(tmp_path):
    found = own_times(relay().write(tmp_path / "r"), "--thread", "stage", "--from", "500ms")
    assert found == {"nap": (0, 0, 100, 0), "cook": (100, 190, 0, 0)}


def test_the_tree(tmp_path):
    tree = pick(
        rows(relay().write(tmp_path / "r"), "critical-tree"), "depth", "function", "total_ns"
    )
    assert [row for row in tree if row[0] == 0] == [(0, "stage", 790), (0, "main", 210)]
    assert (1, "nap", 500) in tree


def test_stretches_shorter_than_a_period_share_the_samples(tmp_path):
    made = Builder(**THREADING)
    for ms in range(1000):
        made.wait("main nap", "sleep", ms + 0.25, ms + 1)
    made.add("main a", 30).add("main b", 10).add("main spin", 50, bin="spin")
    found = own_times(made.write(tmp_path / "r"))
    assert found == {"nap": (0, 0, 750, 0), "a": (187.5, 0, 0, 0), "b": (62.5, 0, 0, 0)}


@pytest.mark.parametrize("seed", range(5))
def test_nonsense_still_adds_up(tmp_path, seed):
    choose = random.Random(seed).randrange
    made = Builder(**THREADING).add("main", 500)
    made.threads = [(n, 1, 99 + n, "t", choose(500) * MS, None, n % 5 + 1) for n in range(1, 6)]
    for _ in range(100):
        start, woken = choose(12) * 100, choose(12) * 100 * MS
        made.wait("f", "lock", start, start + 100, choose(1, 6), holder=choose(6), woken=woken)
    found = rows(made.write(tmp_path / "r"), "critical-path")
    assert sum(row["self_ns"] for row in found) == 1000 * MS


def test_without_waits_it_says_how_to_record_them(tmp_path):
    document = report(typical().write(tmp_path / "r"), "critical-path")
    assert document["rows"] == [] and "-a threading" in document["warnings"][0]


def assert_path_goes_through_stages(recording):
    path = recording.rows("critical-path")
    total_ns = {row["function"]: row["total_ns"] for row in path}
    elapsed_ns = recording.summary["elapsed_ns"]
    assert sum(row["self_ns"] for row in path) == elapsed_ns
    assert total_ns["sleeping_stage"] == pytest.approx(recording.truth["sleeping_stage"], rel=0.05)
    assert total_ns["working_stage"] >= recording.truth["working_stage"] / 2
    assert total_ns.get("hot_aside", 0) < 0.02 * elapsed_ns


@pytest.mark.parametrize("link", ["thread", "child", "pipe"])
def test_the_path_takes_the_sleeping_stage_and_not_the_hot_one(profiler, program, link):
    recording = profiler.record("-a", "threading,io", program("path_stages.c"), link)
    assert_path_goes_through_stages(recording)


def test_the_path_crosses_a_shell_pipeline(profiler, program):
    pipeline = f"{program('path_stages.c')} thread | cat"
    assert_path_goes_through_stages(profiler.record("-a", "threading,io", "sh", "-c", pipeline))
