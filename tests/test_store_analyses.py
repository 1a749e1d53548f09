"""The tables and blocks of calls and of the heap: as they were first stored, and damaged."""

import pytest

from harness import ROOT, rows
from made_counters import with_events
from made_results import allocating, alter, counted, dwell, encode_events
from made_routines import Coding
from made_system import write_system

HUGE = 1 << 60


def set_block(kind, *row):
    return f"UPDATE events SET entries = x'{encode_events([row]).hex()}' WHERE kind = {kind}"


DAMAGE = [
    (counted, "DROP TABLE calls"),
    (counted, "DROP TABLE timing_buckets"),
    (counted, "UPDATE calls SET process = 5"),
    (counted, "UPDATE calls SET caller = 999 WHERE calls = 8000"),
    (counted, "UPDATE calls SET callee = 0 WHERE calls = 8000"),
    (counted, "UPDATE calls SET calls = -1"),
    (counted, f"UPDATE calls SET calls = {HUGE}"),
    (counted, "INSERT INTO locations VALUES (999, 1, 0); UPDATE uncounted SET callee = 999"),
    (counted, "UPDATE coverage SET patched = functions + 1"),
    (counted, "UPDATE timings SET least_ns = -1"),
    (counted, "UPDATE timing_buckets SET to_ns = from_ns"),
    (counted, set_block(4, 10, 11, 1, 1)),
    (counted, set_block(4, 10, 5, 0, 1)),
    (counted, set_block(4, 10, 5, 1, 999)),
    (allocating, "DROP TABLE heaps"),
    (allocating, "UPDATE heap_sites SET kind = 2 WHERE kind = 1"),
    (allocating, "UPDATE heap_sites SET stack = 999 WHERE kind = 1"),
    (allocating, f"UPDATE heap_sites SET live_bytes = {HUGE}"),
    (allocating, "UPDATE heaps SET ending = 4"),
    (allocating, "UPDATE heaps SET process = 5 WHERE process = 7"),
    (allocating, "UPDATE heap_sizes SET to_bytes = 0"),
    (allocating, set_block(5, 10, 0, 1, 1, 1)),
    (allocating, set_block(5, 10, 1, HUGE + 1, 1, 1)),
]


@pytest.mark.parametrize("make, script", DAMAGE, ids=range(len(DAMAGE)))
def test_damage_is_named(tmp_path, make, script):
    result = make().write(tmp_path / "a.dwell")
    arguments = ("export", result, "--format", "trace", "-o", tmp_path / "trace.json")
    dwell(*arguments)
    alter(result, script)
    assert "the result is damaged" in dwell(*arguments, status=1).stderr


def counted_with_states():
    return counted().span("running", 0, 600).span((300, 50, 50), 600, 1000)


def with_code():
    nest = "outer: mov r2, r0; inner: addsd v0, [r2]; add r2, 8 *600 |step; jz inner; jz outer; ret"
    return Coding().routine("sum", nest)


@pytest.mark.parametrize(
    "name, write, views",
    [
        ("calls", counted_with_states().write, "calls uncounted timings timing-histogram threads"),
        ("heap", allocating().write, "heap-stacks leaks heap-sizes heap-timeline heap-processes"),
        ("code", with_code().write, "annotate loops mix"),
        ("counters", with_events().write, "counters hardware hardware-lines"),
        ("system", write_system, "cpus processes modules"),
    ],
    ids=["calls", "heap", "code", "counters", "system"],
)
def test_the_first_version_of_these_tables_still_opens(tmp_path, name, write, views):
    result = write(tmp_path / "r.dwell")
    frozen = ROOT / f"tests/results/version-1-{name}.dwell"
    for view in views.split():
        assert rows(frozen, view, "--from", "0.2") == rows(result, view, "--from", "0.2") != []
