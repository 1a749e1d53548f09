"""Java: named, whole stacks in a JVM that notices nothing."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from harness import FIXTURES, IS_ROOT, MILLISECOND, NOBODY, ROOT, await_ready, run, wait_for_cpu

BOTH = pytest.mark.modes("kernel", "denied")
KERNEL = pytest.mark.modes("kernel")
DENIED = pytest.mark.modes("denied")
MAIN, HEAVY, LIGHT = (f"com.example.Split.{name}" for name in ("main", "heavy", "light"))
SPIN, MIX = "com.example.Work.spin", "com.example.Work.mix"
JDK = Path("/usr/bin/javac").resolve().parent.parent


@pytest.fixture(scope="session")
def classes(new_folder):
    """In a project that is laid out as Maven's are."""
    project = new_folder()
    sources = shutil.copytree(FIXTURES / "java" / "com", project / "src/main/java/com")
    built = project / "target" / "classes"
    run(JDK / "bin/javac", "-encoding", "UTF-8", "-d", built, *sources.glob("*/*.java"))
    return built


@pytest.fixture
def java(classes):
    def command(name, *arguments, options=()):
        return ("java", *options, "-cp", classes, f"com.example.{name}", *arguments)

    return command


def marked_line(mark):
    lines = (FIXTURES / "java/com/example/Work.java").read_text().splitlines()
    return next(i for i, line in enumerate(lines, 1) if line.endswith(f"// line: {mark}"))


@BOTH
def test_split(profiler, java, classes):
    profiler.environment["JAVA_TOOL_OPTIONS"] = "-Xcheck:jni"
    recording = profiler.record_unnoticed(*java("Split", 1000))
    recording.assert_split(HEAVY, LIGHT)
    assert "Java" not in recording.warnings
    assert "Java: JVMTI agent" in recording.summary["runtime_support"]

    # main is interpreted, spin is compiled, and mix is inlined into it.
    assert recording.total_ns(MAIN) >= 0.95 * recording.total_ns(MIX) > 100 * MILLISECOND
    hottest = max((stack for stack in recording.stacks if MIX in stack), key=recording.stacks.get)
    assert hottest[-4:] == (MAIN, HEAVY, SPIN, MIX) and "JavaMain" in hottest
    assert recording.share("[unknown]") < 0.01
    assert [row["function"] for row in recording.functions].count(SPIN) == 1

    source = str(classes.parent.parent / "src/main/java/com/example/Work.java")
    for function, mark in ((MIX, "mix"), (SPIN, "spin")):
        lines = {
            (r["file"], r["line"]) for r in recording.rows("lines") if r["function"] == function
        }
        assert (source, marked_line(mark)) in lines


@DENIED
def test_names_of_interpreted_methods(profiler, java):
    recording = profiler.record(*java("Names", options=["-Xint"]))
    assert {
        "com.example.Names.overloaded(int)",
        "com.example.Names.overloaded(java.lang.String[][], double)",
        "com.example.Names.größe𝒳()",
        "com.example.Names$Inner.<init>()",
    } <= {row["signature"] for row in recording.functions}
    recording.assert_called_through(
        "com.example.Names.main",
        "com.example.Names$$Lambda.accept",
        "com.example.Names.lambda$main$0",
    )
    assert recording.summary["complete_stacks"] >= 0.95


@KERNEL
def test_script_that_starts_java_that_starts_java(profiler, java):
    # Another JVM's folder on the library path makes the launcher execute itself again.
    profiler.environment["LD_LIBRARY_PATH"] = f"/nowhere/lib/server:{JDK}/lib/server"
    (profiler.folder / "arguments").write_text("-XX:+UseSerialGC")
    command = java("Parent", *java("Split", 300, options=["@arguments"]))
    recording = profiler.record("sh", "-c", '"$@"; exit 3', "sh", *command, status=3)
    assert recording.done.stdout.startswith("[-XX:+UseSerialGC]\n")
    recording.assert_sampled(HEAVY)
    assert recording.total_ns("com.example.Parent.main") > 0


@KERNEL
def test_source_file_in_another_folder(profiler):
    script = profiler.folder / "my scripts/Sum.java"
    script.parent.mkdir()
    loop = "for (long i = 0; i < 200_000_000; i++) sum = sum * 31 + i;"
    script.write_text(
        f"class Sum {{ static long sum; public static void main(String[] a) {{\n{loop}\n}} }}"
    )
    (profiler.folder / "Sum.java").write_text("another\n" * 3)
    recording = profiler.record("java", "-XX:TieredStopAtLevel=1", "my scripts/Sum.java")
    assert loop in {row["source"] for row in recording.rows("lines", "--function", "Sum.main")}


@KERNEL
def test_embedded_jvm(profiler, program, classes):
    embedder = program("../java/embedder.c", *run(ROOT / "scripts/jdk-headers").stdout.split())
    libjvm = JDK / "lib/server/libjvm.so"
    recording = profiler.record(embedder, libjvm, f"-Djava.class.path={classes}", 300)
    recording.assert_sampled(HEAVY)
    assert any({"main", "call_java", MAIN} < set(path) for path in recording.paths_to(HEAVY))


@BOTH
def test_javac(profiler, classes):
    sources = (classes.parent.parent / "src/main/java/com/example").glob("*.java")
    recording = profiler.record(
        "-q", "javac", "-J-Xss2m", "-encoding", "UTF-8", "-d", ".", *sources
    )
    assert recording.done.stdout == recording.done.stderr == ""
    for built in classes.rglob("*.class"):
        assert (profiler.folder / built.relative_to(classes)).read_bytes() == built.read_bytes()
    assert recording.summary["complete_stacks"] >= 0.95
    assert recording.share("[unknown]") < 0.02
    assert recording.share("com.sun.tools.javac.Main.main") > 0.15
    assert recording.share("[java] Interpreter") < 0.15


@DENIED
@pytest.mark.parametrize("collector", ["G1", "Serial", "Z"])
def test_signals_and_hooks(profiler, java, collector):
    command = java("Signals", options=[f"-XX:+Use{collector}GC", "-Xmx64m"])
    recording = profiler.record("-q", "-a", "threading,io,heap", *command)
    assert (recording.done.stdout, recording.done.stderr) == ("[120, 120, 120]\n", "")

    waits = recording.rows("waits", "--function", "com.example.Signals.contend")
    assert sum(row["wait_ns"] for row in waits) >= 3 * 12 * 9 * MILLISECOND
    files = recording.rows("io", "--function", "com.example.Signals.save")
    assert [row["written_bytes"] for row in files if row["file"].endswith("/saved")] == [12345]
    assert not any(".dump" in row["file"] for row in recording.rows("io"))
    assert sum(row["allocations"] for row in recording.rows("heap")) > 1000


@KERNEL
def test_dumping_a_class_archive(profiler):
    """The JVM refuses that beside an -agentpath."""
    profiler.record("jar", "-J-XX:ArchiveClassesAtExit=classes.jsa", "--version")
    assert (profiler.folder / "classes.jsa").stat().st_size > 0


@KERNEL
def test_names_survive_a_kill(profiler, java):
    process = profiler.start(*java("Server"))
    pid = await_ready(process)
    wait_for_cpu(pid, 200 * MILLISECOND)
    assert not any(".dump" in str(fd.resolve()) for fd in Path(f"/proc/{pid}/fd").iterdir())
    os.kill(pid, signal.SIGKILL)
    recording = profiler.collect(process, 128 + signal.SIGKILL)
    assert recording.total_ns("com.example.Server.serve") >= 100 * MILLISECOND


@KERNEL
def test_missing_agent_is_told(profiler, java, new_folder):
    folder = shutil.copytree(profiler.dwell.parent, new_folder() / "dwell")
    (folder / "libdwell-jvmti.so").unlink()
    profiler.dwell = folder / "dwell"
    assert "Install a JDK" in profiler.record(*java("Split", 50)).warnings


def attach(profiler, command):
    """The JVM must go on in silence, and nothing of Dwell's may stay."""
    server = profiler.start_plain(*command)
    pid = await_ready(server)
    recording = profiler.record("-p", pid, "-d", "300ms")
    done = profiler.finish(server)
    assert done.stdout == done.stderr == ""
    assert not Path(f"/tmp/perf-{pid}.map").exists()
    assert not Path(f"/tmp/.attach_pid{pid}").exists()
    return recording


@KERNEL
def test_attach_asks_for_names(profiler, java):
    recording = attach(profiler, java("Server"))
    assert recording.share(SPIN) > 0.6
    assert "without lines" in recording.warnings and "-agentpath" in recording.warnings


@KERNEL
@pytest.mark.parametrize(
    "option, reason",
    [("-XX:+DisableAttachMechanism", "is turned off"), ("-XX:-UsePerfData", "no hsperfdata")],
)
def test_attach_does_not_signal_in_doubt(profiler, java, option, reason):
    assert reason in attach(profiler, java("Server", options=[option])).warnings


@KERNEL
def test_attach_to_a_jvm_that_has_the_agent(profiler, java):
    agent = f"-agentpath:{profiler.dwell.with_name('libdwell-jvmti.so')}={profiler.folder}"
    recording = attach(profiler, java("Server", options=["-XX:+PreserveFramePointer", agent]))
    assert recording.share("com.example.Server.serve") > 0.6 and recording.total_ns(MIX) > 0
    assert "Java" not in recording.warnings


@pytest.mark.skipif(not IS_ROOT, reason="only root can attach to another user's process")
@pytest.mark.modes("root-kernel")
def test_root_attaches_to_a_rootless_container(profiler, classes):
    """Its stacks all end in compiled code, so none shows that it is a JVM."""
    user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    namespaces = [*user, "unshare", "-rmpf", "--kill-child", "--mount-proc"]
    if run(*namespaces, "true", check=False).returncode != 0:
        pytest.skip("this machine denies user namespaces to ordinary users")
    script = 'cd "$0"; mount -t tmpfs tmpfs /tmp; cp -r com /tmp; cd /tmp; exec "$@"'
    command = ("java", "-Xbatch", "-XX:-TieredCompilation", "com.example.Endless")
    container = profiler.start_plain(*namespaces, "sh", "-c", script, classes, *command)
    assert await_ready(container) == 1
    pid = int(Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text())
    wait_for_cpu(pid, 200 * MILLISECOND)
    recording = profiler.record("-p", pid, "-d", "200ms")
    assert recording.share("com.example.Endless.main") > 0.6
    assert "without lines" in recording.warnings
    assert not {"perf-1.map", ".attach_pid1"} & set(os.listdir(f"/proc/{pid}/root/tmp"))
