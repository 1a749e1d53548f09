"""JavaScript under Node.js: named, whole, and unnoticed."""

import re
import shutil

import pytest
from harness import FIXTURES, MILLISECOND

pytestmark = pytest.mark.modes("kernel", "denied")


@pytest.fixture(scope="module")
def app(new_folder):
    """A space in its path must not end up in a function's name."""
    folder = shutil.copytree(FIXTURES / "node", new_folder() / "my app")
    return folder / "app.js"


def assert_named(recording, *functions):
    """The process's CPU clock also counts the compiler's threads, so this asks only for half."""
    for function in functions:
        assert recording.total_ns(function) >= recording.truth[function] / 2 > 0, function


def test_split(profiler, app):
    profiler.environment["NODE_OPTIONS"] = "--max-old-space-size=200"
    recording = profiler.record_unnoticed("node", "--stack-size=900", app, "split", "--logfile")
    recording.assert_split("heavy", "light")
    recording.assert_called_through("split", "measure", "heavy")
    assert recording.summary["runtime_support"] == "Node.js: jitdump, interpreted frames"
    assert {path.name for path in profiler.folder.iterdir()} <= {
        "truth",
        "result.dwell",
        "result.folded",
    }

    source = app.with_name("work.js")
    lines = source.read_text().splitlines()
    (heavy,) = (row for row in recording.functions if row["function"] == "heavy")
    assert heavy["file"] == str(source) and "function heavy" in lines[heavy["line"] - 1]
    hottest = next(row for row in recording.rows("lines") if row["function"] == "heavy")
    assert "heavy's loop" in lines[hottest["line"] - 1]


@pytest.mark.modes("kernel")
def test_inlined_functions(profiler, app):
    """Both do the same work for each round."""
    script = app.with_name("inlined.js")
    flags = ("--trace-turbo-inlining", "--no-concurrent-recompilation")
    recording = profiler.record("node", *flags, script)
    assert re.search(r"Inlining .*heavy.* into", recording.done.stdout)
    rows = {row["function"]: row for row in recording.functions}
    heavy_ns, light_ns = rows["heavy"]["self_ns"], rows["light"]["self_ns"]
    assert heavy_ns / (heavy_ns + light_ns) == pytest.approx(0.7, abs=0.1)
    assert rows["(top level inlined.js)"]["self_ns"] < light_ns / 3
    assert rows["light"]["file"] == str(app.with_name("work.js"))
    recording.assert_called_through("(top level inlined.js)", "light")
    hottest = next(row for row in recording.rows("lines") if row["function"] == "heavy")
    assert "heavy's loop" in script.read_text().splitlines()[hottest["line"] - 1]


def test_interpreted_frames(profiler, app):
    recording = profiler.record("node", "--no-opt", "--no-sparkplug", app, "interpreted")
    assert_named(recording, "heavy")
    assert recording.summary["complete_stacks"] >= 0.95


@pytest.mark.modes("denied")
def test_workers_children_and_cluster(profiler, app):
    assert_named(profiler.record("node", app, "family"), "inWorker", "heavy", "light")


def test_webassembly_and_addons(profiler, app, program):
    addon = program("../node/addon.c", "-shared", "-fPIC")
    recording = profiler.record("node", app, "foreign", addon)
    assert_named(recording, "intoWasm", "intoNative")
    assert recording.total_ns("spin") >= recording.total_ns("intoWasm") / 2
    assert all("intoWasm" in path for path in recording.paths_to("spin"))
    mixed = ("intoNative", "call_back", "fromNative", "light")
    whole_ns = sum(
        ns
        for stack, ns in recording.stacks.items()
        if tuple(name for name in stack if name in mixed) == mixed and stack[0] != "[truncated]"
    )
    assert whole_ns >= 0.9 * recording.total_ns("light") > 50 * MILLISECOND


@pytest.mark.modes("kernel")
def test_code_that_is_collected(profiler, app):
    recording = profiler.record("node", "--expose-gc", app, "churn")
    assert_named(recording, *(f"made{i}" for i in range(6)))


@pytest.mark.modes("kernel")
def test_names_survive_a_kill(profiler, app):
    assert_named(profiler.record("node", app, "killed", status=137), "heavy")


@pytest.mark.modes("kernel")
def test_the_users_own_profiles_stay(profiler, app):
    recording = profiler.record("node", "--prof", "--perf-prof", app, "brief")
    assert_named(recording, "heavy")
    (log,), (dump,) = profiler.folder.glob("isolate-*.log"), profiler.folder.glob("jit-*.dump")
    assert "code-creation" in log.read_text() and b"heavy" in dump.read_bytes()


@pytest.mark.modes("kernel")
def test_a_snapshot_still_loads(profiler):
    (profiler.folder / "entry.js").write_text("globalThis.kept = 7;")
    profiler.plain("node", "--snapshot-blob", "s.blob", "--build-snapshot", "entry.js")
    (profiler.folder / "use.js").write_text("for (let i = 0; i < 5e7; i++); console.log(kept);")
    recording = profiler.record_unnoticed("node", "--snapshot-blob", "s.blob", "use.js")
    assert recording.done.stdout == "7\n" and "a snapshot works only" in recording.warnings
