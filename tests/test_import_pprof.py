"""pprof profiles: Go's own against `go tool pprof`, Dwell's, and made ones."""

import gzip
import random
import re

import pytest
from harness import DWELL, FIXTURES, Recording, report, rows, run, run_capped, run_go
from made_results import dwell, typical
from test_export_pprof import top
from test_import_folded import times


@pytest.fixture(scope="module")
def go_profiles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    run_go("run", FIXTURES / "import" / "profiled.go", cwd=folder)
    return folder


@pytest.fixture
def imported(tmp_path):
    def make(source, *options, status=0):
        if isinstance(source, bytes):
            (tmp_path / "profile").write_bytes(source)
            source = tmp_path / "profile"
        result = tmp_path / "out.dwell"
        done = dwell("import", source, "-o", result, *options, status=status)
        assert result.exists() == (status == 0)
        return Recording(result, done) if status == 0 else done.stderr

    return make


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Of (tag, value) pairs, where a value is a number or bytes."""
    return b"".join(
        (
            varint(tag << 3) + varint(value)
            if isinstance(value, int)
            else varint(tag << 3 | 2) + varint(len(value)) + value
        )
        for tag, value in fields
    )


TEXTS = ["", "samples", "count", "cpu", "milliseconds", "/lib/libz.so", "_ZN3zip4packEi", "tid"]


def made(*samples, types=((1, 2),)):
    """Location 10 is an address in libz.so, and 20 a C++ function. The period is 5 ms."""
    return message(
        *((1, message((1, name), (2, unit))) for name, unit in types),
        *((2, message(*sample)) for sample in samples),
        (3, message((1, 7), (2, 0x7000), (4, 0x1000), (5, 5))),
        (4, message((1, 10), (2, 7), (3, 0x7234))),
        (4, message((1, 20), (4, message((1, 1 << 40))))),
        (5, message((1, 1 << 40), (3, 6))),
        *((6, text.encode()) for text in TEXTS),
        (11, message((1, 3), (2, 4))),
        (12, 5),
        (99, b"from a later version"),
    )


SOUND = made([(1, 10), (1, 20), (2, 3), (3, message((1, 7), (3, 42)))], [(1, b"\x14"), (2, b"\1")])


@pytest.mark.parametrize("unpack", [bytes, gzip.decompress])
def test_go_profile_equals_pprof(go_profiles, imported, unpack):
    profile = go_profiles / "cpu.pprof"
    recording = imported(unpack(profile.read_bytes()))
    assert times(recording.path) == top(profile)
    recording.assert_called_through("main.work", "main.mix")
    assert recording.summary["samples"] * 10_000_000 == recording.cpu_ns
    assert recording.summary["elapsed_ns"] > 0 and recording.summary["frequency"] == 100
    lines = recording.rows("lines")
    assert {f"{row['function']} {row['file']}:{row['line']}" for row in lines} == set(
        top(profile, "-lines")
    )
    assert any("value*31" in (row["source"] or "") for row in lines)
    (thread,) = recording.rows("threads")
    assert thread["cpu_ns"] == sum(own for own, _ in top(profile, "-tagfocus=loader").values())
    assert thread["name"] == "loader"
    assert {thread[column] for column in ("tid", "start_ns", "lifetime_ns", "ready_ns")} == {None}


@pytest.mark.parametrize(
    "name, kind, measure, unit",
    [
        ("heap", "inuse_space", "inuse_space-bytes", "B"),
        ("block", "delay", "delay-nanoseconds", "ns"),
    ],
)
def test_other_profiles_are_no_cpu_time(go_profiles, imported, name, kind, measure, unit):
    profile = go_profiles / f"{name}.pprof"
    recording = imported(profile)
    assert recording.cpu_ns is None and recording.functions == []
    assert re.search(f"holds no CPU time.*{measure}", recording.warnings)
    assert " CPU (" not in recording.done.stdout
    options = ("-top", "-nodefraction=0", f"-unit={unit}", f"-sample_index={kind}")
    text = run("go", "tool", "pprof", *options, profile).stdout
    total = int(re.search(rf"of (\d+){unit} total", text)[1])
    document = report(recording.path, "functions", "--measure", measure)
    assert sum(row["self_count"] for row in document["rows"]) == total
    assert document["warnings"] == []
    chosen = imported(profile, "--sample-type", kind)
    assert [row["event"] for row in chosen.rows("counters")] == [measure]


def test_missing_cpu_time_is_not_zero(go_profiles, imported, tmp_path):
    heap = imported(go_profiles / "heap.pprof").path.rename(tmp_path / "heap.dwell")
    refusal = dwell("diff", heap, imported(go_profiles / "cpu.pprof").path, status=1).stderr
    assert "heap.dwell holds no CPU time" in refusal
    assert "0 s" not in dwell("report", heap, "--view", "callees", "--function", "main.*").stdout


def test_viewer_opens_on_what_the_profile_holds(go_profiles, imported, viewer):
    viewer.open(imported(go_profiles / "heap.pprof", "--sample-type", "alloc_space").path)
    viewer.show("Callers and callees")
    assert viewer.rows("Functions")[0]["function"] == "main.hoard"


def test_own_export_comes_back(tmp_path, imported):
    original, profile = typical().write(tmp_path / "original.dwell"), tmp_path / "own.pprof"
    dwell("export", original, "-o", profile)
    recording = imported(profile)
    for view, columns in {
        "functions": ("function", "module", "self_ns", "total_ns", "samples"),
        "lines": ("file", "line", "self_ns"),
        "threads": ("pid", "tid", "name", "process", "cpu_ns"),
    }.items():
        ours, theirs = (
            {tuple(row[column] for column in columns) for row in rows(result, view)}
            for result in (recording.path, original)
        )
        assert ours == theirs
    dwell("export", recording.path, "-o", tmp_path / "again.pprof")
    assert top(tmp_path / "again.pprof") == top(profile)


def test_counts_addresses_and_mangled_names(imported):
    recording = imported(SOUND)
    assert recording.stacks == {("zip::pack", "libz.so+0x1234"): 15e6, ("zip::pack",): 5e6}
    assert recording.summary["unnamed_ns"] == 15e6
    assert [(row["tid"], row["cpu_ns"]) for row in recording.rows("threads")] == [(42, 15e6)]


def test_choosing_a_sample_type(imported):
    profile = made([(1, 10), (2, 2), (2, 7)], types=((1, 2), (3, 4)))
    assert "It has: samples, cpu." in imported(profile, "--sample-type", "wall", status=2)
    assert "own units" in imported(profile, "--unit", "ms", status=2)
    assert imported(profile).cpu_ns == 7e6
    assert imported(profile, "--sample-type", "samples").cpu_ns == 10e6


REFUSED = {
    "cut": (SOUND[:-3], "cut short"),
    "no location": (made([(1, 11), (2, 1)]), "a location that it does not have"),
    "few values": (made([(1, 10), (2, 1)], types=((1, 2), (3, 4))), "one value for each"),
    "bad text": (made([(1, 10), (2, 1), (3, message((1, 80)))]), "a text that it does not have"),
    "negative": (made([(1, 10), (2, -1)]), "negative values"),
    "huge": (made([(1, 10), (2, 1 << 60)]), "the limit"),
    "deep": (made([(1, b"\x0a" * 100_001), (2, 1)]), "over 100,000 frames"),
    "idle": (made(), "has no samples"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_bad_profiles(tmp_path, fault):
    content, cause = REFUSED[fault]
    (tmp_path / "bad").write_bytes(content)
    done = run_capped(DWELL, "import", "bad", cwd=tmp_path)
    assert done.returncode == 1 and cause in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["bad"]


def test_damage_ends_in_a_result_or_a_message(tmp_path):
    chance = random.Random(1)
    for _ in range(40):
        damaged = bytearray(SOUND)
        damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        (tmp_path / "damaged").write_bytes(damaged)
        done = run(DWELL, "import", "damaged", "-o", "r.dwell", cwd=tmp_path, check=False)
        assert done.returncode == 0 or done.stderr.startswith("dwell: damaged: "), done.stderr


def test_private_files_stay_out_of_the_result(tmp_path, imported):
    secret = tmp_path / "id_rsa"
    secret.write_text("private\n")
    (line,) = imported(f"f ({secret}:1) 1\n".encode()).rows("lines")
    assert line["source"] is None
