"""Made results with machine code, written in a small assembly language."""

import re
import sqlite3
from contextlib import closing

from made_code import FIRST_VECTOR, FLAGS, Instruction, Origin, add_routine
from made_counters import Counting

SIZE = 4
CALLING = 1000  # added to the line of a caller's location, to keep it apart from a leaf's
# The flow, work, width and traits of each mnemonic.
MNEMONICS = {
    "mov": "next none none moves",
    "add": "next integer none sums",
    "xor": "next integer none",
    "imul": "next integer none multiplies",
    "div": "next integer none divides",
    "cmp": "next integer none",
    "xadd": "next integer none atomic stores",
    "addsd": "next float scalar",
    "addpd": "next float 128",
    "vaddpd": "next float 256",
    "movapd": "next float 128 moves",
    "comisd": "next float scalar",
    "movzx": "next none none moves narrows",
    "fadd": "next float x87",
    "movs": "next none none repeats loads stores",
    "syscall": "next none none kernel",
    "nop": "next none none pads",
    "jz": "branch none none",
    "jmp": "jump none none",
    "call": "call none none",
    "ret": "return none none",
}


def registers(text):
    found = re.findall(r"\b([rv])(\d+)\b", text)
    return sum({1 << int(number) + FIRST_VECTOR * (kind == "v") for kind, number in found})


def assemble(text, labels):
    """Registers are r0, v0 and so on; r4 is the stack pointer. The first operand is written."""
    mnemonic, _, operands = text.partition(" ")
    flow, work, width, *traits = MNEMONICS[mnemonic].split()
    first, _, rest = operands.partition(", ")
    address = "".join(re.findall(r"\[.*\]", operands))
    traits += ["stores" if "[" in first and mnemonic == "mov" else "loads"] * bool(address)
    traits += ["stack"] * ("r4" in address)
    compares = mnemonic in ("cmp", "comisd")
    written = 0 if "[" in first or compares or flow != "next" else registers(first)
    reads = registers(rest if mnemonic.startswith("mov") else operands) | FLAGS * (flow == "branch")
    step = int(rest) if mnemonic == "add" and rest.isdigit() else 0
    sets = (reads, registers(address), written | FLAGS * (work == "integer" or compares))
    traits = " ".join(set(traits))
    return Instruction(text, SIZE, flow, work, width, traits, labels.get(operands, 0), *sets, step)


class Coding(Counting):
    """Instruction N of a routine, counting from 1, is on line N."""

    def __init__(self, **facts):
        super().__init__(**{"analyses": "hotspots", "vector_bits": 256} | facts)
        self.routines, self.addresses = [], {}
        self.source = "".join(f"    statement({line});\n" for line in range(1, 200))

    def routine(self, name, code, optimised=1):
        """`code` is instructions between semicolons. One may begin with "label:". It may end with
        "*N" for the samples that land on it, and then "|inlined" for the function that it is of."""
        base = 0x100000 * (len(self.routines) + 1)
        pattern = r"\s*(?:(\w+): )?(.*?)(?: \*(\d+))?(?: \|(\w+))?\s*"
        parsed = [re.fullmatch(pattern, text).groups() for text in code.split(";")]
        labels = {label: base + SIZE * at for at, (label, *_) in enumerate(parsed)}
        function, instructions, origins = self.frame(name)[1], [], []
        for line, (_, text, samples, inlined) in enumerate(parsed, 1):
            origins.append(Origin(0, function, 1, line))
            if inlined:
                origins.append(Origin(len(origins), self.frame(inlined)[1], 1, 100 + line))
            instructions.append(assemble(text, labels)._replace(origin=len(origins)))
            if samples:
                place = f"{name}@{line}" + (f"|{inlined}@{100 + line}" if inlined else "")
                self.addresses[self.location(place)] = base + SIZE * (line - 1)
                self.add(place, int(samples))
        self.routines.append((function, base, instructions, origins, optimised))
        return self

    def at(self, name, line, calling=False):
        """A location at that instruction of the last routine, or within it."""
        place = f"{name}@{line + CALLING * calling}"
        self.addresses[self.location(place)] = self.routines[-1][1] + SIZE * (line - 1) + calling
        return place

    def write(self, path):
        super().write(path)
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            moves = [(address, id) for id, address in self.addresses.items()]
            db.executemany("UPDATE locations SET address = ? WHERE id = ?", moves)
        for routine in self.routines:
            add_routine(path, *routine)
        return path
