"""Programs that are linked with the real ittnotify, in an old release and a new one."""

import re
import shutil
from collections import Counter

import pytest
from harness import conda_folder, query

NESTED, FRAME, MARK, COUNTER, STRAY_END = range(5)
SHARED = ("-shared", "-fPIC")


@pytest.fixture(scope="session")
def annotated(program):
    def build(*flags, release="new"):
        folder = conda_folder(f"ittapi-{release}")
        return program("itt.c", f"-I{folder}/include", folder / "lib/libittnotify.a", *flags)

    return build


def totals(recording, columns):
    sql = f"SELECT {columns} FROM region_totals JOIN regions ON region = regions.id"
    has_regions = query(recording.path, "SELECT 1 FROM sqlite_master WHERE name = 'regions'")
    return query(recording.path, sql + " ORDER BY last_ns") if has_regions else []


def counts(recording, kind=NESTED):
    found = Counter()
    for name, its_kind, count in totals(recording, "name, kind, count"):
        found[name] += count if its_kind == kind else 0
    return dict(+found)


def check_every_annotation(recording):
    tasks = counts(recording)
    (function,) = (name for name in tasks if re.fullmatch(r"itt\+0x\w+", name))
    assert tasks == {
        "outer": 100,
        "内 inner": 1000,
        "seldom": 7,
        function: 1,
        "timed": 1,
        "resumed": 1,
    }
    nesting = "SELECT a.name, b.name FROM regions a JOIN regions b ON b.parent = a.id"
    assert set(query(recording.path, nesting)) == {
        ("outer", "内 inner"),
        ("outer", "seldom"),
        (function, "here"),
    }
    frames = {"request": 1000, "app": 2, "submitted": 1, "phase": 1, "ended": 3}
    assert counts(recording, FRAME) == frames
    # The last tick would be counted at exit, by when the program has detached.
    assert counts(recording, MARK) == {"here": 1, "tick": 2, "[ITT task on another clock]": 1}
    assert sum(counts(recording, STRAY_END).values()) == 1

    last = {name: value for name, value in totals(recording, "name, last_value")}
    values = {
        "items": 19500,
        "elsewhere/items": 3,
        "heat": 36.5,
        "debt": -4,
        "depth": 8,
        "ratio": 0.25,
    }
    assert {name: last[name] for name in counts(recording, COUNTER)} == values

    lengths = {row["name"]: row["total_ns"] for row in recording.rows("regions")}
    for name, least, most in map(str.split, recording.done.stderr.splitlines()):
        assert 0.99 * int(least) <= lengths[name] <= 1.01 * int(most)
    within = {row["function"] for row in recording.rows("functions", "--region", "timed")}
    assert "main" in within and "seen" not in within
    spans = {row["name"]: row for row in recording.rows("region-instances", "--all")}
    assert spans["phase"]["start_ns"] - spans["submitted"]["end_ns"] > 4_000_000
    assert "a thread with a long name" in [row["name"] for row in recording.rows("threads")]
    assert recording.total_ns("unseen") < recording.total_ns("seen") / 4
    assert "ITT" not in recording.warnings


def test_every_annotation(profiler, annotated):
    check_every_annotation(profiler.record("-q", annotated(), "all"))


@pytest.mark.modes("kernel")
def test_old_release_stripped(profiler, annotated):
    binary = annotated("-s", "-rdynamic", release="old")
    check_every_annotation(profiler.record("-q", binary, "all"))


@pytest.mark.modes("kernel", "denied")
def test_environment_and_errno_are_untouched(profiler, annotated):
    recording = profiler.record_unnoticed(annotated(), "one")
    assert "PATH=" in recording.done.stdout
    assert counts(recording) == {"one": 1}


@pytest.mark.modes("kernel", "denied")
def test_lock_names(profiler, annotated):
    recording = profiler.record("-a", "threading", annotated(), "locks")
    waits = Counter()
    for row in recording.rows("locks"):
        if row["kind"] == "mutex":
            waits[re.sub(" in .*", "", row["object"])] += row["waits"]
    assert waits == {
        "the 账本 lock": 2,
        "renamed": 1,
        "mutex made": 1,
        "only a type": 1,
        "variable": 1,
    }
    (row,) = (row for row in recording.rows("waits") if row["reason"] == "lock")
    assert row["function"] == "pass" and row["waits"] == 6


@pytest.mark.modes("kernel")
def test_fork(profiler, annotated):
    recording = profiler.record(annotated(), "family")
    assert counts(recording) == {"across fork": 1, "in both": 2}
    assert counts(recording, MARK) == {"before fork": 1}
    assert counts(recording, STRAY_END) == {}


@pytest.mark.modes("kernel")
def test_full_tables_lose_no_count(profiler, annotated):
    recording = profiler.record("-a", "threading", annotated(), "flood")
    kept = counts(recording, FRAME)["request"]
    assert kept > 60_000
    assert counts(recording, MARK) == {"[ITT: too many open at once]": 100_000 - kept}
    assert counts(recording) == {"[other]": 1}
    assert "one of many" in [row["object"] for row in recording.rows("locks")]
    assert "one of many" in [row["object"] for row in recording.rows("waits")]


@pytest.mark.modes("kernel")
def test_needed_library(profiler, program, annotated):
    folder = profiler.folder / "库 folder"
    folder.mkdir()
    shutil.copy(annotated(*SHARED), folder / "libneeded.so")
    linking = (f"-L{folder}", "-Wl,--no-as-needed", "-lneeded", f"-Wl,-rpath,{folder}")
    assert counts(profiler.record(program("itt_host.c", *linking))) == {"needed": 1}


@pytest.mark.modes("kernel")
def test_plug_ins_in_a_script(profiler, program, annotated):
    """One that has a runtime's name is left out."""
    for name in ("libomp.so.5", "first.so", "second.so"):
        shutil.copy(annotated(*SHARED), profiler.folder / name)
    script = ("sh", "-c", f"{program('itt_host.c')} ./libomp.so.5 ./first.so ./second.so; true")
    missed = profiler.record(*script)
    assert counts(missed) == {}
    assert re.search(r"annotations in first\.so were not recorded.*-a regions", missed.warnings)

    profiler.result.unlink()
    forced = profiler.record("-a", "regions", *script)
    assert counts(forced) == {"first.so": 1, "second.so": 1}
    assert "ITT" not in forced.warnings


@pytest.mark.modes("agent")
def test_the_users_choice_of_collector_stands(profiler, program, annotated):
    profiler.environment["INTEL_LIBITTNOTIFY64"] = str(program("itt_collector.c", *SHARED))
    profiler.environment["INTEL_ITTNOTIFY_GROUPS"] = "all"
    recording = profiler.record_unnoticed(annotated(), "one")
    assert "the other collector saw a task" in recording.done.stdout
    assert counts(recording) == {}
    assert "INTEL_LIBITTNOTIFY64 does not name Dwell's collector" in recording.warnings

    profiler.result.unlink()
    profiler.environment["INTEL_LIBITTNOTIFY64"] = str(profiler.dwell.with_name("libdwell-itt.so"))
    runtime = shutil.copy(annotated(*SHARED), profiler.folder / "libomp.so.5")
    recording = profiler.record_unnoticed(program("itt_host.c"), runtime)
    assert counts(recording) == {"libomp.so.5": 1}
    assert "ITT" not in recording.warnings


@pytest.mark.modes("kernel")
def test_32_bit_program(profiler, program):
    binary = program("itt_collector.c", "-m32")
    recording = profiler.record("-q", "-a", "regions", "sh", "-c", f"{binary} && true")
    assert recording.done.stderr == ""
    assert re.search("annotations in itt_collector were not recorded.*32-bit", recording.warnings)
