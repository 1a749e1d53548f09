"""Source as people really save it, in trees that move, and that changes after the build."""

import json
import os
import shutil
import time

import pytest
import zstandard
from harness import FIXTURES, report, run
from made_results import Builder, alter, dwell

pytestmark = pytest.mark.modes("auto")

HOT_LINE = 'for (int i = 0; i < 500000; i++) __asm__ volatile(""); /* {} \\o/ */'
PROGRAM = """#include "fixture.h"
/* {0} */

int main(void)
{{
    for (int64_t start = thread_cpu_ns(); !cpu_ms_passed(start, 60);)
        {1}
}}
"""


def program_text(word):
    return PROGRAM.format(word, HOT_LINE.format(word))


def build(folder, content, *flags):
    folder.mkdir()
    (folder / "app.c").write_bytes(content)
    include = f"-I{FIXTURES / 'recording'}"
    run("gcc", "-O2", "-g", "-D_GNU_SOURCE", include, *flags, "app.c", "-o", "../app", cwd=folder)
    return folder.parent / "app"


def hottest(result, *options):
    """The line's number and text, and the warnings about source files."""
    document = report(result, "lines", *options)
    warnings = [warning for warning in document["warnings"] if "app.c" in warning]
    return document["rows"][0]["line"], document["rows"][0]["source"], warnings


def made_with(tmp_path, content):
    made = Builder().add("main@2", 100)
    text = zstandard.compress(content).hex()
    return alter(made.write(tmp_path / "made.dwell"), f"UPDATE files SET text = x'{text}'")


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_lines_are_counted_as_the_compiler_counts_them(profiler, end):
    content = program_text("热点").replace("\n", end).encode("gbk")
    result = profiler.record(build(profiler.folder / "源 码", content)).path
    assert hottest(result, "--source-encoding", "GBK") == (7, HOT_LINE.format("热点"), [])

    line, text, (warning,) = hottest(result)
    assert line == 7 and text.startswith("for (int i") and text.endswith(" \\o/ */")
    assert "is not UTF-8" in warning and "--source-encoding" in warning


@pytest.mark.parametrize(
    "encoding, name, line",
    [
        ("utf-8-sig", "latin1", "naïve();"),
        ("cp1252", "windows-1252", "price(); // 5 €"),
        ("shift_jis", "CP932", 'puts("表示\\n");'),
        ("big5", "big5", "run(); // 許功蓋"),
    ],
)
def test_encodings(tmp_path, encoding, name, line):
    result = made_with(tmp_path, f"first();\r\n{line}\r\n".encode(encoding))
    assert hottest(result, "--source-encoding", name) == (2, line, [])


def test_a_wrong_byte_spoils_only_its_line(tmp_path):
    result = made_with(tmp_path, b"/* \x81\n" + "热点();\n".encode("gbk"))
    _, text, (warning,) = hottest(result, "--source-encoding", "GBK")
    assert text == "热点();" and "neither UTF-8 nor GBK" in warning


@pytest.mark.parametrize(
    "option, value, cause",
    [
        ("--source-encoding", "klingon", "no encoding 'klingon'"),
        ("--source-map", "/old", "takes OLD=NEW"),
        ("--source-map", "/old=/no/such/tree", "/no/such/tree, which does not exist"),
    ],
)
def test_wrong_options(tmp_path, option, value, cause):
    result = made_with(tmp_path, b"a\nb\n")
    assert cause in dwell("report", result, option, value, status=2).stderr


def test_a_tree_that_moved(profiler):
    old, new = profiler.folder / "old", profiler.folder / "new tree"
    binary = build(old, program_text("hot").encode())
    old.rename(new)
    found = (7, HOT_LINE.format("hot"), [])

    result = profiler.record(binary).path
    assert hottest(result) == (7, None, [])
    assert "--source-map" in dwell("report", result, "--view", "lines").stdout
    assert hottest(result, "--source-map", f"{old}/={new}") == found
    assert hottest(result, "--source-map", f"{str(old)[:-1]}={new}")[1] is None
    assert hottest(result, "--source-map", f"{old}=/usr", "--source-map", f"{old}={new}") == found

    result = profiler.record("--source-map", f"{old}={new}", binary).path
    (new / "app.c").write_text(program_text("edited"))
    _, text, (warning,) = hottest(result, "--source-map", f"{old}={new}")
    assert text == HOT_LINE.format("edited") and "differs from" in warning
    shutil.rmtree(new)
    assert hottest(result) == found


def test_a_build_with_relative_paths(profiler):
    tree = profiler.folder / "tree"
    binary = build(tree, program_text("hot").encode(), f"-ffile-prefix-map={tree}=.")
    result = profiler.record(binary).path
    assert hottest(result, "--source-map", f".={tree}") == (7, HOT_LINE.format("hot"), [])

    os.utime(tree / "app.c")
    assert "newer than the code" in hottest(result, "--source-map", f".={tree}")[2][0]


def test_a_result_cannot_lead_out_of_the_named_tree(tmp_path):
    (tmp_path / "tree").mkdir()
    (tmp_path / "private").write_text("one\ntwo\n")
    result = made_with(tmp_path, b"")
    alter(result, "UPDATE files SET text = NULL, path = '/src/../private'")
    done = dwell(
        "report", result, "--view=lines", "--format=json", f"--source-map=/src={tmp_path}/tree"
    )
    assert json.loads(done.stdout)["rows"][0]["source"] is None


def test_source_edited_after_the_build(profiler):
    binary = build(profiler.folder / "tree", program_text("hot").encode())
    os.utime(profiler.folder / "tree" / "app.c")
    assert "newer than the code" in hottest(profiler.record(binary).path)[2][0]


def test_source_edited_and_rebuilt_during_the_run(profiler):
    binary = build(profiler.folder / "tree", program_text("hot").encode())
    later = time.time() + 60
    os.utime(profiler.folder / "tree" / "app.c", (later, later))
    os.utime(binary, (later + 1, later + 1))
    assert "newer than the code" in hottest(profiler.record(binary).path)[2][0]
