"""The callgrind export, as callgrind_annotate reads it."""

import re

import pytest
from export_checks import (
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
from harness import run
from made_results import MS, Builder, alter, typical

ROOT_NAME = "[all threads]"


def annotate(profile, *options):
    done = run("callgrind_annotate", "--threshold=100", "--show-percs=no", *options, profile)
    assert done.stderr == ""
    return done.stdout.replace(",000", "000")


def table(profile, *options):
    """Rows of time, file, function and module."""
    text = annotate(profile, "--auto=no", *options).partition("file:function")[2]
    found = re.findall(
        r"^ *([\d,]+|\.) +(?:[\d,]+|\.)  (.*?):(.*?)(?: \[(\[.*\]|[^[]*)\])?$", text, re.M
    )
    return [(int(re.sub(r"\D", "", "0" + ns)), *rest) for ns, *rest in found]


def functions(profile):
    own = {name: ns for ns, _, name, _ in table(profile)}
    total = {name: ns for ns, _, name, _ in table(profile, "--inclusive=yes")}
    return {name: (own.get(name, 0), total[name]) for name in total}


@pytest.mark.parametrize("make, options", SELECTIONS)
def test_functions_equal_the_report(tmp_path, make, options):
    arguments = selected(tmp_path, make, options)
    found, expected = functions(export(tmp_path, "callgrind", *arguments)), reported(*arguments)
    assert {name: found[name] for name in expected} == expected
    assert found[ROOT_NAME] == (0, sum(own for own, _ in expected.values()))


def test_recursion_and_called_roots_count_once(tmp_path):
    made = Builder().add("main@1 a@2 b@3 a@2 b@4 c@5", 7).add("main@1 b@3 a@6", 5).add("a@2 b@7", 2)
    result = made.write(tmp_path / "cycle.dwell")
    assert functions(export(tmp_path, "callgrind", result)) == reported(result) | {
        ROOT_NAME: (0, 14 * MS)
    }


def test_source_shows_lines_and_calls(tmp_path):
    source = tmp_path / "app.c"
    source.write_text(typical().source)
    result = alter(typical().write(tmp_path / "app.dwell"), f"UPDATE files SET path = '{source}'")
    text = annotate(export(tmp_path, "callgrind", result), "--show=cpu_ns", "--auto=yes")
    assert re.search(r"^300000000 +statement\(22\)", text, re.M)
    assert re.search(r"statement\(21\);\n300000000 +=> \S+app.c:peek \(1x\)", text)
    assert re.search(r"statement\(56\);\n100000000 +=> \?\?\?:memcpy \(1x\)", text)
    assert "Calls were not counted" in text


def test_code_from_another_file_and_module(tmp_path):
    made = Builder().add("main@1", 1).add("main@2", 2).add("main@2 lib.so!copy", 4).add("last@9", 8)
    script = """
        INSERT INTO files VALUES (2, '/src/cases.inc', 0, NULL);
        UPDATE frames SET file = 2 WHERE line = 2;
    """
    found = table(export(tmp_path, "callgrind", alter(made.write(tmp_path / "a.dwell"), script)))
    assert [row for row in found if row[0]] == [
        (8 * MS, "/src/app.c", "last", "/opt/app"),
        (4 * MS, "???", "copy", "/opt/lib.so"),
        (2 * MS, "/src/cases.inc", "main", ""),
        (1 * MS, "/src/app.c", "main", "/opt/app"),
    ]


def test_hostile_names_stay_text(tmp_path):
    profile = export(tmp_path, "callgrind", hostile(tmp_path))
    text = annotate(profile, "--auto=no")
    for name in HOSTILE.values():
        assert rf"(7) a\x0a\x1b.c:{name} [/opt/(3) a\x0app]" in text
    assert "\x1b" not in text and r"Note: first second \x1b[0m" in text


def test_namesakes_stay_apart(tmp_path):
    result, expected = namesakes(tmp_path)
    found = functions(export(tmp_path, "callgrind", result))
    assert {name: own // MS for name, (own, _) in found.items() if own} == expected


def test_empty_result(tmp_path):
    text = run("callgrind_annotate", export(tmp_path, "callgrind", empty(tmp_path))).stdout
    assert "PROGRAM TOTALS" in text and re.search("Note: .*[Nn]o samples", text)


def test_deep_recursion_is_small(tmp_path):
    profile = export(tmp_path, "callgrind", deep(tmp_path))
    assert functions(profile)["dive"] == (3 * MS, 3 * MS)
    assert profile.stat().st_size < 2000
