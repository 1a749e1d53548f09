"""libdwell's regions, from the program's calls to the result, or to its own table."""

import re
import shutil
import signal
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing

import pytest
from harness import (
    BUILD,
    DROP_ROOT,
    DWELL,
    MILLISECOND,
    ROOT,
    await_ready,
    query,
    rows,
    run,
    wait_for_cpu,
)

LIBDWELL = (f"-I{ROOT / 'include'}", BUILD / "libdwell.a")
PATHS = """
    WITH RECURSIVE paths(id, path) AS (
        SELECT id, name FROM regions WHERE parent IS NULL
        UNION ALL
        SELECT regions.id, path || '/' || name FROM regions JOIN paths ON parent = paths.id
    )
    SELECT CAST(path AS BLOB), sum({}) FROM region_totals JOIN paths ON paths.id = region GROUP BY 1
"""
# A name is cut at a whole character.
NAMES = {"reused 0": 10, "reused 1": 10, "reused 2": 10, "[unnamed]": 2, "区" * 85 + "...": 1}
FAMILY = {"parent": 1, "child": 7, "few": 3}
UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


@pytest.fixture
def acts(program):
    return program("regions.c", *LIBDWELL)


def by_path(result, column="count"):
    found = query(result, PATHS.format(column))
    return {path.decode(errors="surrogateescape"): sum for path, sum in found if sum}


def topics(result):
    return {topic for (topic,) in query(result, "SELECT topic FROM warnings")}


def lengths(output):
    """For each name, its lengths as measured from inside, and from outside; shortest first."""
    timed = defaultdict(lambda: ([], []))
    for name, *both in re.findall(r"^timed (\S+) (\d+) (\d+)$", output, re.MULTILINE):
        for side, ns in zip(timed[name], both):
            side.append(int(ns))
    return {name: [sorted(side) for side in sides] for name, sides in timed.items()}


def assert_between(ns, sides, pick=sum):
    inside, outside = map(pick, sides)
    assert 0.99 * inside <= ns <= 1.01 * outside


def assert_steps_agree(row, timed):
    assert row["count"] == 101
    assert_between(row["total_ns"], timed["step"])
    assert_between(row["median_ns"], timed["step"], lambda side: side[50])
    assert_between(row["p99_ns"], timed["step"], lambda side: side[99])


def cpu_by_function(result, *filters):
    functions = rows(result, "functions", *filters)
    return Counter({row["function"]: row["total_ns"] for row in functions})


def test_counts_are_exact_and_times_are_the_program_s_own(profiler, program, acts):
    profiler.environment["PLUGIN"] = str(
        program("regions.c", "-shared", "-fPIC", "-DPLUGIN", *LIBDWELL)
    )
    script = f"{acts} daemonize quiet nest names threads family plug slips die; exit $?"
    recording = profiler.record("sh", "-c", script, status=128 + signal.SIGKILL)
    result, timed = recording.path, lengths(recording.done.stdout)

    assert by_path(result) == {
        **{"daemon": 4, "outer": 1, "outer/step": 101, "outer/rested": 1, "level": 10000},
        **{"around" + "/recurse" * depth: 1 for depth in range(301)},
        **{"job": 10000, "host": 1, "host/plugged": 2, "": 2, "dying/last": 1000},
        **NAMES | {"\udcff\033[2J": 1} | FAMILY | {"few": 6},
    }
    assert by_path(result, "unfinished") == {"forgotten": 1, "dying": 1}
    assert "2 ends of regions came with no region open" in recording.warnings
    assert "2 regions were left open" in recording.warnings
    assert not topics(result) & {"regions-lost", "regions-unplaced", "paused-by-program"}

    total, own = by_path(result, "total_ns"), by_path(result, "self_ns")
    assert_between(total["outer"], timed["outer"])
    assert own["outer"] == total["outer"] - total["outer/step"]
    assert_steps_agree(
        next(row for row in recording.rows("regions") if row["name"] == "step"), timed
    )
    values = (
        "SELECT last_value, least_value, most_value, mean_value FROM region_totals WHERE last_ns"
    )
    assert query(result, values) == [(-2.5, -2.5, 9999, pytest.approx(4998.9995))]
    workers = "SELECT count(DISTINCT thread) FROM region_totals WHERE count = 50"
    assert query(result, workers) == [(200,)]


@pytest.mark.modes("kernel", "denied")
def test_a_static_program(profiler, program):
    static = program("regions.c", "-static", "-DSTATIC", *LIBDWELL)
    recording = profiler.record(static, "threads", "family", "slips")
    assert by_path(recording.path) == {"job": 10000, "": 2} | FAMILY
    assert by_path(recording.path, "unfinished") == {"forgotten": 1}


def test_each_sample_finds_its_region_among_millions(profiler, acts):
    recording = profiler.record(acts, "flood")
    count = int(recording.done.stdout.split()[1])
    assert by_path(recording.path) == {"left": count, "right": count}
    assert by_path(recording.path, "dropped")["left"] > 0.5 * count
    assert "regions-unplaced" not in topics(recording.path)
    everywhere = cpu_by_function(recording.path)
    for side, other in (("left", "right"), ("right", "left")):
        inside = cpu_by_function(recording.path, "--region", side)
        assert inside[f"in_{side}"] == everywhere[f"in_{side}"] > 0
        assert inside[f"in_{other}"] == inside["in_neither"] == 0


@pytest.mark.modes("kernel")
def test_counts_stay_exact_while_the_recorder_is_stopped(profiler, acts):
    recorder = profiler.start(acts, "torrent")
    await_ready(recorder)
    recorder.send_signal(signal.SIGSTOP)
    print(file=recorder.stdin, flush=True)
    await_ready(recorder)
    recorder.send_signal(signal.SIGCONT)
    recording = profiler.collect(recorder)
    assert by_path(recording.path) == {"torrent": 100000}
    assert "--region leaves them out" in recording.warnings


@pytest.mark.modes("kernel")
def test_unsampled_time_stays_in_its_region(profiler, acts):
    recording = profiler.record(acts, "kernel")
    inside_ns = sum(row["self_ns"] for row in recording.rows("functions", "--region", "kernel"))
    truth_ns = recording.truth["kernel"]
    assert abs(inside_ns - truth_ns) <= 0.25 * truth_ns + recording.stolen_ns


def test_pauses_leave_out_samples_and_regions(profiler, acts):
    recording = profiler.record("--paused", acts, "pauses")
    assert by_path(recording.path) == {"seen": 1, "split": 1, "few": 3}
    timed, total = lengths(recording.done.stdout), by_path(recording.path, "total_ns")
    assert_between(total["seen"], timed["seen"])
    assert_between(total["split"], timed["split"])
    assert recording.total_ns("unseen") == 0
    recording.assert_sampled("seen")
    assert recording.cpu_ns < 1.25 * recording.truth["seen"] + recording.stolen_ns
    assert "had the recording paused" in recording.warnings


@pytest.mark.modes("auto")
def test_what_could_not_be_recorded_is_said(profiler, acts):
    never_resumed = profiler.record("--paused", acts, "few")
    assert "--paused waits for the program to call dwell_resume" in never_resumed.warnings
    assert never_resumed.cpu_ns == 0

    cramped = profiler.record("prlimit", "--as=100000000", acts, "few")
    assert "The regions of 1 process were not recorded" in cramped.warnings

    refused = profiler.run("--paused", "-p", "1", status=125)
    assert "--paused needs a program that Dwell launches" in refused.stderr


@pytest.mark.modes("auto")
def test_names_past_the_limit_are_still_counted(profiler, acts):
    profiler.environment["DWELL_TRACE_CLOCK"] = "monotonic"
    done = profiler.run("-q", acts, "crowd", "nest")
    counts = by_path(profiler.result)
    assert (counts["item 9999"], counts["[other]"]) == (1, 100)
    assert_between(by_path(profiler.result, "total_ns")["outer"], lengths(done.stdout)["outer"])


@pytest.mark.modes("auto")
def test_damaged_tables_are_refused(profiler, acts, tmp_path):
    profiler.run("-q", acts, "few")
    for change in (
        "regions SET parent = id",
        "regions SET kind = 5",
        "region_totals SET region = 9",
        "region_totals SET count = -1",
        "region_totals SET last_value = 9e999",
        "region_totals SET histogram = x'010001'",
        "region_totals SET histogram = x'0101'",
    ):
        damaged = shutil.copy(profiler.result, tmp_path)
        with closing(sqlite3.connect(damaged, isolation_level=None)) as db:
            db.execute(f"UPDATE {change}")
        done = run(DWELL, "report", damaged, check=False)
        assert done.returncode == 1 and "is damaged" in done.stderr, change


@pytest.mark.modes("auto")
def test_a_stranger_to_the_recorder_is_not_recorded(profiler, acts):
    recorder = profiler.start("-q", "sh", "-c", f"{acts} few; echo; read line; exit 0")
    recorder.stdout.readline()
    profiler.plain(acts, "names")
    profiler.finish(recorder)
    assert by_path(profiler.result) == {"few": 3}


@pytest.mark.modes("agent")
def test_waits_know_their_region(profiler, acts):
    recording = profiler.record("-a", "threading", acts, "nest")

    def sleeps(region):
        waits = recording.rows("waits", "--region", region)
        return sum(row["waits"] for row in waits if row["reason"] == "sleep")

    assert (sleeps("outer"), sleeps("step")) == (1, 0)


def test_ranks_pause_apart_and_their_regions_merge(cluster, public_dwell, new_folder, mpi_program):
    result = new_folder() / "job.dwell"
    cluster.run(
        *(public_dwell, "monitor", "-q", "--paused", "--listen", "br0", "-o", result, "--"),
        *cluster.launcher("openmpi"),
        mpi_program("regions.c", "openmpi", *LIBDWELL),
        cwd=result.parent,
    )
    assert by_path(result) == {"low": 2, "high": 2, "solve": 4, "solve/sweep": 10}
    assert query(result, "SELECT count(*) FROM regions") == [(4,)]
    counts = {row["name"]: row["count"] for row in rows(result, "regions", "--rank", "2")}
    assert counts["sweep"] == 3
    inside = cpu_by_function(result, "--region", "solve")
    assert inside["solve"] == cpu_by_function(result)["solve"] > 0 == inside["prepare"]


def table_rows(text):
    """The rows of regions in a program's own table, by name."""
    time = r" +([\d.]+) (ns|us|ms|s) ?"
    found = {}
    for count, *times, name in re.findall(rf"^ *(\d+){time * 4}  (.*)$", text, re.MULTILINE):
        ns = [float(value) * UNITS[unit] for value, unit in zip(times[::2], times[1::2])]
        found[name] = dict(
            zip(("count", "total_ns", "self_ns", "median_ns", "p99_ns"), [int(count), *ns])
        )
    return found


def test_alone_it_is_silent_unless_asked(acts, tmp_path):
    assert run(acts, "quiet", "slips", "family", env={}).stderr == ""

    done = run(acts, *"quiet nest names threads slips".split(), env={"DWELL_REGIONS": "1"})
    table, timed = table_rows(done.stderr), lengths(done.stdout)
    assert_steps_agree(table["step"], timed)
    assert table["recurse"]["total_ns"] <= table["around"]["total_ns"]
    assert table["outer"]["self_ns"] + table["step"]["total_ns"] == pytest.approx(
        table["outer"]["total_ns"], rel=0.002
    )
    assert [table[name]["count"] for name in ("job", "recurse", "reused 1")] == [10000, 300, 10]
    assert "\033" not in done.stderr and "forgotten (1 left open)" in done.stderr
    assert re.search(r" 2  of dwell_region_end with no region open", done.stderr)
    assert re.search(r" 10000 +-2.5 +-2.5 +4998.999 +9999  level", done.stderr)

    path = tmp_path / "区 域.txt"
    assert run(acts, "family", env={"DWELL_REGIONS": str(path)}).stderr == ""
    tables = [set(table_rows(text)) for text in path.read_text().split("Regions of")[1:]]
    assert tables == [{"few"}, {"parent"}]
    unwritable = run(acts, "few", env={"DWELL_REGIONS": str(tmp_path)})
    assert f"cannot write the regions to {tmp_path}: Is a directory" in unwritable.stderr


def test_scopes_end_with_exceptions_in_the_shared_library(program, new_folder):
    folder = new_folder()
    shutil.copy(BUILD / "libdwell.so.1", folder)
    flags = ("-std=c++11", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-Wl,-rpath,{folder}")
    scopes = program("region_scopes.cc", LIBDWELL[0], folder / "libdwell.so.1", *flags)
    done = run(scopes, env={"DWELL_REGIONS": "1"})
    counts = {name: row["count"] for name, row in table_rows(done.stderr).items()}
    assert counts == {"fail 0": 3, "fail 1": 3, "inner": 6}
    assert re.search(r" 6  caught", done.stderr)


@pytest.mark.modes("denied")
@pytest.mark.parametrize("seed", "123")
def test_any_scribbling_leaves_a_result_that_can_be_read(profiler, program, seed):
    scribbler = program("region_scribbler.c", f"-I{ROOT / 'src'}", *LIBDWELL)
    recording = profiler.record("-q", scribbler, seed)
    for view in ("region-tree", "region-instances", "marks", "user-counters"):
        recording.rows(view)
    assert recording.total_ns("main") > 0


@pytest.mark.modes("root-kernel")
@pytest.mark.parametrize(
    "wrapper, cause",
    [((), None), (DROP_ROOT, "another user's"), (("unshare", "--ipc"), "IPC namespace")],
)
def test_a_program_that_cannot_reach_the_recorder_is_told_of(profiler, program, wrapper, cause):
    waiting = program("until_eof.c", "-Wl,-u,dwell_mark", "-s", *LIBDWELL)
    profiler.folder.chmod(0o777)
    dwell = profiler.start(*wrapper, waiting)
    wait_for_cpu(await_ready(dwell), 100 * MILLISECOND)
    recording = profiler.collect(dwell, status=7)
    assert ("regions-apart" in topics(recording.path)) == bool(cause)
    assert not cause or cause in recording.warnings
