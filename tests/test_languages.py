"""Each cell of the table in docs/languages.md, against the real compiler or runtime.

Every language has a program of chores: it computes, contends for 200 ms, saves 12,345 bytes, hoards
5,000,000 and, where calls can be counted, ticks 1,000 times. One recording serves a whole row."""

import functools
import os
import re
from dataclasses import dataclass

import pytest
from harness import (
    DWELL,
    IS_ROOT,
    MILLISECOND,
    NOBODY,
    ROOT,
    Profiler,
    report,
    run,
)
from processors import x86_64_only
from test_dotnet import dotnet, dotnet_root, mono  # noqa: F401
from test_go import go  # noqa: F401
from test_java import classes  # noqa: F401
from test_node import app  # noqa: F401
from test_python import python, scripts  # noqa: F401

pytestmark = x86_64_only("the table is that of x86-64")
ANALYSES = ("threading", "io", "heap", "calls")
VIEWS = {
    "threading": ("waits", "locks"),
    "io": ("io", "io-stacks"),
    "heap": ("heap", "leaks", "heap-timeline"),
    "calls": ("calls", "call-graph"),
}
PANELS = {"threading": "Waits", "io": "I/O", "heap": "Allocations", "calls": "Callers and callees"}


@dataclass(frozen=True)
class Language:
    command: object  # from a function that gives pytest's fixtures
    spelling: object  # of a chore's function
    says: dict  # by column: a pattern for the warning, where the cell is not "yes"


def compiled(*build):
    return lambda get: [get("program")(*build)]


def script(interpreter):
    return lambda get: [interpreter(get), "-B", get("scripts") / "chores.py"]


def in_csharp(chore):
    return f"Chores.{chore.title()}"


def managed(name, heap_tool):
    return {
        "lines": f"{name}.* (no lines|not split by line)",
        "threading": f"{name}'s locks have no names.*--view waits",
        "heap": f"{name}.* objects .*are not in the heap's figures.*{heap_tool}",
        "calls": f"Calls to {name}.* were not counted",
    }


HOOKLESS = dict.fromkeys(("threading", "io"), "Waits and I/O calls were not recorded.*(root|sudo)")
STATIC = "Calls and the heap were not recorded.*static"
OLD_PYTHON = dict.fromkeys(("hotspots", "threading", "io"), "native frames only.*newer Python")
LANGUAGES = {
    "C and C++": Language(compiled("chores.c"), str, {}),
    "Static C": Language(
        compiled("chores.c", "-static"),
        str,
        HOOKLESS | dict.fromkeys(("heap", "calls"), f"{STATIC}.*dynamically linked"),
    ),
    "32-bit x86": Language(
        compiled("chores.c", "-m32"),
        str,
        {"heap": "heap was not recorded.*64-bit", "calls": "Calls were not recorded.*64-bit"},
    ),
    "Fortran": Language(compiled("chores.f90", "-fopenmp", "-fno-inline"), "chores::{}".format, {}),
    "Rust": Language(compiled("chores.rs"), "chores::{}".format, {}),
    "Go": Language(
        lambda get: [get("go")("1.19", "chores")],
        "main.{}".format,
        HOOKLESS | {"heap": "Go's own heap was not recorded.*pprof", "calls": f"{STATIC} Go"},
    ),
    "Java": Language(
        lambda get: ["java", "-cp", get("classes"), "com.example.Chores"],
        "com.example.Chores.{}".format,
        managed("Java", "Flight Recorder"),
    ),
    ".NET": Language(lambda get: [*get("dotnet"), "chores"], in_csharp, managed(".NET", "gcdump")),
    "Mono": Language(lambda get: [*get("mono"), "chores"], in_csharp, managed("Mono", "--profile")),
    "Node.js": Language(
        lambda get: ["node", get("app").with_name("chores.js")],
        str,
        managed("JavaScript", "--heap-prof") | {"threading": "what JavaScript awaits"},
    ),
    "Python 3.12+": Language(
        script(lambda get: get("python")("3.13")), str, managed("Python", "PYTHONMALLOC")
    ),
    "Older Python": Language(
        script(lambda _: "/usr/bin/python3.11"), str, managed("Python", "PYTHONMALLOC") | OLD_PYTHON
    ),
}


def read_table():
    page = (ROOT / "docs" / "languages.md").read_text()
    table = re.search(r"^\| Language .*?\n\n", page, re.M | re.S)[0]
    plain = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", table).strip().splitlines()
    (_, *columns), _, *lines = ([cell.strip() for cell in line[1:-1].split("|")] for line in plain)
    return {name: dict(zip(columns, cells, strict=True)) for name, *cells in lines}


TABLE = read_table()


@pytest.fixture(scope="module")
def record(request, find_mode, public_dwell, new_folder):
    """With every analysis at once, which no program may notice."""

    @functools.cache
    def make(name, mode_name="kernel", parent=()):
        command = LANGUAGES[name].command(request.getfixturevalue)
        mode, folder = find_mode(mode_name), new_folder()
        if IS_ROOT and mode.launcher:
            os.chown(folder, NOBODY, NOBODY)
        profiler = Profiler(public_dwell, mode, folder)
        request.addfinalizer(profiler.close)
        recording = profiler.record("-q", "-a", ",".join(ANALYSES), *parent, *command)
        assert (recording.done.stdout, recording.done.stderr) == ("done\n", "")
        return recording

    return make


def assert_says(pattern, recording, views):
    for view in views:
        text = run(DWELL, "report", recording.path, "--view", view).stdout
        assert re.search(pattern, " ".join(text.split())), text
        assert any(re.search(pattern, each) for each in report(recording.path, view)["warnings"])


def own_rows(recording, view, function, column="function"):
    return [row for row in recording.rows(view) if row[column] == function]


def has_hotspots(recording, spell):
    return recording.total_ns(spell("compute")) > 20 * MILLISECOND


def has_lines(recording, spell):
    rows = own_rows(recording, "lines", spell("compute"))
    return any(row["self_ns"] > 0 and "the hot line" in (row["source"] or "") for row in rows)


def has_waits(recording, spell):
    rows = own_rows(recording, "waits", spell("contend"))
    return 50 * MILLISECOND < sum(row["wait_ns"] for row in rows) < recording.summary["elapsed_ns"]


def has_locks(recording, spell):
    locks = own_rows(recording, "locks", spell("hold"), "holder")
    return has_waits(recording, spell) and any("gate" in row["object"].lower() for row in locks)


def has_io(recording, spell):
    rows = own_rows(recording, "io-stacks", spell("save"))
    return sum(row["written_bytes"] for row in rows if row["file"].endswith("/saved")) == 12345


def has_heap(recording, spell):
    rows = own_rows(recording, "heap", spell("hoard"))
    return any(5_000_000 <= row["allocated_bytes"] < 5_500_000 for row in rows)


def has_calls(recording, spell):
    return [row["calls"] for row in own_rows(recording, "calls", spell("tick"), "callee")] == [1000]


FINDS = {
    "hotspots": has_hotspots,
    "lines": has_lines,
    "threading": has_locks,
    "io": has_io,
    "heap": has_heap,
    "calls": has_calls,
}


def assert_blank(recording, column):
    for view in VIEWS.get(column, ()):
        assert view == "call-graph" or recording.rows(view) == [], view


def assert_native_only(recording, column, spell):
    if column == "hotspots":
        assert recording.total_ns("_PyEval_EvalFrameDefault") > 20 * MILLISECOND
    elif column == "threading":
        assert any("_PyEval_EvalFrameDefault" in row["stack"] for row in recording.rows("waits"))
    elif column == "io":
        assert 12345 in [row["written_bytes"] for row in recording.rows("io")]
    elif column == "heap" and has_hotspots(recording, spell):
        assert has_heap(recording, spell)
    elif column == "heap":
        assert any(5_000_000 <= row["peak_bytes"] < 5_500_000 for row in recording.rows("heap"))
    else:
        assert recording.rows("calls") != []
    assert column == "heap" or not FINDS[column](recording, spell)


def test_the_table_has_every_language_and_analysis():
    assert list(TABLE) == list(LANGUAGES)
    assert all(list(cells) == list(FINDS) for cells in TABLE.values())


@pytest.mark.parametrize("column", FINDS)
@pytest.mark.parametrize("name", TABLE)
def test_cell(record, name, column):
    cell, language, recording = TABLE[name][column], LANGUAGES[name], record(name)
    spell = language.spelling
    if cell == "yes":
        assert FINDS[column](recording, spell), recording.warnings
        return
    views = {"hotspots": ("summary", "functions"), "lines": ("lines",)}.get(column)
    assert_says(language.says[column], recording, views or ("summary", *VIEWS[column]))
    if column == "calls":
        counts = [row["calls"] for row in own_rows(recording, "functions", spell("compute"))]
        assert set(counts) <= {None}
    if cell == "native only":
        assert_native_only(recording, column, spell)
        return
    assert not FINDS[column](recording, spell)
    if cell in ("unnamed locks", "threads only"):
        assert has_waits(recording, spell)
        assert cell == "threads only" or own_rows(recording, "locks", spell("hold"), "holder")
    else:
        assert cell in ("no", "needs root")
        assert_blank(recording, column)


@pytest.mark.parametrize("name", [name for name in TABLE if "needs root" in TABLE[name].values()])
def test_root_sees_what_hooks_cannot(record, name):
    recording = record(name, "root-kernel")
    assert has_waits(recording, LANGUAGES[name].spelling)
    assert sum(row["written_bytes"] for row in recording.rows("io")) == 12345 + len("done\n")


@pytest.mark.parametrize("name", [".NET", "Mono", "Node.js"])
def test_what_a_runtime_writes_for_dwell_is_not_its_io(record, name):
    written = [row["file"] for row in record(name).rows("io") if row["written_bytes"]]
    assert written and not [path for path in written if path.endswith((".map", ".dump"))]


def assert_panels_say(viewer, recording, patterns):
    viewer.open(recording.path)
    summary = " ".join(viewer.text().split())
    for column, pattern in patterns.items():
        assert re.search(pattern, summary), column
        viewer.show(PANELS[column])
        viewer.page.getByText("from start to end").waitFor(state="detached")
        assert re.search(pattern, " ".join(viewer.text().split())), column
        viewer.show("Summary")
        viewer.page.getByText("from start to end").waitFor()


@pytest.mark.parametrize("name", ["Static C", "32-bit x86", "Go", "Java"])
def test_the_viewer_says_the_same(record, viewer, name):
    """The other runtimes' warnings reach it as Java's do."""
    says = LANGUAGES[name].says
    limited = [column for column in ANALYSES if TABLE[name][column] != "yes"]
    assert_panels_say(viewer, record(name), {column: says[column] for column in limited})


def test_static_child_of_a_dynamic_command(record, viewer):
    recording = record("Static C", parent=("env",))
    pattern = "chores was sampled, but nothing that -a asked for was seen"
    assert has_hotspots(recording, str)
    assert_says(pattern, recording, ["summary", *(views[0] for views in VIEWS.values())])
    assert_panels_say(viewer, recording, dict.fromkeys(ANALYSES, pattern))


@pytest.mark.modes("kernel")
def test_dynamic_go_child(profiler, go):  # noqa: F811
    recording = profiler.record("-a", "threading,io,heap", "env", go("1.19", "cgo", ""))
    for view, what in (("waits", "waits were"), ("io", "I/O was"), ("heap", "heap was")):
        assert_says(f"Go's own {what} not recorded", recording, ("summary", view))


@pytest.mark.parametrize("name", ["Java", "Node.js"])
def test_annotate_shows_lines_in_place_of_instructions(record, name):
    recording, function = record(name), LANGUAGES[name].spelling("compute")
    rows = recording.rows("annotate", "--function", function)
    lines = own_rows(recording, "lines", function)
    assert {row["line"]: row["self_ns"] for row in rows} == {r["line"]: r["self_ns"] for r in lines}
    assert {row["instruction"] for row in rows} == {None}
    text = run(DWELL, "report", recording.path, "--view", "annotate", "--function", function).stdout
    assert re.search(r"\d ms +\d+ .*the hot line", text) and "no instructions of" in text
