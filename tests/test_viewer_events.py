"""The viewer's events, pipeline, processes and CPUs, against `dwell report`."""

import made_counters
import made_system
import pytest
from harness import rows
from made_results import alter, pick
from test_viewer_input import HOSTILE, SHOWN
from test_viewer_numbers import reported

COUNTS = ("self_ns", "cycles", "instructions", "cache_misses", "branch_misses")
RATIOS = ("cpi", "cache_mpki", "branch_mpki")
SLOTS = ("retiring", "front_end", "bad_speculation", "back_end")
USES = ("user_ns", "kernel_ns", "hard_interrupt_ns", "soft_interrupt_ns", "unrecorded_ns")


def assert_same(found, expected, *columns):
    """The report rounds its ratios."""
    assert len(found) == len(expected) > 0
    for ours, theirs in zip(
        *(sorted(pick(each, *columns), key=repr) for each in (found, expected))
    ):
        assert ours == tuple(pytest.approx(x, abs=1e-3) if type(x) is float else x for x in theirs)


@pytest.mark.parametrize("filters", ["", "--from 100.5ms --to 290ms --thread app"])
def test_events_by_function_and_line(viewer, tmp_path, filters):
    result, filters = made_counters.with_pipeline().write(tmp_path / "r.dwell"), filters.split()
    viewer.open(result, *filters, "--measure", "cache-misses").show("Callers and callees")
    expected = rows(result, "functions", *filters, "--measure", "cache-misses")
    assert_same(viewer.rows("Functions"), expected, "function", "self_count", "total_count")
    assert "cache-misses" in viewer.text(".track-labels") and "estimates" in viewer.text()

    viewer.show("Events")
    for view, key in (("hardware", "function"), ("hardware-lines", "place")):
        found = [row | {"page_faults": row["event page-faults"]} for row in viewer.rows("Events")]
        assert_same(found, reported(result, view, *filters), key, *COUNTS, *RATIOS, "page_faults")
        viewer.click("Lines")


def test_counters_and_the_pipeline(viewer, tmp_path):
    result = made_counters.with_pipeline().write(tmp_path / "r.dwell")
    summary = viewer.open(result).role("region", "Events").innerText()
    assert "ref-cycles\n–\nnot counted" in summary and "cache-misses\n≈ 10.0 M" in summary
    whole, *functions = rows(result, "pipeline")
    slots = viewer.role("group", "Pipeline slots").innerText()
    assert f"Back end {whole['back_end']:.1%}" in slots
    viewer.show("Pipeline")
    assert_same(viewer.rows("Pipeline"), functions, "function", *SLOTS)

    viewer.show("Counters")
    counters = [row for row in rows(result, "counters") if "pipeline:" not in row["event"]]
    assert_same(viewer.rows("Counters"), counters, "event", "count", "derived")
    viewer.click("branch-misses")
    assert viewer.tooltip_at(viewer.flame_point(0.5, 3)).startswith("pick")
    viewer.press("6")
    chosen = viewer.page.locator(".line[aria-current=true]")
    assert chosen.locator("[data-column=cache-misses]").innerText() == "800 k"


def test_slots_that_a_sibling_thread_took_are_not_shared_out(viewer, tmp_path):
    made = made_counters.Counting(pipeline_models="cpu=zen4").add("main@5", 100)
    for name, period in zip(made_counters.ZEN, (1000, 1200, 600, 1200, 1200)):
        made.events(made.counter(name), "main@5", 100, period)
    viewer.open(made.write(tmp_path / "r.dwell"), "--to", "50ms").show("Pipeline")
    assert "Retiring 20.0%" in viewer.role("group", "Pipeline slots").innerText()
    assert "dwell report --view pipeline" in viewer.text()
    assert "ls_not" not in viewer.text(".track-labels")


def test_hostile_names_and_events_without_samples(viewer, tmp_path):
    made = made_counters.Counting().add("main@5", 100)
    made.counter("unseen", 500)
    made.events(made.counter(HOSTILE), "main@5", 60, 1000)
    viewer.open(made.write(tmp_path / "r.dwell"))
    assert "unseen" not in viewer.text(".track-labels")
    for panel in ("Summary", "Counters", "Source", "Events"):
        viewer.show(panel)
        assert SHOWN in viewer.text(), panel
    assert pick(viewer.rows("Events"), f"event {SHOWN}", "event unseen") == [(60_000, None)]
    viewer.show("Top-down")
    viewer.role("combobox", "Events").selectOption(SHOWN)
    viewer.page.reload()
    viewer.grid("Top-down").waitFor()
    assert viewer.rows("Top-down")[0]["self_count"] == 60_000
    assert viewer.page.locator("img").count() == 0
    offered = viewer.role("navigation").innerText()
    assert not any(panel in offered for panel in ("Pipeline", "Assembly", "Loops", "CPUs"))


def test_a_whole_system(viewer, tmp_path):
    result = made_system.write_system(tmp_path / "r.dwell")
    filters = ("--from", "50ms", "--to", "280ms")
    summary = viewer.open(result, *filters).text()
    assert "Idle 80.0%" in summary and "[interrupts]" in summary and "Thread time" not in summary
    assert "soft interrupts" in viewer.text(".lanes") and "Dwell's samples" in viewer.text(".lanes")
    assert "Locks" not in viewer.role("navigation").innerText()
    viewer.show("CPUs")
    assert_same(viewer.rows("CPUs"), rows(result, "cpus")[:-1], "cpu", "idle_ns", *USES)
    viewer.show("Processes")
    columns = ("process", "pid", "cpu_ns", "user_ns", "kernel_ns", "not_sampled_ns", "threads")
    assert_same(viewer.rows("Processes"), rows(result, "processes", *filters), *columns)

    viewer.grid("Processes").getByText("[interrupts]").dblclick()
    viewer.show("Callers and callees")
    colours = viewer.grid("Functions").locator(".swatch").all()
    assert {swatch.getAttribute("style") for swatch in colours} == {"background: var(--kernel);"}

    alter(result, "UPDATE processes SET name = 'app' WHERE id = 2")
    top = viewer.open(result).role("region", "Top processes").innerText()
    assert "app 2 processes 230 ms" in " ".join(top.split())
