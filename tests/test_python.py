"""Python functions among the native frames: named, whole, and unnoticed."""

import shutil
from pathlib import Path

import pytest
from harness import DWELL, FIXTURES, run

VERSIONS = ["3.12", "3.13", "3.14"]


@pytest.fixture(scope="module")
def scripts(new_folder):
    return shutil.copytree(FIXTURES / "python", new_folder() / "my scripts")


@pytest.fixture(scope="module")
def python(conda):
    return lambda version: conda(f"python{version}") / "bin" / f"python{version}"


def python_calls(recording, stack):
    ours = {row["function"] for row in recording.functions if row["module"] == "[python]"}
    return tuple(name for name in stack if name in ours)


@pytest.mark.modes("kernel", "denied")
@pytest.mark.parametrize("version", VERSIONS)
def test_split(profiler, python, scripts, version):
    source = scripts / "split.py"
    recording = profiler.record_unnoticed(python(version), "-B", source)
    recording.assert_split("heavy", "Packer.light")
    assert recording.summary["runtime_support"].startswith(f"Python {version}.")
    assert "Python" not in recording.warnings

    for path in recording.paths_to("square"):
        assert python_calls(recording, path) == ("<module>", "main", "heavy", "squares", "square")
        assert "_PyEval_EvalFrameDefault" in path[path.index("heavy") :]
        assert not any(name.startswith("[dwell") for name in path)
    assert all("Packer.light" in path for path in recording.paths_to("deflate"))
    (heavy,) = (row for row in recording.functions if row["function"] == "heavy")
    assert heavy["file"] == str(source)
    assert source.read_text().splitlines()[heavy["line"] - 1] == "def heavy():"


@pytest.mark.modes("denied")
def test_reports_leave_out_the_interpreter(profiler, python, scripts):
    recording = profiler.record("-q", python("3.13"), "-B", scripts / "split.py")
    loop = "_PyEval_EvalFrameDefault"
    whole = recording.rows("functions", "--interpreter-frames")
    own_ns = {row["function"]: row["self_ns"] for row in recording.functions}
    assert sum(row["self_ns"] for row in recording.functions) == sum(
        row["self_ns"] for row in whole
    )
    assert loop in [row["function"] for row in whole[:5]] and loop not in own_ns
    ours_ns = sum(own_ns.get(name, 0) for name in ("heavy", "squares", "square"))
    assert ours_ns > 0.6 * recording.total_ns("heavy")

    callers = recording.rows("callers", "--function", "heavy")
    assert [row["function"] for row in callers] == ["main"]
    tree = [(row["function"], row["depth"]) for row in recording.rows("top-down")]
    ((at, depth),) = [(at, depth) for at, (name, depth) in enumerate(tree) if name == "heavy"]
    assert tree[at - 2 : at] == [("<module>", depth - 2), ("main", depth - 1)]
    summary = run(DWELL, "report", recording.path).stdout
    assert "split.py:12" in summary and loop not in summary
    assert summary.split("Hot path")[1].splitlines()[1].split()[0] == "main"


@pytest.mark.modes("kernel", "denied")
def test_threads_coroutines_and_children_in_isolated_mode(profiler, python, scripts):
    version = "3.12" if profiler.mode.sampler == "kernel" else "3.14"
    maps_before = set(Path("/tmp").glob("perf-*.map"))
    recording = profiler.record(python(version), "-IB", scripts / "everywhere.py")
    for function in ("in_thread", "in_coroutine", "in_fork", "in_spawn", "größe"):
        assert recording.total_ns(function) > 0.7 * recording.truth[function] > 0, function
    assert all("awaiting" in path for path in recording.paths_to("in_coroutine"))
    # What was called before the fork keeps its name after it.
    assert all("finish" in path for path in recording.paths_to("in_fork"))
    assert recording.summary["complete_stacks"] >= 0.95
    ours = {Path(f"/tmp/perf-{row['pid']}.map") for row in recording.rows("threads")}
    assert not [path for path in ours - maps_before if path.exists()]


@pytest.mark.modes("denied")
@pytest.mark.parametrize("version", VERSIONS)
def test_the_program_notices_nothing(profiler, python, scripts, version):
    profiler.environment["PYTHON_JIT"] = "1"
    recording = profiler.record_unnoticed(python(version), "-B", scripts / "unnoticed.py")
    assert "went deeper than Dwell names them" in recording.warnings
    assert recording.total_ns("[deeper calls]") > 0


WORK = "def work():\n for _ in range(10): sum(range(10**6))\nwork()\n"


@pytest.mark.modes("kernel")
def test_a_script_in_a_virtual_environment(profiler, python):
    profiler.plain(python("3.13"), "-B", "-m", "venv", "--without-pip", "venv")
    script = profiler.folder / "tool"
    script.write_text(f"#!{profiler.folder}/venv/bin/python -EB\n{WORK}")
    script.chmod(0o755)
    assert profiler.record("sh", "-c", "./tool; true").share("work") > 0.5


@pytest.mark.modes("denied")
def test_a_library_that_is_loaded_late_and_started_twice(profiler, conda, program):
    home = conda("python3.12")
    profiler.environment |= {"PYTHONHOME": str(home), "PYTHONDONTWRITEBYTECODE": "1"}
    embedder = program("../python/embedder.c")
    recording = profiler.record(embedder, home / "lib" / "libpython3.12.so", WORK)
    assert recording.share("work") > 0.65


@pytest.mark.modes("kernel")
def test_the_users_own_trampolines_stay(profiler, python):
    code = WORK + "import os, sys; print(os.getpid(), sys.is_stack_trampoline_active())"
    activation = "import sys; sys.deactivate_stack_trampoline()\n"
    activation += "sys.activate_stack_trampoline('perf')\n"
    for arguments in (("-X", "perf", "-c", code), ("-c", activation + code)):
        recording = profiler.record(python("3.12"), "-B", *arguments)
        pid, is_active = recording.done.stdout.split()
        perf_map = Path(f"/tmp/perf-{pid}.map")
        names = perf_map.read_text()
        perf_map.unlink()
        assert is_active == "True" and "py::work:" in names
        assert recording.share("work") > 0.5 and recording.summary["complete_stacks"] >= 0.95
        assert all(stack.count("work") <= 1 for stack in recording.stacks)


@pytest.mark.modes("kernel")
def test_waits_and_allocations_are_a_python_functions(profiler, python):
    code = "import time\ndef nap(): time.sleep(0.05)\ndef hoard(): return bytes(1 << 24)\n"
    options = ("-a", "threading,heap")
    recording = profiler.record(*options, python("3.13"), "-BS", "-c", code + "nap(); hoard()")
    assert recording.rows("waits")[0]["function"] == "nap"
    assert max(recording.rows("heap"), key=lambda row: row["peak_bytes"])["function"] == "hoard"


@pytest.mark.modes("kernel", "denied")
def test_an_older_python_says_why(profiler):
    recording = profiler.record_unnoticed("/usr/bin/python3.11", "-Ic", WORK)
    assert recording.warnings.count("Python functions are named from Python 3.12 on") == 1
    assert recording.total_ns("_PyEval_EvalFrameDefault") > 0
    assert recording.summary["complete_stacks"] >= 0.95
    shell = "PYTHONPATH=x; i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done"
    assert "Python" not in profiler.record("sh", "-c", shell).warnings


@pytest.mark.modes("root-auto")
@pytest.mark.parametrize("step", ["pass", "os.setuid(65534)", "os.chroot('.')"])
def test_names_that_stop_are_told_of(profiler, python, step):
    code = f"import os\n{step}\ndef later(): pass\nlater()"
    recording = profiler.record(python("3.13"), "-BS", "-c", code)
    assert ("Python calls are not named" in recording.warnings) == (step != "pass")
