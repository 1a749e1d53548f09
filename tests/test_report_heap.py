"""Views, measures, exports and findings of the heap, on results whose every number is known."""

import json
import math
import re

import pytest
from export_checks import export
from harness import report, rows, run, warnings
from made_results import MS, Builder, allocating, dwell, pick, typical

KIB, MIB = 1 << 10, 1 << 20
HEAP = {"analyses": "hotspots,heap", "heap_sample_bytes": 0}
VIEWS = "heap heap-stacks leaks heap-sizes heap-timeline heap-processes".split()
# The suffix of each measure's columns, and its total in allocating().
MEASURES = {
    "allocations": ("count", 100_063),
    "allocated": ("bytes", 13 * MIB + 3_200_000 + 5000 + 4 * KIB),
    "peak": ("bytes", 11 * MIB + 1000),
    "leaked": ("bytes", 4000),
    "short-lived": ("count", 99_000),
}
A_TIME = r"\d [mun]?s\b"


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return allocating().write(tmp_path_factory.mktemp("heap") / "app.dwell")


def text(*arguments, **options):
    """What Dwell prints, with every run of white space as one blank."""
    return " ".join(dwell(*arguments, **options).stdout.split())


def test_functions_own_what_libraries_allocate_for_them(result):
    columns = "function line allocations allocated_bytes peak_bytes leaked_bytes held_bytes"
    assert pick(rows(result, "heap"), *columns.split()) == [
        ("grow", 15, 8, 8 * MIB, 6 * MIB, 0, 0),
        ("hoard", 41, 3, 3 * MIB, 3 * MIB, 0, 3 * MIB),
        ("load", 12, 1, 2 * MIB, 2 * MIB, 0, 0),
        ("remember", 31, 50, 5000, 1000, 4000, 0),
        ("format", 21, 100_000, 3_200_000, 0, 0, 0),
        ("main", 8, 1, 4 * KIB, 0, 0, 0),
    ]
    first = rows(result, "heap", "--measure", "short-lived")[0]
    assert (first["function"], first["short_lived"], first["error"]) == ("format", 99_000, None)
    assert "each of 2 processes at its own peak" in warnings(result, "heap")
    assert "own peak" not in warnings(result, "heap", "--process", "app")


def test_stacks_end_at_their_owner(tmp_path):
    made = Builder(**HEAP)
    made.allocate("main@1 fill@2|std::vector<int>::push_back", 1, 10)
    made.allocate(["main@1", "fill@2", "libjemalloc.so.2!inner"], 2, 20)
    made.allocate(["main@1", "fill@2", "operator new"], 4, 40)
    made.allocate("main@1 fill@2", 1, 50, mapping=True)
    made.allocate("main@3 parse@4 sqlite3Malloc@5 xmalloc@6", 1, 30)
    made.allocate("_start libc.so.6!init libc.so.6!setlocale", 1, 5)
    path = made.heap(1).write(tmp_path / "a.dwell")
    assert pick(rows(path, "heap-stacks"), "stack", "kind", "allocated_bytes", "called_from") == [
        ("main > fill", "block", 70, "main"),
        ("main > fill", "mapping", 50, "main"),
        ("main > parse > sqlite3Malloc > xmalloc", "block", 30, "parse"),
        ("_start > init > setlocale", "block", 5, None),
    ]


def test_only_a_process_that_exits_has_leaks(result):
    columns = "stack", "leaked_bytes", "leaked_blocks", "held_bytes"
    assert pick(rows(result, "leaks"), *columns) == [
        ("main > hoard", 0, 0, 3 * MIB),
        ("main > remember", 4000, 40, 0),
    ]
    shown = text("report", result, "--view", "leaks")
    assert "3.91 KiB leaked in 40 blocks made in remember (app.c:31) from main (app.c:7)" in shown
    assert "3.00 MiB held in 3 blocks" in shown and "One process was killed" in shown
    assert "Left out: 4.00 KiB that the C and C++ runtimes keep" in shown


@pytest.mark.parametrize(
    "end, says", [("running", "was still running"), ("replaced", "gave up by calling exec")]
)
def test_other_endings_are_no_leak(tmp_path, end, says):
    made = Builder(**HEAP).allocate("main@1", 1, 99, live=(1, 99)).heap(1, end)
    path = made.write(tmp_path / "a.dwell")
    assert pick(rows(path, "heap"), "leaked_bytes") == [(0,)]
    assert pick(rows(path, "heap-processes"), "leaked_bytes") == [(None,)]
    assert says in text("report", path, "--view", "leaks")


def test_sizes_and_processes(result):
    found = pick(rows(result, "heap-sizes"), "from_bytes", "allocations", "allocated_bytes")
    assert found[0] == (32, 100_000, 3_200_000) and found[3] == (MIB, 11, 11 * MIB)
    assert len(found) == 5 and "█" * 23 in text("report", result, "--view", "heap-sizes")
    assert pick(rows(result, "heap-sizes", "--process", "child"), "allocations") == [(3,)]
    columns = "pid", "end", "peak_bytes", "peak_ns", "leaked_bytes", "held_bytes", "runtime_bytes"
    assert pick(rows(result, "heap-processes"), *columns) == [
        (100, "exited", 8 * MIB + 1000, 400, 4000, None, 4 * KIB),
        (200, "killed", 3 * MIB, 980, None, 3 * MIB, 0),
    ]


def test_timeline_sums_processes_and_keeps_the_highest(result):
    columns = "time_ns", "heap_bytes", "mapping_bytes", "resident_bytes"
    assert pick(rows(result, "heap-timeline", "--top", "4"), *columns) == [
        (0, 2 * MIB, 0, 3 * MIB),
        (250, 6 * MIB + 1000, 2 * MIB, 10 * MIB),
        (500, 6 * MIB + 1000, 2 * MIB, 10 * MIB),
        (750, 3 * MIB + 4000, 0, 9 * MIB),
    ]
    after_child = rows(result, "heap-timeline", "--from", "991ms", "--top", "1")
    assert pick(after_child, *columns) == [(991, 4000, 0, 4 * MIB)]
    assert len(rows(result, "heap-timeline")) == 1000


def test_filters_apply_or_say_that_they_do_not(result):
    assert pick(rows(result, "heap", "--function", "load"), "function") == [("grow",), ("load",)]
    assert pick(rows(result, "heap", "--process", "200"), "function") == [("hoard",)]
    for view, *options in [
        ("heap", "--thread", "child"),
        ("leaks", "--from", "0.9"),
        ("heap-sizes", "--function", "load"),
        ("heap-processes", "--module", "libc"),
        ("functions", "--to", "0.1", "--measure", "peak"),
    ]:
        assert re.search(f"{options[0]} .*not applied", warnings(result, view, *options))
        assert rows(result, view, *options) == rows(result, view, *options[2:])


def test_without_the_analysis(tmp_path):
    plain = typical().write(tmp_path / "plain.dwell")
    for view, *options in [*([view] for view in VIEWS), ["top-down", "--measure", "peak"]]:
        document = report(plain, view, *options)
        assert document["rows"] == [] and "`dwell run -a heap`" in document["warnings"][0]
    unseen = Builder(**HEAP).write(tmp_path / "static.dwell")
    assert "No allocations were seen" in warnings(unseen, "leaks")
    assert "no leaks" not in text("report", unseen)


def test_estimates_are_called_so_with_their_error(tmp_path):
    made = Builder(**HEAP | {"heap_sample_bytes": 64 * KIB})
    made.allocate("main@1 small@2", 100 * KIB, 6400 * KIB, peak=6400 * KIB)
    made.allocate("main@1 huge@3", 1, 4 * MIB, peak=4 * MIB).level(1, MIB)
    path = made.heap(1, untracked=7).write(tmp_path / "a.dwell")
    small, huge = rows(path, "heap")
    assert small["error"] == pytest.approx(1.96 / math.sqrt(100), 0.001) and huge["error"] < 1e-9
    for view in VIEWS:
        assert re.search("(?s)are estimates.*no room to track 7 ", warnings(path, view))
    assert "estimated from samples" in text("report", path)
    assert "are estimates" in export(tmp_path, "svg", path, "--measure", "peak").read_text()


def test_a_brief_table_keeps_the_function_that_only_churns(tmp_path):
    made = Builder(**HEAP).allocate("main@1 churn@2", 10**6, 10**7)
    for number in range(1, 41):
        made.allocate(f"main@1 hold{number}@3", 1, number, peak=number)
    shown = text("report", made.heap(1).write(tmp_path / "a.dwell"), "--view", "heap")
    assert re.findall(r"(hold\d+|churn) ", shown) == [f"hold{n}" for n in range(40, 11, -1)] + [
        "churn"
    ]


@pytest.mark.parametrize("measure", MEASURES)
def test_columns_and_exports_follow_the_measure(tmp_path, result, measure):
    unit, total = MEASURES[measure]
    chosen = ("--measure", measure)
    for view in "functions lines modules top-down bottom-up callers callees".split():
        options = (*chosen, "--function", "main")
        found = rows(result, view, *options)
        assert found or view == "callers"
        assert all(f"self_{unit}" in row and "_ns" not in "".join(row) for row in found)
        assert not re.search(A_TIME, text("report", result, "--view", view, *options))
    assert sum(row[f"self_{unit}"] for row in rows(result, "functions", *chosen)) == total

    folded = export(tmp_path, "folded", result, *chosen).read_text()
    assert sum(int(line.split()[-1]) for line in folded.splitlines()) == total
    callgrind = export(tmp_path, "callgrind", result, *chosen).read_text()
    assert f"events: {measure.replace('-', '_')}_{unit}\nsummary: {total}\n" in callgrind
    speedscope = json.loads(export(tmp_path, "speedscope", result, *chosen).read_text())
    (profile,) = speedscope["profiles"]
    assert (profile["unit"], sum(profile["weights"])) == (unit.replace("count", "none"), total)
    svg = export(tmp_path, "svg", result, *chosen).read_text()
    assert "Total: " in svg and not re.search(rf"(Total|Self): [\d.]*{A_TIME}", svg)


def test_what_cannot_carry_a_measure_refuses(result):
    done = dwell("export", result, "--format", "trace", "--measure", "peak", status=2)
    assert "cannot be weighed by --measure peak" in done.stderr
    for view, measure in [("heap", "wait"), ("threads", "peak"), ("leaks", "peak")]:
        done = dwell("report", result, "--view", view, "--measure", measure, status=2)
        assert f"takes no --measure {measure}" in done.stderr


def test_pprof_reads_a_heap_profile(tmp_path, result):
    profile = export(tmp_path, "pprof", result, "--measure", "leaked")

    def own(*options):
        shown = run("go", "tool", "pprof", "-top", "-nodefraction=0", *options, profile).stdout
        found = re.findall(r"^ *([1-9]\d*)B? +\S+% +\S+% +\S+ +\S+%  (\S+)", shown, re.M)
        return re.search(r"Type: (\w+)", shown)[1], {name: int(own) for own, name in found}

    assert own("-unit=B") == ("leaked_space", {"strdup": 4000})
    assert own("-unit=B", "-inuse_space") == ("inuse_space", {"hoard": 3 * MIB, "strdup": 4000})
    assert own("-alloc_objects", "-tagfocus=kind=mapping") == ("alloc_objects", {"load": 1})


def test_trace_has_counters(tmp_path, result):
    events = json.loads(export(tmp_path, "trace", result, "--process", "app").read_text())
    counts = {}
    for event in events["traceEvents"]:
        if event.get("cat") == "memory":
            counts.setdefault(event["name"], []).append((event["ts"], event["args"]["bytes"]))
    assert counts == {
        "Heap": [(0, 0), (100_000, 2 * MIB), (400_000, 6 * MIB + 1000), (600_000, 4000)],
        "Mappings": [(400_000, 2 * MIB), (600_000, 0)],
        "Resident": [(100_000, 3 * MIB), (400_000, 10 * MIB), (600_000, 4 * MIB)],
    }


def pair(folder, parse_bytes, end="exited", **facts):
    """Two results that differ in what parse allocates and leaks."""
    for name, size in zip(("old", "new"), parse_bytes):
        made = Builder(**HEAP | facts).allocate("main@1 load@2", 1000, MIB)
        made.allocate("main@1 parse@3", 1000, size, live=(1, size))
        yield made.heap(1, end).write(folder / f"{name}.dwell")


def test_an_exact_diff_is_sure_from_one_run_a_side(tmp_path):
    old, new = pair(tmp_path, (1_000_000, 1_030_000))
    options = ("--measure", "allocated")
    first = json.loads(dwell("diff", old, new, *options, "--format", "json").stdout)["rows"][0]
    assert pick([first], "function", "verdict", "before_self_bytes", "after_self_bytes") == [
        ("parse", "larger", 1_000_000, 1_030_000)
    ]
    shown = text("diff", old, new, *options)
    assert "1 function became larger" in shown and "+3.0% 977 KiB → 1006 KiB parse" in shown
    graph = dwell("diff", old, new, *options, "--format", "svg").stdout
    assert "977 KiB → 1006 KiB" in graph and not re.search(f"slower|{A_TIME}", shown)
    assert "No change." in text("diff", old, old, *options)
    failed = dwell("diff", old, new, "--measure", "leaked", "--fail-above", "0", status=1)
    assert "+29.3 KiB" in failed.stderr
    dwell("diff", new, old, "--measure", "leaked", "--fail-above", "0")


@pytest.mark.parametrize("size, verdict", [(1_030_000, "noise"), (3_000_000, "larger")])
def test_a_sampled_diff_allows_for_its_noise(tmp_path, size, verdict):
    paths = pair(tmp_path, (1_000_000, size), heap_sample_bytes=16 * KIB)
    document = dwell("diff", *paths, "--measure", "allocated", "--format", "json").stdout
    assert json.loads(document)["rows"][0]["verdict"] == verdict


def test_a_first_leak_fails_the_gate_whatever_the_sampler(tmp_path):
    old = Builder(**HEAP, sampler="agent").allocate("main@1", 1, 8).heap(1)
    _, new = pair(tmp_path, (1, 16))
    paths = old.write(tmp_path / "clean.dwell"), new
    done = dwell("diff", *paths, "--measure", "leaked", "--fail-above", "50", status=1)
    assert "rose from nothing (+16 B)" in done.stderr and "sampler" not in done.stdout


def test_a_killed_program_does_not_pass_a_gate_on_leaks(tmp_path):
    paths = pair(tmp_path, (1, MIB), "killed")
    done = dwell("diff", *paths, "--measure", "leaked", "--fail-above", "5", status=1)
    assert "leaks are unknown" in done.stderr


def test_summary(result):
    shown = text("report", result)
    assert "Heap peak 8.00 MiB in app, the largest of 2 processes · 10.0 MiB resident" in shown
    assert "3.91 KiB leaked" in shown and "3.00 MiB held when killed" in shown
    assert "allocations format 100,000 leaked remember 3.91 KiB" in shown
    assert "Findings" not in shown and shown.endswith("--view heap")


def findings(made, folder):
    found = rows(made.write(folder / "found.dwell"), "findings")
    return {row["kind"]: row["finding"] for row in found}


@pytest.mark.parametrize(
    "leaks, flags, is_found",
    [
        ([(500, 2 * MIB)], {}, True),
        ([(1, 2 * MIB)], {}, False),
        ([(500, 100 * KIB)], {}, False),
        ([(500, 2 * MIB)] * 3, {}, False),
        ([(500, 2 * MIB)], {"mapping": True}, False),
    ],
)
def test_a_leak_is_a_finding_where_it_stands_out(tmp_path, leaks, flags, is_found):
    made = Builder(**HEAP).add("main@1", 1000)
    for line, live in enumerate(leaks, 2):
        made.allocate(f"main@1 keep@{line}", 800, 3 * MIB, peak=live[1], live=live, **flags)
    said = (
        "Never freed: 2.00 MiB, in 500 of the 800 blocks made in keep (app.c:2), called from main."
    )
    assert findings(made.heap(1), tmp_path) == ({"leak": said} if is_found else {})


@pytest.mark.parametrize(
    "shape, end, is_found",
    [
        (lambda step: step, "killed", True),
        (lambda step: step, "exited", False),
        (lambda step: min(step, 30), "killed", False),
        (lambda step: step % 9 * 10, "killed", False),
    ],
)
def test_only_steady_growth_is_a_finding(tmp_path, shape, end, is_found):
    made = Builder(**HEAP, elapsed_ns=4000 * MS).add("main@1", 4, cpu_ns=1000 * MS)
    for step in range(80):
        made.level(50 * step, shape(step) * MIB)
    made.allocate("main@1 hoard@2", 5, 80 * MIB, peak=80 * MIB, live=(5, 80 * MIB)).heap(3999, end)
    found = findings(made, tmp_path)
    assert set(found) == ({"heap-growth"} if is_found else set())
    assert all(re.search("by 20.0 MiB a second.*hoard", said) for said in found.values())


def churning(allocator_ms, short=900_000):
    made = Builder(**HEAP).add("main@1 work@2", 400 - allocator_ms)
    hook = "main@1 format@3 libdwell-heap.so!malloc_seen"
    made.add(hook, 500).add(hook + " [kernel]", 50)
    made.add(["main@1", "work@2", "[dwell probe]![dwell probe]"], 50)
    made.add(hook + " libc.so.6!malloc libc.so.6!_int_malloc", allocator_ms)
    return made.allocate("main@1 format@3", 10**6, 10**8, short=short).heap(1)


@pytest.mark.parametrize("allocator_ms", [20, 100])
def test_churn_is_a_finding_where_it_costs_time(tmp_path, allocator_ms):
    said = (
        "The allocator takes 25% of the program's CPU time (100 ms), 100% of that for format "
        "(app.c:3). It makes 1,000,000 allocations, and 90% of them are freed at once: reuse one "
        "buffer."
    )
    found = findings(churning(allocator_ms), tmp_path)
    assert found == ({"churn": said} if allocator_ms == 100 else {})


def test_many_lasting_blocks_are_no_churn(tmp_path):
    found = findings(churning(100, short=200_000), tmp_path)
    assert list(found) == ["allocator"]
    assert found["allocator"].endswith("1,000,000 allocations: allocate in larger pieces.")


def test_dwells_own_time_is_not_the_hottest_function(tmp_path):
    path = churning(100).write(tmp_path / "a.dwell")
    shown = text("report", path)
    assert re.search(r"Dwell's is left out 75\.0% █+ 300 ms work", shown)
    assert "malloc_seen" not in shown
    assert "60.0% of the CPU time (600 ms) is Dwell's own" in warnings(path, "functions")


def test_deep_stacks_stay_small(tmp_path):
    made, stack = Builder(**HEAP), None
    for _ in range(5000):
        stack = made.stack("dive@2", stack)
        made.heap_sites.append((1, stack, False, 1, 8, 0, 8, 1, 8, False))
    path = made.heap(1).write(tmp_path / "deep.dwell")
    assert pick(rows(path, "heap"), "function", "leaked_bytes") == [("dive", 40_000)]
    assert rows(path, "leaks")[-1]["stack"] == " > ".join(["[more]"] + ["dive"] * 256)
