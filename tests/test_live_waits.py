"""Waits that are in progress, in a result whose recorder is still at work or was killed."""

import sqlite3
from contextlib import closing

import pytest
from harness import DWELL, await_ready, rows, run, wait_until
from made_results import MS, THREADING, Builder, pick


def three_threads():
    made = Builder(**THREADING).add("main", 100)
    made.threads += [(n, 1, 99 + n, f"t{n}", 0, None, 1) for n in (2, 3)]
    return made


def query(result, sql):
    with closing(sqlite3.connect(result, timeout=30)) as db, db:
        return db.execute(sql).fetchall()


def path_times(result):
    found = pick(rows(result, "critical-path"), "function", "self_ns", "blocked_ns")
    return {function: tuple(times) for function, *times in found if any(times)}


def test_it_lasts_until_now_and_joins_the_earlier_ones(tmp_path):
    made = three_threads().wait("main nap", "sleep", 100, 200).open_wait("main nap", "sleep", 300)
    result = made.write(tmp_path / "r")
    assert pick(rows(result, "waits"), "function", "wait_ns", "unfinished") == [("nap", 800, 1)]
    assert pick(rows(result, "waits", "--from", "150ms", "--to", "400ms"), "wait_ns") == [(150,)]
    assert pick(rows(result, "waits", "--to", "250ms"), "wait_ns", "unfinished") == [(100, 0)]


def test_one_that_ends_while_the_result_is_read_counts_once(tmp_path):
    made = three_threads().open_wait("main nap", "sleep", 300).wait("main nap", "sleep", 300, 1200)
    result = made.write(tmp_path / "r")
    query(result, "DELETE FROM wait_totals")
    assert pick(rows(result, "waits", "--from", "1ms"), "wait_ns") == [(700,)]


def test_it_is_no_hang(tmp_path):
    made = Builder(**THREADING).add("main", 10).open_wait("main get", "condition", 10)
    result = made.write(tmp_path / "r")
    assert ("hang",) not in pick(rows(result, "findings"), "kind")
    assert pick(rows(result, "deadlocks"), "cycle", "function") == [(None, "get")]


def test_a_cycle_is_a_deadlock(tmp_path):
    made = three_threads().open_wait("main collect", "join", 100, holder=2)
    for thread, holder in ((2, 3), (3, 2)):
        lock = made.object("mutex", f"lock{holder}")
        made.open_wait(f"run take{thread}", "lock", 100, thread, lock, holder)
    result = made.write(tmp_path / "r")
    assert pick(rows(result, "findings"), "kind") == [("deadlock",)]
    assert set(pick(rows(result, "locks"), "waiter", "holder")) == {
        ("collect", "take2"),
        ("take2", "take3"),
        ("take3", "take2"),
    }
    assert path_times(result)["take2"] == (900, 900)


def test_the_path_goes_to_whoever_is_awaited(tmp_path):
    made = three_threads().open_wait("main collect", "join", 100, holder=2)
    made.open_wait("run take", "lock", 0, 2, made.object("mutex", "lock"), holder=3)
    made.open_wait("run nap", "sleep", 0, 3)
    assert path_times(made.write(tmp_path / "r")) == {"nap": (1000, 1000)}


def test_blocking_that_no_wait_explains_is_not_running_on_the_path(tmp_path):
    made = Builder(**THREADING).add("main work", 100).wait("main nap", "sleep", 200, 250)
    made.span("running", 0, 100).span((50, 0, 250), 100, 400).span("blocked", 400)
    assert path_times(made.write(tmp_path / "r")) == {
        "work": (150, 0),
        "nap": (50, 50),
        "[no stack]": (800, 800),
    }


def test_nor_is_a_long_silence_where_states_are_estimated(tmp_path):
    result = Builder(**THREADING).add("main work", 100).write(tmp_path / "r")
    found = path_times(result)
    assert found["[no stack]"][1] == pytest.approx(900, abs=2) and found["work"][0] <= 100


@pytest.mark.parametrize(
    "change", ["thread = 9", "stack = 0", "holder_thread = 9", "reason = 'x'", "start_ns = -1"]
)
def test_damage_is_noticed(tmp_path, change):
    result = three_threads().open_wait("main nap", "sleep", 300).write(tmp_path / "r")
    query(result, f"UPDATE open_waits SET {change}")
    assert "damaged" in run(DWELL, "report", result, check=False).stderr


def test_an_older_result_has_no_such_table(tmp_path):
    result = three_threads().wait("main nap", "sleep", 100, 200).write(tmp_path / "r")
    query(result, "DROP TABLE open_waits")
    assert pick(rows(result, "waits"), "wait_ns") == [(100,)]


def start(profiler, *command):
    process = profiler.start(*command)
    await_ready(process)
    wait_until(profiler.result.exists)
    return process


def test_a_real_deadlock_shows_at_once_and_outlives_the_recorder(profiler, program):
    process = start(profiler, "-a", "threading", program("hang_locks.c"), "cycle")
    wait_until(lambda: ("deadlock",) in pick(rows(profiler.result, "findings"), "kind"))
    process.kill()
    process.wait()
    assert set(pick(rows(profiler.result, "locks"), "waiter", "object", "holder")) >= {
        ("left_then_right", "right_lock", "right_then_left"),
        ("right_then_left", "left_lock", "left_then_right"),
    }


def test_real_sleepers_count_once_before_and_after_the_end(profiler, program):
    def sleeps():
        found = rows(profiler.result, "waits", "--all")
        return [(row["waits"], row["unfinished"]) for row in found if row["reason"] == "sleep"]

    process = start(profiler, "-a", "threading", program("live_waits.c"), 100)
    wait_until(lambda: sleeps() == [(100, 100)])
    wait_until(lambda: rows(profiler.result, "critical-path")[0]["blocked_ns"] > 300 * MS)
    profiler.collect(process)
    assert sleeps() == [(100, 100)]
    assert query(profiler.result, "SELECT * FROM open_waits") == []


@pytest.mark.parametrize("analysis", ["hotspots", "threading"])
@pytest.mark.modes("denied")
def test_a_thread_that_is_never_sampled_has_its_own_name(profiler, program, analysis):
    def names():
        return sorted(name for (name,) in query(profiler.result, "SELECT name FROM threads"))

    process = start(profiler, "-a", analysis, program("live_waits.c"), 2)
    wait_until(lambda: names() == ["live_waits", "sleeper", "sleeper"])
    profiler.collect(process)
    assert names() == ["live_waits", "sleeper", "sleeper"]
