"""The speedscope export, as speedscope's own page imports it."""

import json
from collections import Counter
from itertools import groupby

import jsonschema
import pytest
from export_checks import (
    DEPTH,
    HOSTILE,
    SELECTIONS,
    deep,
    empty,
    export,
    hostile,
    namesakes,
    reported,
    selected,
)
from harness import ROOT
from made_mpi import lopsided
from made_results import MS, THREADING, Builder, typical

SPEEDSCOPE = ROOT / "web/node_modules/speedscope/dist/release"
SCHEMA = SPEEDSCOPE / "file-format-schema.json"


@pytest.fixture
def load(page, tmp_path):
    """Gives the model that speedscope's own page saves of what it imported."""
    page.setViewportSize(width=800, height=100)

    def export_and_import(*arguments):
        path = export(tmp_path, "speedscope", *arguments)
        jsonschema.validate(json.loads(path.read_text("ascii")), json.loads(SCHEMA.read_text()))
        page.goto((SPEEDSCOPE / "index.html").as_uri())
        page.evaluate("URL.createObjectURL = (blob) => (window.saved = blob, '#'), null")
        page.setInputFiles("input[type=file]", path)
        page.getByText("Export").click()
        return json.loads(page.evaluate("saved.text()"))

    return export_and_import


def steps(model, profile):
    """Each stack of names with its time, in order."""
    stack, now = [], 0
    for event in profile["events"]:
        if event["at"] > now:
            yield tuple(stack), event["at"] - now
        now = event["at"]
        if event["type"] == "O":
            stack.append(model["shared"]["frames"][event["frame"]]["name"])
        else:
            stack.pop()


def functions(model):
    own, total = Counter(), Counter()
    for profile in model["profiles"]:
        for stack, ns in steps(model, profile):
            own[stack[-1]] += ns
            total.update(dict.fromkeys(stack, ns))
    return {name: (own[name], total[name]) for name in total}


@pytest.mark.parametrize("make, options", SELECTIONS[::2])
def test_functions_equal_the_report(load, tmp_path, make, options):
    arguments = selected(tmp_path, make, options)
    found, expected = functions(load(*arguments)), reported(*arguments)
    assert {name: found[name] for name in expected} == expected
    assert sum(own for own, _ in found.values()) == sum(own for own, _ in expected.values())


def test_heaviest_thread_is_first(load, tmp_path):
    model = load(typical().write(tmp_path / "app.dwell"), "--from", "500ms")
    assert [(profile["name"], profile["endValue"] / MS) for profile in model["profiles"]] == [
        ("worker (tid 101 of app 100), CPU time", 300),
        ("app (tid 100), CPU time", 100),
        ("child (tid 200), CPU time", 96),
        ("[no thread], CPU time", 4),
    ]
    assert model["activeProfileIndex"] == 0
    assert {"name": "parse", "file": "/src/app.c", "line": 40} in model["shared"]["frames"]


def test_threads_name_their_rank(load, tmp_path):
    model = load(lopsided().write(tmp_path / "job.dwell"), "--rank", "2")
    assert model["profiles"][0]["name"] == "app (tid 100 of rank 2), CPU time"


def test_waits_stand_in_time_order(load, tmp_path):
    made = Builder(**THREADING).add("main@1 load@2", 10).wait("main@3 nap@4", "sleep", 10, 50)
    made.now = 51 * MS
    made.add("main@5 save@6", 5).add("main@1 load@2", 3)
    made.entries.reverse()
    made.entries[0], made.entries[-1] = made.entries[-1], made.entries[0]
    model = load(made.write(tmp_path / "app.dwell"), "--measure", "wall")
    runs = groupby(steps(model, model["profiles"][0]), key=lambda step: step[0][-1])
    found = [(name, sum(ns for _, ns in run) / MS) for name, run in runs]
    assert found == [("load", 10), ("nap", 40), ("save", 5), ("load", 3)]


def test_hostile_names_stay_text(load, tmp_path):
    model = load(hostile(tmp_path))
    assert set(functions(model)) == {"main", *HOSTILE.values()}
    assert model["profiles"][0]["name"] == r't\x0a\x1b"线 (tid 100), CPU time'


def test_namesakes_stay_apart(load, tmp_path):
    result, expected = namesakes(tmp_path)
    assert {
        name: own // MS for name, (own, _) in functions(load(result)).items() if own
    } == expected


def test_empty_result(load, tmp_path):
    (profile,) = load(empty(tmp_path))["profiles"]
    assert (profile["name"], profile["events"]) == ("Nothing recorded, CPU time", [])


def test_deep_stack_is_whole_and_warnings_are_kept(tmp_path):
    written = json.loads(export(tmp_path, "speedscope", deep(tmp_path)).read_text())
    assert written["profiles"][0]["samples"] == [[0] + [1] * DEPTH]
    assert written["profiles"][0]["weights"] == [3 * MS]
    assert any("3 samples" in warning for warning in written["warnings"])
