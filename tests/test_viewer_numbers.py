"""The viewer adds up by itself, and must come to what `dwell report` does, to the nanosecond."""

import base64
import gzip
import random
import shutil

import made_results
import pytest
from harness import ROOT, rows, run
from made_results import MS, THREADING, Builder, pick

MEASURES = {"cpu": "CPU", "wait": "Waiting", "idle": "Idle", "wall": "Wall"}
TIMES = ("self_ns", "total_ns")
WAITED = ("wait_ns", "waits", "longest_ns")
PATH = ("running_ns", "awaited_ns", "blocked_ns", "hand_over_ns")
BINS = ("poor_ns", "ok_ns", "ideal_ns", "over_ns", "spin_ns", "overhead_ns")
# By view: the panel, its table, and the columns to compare.
OF_STACKS = {
    "functions": ("Callers and callees", "Functions", ("function", "module", *TIMES)),
    "top-down": ("Top-down", "Top-down", ("depth", "function", "module", *TIMES)),
    "bottom-up": ("Bottom-up", "Bottom-up", ("depth", "function", *TIMES)),
    "lines": ("Source", "Hottest lines", ("place", "function", "self_ns")),
    "modules": ("Modules", "Modules", ("module", *TIMES)),
}
OF_THREADS = {
    "waits": ("Waits", "Waits", ("function", "place", "reason", *WAITED)),
    "locks": ("Locks", "Locks", ("object", "kind", "waiter", "holder", *WAITED)),
    "io": ("I/O", "I/O", ("file", "kind", "wait_ns", "read_bytes", "written_bytes", "calls")),
    "utilization": ("Concurrency", "Utilization", ("function", "self_ns", *BINS)),
    "critical-path": ("Critical path", "Critical path", ("function", *TIMES, *PATH)),
}
THREADS = ("Threads", "Threads", ("tid", "name", "cpu_ns", "ready_ns", "blocked_ns", "lifetime_ns"))
REGIONS = ("Parallel regions", "Parallel regions", ("function", "runs", "thread_ns", "wait_ns"))


def reported(result, view, *arguments):
    found = rows(result, view, *arguments)
    for row in found:
        if "line" in row:
            name = (row["file"] or "").rpartition("/")[2]
            row["place"] = f"{name}:{row['line']}" if row["line"] else name
    # A sample may weigh nothing, and the viewer lists no such row.
    return [row for row in found if row.get("total_ns") != 0]


def assert_same(viewer, result, view, place, filters, measure=None):
    panel, table, columns = place
    viewer.show(panel, MEASURES.get(measure))
    expected = reported(result, view, *filters, *(["--measure", measure] if measure else []))
    found, expected = (
        [[row[column] for column in columns] for row in each]
        for each in (viewer.all_rows(table), expected)
    )
    if view == "critical-path":
        # Its time is shared out among samples, where each share may round differently.
        found, expected = (
            [[row[0], *(round(ns, -4) for ns in row[1:])] for row in each]
            for each in (found, expected)
        )
    assert sorted(found, key=repr) == sorted(expected, key=repr), (view, measure)
    return len(found)


def assert_all_same(viewer, result, filters, measures=("cpu",), has_waits=True):
    viewer.page.setViewportSize(width=900, height=16000)
    viewer.open(result, *filters)
    count = assert_same(viewer, result, "threads", THREADS, filters)
    for view, place in OF_STACKS.items():
        for measure in measures:
            count += assert_same(viewer, result, view, place, filters, measure)
    for view, place in OF_THREADS.items() if has_waits else ():
        count += assert_same(viewer, result, view, place, filters)
    assert count > 10


def tangled():
    """Random stacks with recursion and inlining, and random states, in three threads."""
    choose = random.Random(4)
    made = Builder(**THREADING, elapsed_ns=150 * MS)
    made.threads += [(2, 1, 101, "worker", 0, None, 1), (5, 1, 102, "worker", 0, 140 * MS, 1)]
    frames = ["a@1", "a@2", "b@3", "b@4|c@5", "c@6|a@7|b@8", "libm.so.6!exp", "d"]
    for _ in range(150):
        stack = ["main@9", *choose.choices(frames, k=choose.randrange(5))]
        made.add(stack, thread=choose.choice([1, 2, 5]), cpu_ns=choose.randrange(1, MS), bin="ok")
    for thread in (1, 2, 5):
        for start in range(0, 140, 7):
            made.span([choose.random() * 2 for _ in range(3)], start, start + 7, thread)
    return made


@pytest.mark.parametrize(
    "filters",
    [
        "",
        "--from 33.3ms --to 101ms --thread worker",
        "--function c --function exp",
        "--module libm --to 90ms",
    ],
)
def test_stacks(viewer, tmp_path, filters):
    assert_all_same(viewer, tangled().write(tmp_path / "r.dwell"), filters.split(), has_waits=False)


@pytest.mark.parametrize(
    "filters", ["", "--from 120.5ms --to 777ms", "--thread teller --thread pool", "--function main"]
)
def test_waits(viewer, tmp_path, filters):
    result = made_results.threaded().write(tmp_path / "r.dwell")
    assert_all_same(viewer, result, filters.split(), MEASURES if not filters else ["wait", "wall"])
    assert_same(viewer, result, "parallel-regions", REGIONS, filters.split())


def test_a_column_that_is_only_stored(viewer, tmp_path):
    made, chance = Builder(elapsed_ns=80_000 * MS), random.Random(1)
    for i in range(80_000):
        made.add(["main", f"f{i % 3}"], cpu_ns=chance.randrange(1, 1 << 27))
    result = made.write(tmp_path / "r.dwell")
    filters = ("--from", "1ms")
    viewer.open(result, *filters)
    stored = viewer.file.read_text().partition("H4sI")[2].split("\n")[1]
    assert len(gzip.decompress(base64.b64decode(stored))) > 80_000
    assert assert_same(viewer, result, "functions", OF_STACKS["functions"], filters, "cpu") == 4


@pytest.mark.modes("kernel", "denied")
def test_a_real_recording(viewer, profiler):
    binary = profiler.folder / "bank"
    run("gcc", "-O2", "-g", "-pthread", "-o", binary, ROOT / "examples" / "bank.c")
    result = profiler.record("-a", "threading,io", "-d", "0.5", binary).path
    assert_all_same(viewer, result, ["--from", "0.05", "--to", "0.4"], ["cpu", "wall"])


@pytest.mark.modes("denied")
def test_python_without_the_interpreters_frames(viewer, profiler, conda):
    python = conda("python3.13") / "bin" / "python3"
    code = "def work(): return sum(range(10**7))\nwork()"
    assert_all_same(viewer, profiler.record(python, "-BSc", code).path, [], has_waits=False)


def test_a_result_of_format_version_1(viewer, tmp_path):
    result = tmp_path / "old.dwell"
    shutil.copy(ROOT / "tests" / "results" / "version-1.dwell", result)
    assert_all_same(viewer, result, [])


def test_callers_and_callees(viewer, tmp_path):
    result = tangled().write(tmp_path / "r.dwell")
    viewer.open(result, "--to", "100ms").show("Callers and callees")
    for index, row in enumerate(viewer.rows("Functions")):
        viewer.role("row", within=viewer.grid("Functions")).nth(index + 1).dispatchEvent("click")
        for view in ("callers", "callees"):
            expected = rows(result, view, "--to", "100ms", "--function", row["function"])
            found = {each["function"]: each["total_ns"] for each in viewer.rows(view.title())}
            assert found == {each["function"]: each["total_ns"] for each in expected}


def test_critical_tree_and_concurrency(viewer, tmp_path):
    result = made_results.threaded().write(tmp_path / "r.dwell")
    viewer.open(result, "--from", "250ms").show("Top-down", "Critical path")
    columns = ("depth", "function", *TIMES)
    found, expected = viewer.all_rows("Top-down"), rows(result, "critical-tree", "--from", "250ms")
    assert sorted(pick(found, *columns)) == sorted(pick(expected, *columns))
    viewer.show("Concurrency")
    bars = [bar.getAttribute("title") for bar in viewer.role("listitem").all()]
    times = ["600 ms", "0 s", "0 s", "0 s", "150 ms"]
    assert bars == [f"{running} running: {time}" for running, time in enumerate(times)]
