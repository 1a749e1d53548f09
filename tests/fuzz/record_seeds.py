"""Seeds for the targets that take a running program's records. Offsets are those of src/wire."""

import struct

from made_perf import USER_PART, padded, words

from fuzz.code_seeds import STACK
from fuzz.packing import ints, parts

MS = 10**6
LOOK = b"\1"


def send(kind, body=b"", ms=1, tid=1, pid=1):
    times = words(0, ms * MS, ms * MS // 2)
    return b"\0" + ints(0, kind) + times + ints(0, pid, tid, 0) + b"made".ljust(16, b"\0") + body


def write(window, data, offset=0):
    return bytes([2 + window]) + ints(offset) + data


def frames(binary, *names):
    return words(*(1 << 63 | 1 << 40 | binary.at[name] for name in names))


def start(binary):
    """A process and its module, which the caller is to enter in the table of modules."""
    module = words(1, 0, 0) + bytes(48) + padded(binary.path)
    return [send(2, words(0, 0, MS, 0, 0, 3) + bytes(120)), send(9, module)]


def agent_rings(binary):
    stack, lock = frames(binary, "inner", "outer"), words(0x5000, 0, 0)
    common = [
        *start(binary),
        write(2, words(1)),
        send(8, ints(0, 1) + stack + words(0x7000), 2),
        send(16, words(1 << 63) + padded("/data"), 3),
        send(17, words(1 << 63, 1, 100, 0, 0, 0, 50, 0) + stack, 4),
        send(4, words(0, 1), 5, tid=2),
    ]
    yield "lock", parts(
        *common,
        send(11, lock + words(6 * MS) + ints(0, 1, 0, 0) + stack, 6, tid=2),
        send(13, words(0x5000, 0) + stack, 7),
        LOOK,
        send(12, words(8 * MS, 0, 0, 0), 8, tid=2),
        send(5, words(10, 0), 9, tid=2),
        send(3, words(10, 0, 9 * MS) + bytes(144), 10),
    )
    yield "region", parts(
        *common,
        send(11, lock + words(6 * MS) + ints(10, 0, 0, 64) + b"name".ljust(64, b"\0"), 6, tid=2),
        send(14, lock + words(5 * MS, 2), 7),
        send(15, words(2, 1000) + bytes(336), 8),
        send(1, words(0, 1, 0) + ints(1, 0) + bytes(136), 9, tid=3, pid=3),
        send(10, words(1) + padded("/static"), 10),
        write(1, ints(8, 0), 3000),
    )


def calls(binary):
    loaded = ints(1, 1, 0, 0) + words(0, 0)
    span = words(100, 200) + ints(1, 0) + words(~(100 + 3 * 200 + (1 << 32)) % 2**64)
    yield "counted", parts(
        *start(binary),
        write(1, words(1)),
        send(0x100, ints(1, 1)),
        send(0x101, loaded),
        LOOK,
        send(0x102, loaded),
        send(0x202, words(1)),
        write(3, ints(1)),
        write(4, words(0, 0, 5) + frames(binary, "outer")),
        write(5, ints(1, 1) + words(1), 192),
        write(6, span),
        write(7, words(2, 0, 150, 2**64 - 51, 100, 0, 1) + span + words(0, 1, 1)),
        LOOK,
    )


def heaps(binary):
    def chunk(number, content, count=0):
        return write(1 + number, ints(1024 * (number - 1), content, 2048, count))

    nodes = frames(binary, "outer") + ints(1, 0) + frames(binary, "inner") + ints(3076, 0)
    yield "book", parts(
        *start(binary),
        write(1, words(1)),
        send(0x300, ints(1024, 0) + frames(binary, "inner") + words(0)),
        write(2, words(64, 0, 1), 64),
        write(2, words(0, 64, 0, 0, 0, 0) + ints(4096), 192),
        chunk(2, 1),
        write(3, words(32, 0, 0, 1 << 16, 64), 64),
        chunk(3, 2, 2),
        write(4, nodes, 64),
        chunk(4, 3, 2),
        write(5, ints(3077, 0) + words(1 << 16, 64, 0, 1 << 16, 64, 0, 0) + ints(4100, 2), 64),
        LOOK,
    )


def ranks(binary):
    step = words(10, 20, 10, 1, 8, 0) + ints(1, 0, 1, 1) + struct.pack("<HH4B", 1, 1, 1, 1, 1, 0)
    yield "book", parts(
        *start(binary),
        send(0x400, ints(0, 1) + words(1)),
        send(0x401, b"topic".ljust(64, b"\0") + padded("message")),
        write(1, words(7) + ints(0, 4) + b"\0Open MPI", 16),
        write(1, words(5, 0, 0, 0, 0, 0) + ints(4, 2, 1, 2, 1), 104),
        write(1, words(20, 1, 1, 1, 1, 8), 192),
        write(2, words(1, 30) + ints(1, 3, 1, 0) + words(2)),
        write(3, step),
        write(4, words(1, 10, 10, 8, 0, 1, 0) + ints(3, 1) + b"MPI_Send", 960),
        write(4, words(1, 8), 960 + 128),
        write(5, words(0x7000, 1), 48),
        write(6, words(1, 1, 8)),
        write(7, words(9) + ints(0, 4, 0, 1), 24),
        write(8, ints(1, 3)),
        LOOK,
    )


def regions(binary):
    def tally(cell, parent, kind, following):
        head = struct.pack("<IHH", parent, kind, 1) + words(10, 10, 2, 100, 40, 60, 0, 0, 0)
        return write(3, head + ints(0, following, 4), 512 * (cell - 1))

    yield "tallies", parts(
        *start(binary),
        write(1, ints(1, 4) + words(0, 0) + b"\2", 64),
        write(2, ints(2, 0) + words(50, 1, 2, 0) + ints(1, 1) + words(0, 5) + ints(1, 3, 3, 1)),
        tally(1, 0, 0, 2),
        write(3, b"outer", 256),
        tally(2, 1, 1, 3),
        tally(3, 1, 3, 0),
        write(3, words(0, 2), 1536),
        write(4, words(10, 50) + ints(1, 0)),
        write(5, words(10, 50) + ints(2, 1) + words(0, 60) + ints(0, 6)),
        write(6, words(1)),
        send(8, ints(0, 1) + words(0x7000), 2),
        LOOK,
    )


def sampled_stack(binary):
    """Registers in the kernel's order, and a copy of the stack."""
    registers = [0] * 6 + [STACK + 8, STACK, binary.at["inner"] - 1] + [0] * 8
    return words(2, *registers, 32, binary.at["outer"] + 8, STACK + 24, 0, 0, 32)


def perf_rings(binary):
    def record(kind, body=b"", misc=2, tid=1, pid=1):
        return struct.pack("<BBHBBH", kind, 0, misc, pid, tid, 1000) + body

    mapping = ints(1, 1) + words(binary.code_address, 4096, binary.code_offset)
    mapping += struct.pack("<I20sII", 20, binary.build_id, 5, 2) + padded(binary.path)
    anonymous = ints(1, 1) + words(0x10000, 4096, 0, 0, 0, 0, 0) + padded("//anon")
    begun = [
        record(3, ints(1, 1) + padded("made"), 1 << 13),
        record(10, mapping, 1 << 14),
        record(10, anonymous),
    ]
    rest = [
        record(7, ints(1, 1, 2, 1)),
        record(7, ints(3, 1, 3, 1)),
        record(14, misc=3 << 13),
        record(14, tid=2),
        record(2, words(1, 5)),
        record(5),
        record(4, tid=2),
    ]
    yield "plain", parts(b"", *begun, record(9, sampled_stack(binary)), *rest)
    chain = words(2, USER_PART, binary.at["inner"])
    yield "chains", parts(b"1", *begun, record(9, chain + sampled_stack(binary)), *rest)
