"""`dwell top` on saved results, whose every number is known."""

import os
import re
import signal
import subprocess

import pytest
from harness import DWELL, ROOT
from made_regions import served
from made_results import MS, Builder, allocating, dwell, threaded, typical
from made_routines import Coding
from terminal import DOWN, END, ENTER, ESCAPE, LEFT, RIGHT, TERM, Terminal

FIGURE = r"[\d.,]+ (?:[mun]?s|[KM]?i?B)\b|[\d.]+%"


class Top(Terminal):
    def __init__(self, folder, arguments, size, environment):
        super().__init__(*size)
        self.process = subprocess.Popen(
            [DWELL, "top", *arguments],
            cwd=folder,
            env=os.environ | {"TERM": TERM, "LC_ALL": "C.UTF-8", "NO_COLOR": ""} | environment,
            start_new_session=True,
            **self.streams(),
        )

    def show_view(self, name):
        self.press("v", "/", name, ENTER)
        self.wait_for(f"Enter show.* /{name} ")
        names = [line.split()[0] for line in self.lines[6:-1] if line]
        self.press(DOWN * names.index(name), ENTER)
        self.wait_until(lambda: "all › views" not in self.text and f" {name} " in self.lines[4])

    def wait_for_rows(self, *patterns):
        """These rows, one under the other."""
        self.wait_for("\n".join(f".*{pattern}.*" for pattern in patterns))

    def quit(self):
        self.press("q")
        self.finish(self.process)


@pytest.fixture
def top(tmp_path):
    started = []

    def start(made, *arguments, size=(100, 24), **environment):
        if made:
            arguments = (made.write(tmp_path / f"made {len(started)}.dwell").name,)
        started.append(Top(tmp_path, arguments, size, environment))
        return started[-1]

    yield start
    for screen in started:
        screen.process.kill()
        screen.process.wait()
        screen.close()


def test_header_and_hottest_functions(top):
    screen = top(typical(lost_samples=25))
    screen.wait_for(r"Dwell  \./app --fast .* exit status 0")
    screen.wait_for(r"1\.00 s elapsed · 1\.00 s CPU · 1\.00 cores · 3 threads +[▇█]{24,}")
    screen.wait_for(r"990 samples · 25 lost · 100% whole stacks.*! 1 warning \(w\)")
    screen.wait_for_rows(
        r"300 ms  30\.0%  ███▋ .* 600 ms  60\.0%  parse +app",
        r"300 ms  30\.0% .* 300 ms  30\.0%  peek",
    )
    screen.press("w")
    screen.wait_for(r"2\.5% of the samples \(25\) were lost")
    screen.press(ESCAPE)
    screen.wait_for_selection("parse")
    screen.quit()


def test_one_sample_is_singular(top):
    screen = top(Builder().add("main"))
    screen.wait_for(r"1 sample · ")
    screen.quit()


@pytest.mark.parametrize("measure", ["cpu", "wait"])
def test_figures_are_those_of_the_report(top, tmp_path, measure):
    screen = top(threaded(), size=(170, 50))
    screen.wait_for_selection("mix")
    views = ["functions", "lines", "modules", "top-down", "bottom-up"]
    if measure == "wait":
        screen.press("m")
        screen.wait_for("waiting time · whole run")
    else:
        views += ["waits", "locks", "io", "concurrency", "utilization", "parallel-regions"]
    for view in views:
        options = ("--view", view, "--all", "--measure", measure)
        table = dwell("report", tmp_path / "made 0.dwell", *options).stdout.split("\n\n")[0]
        expected = [re.findall(FIGURE, line) for line in table.splitlines()[1:]]
        assert expected[0]
        screen.show_view(view)
        screen.wait_until(
            lambda: [re.findall(FIGURE, line) for line in screen.lines[6:][: len(expected)]]
            == expected
        )
    screen.quit()


def test_the_heap_is_a_measure_too(top):
    screen = top(allocating())
    screen.wait_for_selection("format")
    screen.press(*"mmmm")
    screen.wait_for("allocations · whole run")
    screen.wait_for_rows(r"100,000 .* format")
    screen.press("mm")
    screen.wait_for("memory at the peak · whole run")
    screen.wait_for_rows(r"6\.00 MiB .* grow")
    screen.press(ENTER)
    screen.wait_for_rows(r"6\.00 MiB .* load")
    screen.press(LEFT)
    screen.wait_for_rows(r"6\.00 MiB .* app\.c:15")
    screen.show_view("leaks")
    screen.wait_for_rows(r"3\.00 MiB .* hoard", r"3\.91 KiB .* remember")
    screen.quit()


def test_every_view_of_the_registry_is_offered(top):
    views = re.findall(r"^  ([a-z-]+) ", dwell("help", "report").stdout.split("Views")[1], re.M)
    screen = top(None, ROOT / "tests/results/version-1.dwell", size=(100, 90))
    screen.press("v")
    screen.wait_for("Enter show")
    offered = [line.split()[0] for line in screen.lines[6:-1] if line]
    assert sorted(offered + ["callers", "callees"]) == sorted(views)
    screen.press("f")
    for view in offered[1:]:
        screen.press(RIGHT)
        screen.wait_until(lambda: f" {view} " in screen.lines[4] and "› views" not in screen.text)
    screen.quit()


def test_view_without_rows_says_how_to_get_some(top):
    screen = top(typical())
    screen.wait_for("parse")
    screen.show_view("locks")
    screen.wait_for("(?s)No rows.*-a threading")
    screen.quit()


def test_walk_to_callers_callees_and_lines(top):
    screen = top(typical())
    screen.press(ENTER)
    screen.wait_for("all › parse$")
    screen.wait_for_rows(r"400 ms  66\.7% .* main", r"200 ms  33\.3% .* work")
    screen.press(DOWN, ENTER)
    screen.wait_for("all › parse › work$")
    screen.wait_for_selection(r"300 ms   100% .* clone3")
    screen.press(RIGHT)
    screen.wait_for_rows(r"200 ms .* parse", r"100 ms .* memcpy")
    screen.press(ESCAPE)
    screen.wait_for_selection(r"33\.3% .* work")
    screen.press(LEFT)
    screen.wait_for(r"300 ms  50\.0% .* app\.c:22 +parse +statement\(22\);")
    assert "statement(5)" not in screen.text
    screen.quit()


def test_threads_and_narrowing_to_one(top):
    screen = top(threaded())
    screen.press("t")
    screen.wait_for_rows(
        r"100 +300 ms +30\.0% +3\.0% +67\.0%  ████·{8} .* app",
        r"101 +150 ms +16\.7% +- +83\.3% .* teller",
    )
    screen.press(DOWN, ENTER)
    screen.wait_for("all › thread 101 teller")
    screen.wait_for_selection(r"100 ms  66\.7% .* mix")
    screen.press(ENTER)
    screen.wait_for_selection(r"100 ms   100% .* teller")
    screen.quit()


def test_sorting_and_searching_keep_the_selection(top):
    screen = top(typical())
    screen.press(DOWN, "ss")
    screen.wait_for(r"Total▾.*\n.* 690 ms +69\.0%")
    screen.wait_for_selection("peek")
    screen.press("sI")
    screen.wait_for_rows("Function▾", " work ", " peek ", " parse ")
    screen.press("/", "LIBC.x\x7f", ENTER)
    screen.wait_for(r"memcpy.*\n.*clone3.*\n.*__libc_start_main.*\n$")
    screen.press(ESCAPE)
    screen.wait_for(" peek ")
    screen.press("/", "absent", ENTER, ENTER)
    screen.wait_for("No row contains that text")
    screen.quit()


def test_tree_folds_and_search_keeps_the_way_to_a_match(top):
    screen = top(typical())
    screen.wait_for("parse")
    screen.show_view("top-down")
    screen.press(" ")
    screen.wait_for_rows(r"\+ _start", "clone3")
    screen.press("/apply", ENTER)
    screen.wait_for(r"_start.*\n.*__libc_start_main.*\n.*main.*\n.*eval.*\n.*apply.*\n$")
    screen.quit()


def test_recent_seconds(top):
    made = Builder(elapsed_ns=8000 * MS).add("main early", 4000).add("main late", 4000)
    screen = top(made)
    screen.wait_for(r"4\.00 s  50\.0% .* early")
    screen.press("r")
    screen.wait_for("CPU time · last 5 s")
    screen.wait_for_rows(r"4\.00 s  80\.0% .* late", r"1\.00 s  20\.0% .* early")
    screen.quit()


def test_stacks_of_the_selected_row(top):
    screen = top(threaded())
    screen.wait_for("mix")
    screen.show_view("locks")
    screen.wait_for("holder stack +auditor > audit")
    screen.press(ENTER)
    screen.wait_for(r"waiter file +/src/app\.c")
    screen.press(ESCAPE)
    screen.wait_for_selection("ledger_lock")
    screen.press(END)
    screen.wait_for("^ idle +yes")
    screen.quit()


@pytest.mark.parametrize("locale, wide", [("C.UTF-8", "计算"), ("C", "????")])
def test_wide_characters_line_up(top, locale, wide):
    made = Builder().add(["计算" * 40], 300).add(["plain"], 200).add(["e\u0301计算x"], 100)
    screen = top(made, size=(81, 24), LC_ALL=locale)
    screen.wait_for_rows(re.escape(wide) + ".* app", "plain .* app", re.escape(wide) + "x .* app")
    starts = {"".join(cell[:1] or " " for cell in screen.cells(y)).index(" app") for y in (6, 7, 8)}
    assert len(starts) == 1
    assert screen.received.isascii() == (locale == "C")
    screen.quit()


def test_hostile_names_stay_text(top):
    attack = "\x1b]0;owned\x07\x1b[2J\n\udcff\u202e%n"
    shown = re.escape(r"\x1b]0;owned\x07\x1b[2J\x0a")
    made = Builder(command="run" + attack.replace("\udcff", "")).add([f"f{attack}@1"], 100)
    made.threads = [(1, 1, 100, "t" + attack.replace("\udcff", ""), 0, None)]
    made.source = "s" + attack.replace("\udcff", "").replace("\n", "\\x0a")
    screen = top(made, size=(200, 24))
    screen.wait_for("run" + shown)
    screen.wait_for("f" + shown + re.escape(r"\xff\xe2\x80\xae%n"))
    screen.press("i")
    screen.wait_for("function +f" + shown)
    screen.press("q", ENTER, LEFT)
    screen.wait_for("(?s)all › f.*s" + shown)
    screen.press("t", ENTER)
    screen.wait_for(r"thread 100 t\\x1b")
    assert b"\x1b]0;" not in screen.received and b"\x07" not in screen.received
    screen.quit()


def test_resizing_down_to_nothing_and_back(top):
    made = Builder()
    for rank in range(300):
        made.add(f"main f{rank:03}", cpu_ns=(300 - rank) * MS)
    screen = top(made, COLUMNS="50", LINES="10")
    screen.wait_for(r"f016 +app")
    screen.press(END, "k")
    screen.wait_for_selection("f299")
    screen.resize(30, 6)
    screen.wait_for_selection(r"^ 1\.00 ms .*f299")
    for size in (12, 3), (1, 1), (5, 40):
        screen.resize(*size)
        before = len(screen.received)
        screen.press("?q", "wq", "tf", "\x0c")
        screen.wait_until(lambda: len(screen.received) > before)
    screen.resize(120, 30)
    screen.wait_for_selection(r"f299 +app +app\.c")
    screen.quit()


def test_no_color(top):
    screen = top(typical(), NO_COLOR="1")
    screen.wait_for_selection("parse")
    assert not re.search(rb"\x1b\[[\d;]*\b[34][0-8]m", screen.received)
    screen.press("?")
    screen.wait_for("Fold or unfold")


def test_newest_result_and_one_of_any_name(top, tmp_path):
    typical(command="by content").write(tmp_path / "profile")
    typical(command="the newest").write(tmp_path / "结果.dwell")
    top(None).wait_for("the newest  结果.dwell")
    top(None, "profile").wait_for("by content")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_signal_restores_the_terminal(top, name):
    screen = top(typical())
    screen.wait_for("parse")
    screen.process.send_signal(signal.Signals[name])
    screen.finish(screen.process)


@pytest.mark.parametrize(
    "arguments, environment, status, complaint",
    [
        (["missing.dwell"], {}, 1, "cannot read missing.dwell"),
        ([], {}, 1, "there is no result"),
        (["-F", "10", "missing.dwell"], {}, 2, "for recording"),
        (["missing.dwell", "--measure", "wall"], {}, 2, "takes no further arguments"),
        (["-F", "fast", "true"], {}, 125, "dwell help top"),
        (["touch", "launched"], {"TERM": "dumb"}, 125, "type 'dumb'"),
        (["touch", "launched"], {"TMPDIR": "/nonexistent"}, 125, "Set TMPDIR"),
    ],
)
def test_refusals(top, tmp_path, arguments, environment, status, complaint):
    screen = top(None, *arguments, **environment)
    screen.finish(screen.process, status)
    assert complaint in screen.after_screen and not list(tmp_path.iterdir())


def test_not_a_terminal(tmp_path):
    result = typical().write(tmp_path / "made.dwell")
    for arguments, status in ([result], 1), (["echo", "launched"], 125):
        done = dwell("top", *arguments, status=status, stdin=subprocess.DEVNULL)
        assert "`dwell run` and `dwell report`" in done.stderr and done.stdout == ""


def test_a_function_is_annotated_and_its_cold_code_unfolded(top):
    cold = "add r0, 1; " * 60
    made = Coding().routine("f", f"{cold}top: mov r0, [r0]; add r2, 1 *900; jz top; ret")
    screen = top(made, size=(80, 30))
    screen.wait_for_selection("f")
    screen.press("a")
    screen.wait_for(r"all › f\s(?s:.*)⋮ 58 instructions(?s:.*)900 ms +memory 1000f0 ┌→ mov r0")
    screen.press(" ")
    screen.wait_for(r"100000 +add r0, 1")
    screen.press(END)
    screen.wait_for(r"└─ jz top(?s:.*)These are estimates")
    screen.press(ESCAPE)
    screen.wait_for_selection("f")
    screen.quit()


def test_source_options_apply_to_annotate(top, tmp_path):
    result = Coding().routine("f", "add r0, 1; ret *9").write(tmp_path / "moved.dwell")
    (tmp_path / "app.c").write_bytes("größe++;\n".encode("latin1"))
    options = ("--source-map", f"/src={tmp_path}", "--source-encoding", "latin1")
    screen = top(None, *options, result.name)
    screen.wait_for_selection("f")
    screen.press("a")
    screen.wait_for(r"größe\+\+;")
    screen.quit()


def test_from_a_region_to_its_functions(top):
    screen = top(served())
    screen.wait_for("functions +threads +regions")
    screen.press(RIGHT, RIGHT)
    screen.wait_for_rows("401 ms.* request", "200 ms.* flush", "180 ms.* eval", "140 ms.* parse")
    screen.press(END, "k")
    screen.wait_for("Enter narrow")
    screen.press(ENTER)
    screen.wait_for("region parse")
    screen.wait_for_rows("140 ms +100%.* scan")
    screen.quit()
