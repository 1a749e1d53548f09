"""Go: names and lines from its own table, and stacks across those that its runtime keeps."""

import functools
import random
import re

import pytest
from harness import FIXTURES, MILLISECOND, conda_folder, report, run, run_go
from processors import x86_64_only
from test_symbols_support import ask, resolve, status

pytestmark = pytest.mark.modes("kernel", "denied")
crosses_stacks = x86_64_only("elsewhere a walk stays on one stack")
each_release = pytest.mark.parametrize("release", ["1.19", "1.26"])
MAIN = ("runtime.goexit", "runtime.main", "main.main")
LIBRARY = "example.com/split/lib.v2"


@pytest.fixture(scope="session")
def go(new_folder):
    """The newer release builds everything as PIE, so that it compiles its runtime only once."""

    @functools.cache
    def build(release, name, link_flags="-s -w"):
        binary = new_folder() / name
        tool, mode = ("go", "exe") if release == "1.19" else (conda_folder("go") / "bin/go", "pie")
        flags = (f"-buildmode={mode}", "-buildvcs=false", f"-ldflags={link_flags}")
        folder = FIXTURES / "go" / name
        run_go("build", *flags, "-o", binary, tool=tool, cwd=folder, CC="gcc", CGO_ENABLED="1")
        return binary

    return build


def line_of(text, name="main.go"):
    lines = (FIXTURES / "go" / "split" / name).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def code_addresses(binary, count):
    start, size = re.search(
        r"\.text +\w+ +(\w+) \w+ (\w+)", run("readelf", "-SW", binary).stdout
    ).groups()
    return random.Random(0).sample(range(int(start, 16), int(start, 16) + int(size, 16)), count)


def leave_out_handlers(recording):
    """A few of their stacks are cut short, rightly, above the function that they interrupted."""
    for stack in [stack for stack in recording.stacks if "runtime.sigtramp" in stack]:
        del recording.stacks[stack]


@each_release
def test_stripped_program(profiler, go, release):
    recording = profiler.record_unnoticed(go(release, "split"))
    recording.assert_split("main.heavy", "main.light")
    leave_out_handlers(recording)
    heavy = (*MAIN, "main.measure", "main.heavy")
    recording.assert_called_through(*heavy, f"{LIBRARY}.(*Summer[...]).Add", f"{LIBRARY}.mix[...]")
    recording.assert_called_through("main.main.func1", "main.measure", "main.light", "main.step")
    lines = {(row["function"], row["line"]) for row in recording.rows("lines")}
    assert (f"{LIBRARY}.mix[...]", line_of("a*a*a", "lib.v2/lib.go")) in lines
    assert "rebuild" not in recording.warnings


@crosses_stacks
@each_release
def test_the_runtime_works_under_its_callers(profiler, go, release):
    profiler.environment["RUNTIME"] = "1"
    recording = profiler.record(go(release, "split"))
    recording.assert_sampled("main.readClock")
    assert recording.summary["complete_stacks"] >= 0.95
    assert recording.total_ns("clock_gettime") > 20 * MILLISECOND
    whole = [stack for stack in recording.stacks if stack[0] != "[truncated]"]
    marking = ("runtime.gcBgMarkWorker", "runtime.systemstack", "runtime.gcBgMarkWorker.func2")
    assert any(";".join(marking) in ";".join(stack) for stack in whole)
    roots = {"goexit", "mcall", "morestack", "mstart", "rt0_go", "clone"}
    for stack in whole:
        assert "runtime.systemstack" not in stack or stack[0].removeprefix("runtime.") in roots


@crosses_stacks
@each_release
@pytest.mark.modes("denied")
def test_calls_to_c_and_back(profiler, go, release):
    recording = profiler.record_unnoticed("env", go(release, "cgo", ""))
    recording.assert_split("heavy", "main.light")
    assert recording.summary["sampler"] == "ptrace"
    assert {path[:4] for path in recording.paths_to("heavy")} == {(*MAIN, "main._Cfunc_heavy")}
    for path in recording.paths_to("main.light"):
        assert path[:3] == MAIN and path.index("runtime.asmcgocall") < path.index("call_back")


@crosses_stacks
@pytest.mark.modes("kernel")
def test_a_copied_stack_ends_honestly_in_c(profiler, go):
    recording = profiler.record(go("1.19", "cgo", ""))
    recording.assert_sampled()
    leave_out_handlers(recording)
    assert {path[:3] for path in recording.paths_to("main.light")} == {MAIN}
    roots = {path[:2] for path in recording.paths_to("heavy")}
    assert roots <= {MAIN[:2], ("[truncated]", "runtime.asmcgocall")}
    assert roots == {MAIN[:2]} or "--sampler ptrace" in recording.warnings


def test_what_cannot_be_recorded_says_so(profiler, go):
    recording = profiler.record("-a", "heap,calls,threading,io", go("1.19", "split"))
    assert recording.total_ns("main.heavy") > 0
    assert "Go's own heap was not recorded" in recording.warnings
    for view in ("heap", "calls", "locks", "io"):
        document = report(recording.path, view)
        assert document["rows"] == [] and "not recorded" in "\n".join(document["warnings"]), view


def test_lines_agree_with_gos_own_tool(go):
    binary = go("1.19", "split")
    addresses = code_addresses(binary, 3000)
    request = "".join(f"{address:#x}\n" for address in addresses)
    answers = run("go", "tool", "addr2line", binary, input=request).stdout.splitlines()
    compared = 0
    for frames, name, place in zip(resolve(binary, addresses), answers[::2], answers[1::2]):
        if place.startswith("/") and not place.endswith(":-1"):
            assert (frames[0].function, f"{frames[-1].file}:{frames[-1].line}") == (
                name.replace("%2e", "."),
                place,
            )
            compared += 1
    assert compared > 2000


@each_release
def test_names_are_the_same_after_strip(go, release, tmp_path):
    binary = go(release, "cgo", "")
    run("strip", "-o", tmp_path / "stripped", binary)
    addresses = code_addresses(binary, 1000)
    pairs = zip(resolve(binary, addresses), resolve(tmp_path / "stripped", addresses))
    in_go = [(full, bare) for full, bare in pairs if full and full[-1].file.endswith(".go")]
    assert len(in_go) > 800 and all(full == bare for full, bare in in_go)
    assert any(len(bare) > 2 for _, bare in in_go)


def test_an_old_or_damaged_table(go, tmp_path):
    copy = tmp_path / "copy"
    content = go("1.19", "split").read_bytes()
    table = content.index(b"\xf0\xff\xff\xff\x00\x00")
    for first, problem in ((b"\xfa", "older than 1.18"), (b"\x01", "damaged")):
        copy.write_bytes(content[:table] + first + content[table + 1 :])
        assert problem in status(copy).problem

    chance, damaged = random.Random(0), bytearray(content)
    for _ in range(20000):
        damaged[
            chance.randrange(table + 72, min(table + 300_000, len(content) - 20_000))
        ] = chance.randrange(256)
    copy.write_bytes(damaged)
    answers = ask(copy, (f"{address:x}" for address in code_addresses(copy, 2000)))
    assert sum(map(bool, answers)) > 100
