"""A process in namespaces of its own is recorded from outside, with all that only it can see."""

import shutil
from pathlib import Path

import pytest
from harness import FIXTURES, MILLISECOND, ROOT, await_ready, query, run, wait_for_cpu, wait_until

pytestmark = pytest.mark.modes("kernel", "root-kernel")
MAKER = ("../jit/maker.c", f"-I{ROOT}/src")
JIT = FIXTURES / "jit"
SCRIPT = """
function heavy(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 31 + i) | 0; return s; }
console.log("ready " + process.pid);
process.stdin.on("end", () => process.exit()).resume();
(function work() { heavy(3e6); setImmediate(work); })();
"""


@pytest.fixture(scope="module")
def image(program, new_folder):
    """Has a stripped program, its source, and its debug file behind an absolute link."""
    folder = new_folder()
    for name in ("home", "src", "symbols"):
        (folder / name).mkdir()
    built = program(*MAKER, f"-fdebug-prefix-map={FIXTURES}/recording/../jit=/src")
    run("objcopy", "--only-keep-debug", built, folder / "symbols/app.debug")
    run("strip", built, "-o", folder / "home/app")
    build_id = run("readelf", "-n", built).stdout.split("Build ID: ")[1].split()[0]
    link = folder / f"debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
    link.parent.mkdir(parents=True)
    link.symlink_to("/symbols/app.debug")
    shutil.copy(JIT / "maker.c", folder / "src")
    shutil.copy(JIT / "container.sh", folder)
    (folder / "home/script.txt").write_text("inside\n" * 8)
    (folder / "home/work.js").write_text(SCRIPT)
    return folder


@pytest.fixture
def container(profiler, program, image, unshare):
    """The words that run a command in it. Outside, other files have the same paths."""
    shutil.copy(program("work.c", "-DWORK=decoy"), profiler.folder / "app")
    (profiler.folder / "script.txt").write_text("outside\n" * 8)
    namespaces = [*unshare, "--pid", "--fork", "--kill-child", "--mount-proc"]
    return lambda way: [*namespaces, "sh", image / "container.sh", way, image]


def record_from_outside(profiler, *command):
    """The container is gone before Dwell is done."""
    target = profiler.start_plain(*command)
    assert await_ready(target) == 1
    pid = int(Path(f"/proc/{target.pid}/task/{target.pid}/children").read_text())
    dwell = profiler.start("-p", pid)
    wait_until(lambda: profiler.result.exists() or dwell.poll() is not None)
    wait_for_cpu(pid, 150 * MILLISECOND)
    profiler.finish(target)
    return profiler.collect(dwell)


def sources(recording):
    return {row["source"] for row in recording.rows("lines")}


def assert_seen_from_within(recording, caller):
    recording.assert_called_through("main", "act", caller, "made")
    assert recording.total_ns("decoy") == 0
    sql = "SELECT path, names, debug_path FROM modules WHERE name = 'app'"
    ((path, names, debug_path),) = query(recording.path, sql)
    assert (path, names) == (str(recording.path.parent / "app"), "dwarf")
    assert debug_path.startswith("/usr/lib/debug/.build-id/")


@pytest.mark.parametrize("way, opening", [("pivot_root", "dump"), ("chroot", "map")])
def test_attach(profiler, container, way, opening):
    steps = [opening, "load", "0", "made", "serve", "0"]
    recording = record_from_outside(profiler, *container(way), "./app", *steps)
    assert_seen_from_within(recording, "serve")
    assert "((Code *)address)(2000000, nothing);" in sources(recording)
    assert ("inside" in sources(recording)) == (opening == "dump")


@pytest.mark.modes("kernel")
def test_launch(profiler, container):
    steps = "map load 0 made run 0 made 150".split()
    assert_seen_from_within(profiler.record(*container("pivot_root"), "./app", *steps), "run")


@pytest.mark.modes("denied")
def test_launch_without_perf_events(profiler, program, unshare):
    """The agent knows only the inner id, and the program and its dump exist only inside."""
    script = 'mount -t tmpfs tmpfs "$PWD"; cd "$PWD"; cp "$0" app; exec ./app "$@"'
    steps = "dump load 0 made run 0 made 150".split()
    namespaces = [*unshare, "--pid", "--fork", "--mount-proc"]
    recording = profiler.record(*namespaces, "sh", "-c", script, program(*MAKER), *steps)
    recording.assert_called_through("run", "made")


@pytest.mark.modes("kernel")
def test_node(profiler, container):
    command = ["node", "--perf-basic-prof", "work.js"]
    recording = record_from_outside(profiler, *container("pivot_root"), *command)
    assert recording.share("heavy") > 0.5, recording.functions[:5]
    assert recording.summary["complete_stacks"] >= 0.95
