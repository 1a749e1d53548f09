"""The pprof export, as `go tool pprof` reads it."""

import os
import pty
import re
import subprocess
import zlib

import pytest
from export_checks import (
    DEPTH,
    HOSTILE,
    SELECTIONS,
    deep,
    empty,
    export,
    hostile,
    namesakes,
    reported,
    selected,
)
from harness import DWELL, rows, run
from made_mpi import lopsided
from made_results import MS, Builder, alter, threaded, typical


def pprof(profile, *options):
    done = run("go", "tool", "pprof", "-unit=ns", "-nodefraction=0", *options, profile)
    assert done.stderr == ""
    return done.stdout


def top(profile, *options):
    text = pprof(profile, "-top", "-nodecount=1000", *options)
    row = r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+%  (.*?)(?: \((?:partial-)?inline\))?$"
    return {name: (int(own), int(total)) for own, total, name in re.findall(row, text, re.M)}


@pytest.fixture
def result(tmp_path):
    made = typical(started_at="2024-05-06T07:08:09Z", lost_samples=100)
    made.module_facts["app"] = {"build_id": "c0ffee"}
    return made.write(tmp_path / "app.dwell")


@pytest.mark.parametrize("make, options", SELECTIONS)
def test_functions_equal_the_report(tmp_path, make, options):
    arguments = selected(tmp_path, make, options)
    found, expected = top(export(tmp_path, "pprof", *arguments)), reported(*arguments)
    # Under a module filter the report leaves out the callers.
    assert {name: found[name] for name in expected} == expected
    assert sum(own for own, _ in found.values()) == sum(own for own, _ in expected.values())


def test_lines_equal_the_report(tmp_path, result):
    found = top(export(tmp_path, "pprof", result), "-lines")
    assert {name: times for name, times in found.items() if re.search(r":\d+$", name)} == {
        "{function} {file}:{line}".format(**row): (row["self_ns"], row["total_ns"])
        for row in rows(result, "lines")
    }


def test_source_is_annotated(tmp_path, result):
    source = tmp_path / "app.c"
    source.write_text(typical().source)
    alter(result, f"UPDATE files SET path = '{source}'; UPDATE functions SET line = 20")
    listing = pprof(export(tmp_path, "pprof", result), "-list=parse")
    assert re.search(r"\. +300000000ns +21: +statement\(21\)", listing)
    assert re.search(r"300000000ns 300000000ns +22: +statement\(22\)", listing)


def test_inlined_calls_are_marked(tmp_path, result):
    traces = pprof(export(tmp_path, "pprof", result), "-traces")
    assert re.search(r"300000000ns +peek \(inline\)\s+parse\s+main\s+__libc_start_main", traces)


def test_head_describes_the_run(tmp_path, result):
    profile = export(tmp_path, "pprof", result, "--from", "250ms")
    text = pprof(profile, "-top")
    assert text.startswith("File: app\nBuild ID: c0ffee\nCommand: ./app --fast\n")
    assert re.search(r"^Note: .*lost", text, re.M) and "Note: Filters kept 750 ms" in text
    assert "Type: cpu" in text and "Duration: 750ms" in text and ", 2024 at" in text
    raw = pprof(profile, "-raw")
    assert "Period: 1000000\n" in raw and "samples/count cpu/nanoseconds[dflt]" in raw
    assert "/opt/libc.so.6  [FN][FL][LN][IN]" in raw


def test_samples_are_counted(tmp_path, result):
    text = run(
        "go", "tool", "pprof", "-top", "-sample_index=samples", export(tmp_path, "pprof", result)
    ).stdout
    assert "of 990 total" in text


@pytest.mark.parametrize(
    "label, filter",
    [
        ("thread=worker", "--thread"),
        ("tid=101", "--thread"),
        ("process=child", "--process"),
        ("pid=200", "--process"),
    ],
)
def test_labels_select_as_filters_do(tmp_path, result, label, filter):
    found = top(export(tmp_path, "pprof", result), f"-tagfocus={label.replace('=', '=^')}$")
    assert found == reported(result, filter, label.partition("=")[2])


def test_ranks_are_labelled(tmp_path):
    result = lopsided().write(tmp_path / "job.dwell")
    found = top(export(tmp_path, "pprof", result), "-tagfocus=rank=^2$")
    assert found == reported(result, "--rank", "2")


def test_waits_are_labelled_with_their_reason(tmp_path):
    result = threaded().write(tmp_path / "bank.dwell")
    profile = export(tmp_path, "pprof", result, "--measure", "wait")
    assert top(profile, "-tagfocus=reason=join") == {"main": (270 * MS, 270 * MS)}
    assert re.search(r"670000000\.0ns .*: lock", pprof(profile, "-tags"))


def test_hostile_names_stay_text(tmp_path):
    profile = export(tmp_path, "pprof", hostile(tmp_path))
    assert set(top(profile)) == {"main", *HOSTILE.values()}
    raw = pprof(profile, "-raw")
    assert "\x1b" not in raw and r't\x0a\x1b"线' in raw and r"first second \x1b[0m" in raw


def test_namesakes_stay_apart(tmp_path):
    result, expected = namesakes(tmp_path)
    found = top(export(tmp_path, "pprof", result))
    assert {name: own // MS for name, (own, _) in found.items() if own} == expected


def test_empty_result(tmp_path):
    done = run("go", "tool", "pprof", "-top", export(tmp_path, "pprof", empty(tmp_path)))
    assert "Total samples = 0" in done.stdout


def test_deep_stack_is_whole(tmp_path):
    assert pprof(export(tmp_path, "pprof", deep(tmp_path)), "-traces").count(" dive\n") == DEPTH


def test_large_profile_spans_gzip_members(tmp_path):
    made = Builder()
    for letter in "abcde":
        made.add(["main@1", letter * (9 << 20)])
    profile = export(tmp_path, "pprof", made.write(tmp_path / "large.dwell"))
    first = zlib.decompressobj(wbits=31)
    first.decompress(profile.read_bytes())
    assert first.unused_data
    assert top(profile, "-show=^main") == {"main": (5 * MS, 5 * MS)}


def test_terminal_is_refused(result):
    ours, theirs = pty.openpty()
    command = [DWELL, "export", result, "--format", "pprof"]
    done = subprocess.run(command, stdout=theirs, stderr=subprocess.PIPE, text=True)
    os.close(ours)
    os.close(theirs)
    assert done.returncode == 1 and "Name a file with -o" in done.stderr
