"""The views of waits, locks, concurrency and I/O, on results whose every number is known."""

import pytest

from harness import report, rows
from made_results import MS, THREADING, Builder, alter, dwell, pick, threaded, typical


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return threaded().write(tmp_path_factory.mktemp("threaded") / "bank.dwell")


def text(result, view, *arguments):
    return dwell("report", result, "--view", view, *arguments).stdout


def test_a_life_is_running_ready_and_blocked(result):
    threads = rows(result, "threads")
    columns = ("cpu_ns", "ready_ns", "blocked_ns", "lifetime_ns")
    assert pick(threads[:2], *columns) == [(300, 30, 670, 1000), (150, 0, 750, 900)]
    assert threads[2]["ready_ns"] is None
    assert rows(result, "threads", "--to", "0.2")[0]["blocked_ns"] is None


def test_waits(result):
    waits = rows(result, "waits")
    assert pick(waits, "function", "reason", "wait_ns", "waits", "longest_ns", "idle") == [
        ("deposit", "lock", 400, 2, 300, False),
        ("audit", "sleep", 290, 1, 290, False),
        ("main", "join", 270, 1, 270, False),
        ("move", "lock", 200, 1, 200, False),
        ("solve", "barrier", 60, 1, 60, False),
        ("deposit", "lock", 50, 1, 50, False),
        ("lock", "lock", 20, 1, 20, False),
        ("worker", "condition", 1980, 2, 990, True),
        ("solve", "parked", 420, 1, 420, True),
    ]
    assert pick(waits[:1], "file", "line", "called_from", "stack") == [
        ("/src/app.c", 41, "main", "main > deposit > std::mutex::lock > __gthread_mutex_lock")
    ]
    assert pick(waits[7:8], "threads", "unfinished") == [(2, 2)]


def test_text_folds_idle_waits_into_a_note(result):
    table, notes = text(result, "waits").split("\n\n")
    assert "worker" not in table and "2.40 s in which idle workers" in notes
    assert "worker" in text(result, "waits", "--all").split("\n\n")[0]


def test_waits_are_clipped_to_the_range_and_filtered(result):
    inside = rows(result, "waits", "--thread", "100", "--from", "350ms", "--to", "630ms")
    assert pick(inside, "function", "wait_ns", "waits", "longest_ns") == [("deposit", 150, 2, 100)]
    assert pick(rows(result, "waits", "--function", "deposit"), "wait_ns") == [(400,), (50,)]
    assert pick(rows(result, "waits", "--module", "libgomp"), "wait_ns") == [(60,), (420,)]


@pytest.mark.parametrize(
    "view", ["waits", "locks", "concurrency", "utilization", "io", "io-stacks"]
)
def test_the_timeline_agrees_with_the_totals(result, view):
    assert rows(result, view, "--to", "1h") == rows(result, view) != []


def test_a_function_of_the_program_is_never_skipped_for_its_name(tmp_path):
    made = Builder(**THREADING)
    made.wait("main@1 pthread_helper@2 libstdc++.so.6!std::thread::join", "sleep", 0, 30)
    made.wait("main@1 core::wait@3|std::this_thread::sleep_for", "sleep", 30, 50)
    made.wait("main@1 serve@4 std::sys::futex_wait", "sleep", 50, 60)
    path = made.write(tmp_path / "app.dwell")
    alter(path, "UPDATE functions SET file = NULL WHERE name = 'std::sys::futex_wait'")
    assert pick(rows(path, "waits"), "function") == [
        ("pthread_helper",),
        ("core::wait",),
        ("serve",),
    ]


def pool(workers, end_ms, stack="worker@5", reason="condition", **fields):
    made = Builder(**THREADING)
    for thread in range(2, 2 + workers):
        made.threads.append((thread, 1, 100 + thread, "worker", 0, None))
        made.wait(stack, reason, 0, end_ms, thread, **fields)
    return made


IDLENESS = {
    "a lone worker with nothing to do": (pool(1, 950), True),
    "a lone worker that is starved at times": (pool(1, 600), False),
    "a pool that is mostly waiting": (pool(2, 600, held_in="main@1 submit@2"), True),
    "a pool that is mostly working": (pool(2, 400), False),
    "peers that wait for each other": (pool(4, 950, held_in="worker@6"), False),
    "a worker that main waits for": (pool(1, 950).wait("main@1", "join", 0, 900, holder=2), False),
    "a lock on a bare futex": (pool(1, 950, "worker@5 std::lock_contended", "futex"), False),
    "a worker that waits for a lock": (pool(2, 950, reason="lock"), False),
    "the main thread": (pool(0, 0).wait("main@1", "poll", 0, 999), False),
}


@pytest.mark.parametrize("case", IDLENESS)
def test_what_is_idle(tmp_path, case):
    made, idle = IDLENESS[case]
    waits = rows(made.write(tmp_path / "app.dwell"), "waits")
    assert [row["idle"] for row in waits if row["reason"] != "join"] == [idle]


def test_waits_without_a_stack_are_explained(tmp_path):
    made = Builder(**THREADING).wait("[no stack]", "other", 0, 200, count=0)
    made.wait("[no stack]", "lock", 500, 500, ns=300 * MS, count=1234)
    waits = report(made.write(tmp_path / "app.dwell"), "waits")
    unseen, dropped = waits["warnings"]
    assert "200 ms" in unseen and "no hook saw" in unseen
    assert "1,234 waits was dropped" in dropped and "300 ms" in dropped
    counts = [(row["waits"], row["longest_ns"]) for row in waits["rows"]]
    assert counts == [(1234, None), (None, 200 * MS)]


def test_locks(result):
    locks = rows(result, "locks")
    assert pick(locks, "object", "kind", "waiter", "holder", "wait_ns", "waits")[:6] == [
        ("ledger_lock", "mutex", "deposit", "audit", 450, 3),
        ("ledger_lock", "mutex", "lock", "deposit", 20, 1),
        ("mutex made in open_account (app.c:12)", "mutex", "move", "close", 200, 1),
        ("barrier of solve (app.c:33)", "omp-barrier", "solve", None, 60, 1),
        ("thread 101 (teller)", "join", "main", None, 270, 1),
        ("condition first waited on in worker (app.c:50)", "condition", "worker", None, 1980, 2),
    ]
    columns = ("longest_ns", "object_wait_ns", "waiter_line", "holder_line", "holder_stack")
    assert pick(locks[:1], *columns) == [(300, 470, 41, 44, "auditor > audit")]


def test_text_shows_both_stacks_of_a_lock(result):
    assert text(result, "locks").split("\n\n")[1].splitlines() == [
        "ledger_lock: 450 ms",
        "  waited in    deposit (app.c:41)",
        "    from       main (app.c:7)",
        "  released in  audit (app.c:44)",
        "    from       auditor (app.c:40)",
    ]


def test_names_of_objects_cannot_steer_the_terminal(tmp_path):
    made = Builder(**THREADING)
    made.wait("main@1", "lock", 0, 5, object=made.object("mutex", "m\x1b[2J\n%s"))
    shown = text(made.write(tmp_path / "app.dwell"), "locks")
    assert "\x1b" not in shown and shown.count("m\\x1b[2J") == 2


def test_concurrency(result):
    columns = ("running", "elapsed_ns", "share", "bin", "oversubscribed_ns")
    assert pick(rows(result, "concurrency"), *columns) == [
        (0, 600, 0.6, "idle", 0),
        (1, 100, 0.1, "poor", 0),
        (4, 300, 0.3, "ideal", 100),
    ]
    inside = rows(result, "concurrency", "--from", "50ms", "--to", "250ms")
    assert pick(inside, *columns) == [(1, 50, 0.25, "poor", 0), (4, 150, 0.75, "ideal", 0)]
    shown = text(result, "concurrency")
    assert "60.0% " + "█" * 14 in shown and "1.30 threads ran, on 4 usable CPUs: idle 600" in shown


def test_a_count_takes_the_bin_that_it_had_longest(tmp_path):
    made = Builder(**THREADING).running(1, "poor", 0, 2).running(1, "ideal", 2, 300)
    made.running(2, "over", 300, 400)
    assert pick(rows(made.write(tmp_path / "a"), "concurrency"), "bin") == [("ideal",), ("over",)]


def test_concurrency_says_what_it_cannot_know(result, tmp_path):
    assert report(result, "concurrency")["warnings"] == []
    assert "only --from" in report(result, "concurrency", "--thread", "pool")["warnings"][0]
    timed = threaded(cpu_time_grade="timer").write(tmp_path / "app.dwell")
    assert "an estimate" in report(timed, "concurrency")["warnings"][0]


def test_utilization(result):
    columns = ("function", "poor_ns", "ideal_ns", "over_ns", "spin_ns", "overhead_ns")
    assert pick(rows(result, "utilization"), *columns) == [
        ("load", 100, 0, 0, 0, 0),
        ("mix", 0, 200, 100, 0, 0),
        ("pthread_spin_lock", 0, 0, 0, 30, 0),
        ("[kernel]", 0, 0, 0, 0, 20),
    ]
    inside = rows(result, "utilization", "--function", "mix", "--from", "250ms")
    assert pick(inside, *columns) == [("mix", 0, 50, 100, 0, 0)]


def test_parallel_regions(result):
    columns = ("function", "line", "runs", "elapsed_ns", "wait_ns", "imbalance")
    assert pick(rows(result, "parallel-regions"), *columns) == [("solve", 33, 5, 100, 60, 0.15)]
    inside = rows(result, "parallel-regions", "--to", "310ms")
    assert pick(inside, "wait_ns", "imbalance") == [(10, None)]


def test_io(result):
    columns = ("file", "kind", "read_bytes", "written_bytes", "wait_ns", "calls", "major_faults")
    assert pick(rows(result, "io"), *columns) == [
        ("pipe:[77]", "pipe", 0, 2048, 20, 1, 0),
        ("/data/in.db", "file", 3 << 19, 512, 5, 4, 7),
    ]
    inside = rows(result, "io", "--thread", "teller", "--to", "0.75")
    assert pick(inside, *columns) == [("/data/in.db", "file", 0, 512, 1, 1, 0)]
    assert pick(rows(result, "io-stacks"), "file", "function", "line", "stack") == [
        ("pipe:[77]", "save", 31, "teller > save"),
        ("/data/in.db", "load", 11, "main > load"),
        ("/data/in.db", "save", 30, "teller > save"),
    ]
    assert all(size in text(result, "io") for size in ("2.00 KiB", "1.50 MiB", "512 B"))


def test_the_ways_through_stdio_from_one_line_share_a_row(tmp_path):
    made = Builder(**THREADING)
    log = made.object("file", "/log")
    for way in ("libc.so.6!fputs", "libc.so.6!fwrite libc.so.6!overflow"):
        made.io(f"main@1 note@2 {way}", log, 1, written=10)
    made.io("main@1 retry@7 note@2 libc.so.6!fputs", log, 2, written=5)
    assert pick(rows(made.write(tmp_path / "a"), "io-stacks"), "stack", "written_bytes") == [
        ("main > note", 20),
        ("main > retry > note", 5),
    ]


def test_call_trees_of_waiting(result):
    totals = pick(rows(result, "functions", "--measure", "wait"), "function", "total_ns")
    assert ("deposit", 450) in totals and "worker" not in dict(totals)
    callers = rows(result, "callers", "--function", "deposit", "--measure", "wait")
    assert pick(callers, "function", "total_ns") == [("main", 400), ("teller", 50)]
    folded = dwell("export", result, "--format", "folded", "--measure", "idle", "--from", "0.9")
    assert folded.stdout == f"worker {200 * MS}\n"
    dwell("report", result, "--view", "threads", "--measure", "wait", status=2)
    dwell("report", result, "--measure", "heat", status=2)


@pytest.mark.parametrize(
    "view", ["waits", "locks", "parallel-regions", "concurrency", "utilization", "io", "io-stacks"]
)
def test_what_was_not_recorded_gives_advice_and_no_rows(tmp_path, view):
    plain = report(typical(analyses="hotspots").write(tmp_path / "plain"), view)
    analysis = "io" if view.startswith("io") else "threading"
    assert plain["rows"] == [] and f"dwell run -a {analysis}" in plain["warnings"][-1]
    blind = report(typical(**THREADING | {"wait_source": None}).write(tmp_path / "blind"), view)
    assert blind["rows"] == [] and "dynamically linked" in blind["warnings"][-1]
