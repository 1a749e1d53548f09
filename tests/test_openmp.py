"""OpenMP's waits, under GCC's runtime and LLVM's."""

import pytest
from harness import FIXTURES, MILLISECOND, run
from wait_checks import THREADING, assert_blamed, assert_near, record_unnoticed

pytestmark = pytest.mark.modes("kernel", "denied")

SOURCE = FIXTURES / "recording" / "omp_waits.c"
FLAGS = ("-O2", "-g", "-D_GNU_SOURCE", "-fopenmp", "-fno-optimize-sibling-calls")
BUILDS = {"libgomp": ("gcc",), "libomp": ("clang",), "gcc-on-libomp": ("gcc", "-l:libomp.so.5")}
SUM = f"{3 * sum(range(100)) + 1 + 2 * 2}\n"
LOAD_PRIVATELY = "import ctypes, sys; [ctypes.CDLL(path).run() for path in sys.argv[1:]]"


@pytest.fixture(scope="module")
def build(new_folder):
    def compile_for(runtime, *flags):
        compiler, *libraries = BUILDS[runtime]
        binary = new_folder() / "omp_waits"
        run(compiler, *FLAGS, SOURCE, *libraries, *flags, "-o", binary)
        return binary

    return compile_for


def line_of_region_in(function):
    lines = SOURCE.read_text().splitlines()
    start = lines.index(f"NOINLINE void {function}(void)")
    return next(n for n, text in enumerate(lines, 1) if n > start and "omp parallel" in text)


def assert_locks_blamed(recording):
    locks = recording.rows("locks")
    assert "ledger" in assert_blamed(recording, locks, "critical", "omp-critical")
    assert_blamed(recording, locks, "unnamed", "omp-critical")
    assert assert_blamed(recording, locks, "lock", "omp-lock") == "table_lock"


@pytest.mark.parametrize("runtime", BUILDS)
def test_locks_barriers_and_imbalance(profiler, build, runtime):
    recording = profiler.record(*THREADING, build(runtime))
    assert recording.done.stdout == SUM
    assert_locks_blamed(recording)

    waits = recording.rows("waits")
    at_barrier = sum(row["wait_ns"] for row in waits if row["function"] == "wait_barrier")
    assert_near(at_barrier, recording.truth["wait_barrier"], "the explicit barrier")
    assert sum(row["wait_ns"] for row in waits if row["reason"] == "parked") > 190 * MILLISECOND
    assert sum(row["wait_ns"] for row in waits if row["reason"] == "condition") < 100 * MILLISECOND

    regions = {row["line"]: row for row in recording.rows("parallel-regions")}
    uneven = regions[line_of_region_in("uneven")]
    assert_near(uneven["wait_ns"], recording.truth["uneven"], "the implicit barrier")
    in_region = [row for row in waits if row["function"].startswith("uneven")]
    at_end = sum(row["wait_ns"] for row in in_region if row["reason"] == "barrier")
    assert_near(at_end, recording.truth["uneven"], "the region's own rows")
    assert uneven["runs"] == 1 and uneven["thread_ns"] == 2 * uneven["elapsed_ns"]
    assert uneven["imbalance"] == pytest.approx(uneven["wait_ns"] / uneven["thread_ns"])

    assert regions[line_of_region_in("tasks")]["imbalance"] < 0.3


@pytest.mark.modes("denied")
def test_two_runtimes_loaded_privately(profiler, build):
    plugins = [build(runtime, "-shared", "-fPIC") for runtime in ("libgomp", "libomp")]
    recording = profiler.record(*THREADING, "python3", "-c", LOAD_PRIVATELY, *plugins)
    assert recording.done.stdout == SUM * 2
    assert_blamed(recording, recording.rows("locks"), "critical", "omp-critical")


@pytest.mark.modes("denied")
@pytest.mark.parametrize("variable", ["OMP_TOOL_LIBRARIES", "LD_PRELOAD"])
def test_the_users_tool_is_not_displaced(profiler, build, program, variable):
    profiler.environment[variable] = str(program("omp_own_tool.c", "-shared", "-fPIC"))
    recording = record_unnoticed(profiler, build("libomp"))
    assert "the tool has started" in recording.done.stdout
    assert_locks_blamed(recording)
