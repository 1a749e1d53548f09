"""The summary screen, and the warnings that every report carries."""

import os
import pty
import subprocess
from contextlib import suppress

import pytest

from harness import BUILD, DWELL, report, run
from made_results import MS, Builder, dwell, typical

SCREEN = """\
Dwell  ./app --fast · exit status 0
  1.00 s elapsed · 1.00 s CPU (1.00 cores) · 2 processes · 3 threads

Top functions  own CPU time, and hottest line
  30.0% ███████████████████   300 ms  parse          app.c:22
  30.0% ███████████████████   300 ms  peek           app.c:31
  15.0% █████████▌            150 ms  eval           app.c:42
  15.0% █████████▌            150 ms  memcpy         libc.so.6
   9.0% █████▊               90.0 ms  main           app.c:7
   1.0% ▋                    10.0 ms  [not sampled]

Hot path  CPU time with callees
  main 69% → parse 40% → peek 30%

Data quality
  990 samples at 1,000 Hz · none lost · kernel sampler · CPU time: precise
  100% whole stacks · 0% unnamed · measured 99.6% of rusage's 1.00 s

Next  see the hottest function line by line
  dwell report app.1.dwell --view lines --function parse
"""


def screen(made, folder, *arguments, name="app.1.dwell", **options):
    made.write(folder / name)
    return dwell("report", *arguments, "--", name, cwd=folder, **options).stdout


def test_the_screen(tmp_path):
    assert screen(typical(), tmp_path) == SCREEN


def test_ascii_outside_a_utf8_locale(tmp_path):
    text = screen(typical(), tmp_path, environment={"LC_ALL": "C"})
    assert text.isascii() and "30.0% ######" in text


@pytest.mark.parametrize(
    "environment, coloured", [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]
)
def test_colour_on_a_terminal(tmp_path, environment, coloured):
    master, terminal = pty.openpty()
    command = [DWELL, "report", typical().write(tmp_path / "r")]
    with subprocess.Popen(command, stdout=terminal, env={"TERM": "xterm"} | environment):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while data := os.read(master, 4096):
                shown += data
    os.close(master)
    assert b"Top functions" in shown and (b"\x1b[" in shown) == coloured


@pytest.mark.parametrize("width", [60, 80, 120])
def test_a_long_deep_profile_fits_one_screen(tmp_path, width):
    names = [
        f"space::Class{n}<{'std::vector<int>, ' * 9}int>::method_{n}@{n}" for n in range(1, 99)
    ]
    made = Builder(command="c++ " + "-Dlong " * 50).add(["main", *names], 60)
    for name in names:
        made.add([name], 6)
    lines = screen(made, tmp_path, environment={"COLUMNS": str(width)}).splitlines()
    assert len(lines) <= 30 and max(map(len, lines[:-1])) <= width
    path = " ".join(lines[lines.index("Hot path  CPU time with callees") + 1 :][:3])
    assert path.startswith("  main 9%") and " more) " in path and path.endswith("method_98")


@pytest.mark.parametrize(
    "stack, first",
    [
        ("app+0x10 libc.so.6!__libc_start_main libc.so.6!libc.so.6+0x27 app+0x99 f", "app+0x99"),
        ("clone3 start_thread execute_native_thread_routine std::thread::_M_run work f", "work"),
        ("_start main std::rt::lang_start tool::main f", "tool::main"),
    ],
)
def test_the_hot_path_skips_start_up(tmp_path, stack, first):
    assert f"\n  {first} 100% → f\n" in screen(Builder().add(stack, 99), tmp_path)


@pytest.mark.parametrize(
    "facts, ending",
    [
        ({"exit_status": 3}, "exit status 3"),
        ({"exit_status": 139, "exit_signal": 11}, "killed by SIGSEGV"),
        ({"exit_status": None, "attached": 1}, "no exit seen"),
        ({"exit_status": None, "finished": 0}, "unfinished"),
    ],
)
def test_how_the_program_ended(tmp_path, facts, ending):
    assert screen(Builder(**facts), tmp_path).splitlines()[0].endswith(ending)


@pytest.mark.parametrize("name", ["it's $HOME.dwell", "-dash.dwell", "tab\t'.dwell"])
@pytest.mark.parametrize(
    "function", ["operator<< <a b>", "-[a $b]", "\x1b'\\", f"v<{'long, ' * 20}x>::put"]
)
def test_the_next_command_works(tmp_path, name, function):
    made = Builder().add(["early", function], 50).add(["late", function], 70)
    command = screen(made, tmp_path, "--from", "50ms", name=name).splitlines()[-1]
    env = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    text = run("bash", "-c", command, cwd=tmp_path, env=env).stdout
    assert "--view callers" in command and "late" in text and "early" not in text


def test_a_flat_profile_leads_to_the_tree(tmp_path):
    made = Builder()
    for n in range(20):
        made.add(f"main f{n}", 5)
    assert screen(made, tmp_path).endswith("--view top-down\n")


def busy(**facts):
    return Builder(**facts).add("main", 900)


def with_module(made, name, **facts):
    made.module_facts[name] = facts
    return made


DENIED = {"perf_denial": "not permitted", "perf_remedy": "sudo sysctl x=2"}
WARNINGS = {
    "unfinished": (busy(finished=0), "unfinished", "first 1.00 s"),
    "short": (Builder(elapsed_ns=MS).add("[not sampled]"), "No samples", "1.00 ms", "more work"),
    "waiting": (Builder().add("main", 3), "Only 3 samples", "mostly waited"),
    "lost": (busy(lost_samples=100), "10.0% of the samples (100)", "ulimit -l", "--sampler agent"),
    "stack copy": (
        busy(out_of_stack_samples=95).add("[truncated] f", 100),
        "10.0% of the stacks are truncated",
        "64 KB",
        "--sampler agent",
    ),
    "frame limit": (
        busy(out_of_stack_samples=100, sampler="agent").add("[truncated] f", 100),
        "32,768 frames",
    ),
    "no unwind tables": (
        busy().add("[truncated] a.so!f", 30).add("[truncated] b.so!g a.so!f", 70),
        "most stop in b.so",
        "-fno-omit-frame-pointer",
    ),
    "kernel time": (
        busy(rusage_system_ns=90 * MS).add("[not sampled]", 100),
        "10.0% of the CPU time is [not sampled]",
        "sudo",
    ),
    "short threads": (busy(rusage_system_ns=MS).add("[not sampled]", 100), "too short", "-F"),
    "tick": (Builder(**DENIED).add("f", 99, cpu_ns=4 * MS), "250 Hz", "tick", *DENIED.values()),
    "unnamed": (
        with_module(busy().add("z.so!z.so+0x10", 100), "z.so", remedy="install z-dbg"),
        "10.0% of the CPU time is in unnamed code of z.so",
        "install z-dbg",
    ),
    "problem": (with_module(busy(), "app", problem="its DWARF is cut short"), "app: its DWARF"),
}


@pytest.mark.parametrize("case", WARNINGS)
def test_warnings_name_cause_and_cure(tmp_path, case):
    made, *phrases = WARNINGS[case]
    text = " ".join(screen(made, tmp_path).split())
    [warning] = report(tmp_path / "app.1.dwell", "functions")["warnings"]
    assert warning in text
    for phrase in phrases:
        assert phrase in warning


def test_trifles_bring_no_warning(tmp_path):
    made = Builder(lost_samples=1, **DENIED).add("main", 2000).add("[truncated] f", 20)
    made.add("[not sampled]", 50).add("z.so!z.so+0x10", 10)
    document = report(with_module(made, "z.so", problem="gone").write(tmp_path / "r"), "summary")
    assert document["warnings"] == []
    assert document["rows"][0]["complete_stacks"] == pytest.approx(1 - 20 / 2030)


def test_filters_that_leave_nothing_say_so(tmp_path):
    result = typical().write(tmp_path / "r")
    document = report(result, "functions", "--thread", "worker", "--function", "eval")
    assert document["rows"] == []
    assert document["warnings"][0].startswith("No samples: the filters keep 0 s of 1.00 s")


@pytest.mark.parametrize("period_ns", [MS, 4 * MS])
def test_the_timer_grade_is_explained_once(tmp_path, period_ns):
    made = Builder(cpu_time_grade="timer", **DENIED).add("f", 99, cpu_ns=period_ns)
    text = " ".join(screen(made, tmp_path).split())
    assert text.count("At the timer grade") == text.count(DENIED["perf_remedy"]) == 1


def test_stolen_time_is_shown_where_it_matters(tmp_path):
    text = " ".join(screen(busy(stolen_ns=250 * MS, machine_busy_ns=750 * MS), tmp_path).split())
    assert "hypervisor took 25.0%" in text and "counts as CPU time" in text
    slight = busy(stolen_ns=MS, machine_busy_ns=999 * MS)
    assert "hypervisor" not in screen(slight, tmp_path, name="slight.dwell")


def test_a_long_hot_path_drops_its_unnamed_functions_first(tmp_path):
    runtime = [f"libruntime.so+0x{n}000" for n in range(10, 30)]
    made = Builder().add(["main", "start_runtime", *runtime, "App.Main", "App.Work"], 60)
    assert "start_runtime → (20 more) → App.Main → App.Work" in screen(made, tmp_path)
