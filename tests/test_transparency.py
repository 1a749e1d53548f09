"""A program behaves as it does without Dwell, and is sampled all the same."""

import shutil
import signal

import pytest
from harness import AGENT, DROP_ROOT, FIXTURES, run, run_go
from processors import MACHINE

agent_only = pytest.mark.modes("agent", "denied")


PROGRAMS = [
    "blocking_calls.c",
    "blocks_signals.c",
    "cancels_threads.c",
    "closes_descriptors.c",
    "failed_exec.c",
    "forks_among_threads.c",
    "handles_signals.c",
    "in_exceptions.cc",
    "in_malloc.c",
    "jumps_out_of_mask.c",
    "keeps_errno.c",
    "key_destructor.c",
    "main_exits_first.c",
    "own_profiler.c",
    "pokes_thread.c",
    "resets_signals.c",
    "short_threads.c",
    "slow_fork.c",
    "stack_overflow.c",
    "waits_for_signals.c",
]


@pytest.mark.parametrize("source", PROGRAMS)
def test_program(profiler, program, source):
    profiler.record_unnoticed(program(source)).assert_sampled()


@pytest.mark.modes("agent")
@pytest.mark.parametrize("source", PROGRAMS)
def test_program_with_every_hook(profiler, program, source):
    plain = profiler.plain(program(source))
    hooked = profiler.run("-q", "-a", "threading,io", program(source))
    assert (hooked.stdout, hooked.stderr) == (plain.stdout, plain.stderr)


def test_thread_with_no_stack_to_spare(profiler, program):
    # Lazy binding would itself overflow that stack.
    profiler.record_unnoticed(program("small_stack.c", "-Wl,-z,now")).assert_sampled()


def test_signalfd(profiler, program):
    recording = profiler.record_unnoticed(program("reads_signalfd.c"))
    recording.assert_sampled("before_signal")
    if profiler.mode.sampler == "kernel":
        recording.assert_sampled("after_signal")
    else:
        # The agent cannot see the program take its signal, so it stands back and says so.
        assert "SIGURG" in recording.warnings and "--sampler kernel" in recording.warnings
        recording.assert_sampled_or_set_aside("after_signal")


def test_handler_that_asks_for_an_alternate_stack_and_has_none(profiler, program):
    profiler.record_unnoticed(program("roomy_handler.c")).assert_sampled()


@pytest.mark.modes("agent")
@pytest.mark.parametrize("kernel", ["-UOLD_KERNEL", "-DOLD_KERNEL"])
def test_handler_that_moves_off_its_stack(profiler, program, kernel):
    moves_out = program("handler_moves_out.c", "-Wl,-z,now", kernel)
    profiler.record_unnoticed(moves_out).assert_sampled()


def test_threads_that_pthread_create_did_not_start(profiler, program):
    recording = profiler.record_unnoticed(program("other_threads.c"))
    recording.assert_sampled("in_c11_thread")
    recording.assert_sampled_or_set_aside("in_timer_thread")


@pytest.mark.modes("root-kernel", "root-agent")
def test_program_that_drops_root(profiler, program):
    profiler.folder.chmod(0o777)
    recording = profiler.record_unnoticed(*DROP_ROOT, program("work.c"))
    if profiler.mode.sampler == "kernel":
        recording.assert_sampled()
    else:
        assert "another user" in recording.warnings and "--sampler kernel" in recording.warnings


@agent_only
def test_program_with_little_address_space(profiler, program):
    limit = f"--as={64 << 20}"
    profiler.record_unnoticed("prlimit", limit, program("closes_descriptors.c")).assert_sampled()


def test_samples_under_the_loader_lock(profiler, program):
    library = program("plugin.c", "-shared", "-fPIC")
    recording = profiler.record_unnoticed(program("in_loader.c"), library)
    recording.assert_sampled("list_modules")
    assert recording.summary["complete_stacks"] >= 0.95


@agent_only
@pytest.mark.parametrize("flags", ["0", "RTLD_DEEPBIND"])
def test_dlopen_follows_the_callers_runpath(profiler, program, flags):
    library = program("plugin.c", "-shared", "-fPIC")
    runpath = f"-Wl,--enable-new-dtags,-rpath,{library.parent}"
    host = program("plugin_host.c", runpath, f"-DDLOPEN_FLAGS={flags}")
    profiler.record(host, library.name).assert_sampled("in_plugin")


def test_every_way_to_start_a_program_is_followed(profiler, program):
    child = program("work.c", "-DDEFAULT_MS=60")
    recording = profiler.record_unnoticed(program("spawns.c"), child)
    recording.assert_sampled("work", "after_children")
    children = {tid for function, tid, _ in recording.measurements() if function == "work"}
    assert len(children) == 13
    for pid in children:
        assert any(
            row["function"] == "work" for row in recording.rows("functions", "--process", pid)
        )


def test_script(profiler, program):
    script = profiler.folder / "script"
    script.write_text(f"#!/bin/sh\n{program('work.c')} | tr a-z A-Z\n")
    script.chmod(0o755)
    profiler.record_unnoticed(script).assert_sampled()


def test_daemon_outlives_the_recording(profiler, program):
    dwell = profiler.start(program("daemonises.c"))
    dwell.wait(timeout=60)
    recording = profiler.collect(dwell)
    recording.assert_sampled("in_parent")
    assert "still running" in recording.warnings
    assert recording.done.stdout == "daemon done\n"


@pytest.mark.parametrize(
    "way, status",
    [
        ("_exit", 3),
        ("abort", 128 + signal.SIGABRT),
        ("kill", 128 + signal.SIGKILL),
        ("crash", 128 + signal.SIGSEGV),
    ],
)
def test_sudden_end(profiler, program, way, status):
    recording = profiler.record(program("dies.c"), way, status=status)
    recording.assert_sampled()
    assert recording.summary["exit_status"] == status
    assert recording.summary["finished"]


INHERITANCES = {
    "plain": [],
    "ignored signals": ["env", "--ignore-signal=INT,HUP,PIPE,CHLD,URG,XFSZ"],
    "blocked signals": ["env", "--block-signal=TERM,USR1,CHLD,URG"],
    "closed descriptors": ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"],
    "open descriptors": ["sh", "-c", 'exec "$@" 3</dev/null 9</dev/null', "sh"],
    "limits": ["prlimit", "--nofile=100:1000", "--memlock=65536:", "--stack=1000000:"],
}


@pytest.mark.parametrize("inheritance", INHERITANCES)
@pytest.mark.parametrize("through", [[], ["env"]], ids=["launched", "after exec"])
def test_inherited_state(profiler, program, inheritance, through):
    profiler.wrapper = INHERITANCES[inheritance]
    profiler.record_unnoticed(*through, program("prints_state.c")).assert_sampled()
    lines = (profiler.folder / "state").read_text().splitlines()
    assert lines[len(lines) // 2 :] == lines[: len(lines) // 2]


def preload(profiler, library):
    profiler.environment["LD_PRELOAD"] = str(library)
    # Where Dwell itself is built with ASan, it would refuse to start behind another library.
    options = profiler.environment.get("ASAN_OPTIONS", "")
    profiler.environment["ASAN_OPTIONS"] = f"{options}:verify_asan_link_order=0"


def test_users_own_preload(profiler, program):
    preload(profiler, program("preloaded.c", "-shared", "-fPIC"))
    recording = profiler.record_unnoticed("sh", "-c", f"echo $LD_PRELOAD; {program('work.c')}")
    assert recording.done.stdout.endswith("preloaded: done\n")
    recording.assert_sampled()


@pytest.mark.parametrize("linking", ["linked", "preloaded"])
def test_jemalloc(profiler, program, linking):
    if linking == "linked":
        command = [program("in_malloc.c", "-l:libjemalloc.so.2")]
    else:
        command = ["env", "LD_PRELOAD=libjemalloc.so.2", program("in_malloc.c")]
    recording = profiler.record_unnoticed(*command)
    recording.assert_sampled()
    assert any("jemalloc" in row["module"] for row in recording.functions)


@pytest.mark.parametrize("through", [[], ["env"]], ids=["launched", "after exec"])
def test_address_sanitizer(profiler, program, through):
    binary = program("forks_among_threads.c", "-fsanitize=address")
    profiler.record_unnoticed(*through, binary).assert_sampled()


@agent_only
def test_address_sanitizer_with_options_of_its_own(profiler, program):
    profiler.record_unnoticed(program("own_asan_options.c", "-fsanitize=address")).assert_sampled()


@agent_only
def test_ldd_does_not_list_the_agent(profiler):
    listed = profiler.run("-q", "ldd", "/bin/true").stdout
    assert "libc.so" in listed and "dwell" not in listed


@agent_only
def test_go_still_preempts_its_goroutines(profiler):
    binary = profiler.folder / "preempts"
    source = FIXTURES / "recording" / "preempts.go"
    run_go("build", "-ldflags=-linkmode=external", "-o", binary, source, CGO_ENABLED="1")
    assert profiler.record_unnoticed(binary).total_ns("main.spin") > 0


@agent_only
def test_threads_killed_by_exit_leave_the_rings_usable(profiler, program):
    profiler.record(program("exits_among_threads.c")).assert_sampled("work")


def test_gprof_build_still_profiles_itself(profiler, program):
    binary = program("work.c", "-pg")
    profiler.record(binary).assert_sampled()
    flat_profile = run("gprof", "--brief", "--flat-profile", binary, cwd=profiler.folder).stdout
    percent, *_, function = flat_profile.splitlines()[5].split()
    assert function.startswith("work") and float(percent) > 50


@agent_only
@pytest.mark.parametrize("name", ["with a space", "with:colon"])
def test_dwell_in_a_folder_that_preload_cannot_name(profiler, program, name):
    folder = shutil.copytree(profiler.dwell.parent, profiler.folder / name)
    assert (folder / AGENT.name).exists()
    profiler.dwell = folder / "dwell"
    profiler.record_unnoticed("env", program("work.c")).assert_sampled()


@agent_only
@pytest.mark.parametrize("through", [[], ["env"]], ids=["launched", "after exec"])
@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_program_that_the_agent_cannot_enter(profiler, program, flag, through):
    recording = profiler.record_unnoticed(*through, program("prints_state.c", flag))
    if profiler.mode.option == "auto" and MACHINE == "x86_64":
        recording.assert_sampled()
    else:
        assert "was not sampled" in recording.warnings
        assert recording.total_ns("[not sampled]") >= 0.9 * recording.truth["work"]
    assert "LD_PRELOAD" not in (profiler.folder / "state").read_text()


@agent_only
def test_no_sample_signal_reaches_a_program_without_the_agent(profiler, program):
    profiler.record_unnoticed("env", program("handles_signals.c", "-static"))


@pytest.mark.modes("agent")
def test_setuid_program(profiler):
    recording = profiler.record_unnoticed("/usr/bin/mount", "--version")
    assert "setuid" in recording.warnings
