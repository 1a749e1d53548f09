"""The distribution's own binaries: stripped, optimised and without frame pointers."""

import random
import shutil

import pytest
from harness import FIXTURES

SQL = """
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600000)
SELECT count(*), sum(c) FROM (SELECT count(*) AS c FROM n GROUP BY printf('%x', i * 7919 % 65521))
"""
PYTHON = """
import json, re
rows = [{"id": i, "name": f"item {i}"} for i in range(2000)]
print(sum(len(re.findall(r"\\d+", json.dumps(json.loads(json.dumps(rows))))) for _ in range(150)))
"""
COMPILE = ["-O1", "-S", "-o", "-", "compile_me.cc"]
COMMANDS = {
    "sqlite3": ["sqlite3", ":memory:", SQL],
    "python3": ["python3", "-c", PYTHON],
    "xz": ["xz", "--threads=2", "--block-size=1M", "--stdout", "words"],
    "g++": ["g++", *COMPILE],
    "clang++": ["clang++", *COMPILE],
}


def lay_out_inputs(folder):
    shutil.copy(FIXTURES / "recording" / "compile_me.cc", folder)
    numbers = random.Random(1).choices(range(50000), k=350000)
    (folder / "words").write_text(" ".join(map(hex, numbers)))


@pytest.mark.modes("kernel", "denied")
@pytest.mark.parametrize("name", COMMANDS)
def test_stacks_reach_the_root(profiler, name):
    lay_out_inputs(profiler.folder)
    recording = profiler.record(*COMMANDS[name])
    summary = recording.summary
    assert summary["samples"] >= 50
    assert summary["complete_stacks"] >= (0.995 if summary["sampler"] == "agent" else 0.95)
    recording.assert_near_rusage("measured_cpu_ns")

    # Whole must mean that a stack starts where a thread does, and there are few such places.
    stand_ins = {"[truncated]", "[not sampled]", "[kernel]"}
    roots = {stack[0] for stack in recording.stacks} - stand_ins
    assert len(roots) <= 8, roots


@pytest.mark.modes("auto")
def test_debug_package_names_the_inside_of_the_c_library(profiler, program):
    recording = profiler.record(program("in_malloc.c"))
    assert recording.total_ns("_int_malloc") > 0
    assert any(row["file"].endswith("malloc.c") for row in recording.rows("lines")[:5])


@pytest.mark.modes("auto")
def test_stripped_program_is_named_with_its_cure(profiler):
    warnings = profiler.record(*COMMANDS["sqlite3"]).warnings
    assert "libsqlite3" in warnings and "%" in warnings
    assert "dbgsym" in warnings or "DEBUGINFOD_URLS" in warnings
