"""Folded stacks as people save them, and what can be shown of a result without a timeline."""

import gzip
import json
import os
import re

import pytest
from harness import DWELL, MILLISECOND, Recording, report, rows, run_capped
from made_results import dwell, typical
from test_top import top  # noqa: F401

CLEAN = "main;parse;next token 70\nmain;évaluer 20\nmain 10\n"
STACKS = {("main", "parse", "next token"): 70, ("main", "évaluer"): 20, ("main",): 10}


@pytest.fixture
def imported(tmp_path):
    def make(content, *options, name="out"):
        source, result = tmp_path / "profile.txt", tmp_path / f"{name}.dwell"
        source.write_bytes(content.encode() if isinstance(content, str) else content)
        dwell("import", "-q", source, "-o", result, *options)
        return Recording(result)

    return make


def times(result):
    return {row["function"]: (row["self_ns"], row["total_ns"]) for row in rows(result, "functions")}


SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "latin-1": CLEAN.encode("latin-1"),
    "blanks": "\n# from perf 6\n  " + CLEAN.replace("\n", " \t\n\n").replace(";", "; "),
    "tabs": re.sub(r" (\d)", r"\t\1", CLEAN),
    "no-newline": CLEAN.strip(),
    "exponent": CLEAN.replace("70", "7e1").replace("20", "20.0").replace("10", "1.0E+01"),
    "repeats": CLEAN.replace("70", "30") + "main;idle 0\nmain;parse;next token; 40\n",
    "marks": CLEAN.replace("parse", "parse_[j]").replace("token", "token_[i]"),
    "gzip": gzip.compress(CLEAN.encode()[:9]) + gzip.compress(CLEAN.encode()[9:]),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_read_like_the_clean_one(imported, form):
    recording = imported(SAVED[form])
    assert recording.stacks == {stack: count * MILLISECOND for stack, count in STACKS.items()}
    assert recording.summary["samples"] == 100
    assert "taken as a sample, and as 1.00 ms" in recording.warnings


def test_stdin(tmp_path):
    summary = dwell("import", "-", input=CLEAN, cwd=tmp_path).stdout
    assert re.search(r"70\.0%.*next token", summary) and "no timeline" in summary
    assert times(tmp_path / "stdin.1.dwell")["main"] == (10 * MILLISECOND, 100 * MILLISECOND)


@pytest.mark.parametrize(
    "heavy, light, options, ns, samples",
    [
        ("0.7", "0.3", (), 1_000_000, None),
        ("7e-9", "3e-9", (), 10, None),
        ("700000", "300000", (), 1_000_000, None),
        ("7", "3", ("--unit", "us"), 10_000, None),
        ("7", "3", ("--unit", "10ms"), 100_000_000, 10),
        ("7", "3", ("--unit", "99Hz"), 101_010_100, 10),
    ],
)
def test_units_keep_the_shares(imported, heavy, light, options, ns, samples):
    recording = imported(f"a {heavy}\nb {light}\n", *options)
    assert recording.stacks == {("a",): ns * 7 // 10, ("b",): ns * 3 // 10}
    assert recording.summary["samples"] == samples
    assert ("--unit" in recording.warnings) == (not options)
    assert samples or "samples" not in recording.warnings.lower()


def test_own_export_comes_back(tmp_path, imported):
    original = typical().write(tmp_path / "original.dwell")
    recording = imported(dwell("export", original, "--format", "folded").stdout)
    assert times(recording.path) == times(original)
    assert recording.summary["not_sampled_ns"] == rows(original, "summary")[0]["not_sampled_ns"]


def test_kernel_and_python_frames(imported):
    recording = imported(
        "<module> (app.py:9);load (io/read.py:4);read_[k];copy_[k] 6\n"
        "<module> (app.py:9);load (io/read.py:5) 3\nf (int);libz.so+0x1a0 2\n 1\n"
    )
    assert ("<module>", "load", "[kernel]", "read", "copy") in recording.stacks
    assert {("f (int)", "libz.so+0x1a0"), ("[no stack]",)} < set(recording.stacks)
    modules = {row["module"]: row for row in recording.rows("modules")}
    assert modules["[kernel]"]["self_ns"] == 6 * MILLISECOND
    assert modules["libz.so"]["unnamed_ns"] == 2 * MILLISECOND
    lines = {(row["file"], row["line"]): row["total_ns"] for row in recording.rows("lines")}
    assert lines == {("app.py", 9): 9e6, ("io/read.py", 4): 6e6, ("io/read.py", 5): 3e6}


def test_name_may_end_in_a_number(imported):
    recording = imported("main;phase 2 30\nmain 70\n")
    assert recording.share("phase 2") == 0.3 and "Line 1 " in recording.warnings
    assert imported("main;phase 2 30\n", "--format", "folded").share("phase 2") == 1


REFUSED = {
    "no weight": (b"a 1\r\n\r\nmain;parse\r\n", "line 3 ends in 'main;parse'"),
    "negative": (b"a 1\nb -2\n", "line 2 ends in '-2'"),
    "nan": (b"a nan\n", "line 1 ends in 'nan'"),
    "hex": (b"a 0x10\n", "line 1 ends in '0x10'"),
    "infinite": (b"a 1e999\n", "line 1 ends in '1e999'"),
    "escape": (b"a 1\nb \x1b[2J\n", "line 2 ends in"),
    "comma": (b"a 1\nb 1,5\n", "line 2: the comma in '1,5'"),
    "no stack": (b"a 1\n12\n", "line 2 has a weight but no stack"),
    "zero byte": (b"a 1\n" * 100 + b"b\0 1\n", "line 101 has a zero byte"),
    "differential": (b"a;b 10 12\na;c 3 0\n", "two counts"),
    "empty": (b"", "empty"),
    "weightless": (b"\na 0\n", "no stack in it has any weight"),
    "huge": (b"a 1e300\n", "over 18 years"),
    "deep": (b"a;" * 100_001 + b" 1\n", "line 1 passes a limit: over 100,000 frames"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-9], "cut short"),
    "bomb": (gzip.compress(bytes(4 << 20)) * 20, "over 64 MiB"),
    "no room to unpack": (gzip.compress(b"a 1\n" * 300_000, 0), "cannot reserve 343 MiB"),
    "json": (b'{"shared": {}}', "JSON"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_bad_files_write_nothing(tmp_path, fault):
    content, message = REFUSED[fault]
    (tmp_path / "bad").write_bytes(content)
    done = run_capped(DWELL, "import", "bad", cwd=tmp_path)
    assert done.returncode == 1 and message in done.stderr and "\x1b" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["bad"]


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    (tmp_path / "huge").write_text(CLEAN)
    os.truncate(tmp_path / "huge", 100 << 30)
    done = run_capped(DWELL, "import", "huge", cwd=tmp_path)
    assert done.returncode == 1 and "over 1 GiB" in done.stderr


@pytest.mark.parametrize("option", ["--unit=5", "--unit=0ms", "--unit=kg", "--sample-type=cpu"])
def test_options_that_do_not_fit(tmp_path, option):
    done = dwell("import", "-", option, input=CLEAN, cwd=tmp_path, status=2)
    assert option.split("=")[0] in done.stderr


def test_every_view_has_rows_or_says_why_not(imported):
    recording = imported(CLEAN, "--unit", "ms")
    views = re.findall(
        r"^  ([a-z][a-z-]+) ", dwell("help", "report").stdout.split("Views,")[1], re.M
    )
    assert len(views) > 40
    for view in views:
        about = ("--function", "parse") if view in ("callers", "callees", "annotate") else ()
        document = report(recording.path, view, *about)
        assert document["rows"] or document["warnings"] or view == "findings", view
    unknown = ("elapsed_ns", "samples", "complete_stacks", "threads", "sampler", "sample_rate")
    assert {recording.summary[column] for column in unknown} == {None}
    assert {(row["samples"], row["self_share_error"]) for row in recording.functions} == {
        (None,) * 2
    }
    assert "names no threads" in report(recording.path, "threads")["warnings"][-1]
    assert "hold no instructions" in str(report(recording.path, "loops")["warnings"])
    assert "The imported file gives none" in report(recording.path, "lines")["warnings"][-1]
    assert "An imported file has no regions" in report(recording.path, "regions")["warnings"][-1]
    assert "no timeline" in dwell("report", recording.path, "--from", "1ms", status=1).stderr


def test_exports(imported):
    result = imported(CLEAN).path
    for name in ("svg", "callgrind", "dot"):
        assert "next token" in dwell("export", result, "--format", name).stdout
    (profile,) = json.loads(dwell("export", result, "--format", "speedscope").stdout)["profiles"]
    assert sorted(profile["weights"]) == [10e6, 20e6, 70e6]
    assert "no timeline" in dwell("export", result, "--format", "trace", status=1).stderr


@pytest.mark.parametrize("scale", [1, 1_000_000])
def test_diff_finds_a_change_and_no_other(imported, scale):
    def side(name, slow):
        lines = {"a": slow, "b": 3000, "c": 3000 + slow % 7}
        text = "".join(f"main;{leaf} {count * scale}\n" for leaf, count in lines.items())
        return imported(text, name=name).path

    before, same, after = side("before", 1000), side("same", 1010), side("after", 30000)
    assert "self time of a " in dwell("diff", before, after, "--fail-above", "20", status=1).stderr
    changes = json.loads(dwell("diff", before, same, "--format", "json").stdout)["rows"]
    assert changes and not {"slower", "faster"} & {row["verdict"] for row in changes}


def test_gate_refuses_sides_with_unlike_units(imported):
    sides = imported("a 1000\n", name="few").path, imported("a 90000\n", name="many").path
    assert "one --unit" in dwell("diff", *sides, "--fail-above", "20", status=1).stderr


def test_top(imported, top):  # noqa: F811
    screen = top(None, imported(CLEAN).path.name)
    screen.wait_for_rows(r"70\.0%.*next token")
    assert "no timeline" in screen.text and "elapsed" not in screen.text
    screen.quit()


def test_viewer(imported, viewer):
    recording = imported(CLEAN, "--unit", "ms")
    viewer.open(recording.path)
    assert "next token" in viewer.text() and "Elapsed" not in viewer.text()
    assert viewer.role("region", "Timeline").count() == 0 and "Drag on" not in viewer.text()
    viewer.show("Callers and callees")
    found = {row["function"]: (row["self_ns"], row["total_ns"]) for row in viewer.rows("Functions")}
    assert found == times(recording.path)
    viewer.show("Threads")
    assert "names no threads" in viewer.text()
