"""Machine code to instructions: against tables of known ones, and against objdump."""

import random
import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import BUILD, FIXTURES, run
from made_code import FIRST_VECTOR, FLAGS, Instruction, decode_classes
from processors import x86_64_only


@dataclass(frozen=True)
class Processor:
    name: str
    prefix: str  # of its GNU tools
    lister: str
    comment: str
    registers: tuple  # by their bit in a set
    kept_by_calls: str

    def tool(self, name, *arguments):
        return run(self.prefix + name, *arguments).stdout

    def list(self, binary, addresses):
        """The instructions of the routine at each address."""
        lister = BUILD / "tests/unit/symbols" / self.lister
        output = run(lister, binary, input="".join(f"{at:x}\n" for at in addresses)).stdout
        return [list(map(parse, part.splitlines())) for part in output.split("\n\n")[:-1]]

    def assemble(self, source, folder):
        """The instructions of each of its functions, by name."""
        (folder / "code.s").write_text(source)
        binary = folder / "code.so"
        self.tool("gcc", "-shared", "-nostdlib", folder / "code.s", "-lc", "-o", binary)
        found = re.findall(r"^(\w+) \w+ [tT] (\S+)$", self.tool("nm", "-S", binary), re.M)
        listings = self.list(binary, [int(address, 16) for address, _ in found])
        return {name: listing for (_, name), listing in zip(found, listings)}

    def set_of(self, names):
        if names == ["clobbered"]:
            return 2**64 - 1 - self.set_of(self.kept_by_calls.split())
        bits = {name: 1 << at for at, name in enumerate(self.registers)} | {"flags": FLAGS}
        bits |= {f"v{number}": 1 << FIRST_VECTOR + number for number in range(32)}
        return sum(bits[name.strip("[]")] for name in names)

    @property
    def source(self):
        return (FIXTURES / "code" / f"{self.name}.s").read_text()


def numbered(prefix, numbers):
    return tuple(f"{prefix}{number}" for number in numbers)


X86_REGISTERS = (*"rax rcx rdx rbx rsp rbp rsi rdi".split(), *numbered("r", range(8, 16)))
X86_REGISTERS += (*numbered("k", range(8)), "st")
X86 = Processor("x86", "", "list_code", "#", X86_REGISTERS, "rbx rsp rbp r12 r13 r14 r15")
AARCH64 = Processor(
    *("aarch64", "aarch64-linux-gnu-", "list_aarch64_code", "//", numbered("x", range(31))),
    " ".join(numbered("x", range(19, 30)) + numbered("v", range(8, 16))),
)
on_x86 = x86_64_only("the x86 lister and assembler are the native ones")
both = pytest.mark.parametrize(
    "processor", [pytest.param(X86, marks=on_x86), AARCH64], ids=lambda one: one.name
)

# What an assembler needs to hear, for the operands that Dwell spells more simply.
FOR_THE_ASSEMBLER = {
    X86: {"[counter": "[rip+counter", "[table": "[rip+table", "[stdout@got": "[rip+stdout@GOTPCREL"}
    | {"st0, st1": "st, st(1)", "fxch st1": "fxch st(1)", "nop [": "nop dword ptr ["},
    AARCH64: {"@plt": ""},
}


def parse(line):
    text, numbers = line.split("\t")
    size, flow, work, width, traits, *rest, address = map(int, numbers.split())
    return Instruction(text, size, *decode_classes(flow, work, width, traits), *rest, 0, address)


def assemble_fixture(processor, folder):
    source = processor.source
    for simple, full in FOR_THE_ASSEMBLER[processor].items():
        source = source.replace(simple, full)
    return processor.assemble(source, folder)


def texts(listing):
    return [one.text for one in listing]


@both
def test_known_instructions_are_spelt_and_classed(processor, tmp_path):
    table = processor.source.partition("routine classes\n")[2].partition("end classes")[0]
    listing = assemble_fixture(processor, tmp_path)["classes"]
    wrong = []
    for line, found in zip(table.splitlines(), listing, strict=True):
        text, _, comment = line.rpartition(f" {processor.comment} ")
        words, registers, *step = comment.rstrip("~").split("|")
        reads, writes = map(str.split, registers.split(">"))
        by = [name for name in reads if name.startswith("[")]
        expected = (found.text if comment.endswith("~") else text.strip(), words.split())
        expected += (*map(processor.set_of, (reads, by, writes)), int(*step))
        classes = [found.flow, found.work, found.width, *found.traits.split()]
        actual = (found.text, [word for word in classes if word not in ("next", "none")])
        actual += (found.reads, found.addresses_by, found.writes, found.step)
        if actual != expected:
            wrong.append(f"{actual} is not\n{expected}")
    assert not wrong, "\n".join(wrong)


@on_x86
def test_x86_data_does_not_put_the_listing_out_of_step(tmp_path):
    routines = assemble_fixture(X86, tmp_path)
    listing = routines["with_data"]
    assert texts(listing[1:7]) == [".byte 0x06", ".byte 0x48", ".byte 0xb8"] + [
        *("inc eax", "inc ecx", "ret")
    ]
    assert texts(listing[7:]) == [f"jmp {listing[4].address:#x}", ".byte 0x0f"]
    assert {one.flow for one in listing if one.text.startswith(".byte")} == {"stop"}
    assert routines["without_frame_pointer"][-1].traits == "loads moves"


def test_aarch64_variables_are_named_and_literals_are_data(tmp_path):
    listing = assemble_fixture(AARCH64, tmp_path)["with_data"]
    names = [one.text.partition(" // ")[2] for one in listing[:4]]
    assert names == ["", "table+0x8", "table", ""]
    assert ["fixed" in listing[at].traits for at in (1, 3, 4)] == [True, False, True]
    assert texts(listing[6:8]) == [".word 0x94000001", ".word 0xd65f03c0"]
    assert [(one.flow, one.size) for one in listing[6:]] == [("stop", 4)] * 3 + [("stop", 1)]


@both
def test_any_bytes_are_listed_without_gaps(processor, tmp_path):
    noise = random.Random(1).randbytes(100_001)
    source = f".type noise, %function\nnoise: .byte {','.join(map(str, noise))}\n"
    listing = processor.assemble(source + ".size noise, . - noise\n", tmp_path)["noise"]
    ends = [one.address + one.size for one in listing]
    assert [one.address for one in listing[1:]] == ends[:-1]
    assert ends[-1] - listing[0].address == len(noise)
    assert all(one.text and one.addresses_by & ~one.reads == 0 for one in listing)


def beside_objdump(processor, library):
    """Pairs of an instruction and objdump's text, for a part of the library's unwind entries."""
    path = Path(processor.tool("gcc", f"-print-file-name={library}").strip())
    entries = re.findall(r"pc=(\w+)\.\.", processor.tool("readelf", "-wf", "-wN", path))
    starts = sorted(int(start, 16) for start in entries)[len(entries) // 2 :][:400]
    listed = [one for listing in processor.list(path, starts) for one in listing]
    span = (f"--start-address={starts[0]}", f"--stop-address={listed[-1].address + 1}")
    dump = processor.tool("objdump", "-dz", "--no-show-raw-insn", *span, path)
    known = {int(at, 16): text for at, text in re.findall(r"^ +(\w+):\t(.*)", dump, re.M)}
    assert len(listed) > 10_000
    return [(one, known.get(one.address)) for one in listed[:-1]]


@both
def test_boundaries_and_targets_agree_with_objdump(processor):
    for one, text in beside_objdump(processor, "libc.so.6"):
        assert text and one.flow != "stop" or re.match("hlt|ud2|brk", text or ""), one
        target = re.match(r"(?:j\w+|call|b|bl|b\.\w+|[ct]bn?z)\s+(?:.*, )?([0-9a-f]+) <(.*)>", text)
        assert one.target == (int(target[1], 16) if target else 0), (one, text)
        if target and target[2].endswith("@plt") and "*ABS*" not in target[2]:
            assert one.text.endswith(target[2])


def test_aarch64_registers_are_those_that_objdump_names():
    for one, text in beside_objdump(AARCH64, "libm.so.6"):
        if one.flow in ("call", "return"):
            continue
        operands = re.sub(r"\w+ <.*|//.*", "", text.partition("\t")[2])
        named = re.findall(r"\b([xwvqdshb])(\d+)\b", operands)
        names = {("x" if kind in "xw" else "v") + number for kind, number in named}
        assert (one.reads | one.writes) & ~FLAGS == AARCH64.set_of(names), (one, text)
        assert one.work == "float" or not text.startswith("f"), (one, text)
