"""`dwell import` of what the real perf records, beside what `perf report` makes of it."""

import functools
import json
import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import DWELL, IS_ROOT, Recording, query, rows, run, wait_until

FLAGS = ("-fno-omit-frame-pointer",)
WORKERS = ("heavy", "light", "in_thread", "in_child")
KINDS = {
    "fp": ("-g",),
    "fp-z": ("-g", "-z"),
    "dwarf": ("--call-graph", "dwarf", "--switch-events"),
    "dwarf-z": ("--call-graph", "dwarf", "-z"),
}
RECORD = ("perf", "record", "-q", "--no-bpf-event", "-e", "cpu-clock", "-F", "1000")
RECORD += ("-o", "perf.data")


class Desk:
    """A folder that is also the home, and so holds perf's cache."""

    def __init__(self, folder):
        self.folder = folder
        self.options = {"cwd": folder, "env": os.environ | {"HOME": str(folder)}}
        self.options["stdin"] = subprocess.DEVNULL  # perf would take a pipe for its input
        self.options["env"].pop("DEBUGINFOD_URLS", None)

    def run(self, *command, **options):
        return run(*command, **self.options, **options)

    def imported(self, *arguments, name="perf.data"):
        done = self.run(DWELL, "import", name, "-o", "r.dwell", *arguments)
        return Recording(self.folder / "r.dwell", done)

    def perf_report(self, *options):
        command = ("perf", "report", "--stdio", "--no-inline", "-q", "-g", "none", "-t", "|")
        lines = self.run(*command, *options).stdout.splitlines()
        return [[cell.strip() for cell in line.split("|")] for line in lines if line.strip()]


@pytest.fixture(scope="module")
def new_desk(new_folder, find_mode):
    find_mode("kernel")  # skips where perf events are denied
    return lambda: Desk(new_folder())


@pytest.fixture(scope="module")
def recorded(new_desk, program):
    @functools.cache
    def record(kind):
        desk = new_desk()
        desk.run(*RECORD, *KINDS[kind], program("for_perf.c", *FLAGS))
        return desk, desk.imported()

    return record


@pytest.mark.parametrize("kind", KINDS)
def test_the_same_time_as_perf_report(recorded, kind):
    desk, recording = recorded(kind)
    own = Counter()
    for period, module, symbol in desk.perf_report("--no-children", "-F", "period,dso,sym"):
        own[module, symbol[4:]] += int(period)
    assert recording.cpu_ns == sum(own.values())
    found = {row["function"]: row["self_ns"] for row in recording.rows("functions", "--no-inline")}
    assert recording.total_ns("spin") > 0 and "spin" not in found
    for worker in WORKERS:
        assert found[worker] == own["for_perf", worker] > 0
    modules = {row["module"]: row["self_ns"] for row in recording.rows("modules")}
    for module in ("for_perf", "[vdso]", "libc.so.6"):
        assert modules.get(module, 0) == sum(ns for key, ns in own.items() if key[0] == module)

    children = {
        symbol[4:]: share for share, _, symbol in desk.perf_report("--children", "-s", "sym")
    }
    for function in (*WORKERS, "both", "main"):
        assert recording.share(function) == pytest.approx(
            float(children[function][:-1]) / 100, abs=0.01
        )


@pytest.mark.parametrize("kind", KINDS)
def test_as_many_whole_stacks_as_perf_script(recorded, kind):
    desk, recording = recorded(kind)
    stacks = (
        desk.run("perf", "script", "--no-inline", "-F", "tid,ip,sym").stdout.strip().split("\n\n")
    )
    roots = "_start|clone3?" if "dwarf" in kind else "__libc_start_call_main|start_thread"
    whole = sum(bool(re.search(rf" _*({roots})$", stack, re.MULTILINE)) for stack in stacks)
    summary = recording.summary
    assert summary["samples"] == len(stacks)
    assert round(summary["complete_stacks"] * len(stacks)) >= whole > 0.9 * len(stacks)
    assert ("main", "both", "heavy") in {path[-3:] for path in recording.paths_to("heavy")}


def test_it_says_where_it_came_from(recorded):
    _, recording = recorded("dwarf-z")
    assert "imported from perf.data" in recording.done.stdout
    known = {"imported_format": "perf.data", "imported_from": "perf.data", "call_graph": "dwarf"}
    known |= {"sampler": "perf", "cpu_time_grade": "sampled", "threads": 3, "processes": 2}
    unknown = dict.fromkeys(("exit_status", "rusage_cpu_ns", "ready_ns", "blocked_ns", "stolen_ns"))
    assert recording.summary.items() >= (known | unknown).items()
    assert re.fullmatch(r"\S+/for_perf", recording.summary["command"])


def test_diff_allows_for_how_callers_were_found(recorded, new_desk, program):
    desk = new_desk()
    desk.run(*RECORD, program("for_perf.c", *FLAGS))
    command = (DWELL, "diff", desk.imported().path, recorded("dwarf")[1].path, "--format", "json")
    document = json.loads(desk.run(*command).stdout)
    warnings = " ".join(document["warnings"])
    assert "differ in their callers" in warnings and "their arguments" not in warnings
    verdicts = {row["function"]: row["verdict"] for row in document["rows"]}
    assert verdicts["both"] == verdicts["main"] == "noise"


def test_a_pipe_from_perf_stat(new_desk):
    pipeline = f"perf stat record -e task-clock -o - true | {DWELL} import -"
    done = new_desk().run("sh", "-c", pipeline, check=False)
    assert done.returncode == 1 and "is from `perf stat record`" in done.stderr


def test_switches_give_the_threads_states(recorded):
    main = min(recorded("dwarf")[1].rows("threads"), key=lambda row: row["tid"])
    assert main["blocked_ns"] > 0
    assert main["cpu_ns"] + main["ready_ns"] + main["blocked_ns"] == main["lifetime_ns"]
    assert query(
        recorded("dwarf")[1].path, "SELECT value FROM run WHERE key = 'thread_states'"
    ) == [(1,)]


def test_a_chain_that_passes_over_a_caller_is_told(recorded):
    assert "pass over a caller" in recorded("fp")[1].warnings
    assert "pass over a caller" not in recorded("dwarf")[1].warnings


@pytest.mark.skipif(not IS_ROOT, reason="needs root")
@pytest.mark.parametrize("kind", ["fp", "dwarf-z"])
def test_the_running_kernel_lends_its_names(new_desk, kind):
    desk = new_desk()
    desk.run(*RECORD, *KINDS[kind], "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=30")
    assert desk.imported().share("vfs_read") > 0.5


def test_every_view_and_export(new_desk, program):
    desk = new_desk()
    desk.run(*RECORD, "-e", "page-faults/period=1/", *KINDS["dwarf"], program("for_perf.c", *FLAGS))
    recording = desk.imported()
    faults = desk.run("perf", "script", "-G", "-F", "event").stdout.count("page-faults")
    assert query(recording.path, "SELECT name, count FROM counters") == [("page-faults", faults)]
    assert any(row["file"].endswith("fixture.h") for row in recording.rows("lines"))
    assert recording.rows("annotate", "--function", "heavy")
    assert recording.rows("functions", "--from", "20ms", "--to", "1h")

    refusal = desk.run(DWELL, "report", "r.dwell", "--view", "?", check=False).stderr
    for view in re.search("The views are: ([^.\n]*)", refusal)[1].split(", "):
        rows(recording.path, view, *(("--function", "heavy") if "calle" in view else ()))
    for format in ("folded", "pprof", "speedscope", "callgrind", "dot", "trace", "svg", "html"):
        desk.run(DWELL, "export", "r.dwell", "--format", format, "-o", "out")
        assert (desk.folder / "out").stat().st_size > 0
    desk.run(DWELL, "diff", "r.dwell", "r.dwell")


def test_a_pipe_from_perf(new_desk, program):
    desk = new_desk()
    record = " ".join((*RECORD, "-z", "-g", "-o", "-", str(program("for_perf.c", *FLAGS))))
    desk.run("sh", "-c", f"{record} | {DWELL} import -q -")
    recording = Recording(desk.folder / "for_perf.1.dwell")
    assert recording.summary["imported_from"] == "stdin"
    recording.assert_sampled("heavy")
    assert recording.total_ns("in_thread") > 0 and recording.total_ns("in_child") > 0


def test_a_file_through_a_pipe(recorded):
    desk, recording = recorded("fp")
    done = desk.run("sh", "-c", f"cat perf.data | {DWELL} import -q - -o piped.dwell")
    assert done.stdout == done.stderr == ""
    assert rows(desk.folder / "piped.dwell", "functions") == recording.functions


def test_no_call_graph_and_no_children(new_desk, program):
    desk = new_desk()
    desk.run(*RECORD, "--no-inherit", program("for_perf.c", *FLAGS))
    recording = desk.imported()
    recording.assert_sampled("heavy")
    assert recording.summary["complete_stacks"] == 0
    assert "perf recorded no callers" in recording.warnings
    assert "New threads and processes were not sampled" in recording.warnings


@pytest.mark.parametrize("kind", ["fp", "fp-z"])
def test_a_rebuilt_program_lends_no_names(new_desk, program, kind):
    """perf keeps a copy by build id, unless it compresses."""
    desk, original = new_desk(), program("for_perf.c", *FLAGS)
    binary = shutil.copy(original, desk.folder)
    desk.run(*RECORD, *KINDS[kind], binary)
    os.unlink(binary)
    shutil.copy(program("for_perf.c", "-O1", "-Dheavy=impostor"), binary)
    if kind == "fp":
        desk.imported().assert_sampled("heavy")
        shutil.rmtree(desk.folder / ".debug")

    recording = desk.imported()
    assert not {"heavy", "impostor", "main"} & {row["function"] for row in recording.functions}
    assert "for_perf: it was rebuilt" in recording.warnings

    kept = desk.folder / "root" / desk.folder.relative_to("/")
    kept.mkdir(parents=True)
    shutil.copy(original, kept)
    recording = desk.imported("--root", "root")
    recording.assert_sampled("heavy")
    assert ("no build id for for_perf" in recording.warnings) == (kind == "fp-z")


def test_a_killed_perf(new_desk, program):
    desk = new_desk()
    loop = f"while :; do {program('for_perf.c', *FLAGS)}; done"
    command = (*RECORD, *KINDS["dwarf"], "sh", "-c", loop)
    data = desk.folder / "perf.data"
    with subprocess.Popen(command, start_new_session=True, **desk.options) as perf:
        try:
            wait_until(lambda: data.exists() and data.stat().st_size > 2e6)
        finally:
            os.killpg(perf.pid, signal.SIGKILL)
    recording = desk.imported()
    assert "perf.data is unfinished" in recording.warnings
    assert recording.total_ns("heavy") > 0


def test_other_commands_point_to_import(recorded, new_desk):
    desk = new_desk()
    shutil.copy(recorded("fp")[0].folder / "perf.data", desk.folder)
    for command in (["report", "perf.data"], ["report"], ["diff", "perf.data", "perf.data"]):
        done = desk.run(DWELL, *command, check=False)
        assert done.returncode == 1 and "Import it first: dwell import perf.data" in done.stderr


@pytest.mark.parametrize("way", ["map", "dump", "inject"])
def test_generated_code(new_desk, way):
    desk = new_desk()
    option = "--perf-basic-prof-only-functions" if way == "map" else "--perf-prof"
    script = """function busy() { let s = 0; for (let i = 0; i < 1e6; i++) s += i ** 0.5; return s }
                for (const start = process.cpuUsage(); process.cpuUsage(start).user < 2e5; ) busy()
                console.log(process.pid)"""
    pid = int(desk.run(*RECORD, "-g", "-k", "mono", "node", option, "-e", script).stdout)
    try:
        if way == "inject":
            desk.run("perf", "inject", "--jit", "-i", "perf.data", "-o", "jit.data")
        recording = desk.imported(name="jit.data" if way == "inject" else "perf.data")
    finally:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=way != "map")
    busy_ns = sum(row["total_ns"] for row in recording.functions if "busy" in row["function"])
    assert busy_ns > 0.25 * recording.cpu_ns
