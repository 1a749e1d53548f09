"""Formats, exports and the command line of `dwell report` and `dwell export`."""

import csv
import io
import json
import os
import signal
import subprocess
import unicodedata

import pytest

from harness import DWELL, rows
from made_results import MS, Builder, dwell, typical

VIEWS = "summary functions lines modules top-down bottom-up callers callees threads".split()
HOSTILE = '=cmd\x1b[2J\x9b\u202e\udcff\n"a",b;c'


@pytest.fixture
def result(tmp_path):
    return typical().write(tmp_path / "app.1.dwell")


@pytest.fixture
def hostile(tmp_path):
    printable = HOSTILE.replace("\udcff", "")
    made = Builder(command=printable).add(["main@1", HOSTILE + "@1"], 90).add([printable + "!f"], 9)
    made.threads = [(1, 1, 100, printable, 0, None)]
    made.warnings, made.source = [("topic", printable)], printable
    return made.write(tmp_path / "hostile.dwell")


def cells(text):
    return sum(1 + (unicodedata.east_asian_width(c) == "W") for c in text)


@pytest.mark.parametrize("view", VIEWS)
def test_csv_has_the_rows_of_json_and_help_names_their_columns(result, view):
    arguments = ("--function", "parse")
    expected = rows(result, view, *arguments)
    text = dwell("report", result, "--view", view, "--format", "csv", *arguments).stdout
    found = list(csv.DictReader(io.StringIO(text)))
    assert len(found) == len(expected) > 0
    for row, wanted in zip(found, expected):
        assert list(row) == list(wanted)
        for name, value in wanted.items():
            assert value == (
                row[name] if isinstance(value, str) else json.loads(row[name] or "null")
            )
    assert " ".join(expected[0]) in " ".join(dwell("help", "report").stdout.split())


def test_a_text_table(result):
    text = dwell("report", result, "--view", "functions", "--top", 3).stdout
    assert text.splitlines() == [
        "  Self  Share  Error   Total  Share  Function  Module  Defined at",
        "300 ms  30.0%   ±2.8  600 ms  60.0%  parse     app     app.c:40",
        "300 ms  30.0%   ±2.8  300 ms  30.0%  peek      app     app.c:50",
        "150 ms  15.0%   ±2.2  200 ms  20.0%  eval      app     app.c:60",
        "",
        "The first 3 of 11 rows; --top N or --all shows more.",
    ]


def test_a_text_tree_prunes_and_says_so(tmp_path):
    made = Builder().add("s main a b c", 500).add("s main d e", 300).add("s main d f g", 199)
    result = made.add("s main rare").write(tmp_path / "r")
    lines = dwell("report", result, "--view", "top-down").stdout.splitlines()
    start, end = lines[0].index("Function"), lines[0].index("Module")
    assert [line[start:end].rstrip() for line in lines[1:-2]] == [
        "s",
        "↳ main",
        "  ├ a",
        "  │ ↳ b",
        "  │ ↳ c",
        "  └ d",
        "    ├ e",
        "    └ f",
        "      ↳ g",
    ]
    assert lines[-1].startswith("The 9 heaviest of 10 rows")
    assert "rare" in dwell("report", result, "--view", "top-down", "--all").stdout


def test_long_and_wide_names_fit_and_line_up(tmp_path):
    long = "store::Table<std::pair<std::basic_string<char>, std::vector<int>>, Hash<int>>::find"
    result = Builder().add([long], 60).add(["解析" * 30], 40).add("f", 9).write(tmp_path / "r")
    text = dwell("report", result, "--view", "functions", environment={"COLUMNS": "80"}).stdout
    assert "store::Table<…>::find" in text
    assert max(map(cells, text.splitlines())) <= 80
    assert len({cells(line[: line.index(" app")]) for line in text.splitlines()[1:]}) == 1
    assert rows(result, "functions")[0]["function"] == long


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("format", ["text", "json", "csv"])
def test_hostile_text_stays_text(hostile, view, format):
    filters = ("--function", "*") if view.startswith("calle") else ()
    done = dwell("report", hostile, "--view", view, "--format", format, *filters)
    for line in (done.stdout + done.stderr).split("\n"):
        assert line.isprintable(), line
    if format == "csv":
        table = list(csv.reader(io.StringIO(done.stdout)))
        assert len(set(map(len, table))) == 1
        assert not [cell for row in table for cell in row if cell.startswith("=")]
        assert "dwell: warning: =cmd\\x1b" in done.stderr


def test_json_keeps_a_hostile_name(hostile):
    assert rows(hostile, "functions")[0]["function"] == HOSTILE.replace("\udcff", "\ufffd")


def test_folded(result, tmp_path):
    main = "_start;__libc_start_main;main"
    expected = {
        main: 90,
        f"{main};parse": 100,
        f"{main};parse;peek": 300,
        f"{main};eval;eval;eval": 150,
        f"{main};eval;apply;eval;memcpy": 50,
        "clone3;work;parse": 200,
        "clone3;work;memcpy": 100,
        "[not sampled]": 10,
    }
    text = dwell("export", result, "--format", "folded").stdout
    assert sorted(text.splitlines()) == sorted(f"{key} {ms * MS}" for key, ms in expected.items())
    assert dwell("export", result, "--format", "folded", "-o", tmp_path / "out").stdout == ""
    assert (tmp_path / "out").read_text() == text
    filtered = dwell("export", result, "--format", "folded", "--from", "0.85", "--thread", 101)
    assert filtered.stdout == f"clone3;work;memcpy {50 * MS}\n"


def test_folded_merges_equal_names_and_keeps_its_shape(tmp_path):
    made = Builder().add(["a!f@1", "[u8; 4]\n"]).add(["b!f", "[u8; 4]\n"], 2)
    done = dwell("export", made.write(tmp_path / "r"), "--format", "folded")
    assert done.stdout == f"f;[u8: 4]\\x0a {3 * MS}\n"
    assert done.stderr.startswith("dwell: warning: Only 3 samples")


def test_export_never_overwrites_the_result(result, tmp_path):
    before = result.read_bytes()
    (tmp_path / "alias").symlink_to(result)
    done = dwell("export", result, "--format", "folded", "-o", tmp_path / "alias", status=1)
    assert "it is the result itself" in done.stderr
    assert result.read_bytes() == before


@pytest.mark.parametrize(
    "name, format",
    [
        ("a.html", "html"),
        ("a.svg", "svg"),
        ("a.folded", "folded"),
        ("a.pprof", "pprof"),
        ("a.pb.gz", "pprof"),
        ("a.dot", "dot"),
        ("a.speedscope.json", "speedscope"),
        ("callgrind.out.7", "callgrind"),
    ],
)
def test_export_format_follows_the_name_of_the_output(result, tmp_path, name, format):
    dwell("export", result, "-o", tmp_path / name)
    dwell("export", result, "-o", tmp_path / "told.svg", "--format", format)
    assert (tmp_path / name).read_bytes() == (tmp_path / "told.svg").read_bytes()


def test_page_with_filters_says_that_it_holds_everything(result, tmp_path):
    call = ("export", result, "-o", tmp_path / "a.html")
    assert "holds the whole result" in dwell(*call, "--function", "main").stderr
    assert "holds the whole result" not in dwell(*call).stderr


def test_write_errors_are_reported(result, tmp_path):
    for target, cause in (("/dev/full", "No space left"), (tmp_path / "no/out", "No such file")):
        done = dwell("export", result, "--format", "folded", "-o", target, status=1)
        assert f"dwell: cannot write {target}: {cause}" in done.stderr
    with open("/dev/full", "w") as full:
        done = subprocess.run([DWELL, "report", result], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"No space left" in done.stderr


@pytest.mark.parametrize("ignores_sigpipe", [False, True])
def test_a_closed_pipe_is_quiet(result, ignores_sigpipe):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [DWELL, "report", result],
        stdout=writer,
        stderr=subprocess.PIPE,
        restore_signals=not ignores_sigpipe,
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (0 if ignores_sigpipe else -signal.SIGPIPE, b"")


def test_without_a_file_the_newest_is_taken(tmp_path):
    assert "no result" in dwell("report", cwd=tmp_path, status=1).stderr
    for name, seconds in (("a.9.dwell", 100), ("b.1.dwell", 300), ("c.2.dwell", 200)):
        os.utime(Builder(command=name).write(tmp_path / name), (seconds, seconds))
    (tmp_path / "folder.dwell").mkdir()
    done = dwell("report", "--format", "json", cwd=tmp_path)
    assert json.loads(done.stdout)["rows"][0]["command"] == "b.1.dwell"
    assert "reading b.1.dwell" in done.stderr


@pytest.mark.parametrize("name", ["结果 1.dwell", "file:a?mode=memory", ":memory:", "-r.dwell"])
def test_odd_names_in_a_locale_without_utf8(tmp_path, name):
    Builder().add("main 解析", 60).add("main", 5).write(tmp_path / name)
    arguments = ("--format", "folded", "--function", "解析", "--", name)
    done = dwell("export", *arguments, cwd=tmp_path, environment={"LC_ALL": "C"})
    assert done.stdout == f"main;解析 {60 * MS}\n"


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("frobnicate", "there is no command 'frobnicate'"),
        ("help frobnicate", "there is no command 'frobnicate'"),
        ("true", "To profile it: dwell run true"),
        ("--top", "unknown option --top"),
        ("report --bogus", "unknown option --bogus"),
        ("report --view", "missing argument for --view"),
        ("report --view flame", "The views are: summary, "),
        ("report --view callers", "needs --function NAME"),
        ("report --format xml", "use text, json or csv"),
        ("report --top 0", "a number from 1"),
        ("report --top 3x", "a number from 1"),
        ("report --from soon", "'soon' is not a time"),
        ("report --to -1", "'-1' is not a time"),
        ("report --to nan", "'nan' is not a time"),
        ("report --from 2 --to 1", "--to must be later"),
        ("report a b", "takes one result"),
        ("export", "needs --format"),
        ("export -o a.json", "needs --format"),
        ("export --format text", "folded"),
    ],
)
def test_wrong_calls(arguments, cause):
    done = dwell(*arguments.split(), status=2)
    assert done.stderr.startswith("dwell: ") and cause in done.stderr
    assert done.stdout == ""


def test_help_and_version():
    overview = dwell("--help").stdout
    assert "report" in overview and overview == dwell("help").stdout == dwell(status=2).stderr
    for command in ("report", "export"):
        text = dwell(command, "--help", environment={"LC_ALL": "C"}).stdout
        assert text == dwell("help", command).stdout
        assert text.isascii() and f"dwell {command} [OPTION...] [FILE]" in text and "--from" in text
    assert dwell("--version").stdout.startswith("dwell 0.")
