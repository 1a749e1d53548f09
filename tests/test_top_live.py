"""`dwell top` on running programs: what it shows, and that the program does not notice."""

import os
import re
import select
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from harness import MILLISECOND, Recording, await_ready, wait_for_cpu, wait_until
from terminal import CTRL_C, CTRL_Z, ENTER, ESCAPE, STOP_TYPING, TERM, UP, Terminal

one_mode = pytest.mark.modes("auto")


def state_of(pid):
    """As in /proc; "Z" for a process that has ended, whether or not it has been waited for."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    return "Z"


class LiveTop(Terminal):
    def __init__(self, profiler):
        super().__init__()
        self.profiler = profiler
        self.programs = []
        self.temporary = profiler.folder / "tmp"
        self.temporary.mkdir()
        self.temporary.chmod(0o1777)
        profiler.environment |= {"TERM": TERM, "TMPDIR": str(self.temporary)}

    def start(self, *arguments, **streams):
        command = (self.profiler.dwell, "top", "--sampler", self.profiler.mode.option, *arguments)
        self.process = self.profiler.start_plain(*command, **self.streams(**streams))

    def await_program(self):
        """Waits until a fixture announces itself, and gives its process id."""
        pid = int(self.wait_for(r"output ready (\d+)")[1])
        self.programs.append(os.pidfd_open(pid))
        return pid

    def leave(self, *keys, status=0):
        self.press(*keys)
        self.finish(self.process, status)
        assert not list(self.temporary.iterdir())

    def close(self):
        # The program has a session of its own, which the profiler's clean-up does not reach.
        for pidfd in self.programs:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(pidfd, signal.SIGKILL)
            os.close(pidfd)
        super().close()


@pytest.fixture
def top(profiler):
    screen = LiveTop(profiler)
    yield screen
    screen.close()


def test_live_functions_threads_and_callers(top, profiler, program):
    top.start("-o", profiler.result, program("takes_turns.c"))
    top.await_program()
    top.wait_for("● recording")
    top.wait_for_selection("spin|first_turn")
    top.press("t")
    top.wait_for(r"% .* blocked")
    top.wait_for(r"takes_turns +(running|ready)")
    top.press("f", "/first", ENTER, ENTER)
    top.wait_for_selection(r"100% .* main")
    top.press("w")
    top.wait_for("Warnings")
    assert "unfinished" not in top.text
    top.leave(CTRL_C, status=128 + signal.SIGINT)
    assert re.search(r"(?s)ready \d+\n.*killed by SIGINT.*first_turn", top.after_screen)
    recording = Recording(profiler.result)
    assert recording.summary["finished"] and recording.summary["sampler"] == profiler.mode.sampler


@one_mode
def test_selection_follows_its_row_and_pause_holds(top, profiler, program):
    top.start("-o", profiler.result, program("takes_turns.c"))
    pid = top.await_program()
    # On a busy machine the first turn would drop out of the last 5 s.
    top.press("r")
    top.wait_for("(?s)CPU time · whole run.* first_turn ")
    top.press("p")
    top.wait_for("p resume")
    top.press("/first_turn", ENTER, UP, ESCAPE)
    top.wait_until(lambda: " main " in top.text and "first_turn" in top.selected)
    paused = top.text
    (profiler.folder / "turn").touch()
    wait_until(lambda: Recording(profiler.result).share("second_turn") > 0.55)
    top.wait_until(lambda: top.text == paused)
    top.press("p")
    top.wait_for("(?s)second_turn.*first_turn")
    top.wait_for_selection("first_turn")
    os.kill(pid, signal.SIGSEGV)
    top.wait_for("killed by SIGSEGV")
    top.leave("q", status=128 + signal.SIGSEGV)


@pytest.mark.modes("kernel", "denied")
def test_program_inherits_what_it_would_without_dwell(top, profiler, program):
    profiler.environment |= {"COLUMNS": "33"}
    profiler.wrapper = ["env", "--ignore-signal=CHLD,HUP", "--block-signal=USR1,WINCH"]
    state = profiler.folder / "state"
    profiler.plain(program("prints_state.c"))
    plain = state.read_text()
    state.unlink()
    top.start("-q", program("prints_state.c"))
    top.wait_for("(?s)exit status 0.*CPU time · whole run")
    top.leave("q")
    assert state.read_text() == plain and "Dwell" not in top.after_screen


@one_mode
def test_redirected_streams_stay_as_they_are(top):
    script = "cat; test -t 2 && echo on a terminal >&2; exec >&-; read x </dev/tty; exit $x"
    top.start("sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    top.process.stdin.write("some\ninput")
    top.process.stdin.close()
    top.wait_for("output on a terminal")
    top.wait_until(lambda: select.select([top.process.stdout], [], [], 0)[0])
    assert top.process.stdout.read() == "some\ninput"
    top.press("o", ENTER)
    top.wait_for("goes to the program")
    top.press("42", ENTER)
    top.wait_for("exit status 42")
    top.leave("q", status=42)
    assert "on a terminal\n42\n" in top.after_screen
    assert "this result was not kept" in top.after_screen


@one_mode
def test_output_is_shown_safely_and_replayed_exactly(top):
    output = r"\033[2J\033[31mred\033[0m 文字\n10%%\r100%%\n\033]0;title\007\377\n"
    top.start("sh", "-c", f"printf '{output}'; while read x; do stty size; done")
    top.press("o", ENTER)
    top.wait_for(r"(?s)Dwell .*^red 文字\n100%\n\\xff$.*goes to the program")
    assert b"\x1b]0;" not in top.received
    top.resize(90, 20)
    top.wait_until(lambda: top.press(ENTER) or "20 90" in top.text)
    top.press(STOP_TYPING)
    top.wait_for("Enter type to it")
    top.press("q")
    top.wait_for("Interrupt the program")
    top.leave("y", status=128 + signal.SIGINT)
    replayed = "\x1b[2J\x1b[31mred\x1b[0m 文字\n10%\r100%\n\x1b]0;title\x07".encode() + b"\xff\n"
    assert replayed in re.sub(rb"\r+\n", b"\n", top.received)


@one_mode
def test_flood_neither_waits_for_the_screen_nor_is_dropped_in_silence(top, profiler):
    top.start("sh", "-c", "yes $(printf %0999d 0) | head -n 9000; echo the end; touch flooded")
    # Nobody reads the user's terminal meanwhile.
    wait_until((profiler.folder / "flooded").exists)
    top.wait_for("exit status 0")
    top.emulates = False
    top.leave("q")
    assert re.search(r"0\nthe end\n\ndwell: the first 6\d\d KiB .* not kept", top.after_screen)
    assert top.after_screen.count("0" * 999) == (8 * 2**20 - len("the end\r\n")) // 1001


@one_mode
def test_leaving_the_screen_to_a_program_that_runs_on(top, profiler):
    top.start("sh", "-c", "echo first; read x; echo got $x; exit 3")
    top.wait_for("output first")
    top.press("K", "q", "n")
    top.wait_until(lambda: "first" in top.after_screen and "Dwell" not in top.after_screen)
    top.leave("more", ENTER, status=3)
    assert "got more\n" in top.after_screen and "kept as sh.1.dwell" in top.after_screen
    assert Recording(profiler.folder / "sh.1.dwell").summary["exit_status"] == 3


@one_mode
@pytest.mark.parametrize(
    "name, send", [("SIGTERM", os.kill), ("SIGHUP", os.killpg), ("SIGINT", os.killpg)]
)
def test_signal_reaches_the_program_once(top, program, name, send):
    number = signal.Signals[name]
    top.start("-q", program("counts_signals.c"), number.value)
    pid = top.await_program()
    send(top.process.pid, number)
    top.leave()
    assert top.after_screen.endswith(f"ready {pid}\n1\n")


@one_mode
def test_terminal_that_goes_away(top, program):
    top.start(program("takes_turns.c"))
    top.await_program()
    top.hang_up()
    assert top.process.wait(60) == 128 + signal.SIGHUP
    assert not list(top.temporary.iterdir())


@one_mode
def test_ctrl_z_stops_the_program_and_fg_resumes(top, profiler, program):
    profiler.wrapper = ["sh", "-mc", '"$@"; echo suspended; read x; fg', "sh"]
    top.start(program("takes_turns.c"))
    pid = top.await_program()
    top.press(CTRL_Z)
    top.wait_until(lambda: "suspended" in top.after_screen and state_of(pid) == "T")
    top.assert_restored()
    top.screen.reset()
    top.press(ENTER)
    top.wait_until(lambda: "● recording" in top.text and state_of(pid) != "T")
    top.press("?")
    top.wait_for("Fold or unfold")
    top.leave(CTRL_C, status=128 + signal.SIGINT)


@one_mode
def test_in_the_background_it_runs_on_and_can_be_killed(top, profiler, program):
    script = '"$@"; bg; echo resumed; read x; kill %1; wait %1'
    profiler.wrapper = ["bash", "-mc", script, "bash"]
    top.start(program("takes_turns.c"))
    pid = top.await_program()
    top.press(CTRL_Z)
    top.wait_until(lambda: "resumed" in top.after_screen)
    wait_for_cpu(pid, 100 * MILLISECOND)
    top.assert_restored()
    top.leave(ENTER, status=128 + signal.SIGTERM)
    assert "killed by SIGTERM" in top.after_screen


@one_mode
def test_what_the_program_leaves_running_keeps_its_output(top, profiler):
    profiler.wrapper = ["sh", "-c", '"$@"; touch left; read x', "sh"]
    straggler = "until test -e left; do sleep 0.05; done; echo still here"
    top.start("-q", "sh", "-c", f"timeout --foreground 60 sh -c '{straggler}' &")
    top.wait_for("exit status 0")
    top.press("q")
    top.wait_until(lambda: "still here" in top.after_screen)
    top.leave(ENTER)


@one_mode
def test_program_outlives_a_screen_that_is_killed(top, profiler):
    profiler.wrapper = ["sh", "-c", '"$@" & echo $! >screen; wait; touch killed; sleep 60', "sh"]
    script = "echo ready $$; until test -e killed; do sleep 0.05; done; echo still here"
    top.start("-o", profiler.result, "sh", "-c", script)
    top.await_program()
    os.kill(int((profiler.folder / "screen").read_text()), signal.SIGKILL)
    top.wait_until(lambda: b"still here" in top.received)
    wait_until(lambda: Recording(profiler.result).summary["exit_status"] == 0)


@one_mode
def test_duration_ends_the_recording_but_not_the_program(top):
    top.start("-d", "0.1", "sh", "-c", "read x; exit 9")
    top.wait_for("recorded; the program runs on")
    top.press("o", ENTER)
    top.wait_for("goes to the program")
    top.press(ENTER)
    top.wait_for("exit status 9")
    top.leave("q", status=9)


@pytest.mark.modes("kernel")
@pytest.mark.parametrize("key", ["q", CTRL_C])
def test_leaving_an_attached_process_running(top, profiler, program, key):
    target = profiler.start_plain(program("until_eof.c"))
    top.start("-p", await_ready(target))
    top.wait_for(r"(?s)until_eof .*recording.* descend ")
    top.leave(key)
    assert "Data quality" in top.after_screen
    assert profiler.finish(target, status=7).stdout == "done\n"


@one_mode
def test_command_that_cannot_run(top):
    top.start("no-such-program")
    top.leave(status=127)
    assert top.after_screen == "dwell: cannot run no-such-program: command not found.\n"


@one_mode
def test_result_that_another_recorder_is_writing(top, profiler, program):
    recorder = profiler.start(program("until_eof.c"))
    await_ready(recorder)
    wait_until(profiler.result.exists)
    top.process = profiler.start_plain(profiler.dwell, "top", profiler.result, **top.streams())
    top.wait_for("(?s)unfinished.* descend ")
    profiler.finish(recorder, status=7)
    top.wait_for("exit status 7")
    top.leave("q")
