"""The viewer's panels, measures and tracks for -a heap and -a calls."""

import re

import made_results
import pytest
from harness import rows
from made_results import Builder, alter, pick

HEAP = ("function", "peak_bytes", "allocated_bytes", "allocations", "short_lived", "leaked_bytes")
LEAKS = ("function", "leaked_bytes", "leaked_blocks")


@pytest.fixture
def allocating(tmp_path):
    return made_results.allocating().write(tmp_path / "heap.dwell")


@pytest.fixture
def counted(tmp_path):
    return made_results.counted().write(tmp_path / "calls.dwell")


@pytest.mark.parametrize("filters", ["", "--process app --function remember --function load"])
def test_heap_tables_equal_the_report(viewer, allocating, filters):
    viewer.open(allocating, *filters.split()).click("See the allocations")
    assert pick(viewer.rows("Allocations"), *HEAP) == pick(
        rows(allocating, "heap", *filters.split()), *HEAP
    )
    viewer.show("Leaks")
    assert pick(viewer.rows("Leaks"), *LEAKS) == pick(
        rows(allocating, "leaks", *filters.split()), *LEAKS
    )

    viewer.show("Top-down")
    for measure in ("peak", "allocated", "allocations", "short-lived", "leaked"):
        viewer.role("combobox", "Heap").selectOption(measure)
        expected = rows(allocating, "top-down", "--measure", measure, *filters.split())
        unit = "count" if measure in ("allocations", "short-lived") else "bytes"
        columns = ("depth", "function", f"self_{unit}", f"total_{unit}")
        assert sorted(pick(viewer.all_rows("Top-down"), *columns)) == sorted(
            pick(expected, *columns)
        )


def test_find_the_leaking_line(viewer, allocating):
    viewer.open(allocating).show("Leaks")
    assert "was killed" in viewer.text() and viewer.rows("Leaks")[0]["held_bytes"] == 3 << 20
    viewer.press("ArrowDown")
    assert "3.91 KiB in 40 blocks" in viewer.text(".detail")
    viewer.press("Enter")
    assert viewer.current_line().strip() == "statement(31);"
    assert viewer.text(".line[aria-current=true]").startswith("3.91 KiB")


def test_heap_over_time_and_by_size(viewer, allocating):
    viewer.open(allocating, "--measure", "peak")
    assert viewer.tooltip_at(viewer.flame_point(0.5, 0)) == "All memory at the peak: 11.0 MiB"
    # The heap's graph is where the first lane would be, and resident memory's is under it.
    assert viewer.tooltip_at(viewer.timeline_point(0.5)).endswith("8.00 MiB")
    assert viewer.tooltip_at(viewer.timeline_point(0.9, 2)).endswith("7.00 MiB")
    viewer.show("Sizes")
    bars = viewer.role("listitem", within=viewer.role("figure", "Allocations by size")).all()
    found = [
        text for bar in bars if not (text := bar.getAttribute("title")).endswith(" 0 allocations")
    ]
    assert found[0] == "32 B to under 64 B: 100,000 allocations" and len(found) == 5
    assert found[3] == "1.00 MiB to under 2.00 MiB: 11 allocations"
    viewer.drag_timeline(0.1, 0.2)
    assert "A range does not apply" in viewer.text()


def test_counts_beside_callers_and_callees(viewer, counted):
    viewer.open(counted).show("Callers and callees")
    counts = dict(pick(viewer.rows("Functions"), "function", "calls"))
    for row in rows(counted, "flat"):
        assert counts.get(row["function"]) == row["calls"], row
    assert counts["report"] == 1 and counts["tiny"] is None
    assert viewer.rows("Functions")[0]["function"] == "lookup"
    assert pick(viewer.rows("Callers"), "function", "calls") == [("eval", 1000), ("peek", 50_000)]
    viewer.role("searchbox").fill("tiny")
    assert "not counted: it is shorter than a jump" in viewer.text(".detail")


def test_the_drawn_call_graph(viewer, counted):
    viewer.open(counted).show("Call graph")
    graph = viewer.role("group", "Call graph")
    boxes = {
        box.innerText().split("\n")[0]: box for box in viewer.role("button", within=graph).all()
    }
    assert boxes["eval"].innerText().endswith("20.0% of 70.0% · 4,000×")
    places = {name: box.boundingBox() for name, box in boxes.items()}
    assert places["main"]["y"] < places["eval"]["y"] < places["lookup"]["y"]
    for one in places.values():
        near = [
            p for p in places.values() if p["y"] == one["y"] and abs(p["x"] - one["x"]) < p["width"]
        ]
        assert near == [one]
    boxes["eval"].click()
    labels = graph.locator("g.chosen title").allTextContents()
    assert {"100× · 700 ms", "3,900× · 600 ms", "8,000× · 80.0 ms", "20.0 ms"} <= set(labels)


def test_the_call_graph_bridges_what_it_leaves_out(viewer, tmp_path):
    made = Builder()
    for way in range(300):
        made.add(f"main way{way} ping pong ping hot", 2)
    viewer.open(made.write(tmp_path / "r.dwell")).show("Call graph")
    assert viewer.page.locator(".call-graph g.indirect").count() == 1
    assert viewer.page.locator(".call-graph g").count() == 4
    assert "300 lighter functions are left out" in viewer.text()


def test_traced_calls(viewer, counted):
    viewer.open(counted).show("Traced calls")
    columns = (
        "function",
        "calls",
        "total_ns",
        "min_ns",
        "median_ns",
        "p99_ns",
        "max_ns",
        "abandoned",
    )
    assert pick(viewer.rows("Traced calls"), *columns) == pick(rows(counted, "timings"), *columns)
    assert re.search(r"Traced\s+parse, 40.0 ms", viewer.tooltip_at(viewer.timeline_point(0.02)))
    viewer.role("button", within=viewer.page.locator(".detail")).first().click()
    assert viewer.tooltip_at(viewer.flame_point(0.5, 0)) == "All CPU time: 40.0 ms"


def test_poor_coverage_is_said_beside_the_counts(viewer, tmp_path):
    result = alter(
        made_results.counted().write(tmp_path / "r.dwell"), "UPDATE coverage SET patched = 9"
    )
    viewer.open(result).show("Callers and callees")
    assert "Only 9 of the 200 functions in app were counted" in viewer.text()
