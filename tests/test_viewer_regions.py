"""The viewer's panels, filter and timeline for the program's own regions."""

import pytest
from harness import rows
from made_regions import served
from made_results import pick

COLUMNS = "name count total_ns self_ns min_ns median_ns p99_ns max_ns".split()
# Down the timeline's canvas, from where a plain result's first lane is.
COUNTER, FRAMES, OUTERMOST = 0, 57, 71


@pytest.fixture
def result(tmp_path):
    return served().write(tmp_path / "served.dwell")


def figures(found):
    return [[row[name] for name in COLUMNS] for row in found]


@pytest.mark.parametrize(
    "filters", ["--thread worker", "--region eval --region flush", "--region draw"]
)
def test_tables_equal_the_report(viewer, result, filters):
    filters = filters.split()
    viewer.open(result, *filters).show("Regions")
    assert figures(viewer.rows("Regions")) == figures(rows(result, "regions", *filters))
    columns = ("depth", "function", "self_ns", "total_ns")
    viewer.show("Top-down", "Wall")
    expected = rows(result, "top-down", "--measure", "wall", *filters)
    assert sorted(pick(viewer.all_rows("Top-down"), *columns)) == sorted(pick(expected, *columns))


def test_from_a_region_to_its_flame_graph_and_the_timeline(viewer, result):
    def point(share, below):
        x, y = viewer.timeline_point(share)
        return x, y + below

    viewer.open(result).click("All regions")
    assert figures(viewer.rows("Regions")) == figures(rows(result, "regions"))
    viewer.press("ArrowDown", "ArrowDown", "Enter")
    assert "within eval" in viewer.text(".filters")
    assert viewer.tooltip_at(viewer.flame_point(0.5, 0)).endswith("100 ms")
    viewer.show("I/O")
    assert "The region filter does not apply here" in viewer.text()

    assert viewer.tooltip_at(point(0.05, COUNTER)).endswith("not set")
    assert viewer.tooltip_at(point(0.6, COUNTER)).endswith("12,345,678,901")
    assert viewer.tooltip_at(point(0.3, COUNTER)).endswith("-2.5")
    inside = " ".join(viewer.tooltip_at(point(0.27, OUTERMOST)).split())
    assert "request, 300 ms eval, 180 ms eval, 50.0 ms" in inside
    assert "miss" in viewer.tooltip_at(point(0.39, OUTERMOST))
    viewer.page.mouse.dblclick(*point(0.55, FRAMES))
    assert viewer.text(".range") == "100 ms"
