"""The block of a routine's instructions, written and read from docs/result-format.md alone."""

import sqlite3
from collections import namedtuple
from contextlib import closing

import zstandard

from harness import ROOT
from made_results import varints, zigzag

FLOWS = "next branch jump call return stop".split()
WORKS = "none integer float".split()
WIDTHS = "none x87 scalar 128 256 512 scalable".split()
TRAITS = "loads stores stack fixed divides atomic prefetches repeats kernel pads moves".split()
TRAITS += ["sums", "multiplies", "narrows"]
FLAGS = 1 << 31
FIRST_VECTOR = 32

# `traits` has names with spaces between. `origin` counts from 1. Only reading fills in `address`.
Instruction = namedtuple(
    "Instruction",
    "text size flow work width traits target reads addresses_by writes step origin address",
    defaults=(4, "next", "none", "none", "", 0, 0, 0, 0, 0, 0, None),
)
# The numbers of an earlier origin or 0, of a function, and of a file or 0.
Origin = namedtuple("Origin", "parent function file line")
Routine = namedtuple("Routine", "module function address size optimised instructions origins")


def has_target(instruction):
    return instruction.flow in ("branch", "jump", "call")


def encode_form(one):
    kind = FLOWS.index(one.flow) + 8 * WORKS.index(one.work) + 32 * WIDTHS.index(one.width)
    traits = sum(1 << TRAITS.index(name) for name in one.traits.split())
    numbers = [one.size, kind, traits, one.writes, one.reads, one.addresses_by, zigzag(one.step)]
    return varints(numbers) + one.text.encode(errors="surrogateescape") + b"\0"


def plain_block(address, instructions, origins=()):
    """The block before it is compressed."""
    head = [len(origins)]
    head += [origin.parent and at - origin.parent for at, origin in enumerate(origins, 1)]
    for last, origin in zip([Origin(0, 0, 0, 0), *origins], origins):
        head += [zigzag(new - old) for old, new in zip(last[1:], origin[1:])]
    targets, places, origin = [], [], 0
    for one in instructions:
        if has_target(one):
            targets.append(one.target and 1 + zigzag(one.target - address))
        places.append(zigzag(one.origin - origin))
        address, origin = address + one.size, one.origin
    forms = b"".join(map(encode_form, instructions))
    return varints([*head, len(instructions)]) + forms + varints(targets + places)


class Cursor:
    def __init__(self, data):
        self.bytes = iter(data)

    def number(self):
        byte = next(self.bytes)
        return byte if byte < 0x80 else byte & 0x7F | self.number() << 7

    def signed(self):
        return unzigzag(self.number())

    def text(self):
        return bytes(iter(self.bytes.__next__, 0)).decode(errors="surrogateescape")


def unzigzag(number):
    return ~(number >> 1) if number & 1 else number >> 1


def decode_classes(flow, work, width, traits):
    names = " ".join(name for bit, name in enumerate(TRAITS) if traits >> bit & 1)
    return FLOWS[flow], WORKS[work], WIDTHS[width], names


def decode_form(cursor, address):
    size, kind, traits, writes, reads, addresses_by = (cursor.number() for _ in range(6))
    step, text = cursor.signed(), cursor.text()
    classes = decode_classes(kind % 8, kind // 8 % 4, kind // 32, traits)
    return Instruction(text, size, *classes, 0, reads, addresses_by, writes, step, 0, address)


def decode_block(address, block):
    """Returns the instructions and the origins."""
    cursor = Cursor(zstandard.decompress(block))
    origins, frame = [], (0, 0, 0)
    for at, distance in enumerate([cursor.number() for _ in range(cursor.number())], 1):
        frame = [last + cursor.signed() for last in frame]
        origins.append(Origin(distance and at - distance, *frame))
    forms = []
    for _ in range(cursor.number()):
        forms.append(decode_form(cursor, address))
        address += forms[-1].size
    distances = [cursor.number() if has_target(form) else 0 for form in forms]
    instructions, origin = [], 0
    for form, distance in zip(forms, distances):
        origin += cursor.signed()
        target = distance and form.address + unzigzag(distance - 1)
        text = form.text + hex(target) * (target > 0 and form.text.endswith(" "))
        instructions.append(form._replace(text=text, target=target, origin=origin))
    assert not list(cursor.bytes)
    return instructions, origins


def add_routine(path, function, address, instructions, origins=(), optimised=None):
    """Adds to the result at `path` a routine of the function with that id."""
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA synchronous = OFF")
        if not db.execute("SELECT 1 FROM sqlite_schema WHERE name = 'routines'").fetchone():
            db.executescript((ROOT / "src/store/code.sql").read_text())
        size = sum(one.size for one in instructions)
        block = zstandard.compress(plain_block(address, instructions, origins))
        db.execute(
            "INSERT INTO routines SELECT NULL, module, id, ?, ?, ?, ? FROM functions WHERE id = ?",
            (address, size, optimised, block, function),
        )


def read_routines(path):
    """The Routines of a result, with their module and function by name."""
    with closing(sqlite3.connect(path)) as db:
        rows = db.execute(
            "SELECT modules.name, functions.name, address, size, optimised, instructions"
            " FROM routines JOIN functions ON functions.id = function"
            " JOIN modules ON modules.id = routines.module"
        )
        return [Routine(*row[:5], *decode_block(row[2], row[5])) for row in rows]


def read_names(path):
    """The names of a result's functions, and the paths of its files, by id."""
    with closing(sqlite3.connect(path)) as db:
        functions = dict(db.execute("SELECT id, name FROM functions"))
        return functions, {0: ""} | dict(db.execute("SELECT id, path FROM files"))
