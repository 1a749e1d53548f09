"""`dwell debug`: each command, in scripted runs of the real GDB."""

import json
import re
import shutil
from platform import machine
from subprocess import STDOUT

import pytest
from harness import BUILD, MILLISECOND, ROOT, Recording, await_ready, query, run

NAP = "shell sleep 0.4"
VECTOR = "$xmm0.v2_double[0]" if machine() == "x86_64" else "$v0.d.f[0]"


@pytest.fixture(scope="module")
def dwell(public_dwell, new_folder):
    """A build folder that every user can read, with a name that needs quoting."""
    folder = new_folder() / "a 构建"
    shutil.copytree(public_dwell.parent, folder)
    shutil.copytree(BUILD / "src/debug/dwell_gdb", folder / "src/debug/dwell_gdb")
    shutil.copy(BUILD / "src/debug/dwell-gdb.py", folder / "src/debug")
    run("chmod", "-R", "a+rX", folder)
    return folder / "dwell"


def quiet_gdb(*commands):
    """Without the C library's debug data, which takes longer to read than a test to run."""
    return ("-nx", "-iex", "set debug-file-directory", *(f"-ex={each}" for each in commands))


@pytest.fixture
def debug(profiler, dwell):
    """Gives all that GDB and the program print. A command that fails does not end the run."""

    def debug(command, *commands, options=(), typed=None):
        words = ("--sampler", profiler.mode.option, *options, *quiet_gdb(*commands))
        batch = () if typed else ("-batch",)
        process = profiler.start_plain(
            dwell, "debug", *words, *batch, "--", *command, stderr=STDOUT
        )
        output, _ = process.communicate(typed, timeout=120)
        assert process.returncode in (0, 1), output
        assert "Python Exception" not in output and "Traceback" not in output, output
        return output

    return debug


def assert_no_nap_in(recording, output):
    """The program never sleeps, so all its time off the CPU was spent in the queue for one."""
    queued_ns = int(re.search(r"ran and queued: \d+ (\d+)", output)[1])
    off_cpu_ns = recording.summary["elapsed_ns"] - recording.cpu_ns
    assert off_cpu_ns < queued_ns + recording.stolen_ns + 200 * MILLISECOND
    # The agent's first sample after each `dwell start` may bring a tick from before it.
    assert off_cpu_ns > -20 * MILLISECOND
    (thread,) = recording.rows("threads")
    assert thread["ready_ns"] + thread["blocked_ns"] <= max(off_cpu_ns, 0) + MILLISECOND


def test_profile_between_breakpoints(profiler, debug, program):
    script = profiler.folder / "script"
    script.write_text(
        f"""
        break first
        break between
        break second
        break ticks
        run
        dwell start
        {NAP}
        print (long)before(0)
        continue
        dwell stop
        continue
        dwell start
        break memcpy
        stepi 20
        continue
        up
        dwell list
        dwell report --view functions --function second --format json
        delete
        dwell stop
        continue
        """
    )
    output = debug([program("debugged.c")], options=("-x", script, "-o", "a b.dwell"))
    assert "received signal" not in output and "src/agent" not in output
    assert "exited with code 07" in output

    recording = Recording(profiler.folder / "a b.dwell")
    summary = recording.summary
    assert (summary["sampler"], summary["exit_status"]) == (profiler.mode.sampler, 7)
    assert summary["finished"] and summary["complete_stacks"] == 1
    recording.assert_sampled("first", "second")
    recording.assert_called_through("main", "first")
    assert recording.total_ns("before") == recording.total_ns("between") == 0
    assert_no_nap_in(recording, output)

    steps = re.findall(r"since the last stop, ([\d.]+) ms of CPU: (\w+)", output)
    for (ms, hotspot), function in zip(steps[:1] + steps[-1:], ("first", "second")):
        assert float(ms) * MILLISECOND == pytest.approx(recording.truth[function], rel=0.25)
        assert hotspot == "spin"
    assert re.search(r"^ +[\d.]+ ms +\d\d\.\d% +\d+ +second\(NULL\);$", output, re.MULTILINE)
    assert re.search(r"^ +=> \d+ +ticks\(\);$", output, re.MULTILINE)
    report, _ = json.JSONDecoder().raw_decode(output, output.rindex("{", 0, output.index('"view"')))
    totals = {row["function"]: row["total_ns"] for row in report["rows"]}
    assert totals["second"] == recording.total_ns("second") and "first" not in totals


@pytest.mark.modes("kernel", "denied")
def test_each_run_has_a_result_without_the_debuggers_own_work(profiler, debug, program):
    slow_condition = (
        "python",
        "class Slow(gdb.Breakpoint):",
        "  def stop(self): return __import__('time').sleep(0.4)",
        "Slow('ticks')",
        "end",
    )
    commands = (
        *("dwell start", "dwell stops off", "break first", "run", "delete"),
        *("break tick if round < 0", *slow_condition, "run", "dwell report"),
    )
    output = debug([program("debugged.c")], typed="\n".join(commands) + "\n")
    assert "since the last stop" not in output and "exit status 7" in output

    killed, whole = (Recording(profiler.folder / f"debugged.{n}.dwell") for n in (1, 2))
    assert killed.summary["finished"] and killed.summary["exit_status"] is None
    assert killed.total_ns("before") > 0 and killed.total_ns("first") == 0
    whole.assert_sampled("first", "second")
    assert_no_nap_in(whole, output)


@pytest.mark.modes("denied")
def test_waits_leave_out_stops(profiler, debug, program):
    commands = ("break main", "run", "dwell start", "catch syscall clock_nanosleep", "continue")
    debug(
        [program("debugged.c"), "wait"],
        *(*commands, NAP, "continue", "continue"),
        options=("-a", "threading"),
    )
    recording = Recording(profiler.folder / "debugged.1.dwell")
    assert recording.summary["command"].endswith("/debugged wait")
    waited_ns = sum(row["wait_ns"] for row in recording.rows("waits"))
    assert 0 < waited_ns <= recording.summary["elapsed_ns"] < 300 * MILLISECOND


@pytest.mark.modes("kernel", "denied")
def test_own_gdb_after_attach(profiler, dwell, program):
    process = profiler.start_plain(program("debugged.c"), "wait")
    extension = profiler.plain(dwell, "debug", "--extension").stdout.strip()
    commands = (
        *(f"attach {await_ready(process)}", f"source {extension}", "dwell options -F 500"),
        *("set var is_released = 1", "dwell start", "break between", "continue", "detach"),
    )
    done = profiler.plain("gdb", "-batch", *quiet_gdb(*commands))
    profiler.finish(process, status=7)
    results = list(profiler.folder.glob("*.dwell"))
    if profiler.mode.sampler == "agent":
        assert "needs perf events" in done.stderr and "`run` the program" in done.stderr
        assert results == []
        return
    recording = Recording(*results)
    recording.assert_sampled("first")
    assert recording.total_ns("second") == 0 and recording.summary["frequency"] == 500


def excesses(output):
    pattern = r"budget (\d+) exceeded in thread (\d): (.*) (?:took|has taken) .*\n#\d+ +(.*) at /"
    return re.findall(pattern, output)


@pytest.mark.modes("auto", "denied")
def test_function_budgets(profiler, debug, program):
    release = "set var is_released = 1"
    script = profiler.folder / "script"
    script.write_text(f"commands 1\nprint sum\nprint {VECTOR}\n{release}\ncontinue\nend\n")
    output = debug(
        [program("budgeted.cc", "-O0")],
        *(f"dwell break {name} 50ms" for name in ("handle", "descend", "fail", "doze")),
        *("dwell break brief 1ns", "dwell break folded 1ns", "dwell break main 1ns", "disable 7"),
        *(f"source {script}", "tbreak descend if depth == 1", "run", NAP, "continue"),
        *(release, "continue", "continue", "print 2 * value"),
        *("dwell budgets", "dwell delete 1", "delete 2", "dwell budgets"),
        *("dwell delete", "info breakpoints", "continue"),
    )
    assert excesses(output) == [
        ("1", "1", "handle", "handle (request=3, weight=0.5)"),
        ("2", "1", "descend", "descend (depth=3, is_slow=true)"),
        ("4", "2", "doze", "doze (ms=200)"),
        ("5", "1", "brief", "brief (value=21)"),
    ], output
    assert re.findall(r"^\$\d = (.*)", output, re.MULTILINE) == ["1.5", "1.5", "42"]
    assert "folded is inlined in main" in output
    listed = re.findall(r"^(\d) +(\w+) +\d+ \w+ +\d+ +(\d) +\w+$", output, re.MULTILINE)
    assert [number for number, _, _ in listed] == list("123456734567")
    assert [count for _, _, count in listed[:7]] == list("1101100") and listed[6][1] == "disabled"
    assert "No breakpoints or watchpoints" in output
    assert "finished with 42" in output and "exited normally" in output
    assert list(profiler.folder.iterdir()) == [script]


@pytest.mark.modes("auto", "denied")
def test_region_budgets(profiler, mode_name, debug, program, new_folder):
    profiler.environment["LC_ALL"] = "C"
    library = "libdwell.a" if mode_name == "auto" else "libdwell.so.1"
    copy = shutil.copy(BUILD / library, folder := new_folder())
    flags = ("-O0", f"-I{ROOT}/include", copy, f"-Wl,-rpath,{folder}")
    output = debug(
        [program("budgeted_regions.c", *flags)],
        *("dwell break --region '请求 one' 0.1", "dwell break --region other 1ns"),
        *("break tick if round == 300", "run", "dwell start", NAP, "continue", "print weight"),
        *(NAP, "delete 3", "run", "dwell delete", "continue", "show environment LC_ALL"),
    )
    assert output.endswith("LC_ALL = C\n")
    slow_case = ("1", "1", "region 请求 one", "serve (request=3, ticks=0, ms=150)")
    assert excesses(output) == [slow_case] * 2, output
    assert "$1 = 1.5" in output and "finished" in output

    totals = "SELECT sum(count), sum(total_ns) FROM region_totals"
    [late], [whole] = (query(profiler.folder / f"budgeted_regions.{n}.dwell", totals) for n in "12")
    assert (late[0], whole[0]) == (2, 20002)
    assert min(late[1], whole[1]) >= 150 * MILLISECOND


@pytest.mark.modes("denied")
def test_report_and_budget_in_the_middle_of_an_optimised_region(debug, program):
    output = debug(
        [program("budgeted_regions.c", "-O2", f"-I{ROOT}/include", BUILD / "libdwell.a")],
        *("dwell start", "tbreak tick", "run", "dwell report", "dwell list serve"),
        *("dwell report budgeted_regions.1.dwell --view threads", NAP),
        *("dwell break --region '请求 one' 0.1", "continue", "continue"),
    )
    assert "Data quality" in output and "Blocked" in output and "is unfinished" not in output
    assert "NOINLINE void serve(" in output
    ((_, _, _, frame),) = excesses(output)
    assert frame.startswith("serve (") and "exited normally" in output


@pytest.mark.modes("denied")
def test_refusals_say_why(profiler, debug, dwell, program):
    refusals = {
        "dwell report": "nothing has been profiled",
        "dwell stop": "not profiling",
        "dwell frob": "there is no command 'dwell frob'",
        "dwell break main": "usage: dwell break FUNCTION TIME",
        "dwell break main soon": "'soon' is not a length of time",
        "dwell delete 9": "there is no budget 9",
        "dwell stops maybe": "usage: dwell stops on|off",
        "dwell options -F 0": "-F takes a whole number",
        "dwell options -a heap": "-a takes only threading, io and regions",
        "starti": "",
        "dwell start": "the agent cannot be loaded into a program that is static",
    }
    output = debug([program("debugged.c", "-static")], *refusals)
    assert [message for message in refusals.values() if message not in output] == []
    assert list(profiler.folder.iterdir()) == []

    profiler.environment["PATH"] = "/nowhere"
    done = run(dwell, "debug", "--", "true", env=profiler.environment, check=False)
    assert done.returncode == 1 and "Install GDB" in done.stderr
