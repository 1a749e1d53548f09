"""What the tests of src/symbols share: building fixtures, and questioning the driver."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from typing import NamedTuple

from harness import BUILD, FIXTURES, run

SYMBOLIZE = BUILD / "tests" / "unit" / "symbols" / "symbolize"
SOURCES = FIXTURES / "symbols"
C_PROGRAM = ("first.c", "second.c")
CXX_PROGRAM = ("shapes.cc", "shapes_elsewhere.cc")
OFFLINE = {name: value for name, value in os.environ.items() if not name.startswith("DEBUGINFOD")}


class Frame(NamedTuple):
    function: str
    signature: str
    function_file: str
    function_line: int
    file: str
    line: int

    @property
    def identity(self):
        return self[:4]


class Status(NamedTuple):
    source: str
    debug_path: str
    problem: str
    remedy: str


def build(output, compiler, *arguments):
    """Compiles from the fixtures' folder, so that sources have relative names."""
    output.parent.mkdir(parents=True, exist_ok=True)
    run(*compiler.split(), *arguments, "-o", output, cwd=SOURCES)
    return output


def ask(binary, requests, *options, **environment):
    text = "".join(f"{request}\n" for request in requests)
    done = run(SYMBOLIZE, *options, binary, input=text, env=OFFLINE | environment)
    assert done.stderr == ""
    return [line.split("\t") if line else [] for line in done.stdout.split("\n")[:-1]]


@contextmanager
def conversation(binary, *options):
    """Gives a function that asks one running driver, so that files can change in between."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([SYMBOLIZE, *options, binary], text=True, env=OFFLINE, **pipes) as driver:

        def converse(request):
            print(request, file=driver.stdin, flush=True)
            return driver.stdout.readline().rstrip("\n").split("\t")

        converse.process = driver
        converse("image")
        yield converse


def to_frames(fields):
    groups = zip(*[iter(fields)] * len(Frame._fields))
    return [Frame(a, b, c, int(d), e, int(f)) for a, b, c, d, e, f in groups]


def resolve(binary, addresses, *options, **environment):
    answers = ask(binary, (f"{address:x}" for address in addresses), *options, **environment)
    return [to_frames(answer) for answer in answers]


def names_at(binary, addresses, *options):
    """The function that holds each address, or None."""
    return [
        frames[0].function if frames else None for frames in resolve(binary, addresses, *options)
    ]


def status(binary, *options, **environment):
    return Status(*ask(binary, ["status"], *options, **environment)[0])


def symbols_of(binary, *options):
    """The address and size of each symbol of code."""
    lines = run("nm", "--defined-only", "--format=posix", *options, binary).stdout.splitlines()
    rows = ((line.split() + ["0"])[:4] for line in lines)
    return {name: (int(at, 16), int(size, 16)) for name, kind, at, size in rows if kind in "tTwW"}


def instructions(binary, within=""):
    """The address of every instruction of the sized functions whose symbols match `within`."""
    listing = run("nm", "--defined-only", "--print-size", binary).stdout
    functions = re.findall(r"^(\w+) (\w+) [tTwW] (.*)", listing, re.MULTILINE)
    covered = set()
    for start, size, name in functions:
        if re.search(within, name):
            covered.update(range(int(start, 16), int(start, 16) + int(size, 16)))
    code = run("objdump", "-d", "-j", ".text", "--no-show-raw-insn", binary).stdout
    addresses = (int(address, 16) for address in re.findall(r"^ *(\w+):\t", code, re.MULTILINE))
    return [address for address in addresses if address in covered]


def all_frames(binary, *options, within=""):
    return [f for frames in resolve(binary, instructions(binary, within), *options) for f in frames]


def identities(frames, function):
    return {frame.identity for frame in frames if frame.function == function}


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]


def line_of(source, text):
    lines = (SOURCES / source).read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if text in line)
    return number


def ask_llvm(binary, addresses):
    """For each address, (name, file, line) of its frames, outermost first."""
    command = ("llvm-symbolizer", "--output-style=JSON", "--functions=short", f"--obj={binary}")
    text = "".join(f"{address:#x}\n" for address in addresses)
    answers = map(json.loads, run(*command, input=text, env=OFFLINE).stdout.splitlines())
    return [
        [
            (
                frame["FunctionName"],
                frame["FileName"] and os.path.normpath(frame["FileName"]),
                frame["Line"],
            )
            for frame in reversed(answer["Symbol"])
        ]
        for answer in answers
    ]


def last_part(name):
    """Without scopes, or the template arguments that each tool spells in its own way."""
    name = re.sub(r"(?<=operator)(<<|<(?!\w)|>>|>)|->", lambda m: m[0].encode().hex(), name)
    count = 1
    while count:
        name, count = re.subn(r"<[^<>]*>|{{vtable.shim}}", "", name)
    part = name.strip().split("::")[-1]
    return "closure" if re.match(r"{+(lambda|closure)|operator\(\)", part) else part


def assert_agrees_with_llvm(binary, within=""):
    addresses = instructions(binary, within)
    compared = 0
    for address, ours, theirs in zip(
        addresses, resolve(binary, addresses), ask_llvm(binary, addresses), strict=True
    ):
        if not theirs[0][0]:
            continue
        compared += 1
        context = f"at {address:#x}: {ours} against {theirs}"
        assert [(f.file, f.line) for f in ours] == [frame[1:] for frame in theirs], context
        for frame, (name, _, _) in zip(ours, theirs):
            assert last_part(frame.function) == last_part(name), context
    assert compared >= 30
