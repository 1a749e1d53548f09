"""Code made at run time gets the name that its runtime gave it at that moment."""

import shlex
import signal
from pathlib import Path

import pytest
from harness import (
    DWELL,
    IS_ROOT,
    MILLISECOND,
    ROOT,
    await_ready,
    query,
    report,
    rows,
    run,
    wait_until,
)

pytestmark = pytest.mark.modes("kernel", "denied")
MAKER = ("../jit/maker.c", f"-I{ROOT}/src")
kernel_only = pytest.mark.modes("kernel")
SCRIPT = "".join(f"line {number} of the script\n" for number in range(1, 8))
STALE = "20000000 1000 stale\\n"


@pytest.fixture
def maker(profiler, program):
    """The command that takes these steps. The maps that it writes are removed afterwards."""
    (profiler.folder / "script.txt").write_text(SCRIPT)
    yield lambda steps: [program(*MAKER), *shlex.split(steps)]
    made = profiler.folder / "made"
    for path in made.read_text().split() if made.exists() else ():
        (profiler.folder / path).unlink(missing_ok=True)


def after(preparation):
    """Words that first do something to $map, the map of the command that follows them."""
    script = f'map=/tmp/perf-$$.map; echo $map >> made; {preparation}; exec "$@"'
    return ["sh", "-c", script, "sh"]


def generated(recording):
    return {row["function"] for row in recording.functions if row["module"] == "[jit]"}


@pytest.mark.modes("kernel", "agent", "denied")
def test_perf_map_with_a_reused_address(profiler, maker):
    steps = "memfd map load 0 heavy run 0 heavy 140 load 0 light run 0 light 120"
    recording = profiler.record(*maker(f"{steps} load 1 heavy run 1 heavy 140"))
    recording.assert_split("heavy", "light")
    recording.assert_called_through("run", "heavy")
    assert sorted(row["function"] for row in recording.functions).count("heavy") == 1
    assert "made at run time" not in recording.warnings


@pytest.mark.modes("kernel", "denied")
def test_code_in_a_static_array(profiler, maker):
    recording = profiler.record(*maker("static map load 0 made run 0 made 100"))
    recording.assert_called_through("run", "made")


@pytest.mark.parametrize("opening", ["dump", "dump-cycles buffered"])
def test_jitdump_with_moves_and_reuse(profiler, maker, opening):
    steps = "load 0 heavy run 0 heavy 140 move 0 1 load 0 light run 0 light 120 run 1 heavy 140"
    recording = profiler.record("-a", "threading", *maker(f"{opening} {steps}"))
    recording.assert_split("heavy", "light")
    recording.assert_called_through("run", "light")
    # The timeline, which a filter reads, agrees with the totals.
    filtered = recording.rows("functions", "--from", "0.000001")
    assert {row["function"]: row["self_ns"] for row in filtered}["light"] == (
        recording.total_ns("light")
    )
    assert query(recording.path, "SELECT * FROM bin_totals WHERE cpu_ns <= 0") == []
    hottest = recording.rows("lines")[0]
    assert (Path(hottest["file"]).name, hottest["line"]) == ("script.txt", 4)


@kernel_only
def test_source_inlining_and_late_names(profiler, maker):
    steps = "dump load 0 gone unload 0 run 0 outer 60 inline 0 outer run 0 outer 60"
    recording = profiler.record(*maker(steps))
    assert generated(recording) == {"outer", "inner"}
    recording.assert_sampled("outer")
    recording.assert_called_through("run", "outer", "inner")
    (profiler.folder / "script.txt").unlink()
    lines = recording.rows("lines", "--function", "inner")
    assert (lines[0]["source"], lines[0]["function"]) == ("line 6 of the script", "inner")
    annotated = run(DWELL, "report", recording.path, "--view", "annotate", "--function", "inner")
    assert "made at run time" in annotated.stdout


def test_names_survive_fork_and_a_kill_but_not_exec(profiler, maker):
    steps = "map load 0 inherited load 1 old fork run 0 inherited 80 map load 1 own run 1 own 80"
    recording = profiler.record(*maker(f"{steps} exec run 1 unknown 80"))
    recording.assert_sampled("inherited", "own")
    assert generated(recording) == {"inherited", "own"}
    assert recording.total_ns("[unknown]") > 40 * MILLISECOND
    assert "that has no name" in recording.warnings

    killed = profiler.record(*maker("dump load 0 brief run 0 brief 30 kill"), status=137)
    assert generated(killed) == {"brief"}


def test_one_function_in_many_brief_processes(profiler, maker):
    command = shlex.join(map(str, maker("map load 0 'a b' run 0 brief 30")))
    recording = profiler.record("sh", "-c", f"for i in 1 2 3 4 5; do {command}; done")
    (row,) = [row for row in recording.functions if row["function"] == "a b"]
    assert row["self_ns"] > 0.6 * recording.truth["brief"]
    assert recording.total_ns("[unknown]") == 0


@kernel_only
@pytest.mark.parametrize(
    "preparation, opening, refusal",
    [
        (f"printf '{STALE}' > $map; touch -d '1 hour ago' $map", "", "another process"),
        (f"printf '{STALE}' > $map; touch -d '1 hour ago' $map", "map-append load 1 x", None),
        (f"printf '{STALE}' > other; ln -s $PWD/other $map", "", "not a regular file"),
        ("mkfifo $map", "", "not a regular file"),
    ],
    ids=["stale", "appended", "link", "fifo"],
)
def test_foreign_map_lends_no_name(profiler, maker, preparation, opening, refusal):
    recording = profiler.record(*after(preparation), *maker(f"run 0 x 80 {opening}"))
    assert generated(recording) == set() and recording.total_ns("[unknown]") > 0
    assert not refusal or refusal in recording.warnings


@pytest.mark.skipif(not IS_ROOT, reason="only root can give a file to another user")
@pytest.mark.modes("root-kernel")
def test_map_of_another_user_is_refused(profiler, maker):
    preparation = f"printf '{STALE}' > $map; chown 12345 $map"
    recording = profiler.record(*after(preparation), *maker("run 0 x 50"))
    assert generated(recording) == set() and "another user" in recording.warnings


@kernel_only
@pytest.mark.parametrize(
    "steps, warning",
    [
        ("map junk 'hello\n' load 0 a run 0 a 50", "not START SIZE NAME"),
        ("dump load 0 a run 0 a 50 junk cut", "ends in the middle of a record"),
        (f"dump load 0 a junk {'z' * 16} load 1 b run 0 a 50 run 1 b 50", "impossible"),
    ],
    ids=["junk", "cut", "size"],
)
def test_damage_is_told(profiler, maker, steps, warning):
    recording = profiler.record(*maker(steps))
    assert generated(recording) == {"a"} and warning in recording.warnings


@kernel_only
def test_map_that_is_written_at_the_exit(profiler, maker):
    steps = "map buffered run 0 clear 60 run 1 either 120 load 0 clear load 1 a load 1 b"
    recording = profiler.record(*maker(steps))
    recording.assert_sampled("clear")
    assert recording.total_ns("[unknown]") > recording.truth["either"] / 2
    assert "several names" in recording.warnings
    assert "told of no lines" in "".join(report(recording.path, "lines")["warnings"])


@kernel_only
@pytest.mark.parametrize("opening", ["map", "dump"])
def test_stacks_do_not_grow_with_reloading(profiler, maker, opening):
    steps = "repeat 40 load 0 a run 0 a 3 load 0 b run 0 b 3"
    recording = profiler.record(*maker(f"{opening} {steps}"))
    assert generated(recording) == {"a", "b"}
    sql = "SELECT count(*) FROM locations JOIN modules ON modules.id = module WHERE names = 'jit'"
    assert query(recording.path, sql)[0][0] <= 12


def test_waits_heap_and_io_under_generated_code(profiler, maker):
    recording = profiler.record("-a", "threading,heap,io", *maker("map load 0 caller call 0"))
    for view, column, least in [
        ("waits", "wait_ns", 25 * MILLISECOND),
        ("heap", "allocated_bytes", 123456),
        ("io", "written_bytes", 777),
    ]:
        assert sum(row[column] for row in recording.rows(view, "--function", "caller")) >= least


@kernel_only
@pytest.mark.parametrize("opening", ["map", "dump"])
def test_attach_names_live_and_leaves_the_file(profiler, maker, opening):
    target = profiler.start_plain(*maker(f"{opening} load 0 old load 0 current serve 0"))
    dwell = profiler.start("-p", await_ready(target))
    wait_until(profiler.result.exists)
    wait_until(lambda: "current" in str(rows(profiler.result, "functions")))
    dwell.send_signal(signal.SIGINT)
    assert generated(profiler.collect(dwell)) == {"current"}
    profiler.finish(target)
    assert (profiler.folder / (profiler.folder / "made").read_text().strip()).exists()


@kernel_only
def test_function_is_one_across_results(profiler, maker):
    results = []
    for slot in (0, 5):
        profiler.record(*maker(f"dump load {slot} same run {slot} same 80"))
        results.append(profiler.result.rename(profiler.folder / f"{slot}.dwell"))
    changes = run(DWELL, "diff", "--format", "json", *results).stdout
    assert changes.count('"same"') == 1
