"""The numbers of each view and filter, on results whose contents are known exactly."""

import re
import sqlite3
from contextlib import closing

import pytest

from harness import ROOT, report, rows
from made_results import MS, Builder, alter, dwell, pick, typical

DEEPEST = 32768


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return typical().write(tmp_path_factory.mktemp("views") / "app.1.dwell")


def self_times(result, *filters):
    found = pick(rows(result, "functions", *filters), "function", "self_ns")
    return {function: ms for function, ms in found if ms}


def test_summary(result):
    document = report(result, "summary")
    assert (document["view"], document["warnings"]) == ("summary", [])
    expected = {
        "elapsed_ns": 1000 * MS,
        "cpu_ns": 1000 * MS,
        "samples": 990,
        "lost_samples": 0,
        "complete_stacks": 1,
        "sampler": "kernel",
        "cpu_time_grade": "precise",
        "exit_status": 0,
        "exit_signal": None,
        "finished": True,
        "measured_cpu_ns": 996 * MS,
        "rusage_cpu_ns": 1000 * MS,
        "not_sampled_ns": 10 * MS,
        "unnamed_ns": 0,
        "sample_rate": 1000,
        "threads": 3,
        "processes": 2,
    }
    assert {name: document["rows"][0][name] for name in expected} == expected


def test_unknown_is_null_not_zero(tmp_path):
    [row] = rows(Builder(exit_status=None).write(tmp_path / "r"), "summary")
    for name in ("exit_status", "rusage_cpu_ns", "complete_stacks", "sample_rate", "cpus"):
        assert row[name] is None, name


def test_functions_count_inlined_apart_and_recursion_once(result):
    assert pick(rows(result, "functions"), "function", "self_ns", "total_ns", "samples") == [
        ("parse", 300, 600, 300),
        ("peek", 300, 300, 300),
        ("eval", 150, 200, 150),
        ("memcpy", 150, 150, 150),
        ("main", 90, 690, 90),
        ("[not sampled]", 10, 10, 0),
        ("_start", 0, 690, 0),
        ("__libc_start_main", 0, 690, 0),
        ("clone3", 0, 300, 0),
        ("work", 0, 300, 0),
        ("apply", 0, 50, 0),
    ]


def test_functions_give_definition_and_sampling_error(result):
    found = {row["function"]: row for row in rows(result, "functions")}
    assert pick([found["parse"], found["memcpy"]], "module", "file", "line", "self_share") == [
        ("app", "/src/app.c", 40, 0.3),
        ("libc.so.6", None, None, 0.15),
    ]
    binomial = 1.96 * (300 * 690 / 990) ** 0.5 / 1000
    assert found["parse"]["self_share_error"] == pytest.approx(binomial, rel=0.01)
    assert found["[not sampled]"]["self_share_error"] is None


def test_the_documented_query_agrees(result):
    [query] = re.findall(r"```sql(.*?)```", (ROOT / "docs/result-format.md").read_text(), re.S)
    with closing(sqlite3.connect(result)) as db:
        assert {name: ns / MS for name, ns in db.execute(query)} == self_times(result)


def test_lines(result):
    document = report(result, "lines")
    assert pick(document["rows"][:6], "line", "function", "self_ns", "total_ns", "source") == [
        (22, "parse", 300, 300, "statement(22);"),
        (31, "peek", 300, 300, "statement(31);"),
        (42, "eval", 150, 150, "statement(42);"),
        (7, "main", 90, 90, "statement(7);"),
        (5, "main", 0, 400, "statement(5);"),
        (21, "parse", 0, 300, "statement(21);"),
    ]
    assert (41, 200) in pick(document["rows"], "line", "total_ns")
    assert document["warnings"][0].startswith("16.0% of the CPU time has no source line")


def test_lines_of_a_changed_and_shorter_source(tmp_path):
    made = typical()
    made.source = "one line"
    document = report(
        alter(made.write(tmp_path / "r"), "UPDATE files SET newer_than_code = 1"), "lines"
    )
    assert {row["source"] for row in document["rows"]} == {None}
    assert "/src/app.c is newer than the code" in document["warnings"][1]


def test_modules(tmp_path):
    made = Builder().add("main z.so!z.so+0x10 z.so!z.so+0x20", 60).add("main z.so!inflate", 40)
    made.module_facts["z.so"] = {"names": "exports", "remedy": "install z-dbg"}
    found = rows(made.write(tmp_path / "r"), "modules")
    assert pick(found, "module", "self_ns", "total_ns", "unnamed_ns", "names", "remedy") == [
        ("z.so", 100, 100, 60, "exports", "install z-dbg"),
        ("app", 0, 100, 0, "dwarf", None),
    ]


def test_top_down(result):
    assert pick(rows(result, "top-down"), "depth", "function", "self_ns", "total_ns") == [
        (0, "_start", 0, 690),
        (1, "__libc_start_main", 0, 690),
        (2, "main", 90, 690),
        (3, "parse", 100, 400),
        (4, "peek", 300, 300),
        (3, "eval", 0, 200),
        (4, "eval", 0, 150),
        (5, "eval", 150, 150),
        (4, "apply", 0, 50),
        (5, "eval", 0, 50),
        (6, "memcpy", 50, 50),
        (0, "clone3", 0, 300),
        (1, "work", 0, 300),
        (2, "parse", 200, 200),
        (2, "memcpy", 100, 100),
        (0, "[not sampled]", 10, 10),
    ]


def test_bottom_up(result):
    found = pick(rows(result, "bottom-up"), "depth", "function", "self_ns", "total_ns")
    assert [row for row in found if row[0] < 2] == [
        (0, "parse", 300, 600),
        (1, "work", 200, 200),
        (1, "main", 100, 100),
        (0, "peek", 300, 300),
        (1, "parse", 300, 300),
        (0, "eval", 150, 200),
        (1, "main", 150, 150),
        (0, "memcpy", 150, 150),
        (1, "work", 100, 100),
        (1, "eval", 50, 50),
        (0, "main", 90, 690),
        (1, "__libc_start_main", 90, 90),
        (0, "[not sampled]", 10, 10),
    ]
    assert (4, "_start", 300, 300) in found


@pytest.mark.parametrize(
    "view, function, expected",
    [
        ("callers", "parse", [("main", 400, 100), ("work", 200, 200)]),
        ("callers", "peek", [("parse", 300, 300)]),
        ("callers", "eval", [("main", 200, 0), ("eval", 150, 150), ("apply", 50, 0)]),
        ("callers", "_start", []),
        ("callees", "main", [("parse", 400, 100), ("eval", 200, 0)]),
        ("callees", "eval", [("eval", 150, 150), ("memcpy", 50, 50), ("apply", 50, 0)]),
    ],
)
def test_callers_and_callees(result, view, function, expected):
    found = rows(result, view, "--function", function)
    assert pick(found, "function", "total_ns", "self_ns") == expected


def test_threads(result):
    columns = ("pid", "tid", "name", "process", "cpu_ns", "samples", "lifetime_ns")
    assert pick(rows(result, "threads"), *columns) == [
        (100, 100, "app", "app", 600, 600, 1000),
        (100, 101, "worker", "app", 300, 300, 300),
        (200, 200, "child", "child", 96, 90, 200),
    ]
    assert pick(rows(result, "threads", "--function", "work"), "tid") == [(101,)]


@pytest.mark.parametrize(
    "filters, expected",
    [
        ("--thread 101", {"parse": 200, "memcpy": 100}),
        ("--thread work*", {"parse": 200, "memcpy": 100}),
        ("--process 200", {"main": 90, "[not sampled]": 6}),
        ("--process app --function memcpy", {"memcpy": 150}),
        ("--thread worker --thread child --module app", {"parse": 200, "main": 90}),
        ("--module libc", {"memcpy": 150}),
        ("--module /opt/libc.so.6", {"memcpy": 150}),
        ("--function eval", {"eval": 150, "memcpy": 50}),
        ("--function peek", {"peek": 300}),
        ("--from 0.29 --to 410ms", {"peek": 10, "parse": 100, "eval": 10}),
        ("--from 989000us", {"main": 1, "[not sampled]": 10}),
        ("--to 0.7 --thread worker", {"parse": 100}),
        ("--from 1m", {}),
    ],
)
def test_filters(result, filters, expected):
    assert self_times(result, *filters.split()) == expected


def test_a_module_filter_lists_only_that_module(result):
    for view in ("functions", "modules"):
        assert {row["module"] for row in rows(result, view, "--module", "libc")} == {"libc.so.6"}


def test_an_exact_name_wins_over_a_part_or_pattern(tmp_path):
    made = Builder().add(["add"], 1).add(["a::add"], 2).add(["v<a::b>::put<int>"], 4)
    result = made.add(["operator*"], 8).add(["operator+"], 16).write(tmp_path / "r")
    for name, ms in {"add": 1, "put": 4, "v::put": 4, "operator*": 8, "op*": 24, "*add": 3}.items():
        assert sum(self_times(result, "--function", name).values()) == ms, name


@pytest.mark.parametrize(
    "option, name, way_out",
    [
        ("function", "prase", "Did you mean: parse?"),
        ("function", "MEM", "Did you mean: memcpy?"),
        ("thread", "wroker", "Did you mean: worker?"),
        ("process", "12345", "--view threads"),
        ("module", "qqqqqq", "--view modules"),
    ],
)
def test_a_filter_that_matches_nothing(result, option, name, way_out):
    done = dwell("report", result, f"--{option}", name, status=1)
    assert f"no {option} matches '{name}'." in done.stderr and way_out in done.stderr
    assert done.stdout == ""


def test_top_keeps_the_heaviest_rows_and_their_parents(result):
    assert pick(rows(result, "functions", "--top", 2), "function") == [("parse",), ("peek",)]
    assert pick(rows(result, "top-down", "--top", 6), "depth", "function") == [
        (0, "_start"),
        (1, "__libc_start_main"),
        (2, "main"),
        (3, "parse"),
        (4, "peek"),
        (0, "clone3"),
    ]


def test_the_deepest_recursion_with_a_sample_at_every_level(tmp_path):
    made = Builder()
    stack = made.stack("main")
    for level in range(1, DEEPEST):
        stack = made.stack(["even", "odd"][level % 2], stack)
        made.add(stack)
    result = made.write(tmp_path / "r")
    assert ("odd", DEEPEST - 1) in pick(rows(result, "functions"), "function", "total_ns")
    assert rows(result, "top-down")[-1]["depth"] == DEEPEST - 1
    assert len(rows(result, "bottom-up")) == 5
    assert len(dwell("report", result, "--view", "top-down").stdout.splitlines()) < 10
    everything = dwell("report", result, "--view", "top-down", "--all").stdout
    assert len(everything) < DEEPEST * 100


def test_bottom_up_does_not_grow_quadratically(tmp_path):
    made, stack = Builder(), None
    for level in range(10000):
        stack = made.stack(f"f{level}", stack)
        made.add(stack)
    document = report(made.write(tmp_path / "r"), "bottom-up", "--top", 1)
    assert "each ends after 201 callers" in document["warnings"][0]
