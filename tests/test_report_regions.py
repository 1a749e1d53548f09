"""The views of regions, marks and counters; --region; and their place in exports and diffs."""

import json

import pytest
from harness import ROOT, report, rows, warnings
from made_regions import Annotated, served
from made_results import dwell, pick

LENGTHS = ("name", "kind", "count", "total_ns", "self_ns", "unfinished")


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return served().write(tmp_path_factory.mktemp("regions") / "served.dwell")


def test_regions_by_name(result):
    found = rows(result, "regions")
    assert pick(found, *LENGTHS) == [
        ("request", "region", 3, 401, 81, 0),
        ("flush", "region", 0, 200, 200, 1),
        ("eval", "region", 2, 180, 180, 0),
        ("parse", "region", 2, 140, 140, 0),
        ("draw", "frame", 1, 100, 100, 0),
    ]
    lengths = pick(found[:1], "min_ns", "median_ns", "mean_ns", "p99_ns", "max_ns")[0]
    assert lengths == pytest.approx((1, 100, 401 / 3, 300, 300), rel=1 / 128)
    assert found[1]["median_ns"] is found[1]["max_ns"] is None
    assert pick(rows(result, "regions", "--thread", "worker"), "name", "total_ns") == [
        ("request", 100),
        ("parse", 40),
    ]
    assert "--from and --to are not applied" in warnings(result, "regions", "--from", "0.5")


def test_the_tree(result):
    def tree(*arguments):
        return pick(rows(result, "region-tree", *arguments), "depth", "name", "count", "total_ns")

    assert tree() == [
        *[(0, "request", 3, 401), (1, "eval", 1, 180), (2, "eval", 1, 50), (1, "parse", 2, 140)],
        *[(1, "miss", 2, 0), (0, "flush", 0, 200), (0, "draw", 1, 100), (0, "ready", 1, 0)],
        (0, "[stray end]", 1, 0),
    ]
    assert [row[1] for row in tree("--top", "3")] == ["request", "eval", "flush"]
    assert tree("--region", "eval") == [(0, "eval", 1, 180), (1, "eval", 1, 50)]


def test_instances_marks_and_counters(result):
    answer = report(result, "region-instances", "--region", "request", "--from", "0.45")
    assert pick(answer["rows"], "elapsed_ns", "start_ns", "tid") == [(100, 500, 101)]
    assert "only some were kept" in " ".join(answer["warnings"])
    marks = pick(rows(result, "marks"), "name", "count", "first_ns", "last_ns")
    assert marks == [("miss", 2, 390, 550), ("ready", 1, 100, 100)]
    assert pick(rows(result, "user-counters"), "name", "count", "min", "max", "last") == [
        ("queue", 3, -2.5, 12_345_678_901, 7.5)
    ]
    assert "12,345,678,901" in dwell("report", result, "--view", "user-counters").stdout


@pytest.mark.parametrize(
    "filters, expected",
    [
        ("--region parse", {"scan": 140}),
        ("--region eval", {"run": 50, "scan": 50}),
        ("--region request --thread worker", {"handle": 60, "scan": 40}),
        ("--region eval --region fl* --from 0.27 --to 0.9", {"scan": 130}),
        ("--region request --measure wait", {"run": 80}),
        ("--region eval --measure wall", {"run": 130, "scan": 50}),
        ("--region draw", {"handle": 60, "scan": 20}),
    ],
)
def test_the_filter(result, filters, expected):
    found = pick(rows(result, "functions", *filters.split()), "function", "self_ns")
    assert {name: ms for name, ms in found if ms} == expected
    exported = dwell("export", result, "--format", "speedscope", *filters.split()).stdout
    weights = [sum(each["weights"]) for each in json.loads(exported)["profiles"]]
    assert sum(weights) == sum(expected.values()) * 1_000_000


def test_what_follows_the_filter_and_what_says_that_it_does_not(result):
    within = ("--region", "eval")
    assert pick(rows(result, "waits", *within), "reason", "wait_ns") == [("lock", 80)]
    assert sum(ms for ms, in pick(rows(result, "utilization", *within), "poor_ns")) == 100
    (thread,) = rows(result, "threads", *within)
    assert (thread["cpu_ns"], thread["blocked_ns"]) == (100_000_000, None)
    for view in ("io", "critical-path", "user-counters"):
        assert rows(result, view, *within) == rows(result, view) != []
        assert "--region is not applied" in warnings(result, view, *within)
    assert "Did you mean: parse?" in dwell("report", result, "--region", "prase", status=1).stderr
    assert "no region matches" in dwell("report", result, "--region", "ready", status=1).stderr
    assert "dwell_region_begin" in warnings(ROOT / "tests/results/version-1.dwell", "regions")


def test_dropped_frames_and_hostile_names(tmp_path):
    made = Annotated().work(None, "main", 0, 100).instance("red\x1b[31m", 0, 10)
    made.instance("f", 0, 10, kind="frame").instance("f", 10, 20, kind="frame", state="dropped")
    path = made.write(tmp_path / "r.dwell")
    assert "misses the time in 1 of 2 frames" in warnings(path, "functions", "--region", "f")
    for command in (("report", path), ("report", path, "--view", "regions"), ("diff", path, path)):
        assert r"red\x1b[31m" in dwell(*command).stdout


def test_the_summary(result):
    lines = [" ".join(line.split()) for line in dwell("report", result).stdout.splitlines()]
    assert "401 ms 81.0 ms 100 ms 300 ms 3 request" in lines
    assert "200 ms 200 ms - - open flush" in lines
    assert "marks miss 2 · ready 1" in lines and "last values queue 7.5" in lines


def test_the_trace(result):
    trace = json.loads(dwell("export", result, "--format", "trace", "--from", "0.15").stdout)

    def events(category):
        return [event for event in trace["traceEvents"] if event["cat"] == category]

    assert [(e["ph"], e["name"], e["ts"] / 1000) for e in events("region")][:8] == [
        *[("B", "request", 150), ("B", "parse", 150), ("E", "parse", 200), ("B", "eval", 200)],
        *[("B", "eval", 250), ("E", "eval", 300), ("E", "eval", 380), ("E", "request", 400)],
    ]
    assert [(e["ph"], e["ts"]) for e in events("frame")] == [("b", 520_000), ("e", 620_000)]
    assert sorted(e["ts"] for e in events("mark")) == [390_000, 550_000]
    assert sorted(e["args"]["value"] for e in events("counter")) == [7.5, 12_345_678_901]
    assert "are not drawn" in " ".join(trace["metadata"]["warnings"])


def test_the_diff(tmp_path):
    def run(name, **lengths):
        made = Annotated().work(None, "main", 0, 200)
        for region, ms in lengths.items():
            made.instance(region, 0, ms)
        return made.write(tmp_path / f"{name}.dwell")

    before = [run(f"a{i}", steady=100 + i, slow=50 + i, old=30) for i in range(3)]
    after = [run(f"b{i}", steady=103 - i, slow=100 + i) for i in range(3)]
    sides = (*before, "--vs", *after)
    found = json.loads(dwell("diff", *sides, "--view", "regions", "--format", "json").stdout)
    assert pick(found["rows"], "name", "verdict", "presence", "after_total_ns") == [
        ("slow", "slower", "both", 101),
        ("old", "faster", "gone", 0),
        ("steady", "noise", "both", 102),
    ]
    assert "51.0 ms →  101 ms  slow  slower" in dwell("diff", *sides).stdout


def test_a_frozen_recording_of_the_example():
    frozen = ROOT / "tests/results/version-1-particles.dwell"
    found = rows(frozen, "regions")
    counts = {"step": 200, "push": 200, "measure": 201, "reorder": 10}
    assert dict(pick(found, "name", "count")) == counts
    instances = rows(frozen, "region-instances")
    for row in found:
        lengths = sorted(each["elapsed_ns"] for each in instances if each["name"] == row["name"])
        assert sum(lengths) == pytest.approx(row["total_ns"], rel=0.001)
        assert row["median_ns"] == pytest.approx(lengths[(len(lengths) - 1) // 2], rel=0.008)
    functions = {row["function"] for row in rows(frozen, "functions", "--region", "reorder")}
    assert "by_place" in functions and "push" not in functions
    assert pick(rows(frozen, "marks"), "name", "count") == [("ready", 1)]
    assert rows(frozen, "user-counters")[0]["last"] == pytest.approx(23843.1)
