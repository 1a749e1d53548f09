"""Writes perf.data files, for what this machine cannot record or a test must not."""

import os
import struct
from dataclasses import dataclass

import zstandard
from harness import run

IP, TID, TIME, READ, CHAIN, ID, PERIOD = (1 << bit for bit in (0, 1, 2, 4, 5, 6, 8))
BRANCHES, REGISTERS, STACK = 1 << 11, 1 << 12, 1 << 13
PLAIN = IP | TID | TIME | ID | PERIOD | CHAIN
KERNEL, USER, GUEST = 1, 2, 5
KERNEL_PART, USER_PART = 2**64 - 128, 2**64 - 512
PID = 4242
START_NS = 10**12


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(name):
    data = os.fsencode(name) + b"\0"
    return data + bytes(-len(data) % 8)


def text(value):
    return struct.pack("<I", len(padded(value))) + padded(value)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


ROUND = record(68)
WHOLE_SYSTEM = record(73, words(1, 2**64 - 1, 0, 0))


@dataclass(frozen=True)
class Event:
    kind: int
    config: int
    fields: int = PLAIN
    period: int = 1000
    read_format: int = 0
    branch_kinds: int = 0
    registers: int = 0

    def attr(self):
        sample_id_all = 1 << 18
        start = struct.pack("<II", self.kind, 128)
        start += words(self.config, self.period, self.fields, self.read_format, sample_id_all)
        return (start + words(0, 0, 0, self.branch_kinds, self.registers)).ljust(128, b"\0")


CLOCK, CYCLES, INSTRUCTIONS = Event(1, 0), Event(0, 0), Event(0, 1)


class Binary:
    """A program that was linked at fixed addresses."""

    def __init__(self, path):
        self.path = path
        symbols = (line.split() for line in run("nm", path).stdout.splitlines())
        self.at = {s[2]: int(s[0], 16) + 1 for s in symbols if len(s) == 3}
        notes = run("readelf", "-nlW", path).stdout
        code = next(line.split() for line in notes.splitlines() if " R E " in line)
        self.code_offset, self.code_address = int(code[1], 16), int(code[2], 16)
        self.build_id = bytes.fromhex(notes.split("Build ID: ")[1].split()[0])


class PerfData:
    """Times are in nanoseconds from the start. An event's id is its place in the list, from 1."""

    def __init__(self, binary, *events):
        self.binary = binary
        self.events = events or (CLOCK,)
        self.features = {6: text(os.uname().machine)}
        self.records = []
        self.exec(0)

    def add(self, kind, body, time, misc=USER, pid=PID):
        stamp = struct.pack("<ii", pid, pid) + words(START_NS + time, 1)
        self.records.append(record(kind, body + stamp, misc))

    def exec(self, time, name="made", pid=PID):
        self.add(3, struct.pack("<ii", pid, pid) + padded(name), time, USER | 1 << 13, pid)
        file = self.binary
        self.map(time, file.path, file.code_address, 0x10000, file.build_id, file.code_offset, pid)

    def map(self, time, path, address, size, build_id=b"", offset=0, pid=PID, mode=USER):
        body = struct.pack("<ii", pid, pid) + words(address, size, offset)
        body += struct.pack("<I20sII", len(build_id), build_id, 5, 2) + padded(path)
        self.add(10, body, time, mode | bool(build_id) << 14, pid)

    def task(self, kind, time, pid, parent):
        self.add(kind, struct.pack("<4iQ", pid, parent, pid, parent, 0), time, pid=pid)

    def sample(self, time, *stack, period=1000, event=1, pid=PID, mode=USER, **parts):
        """The stack is names or addresses, innermost first. `read` and `rest` go in as they are."""
        user = [self.binary.at.get(frame, frame) for frame in stack]
        kernel = parts.get("kernel", [])
        chain = [KERNEL_PART] * bool(kernel) + kernel + [USER_PART] * bool(user) + user
        body = words((kernel + user)[0]) + struct.pack("<ii", pid, pid)
        body += words(START_NS + time, event, period) + parts.get("read", b"")
        body += words(len(chain), *chain) + parts.get("rest", b"")
        self.records.append(record(9, body, KERNEL if kernel else mode))

    def compress(self, kind, piece):
        """One zstd stream, cut into pieces wherever they end."""
        packed = zstandard.compress(b"".join(self.records))
        pieces = [packed[i : i + piece] for i in range(0, len(packed), piece)]
        if kind == 83:
            pieces = [words(len(data)) + data + bytes(-len(data) % 8) for data in pieces]
        self.records = [record(kind, data) for data in pieces]

    def as_file(self):
        count, data = len(self.events), b"".join(self.records)
        ids = words(*range(1, count + 1))
        attrs = b"".join(e.attr() + words(104 + 8 * i, 8) for i, e in enumerate(self.events))
        data_at = 104 + len(ids) + len(attrs)
        header = b"PERFILE2" + words(104, 144, 104 + len(ids), len(attrs), data_at, len(data), 0, 0)
        header += sum(1 << bit for bit in self.features).to_bytes(32, "little")
        table, sections = b"", b""
        for _, section in sorted(self.features.items()):
            at = data_at + len(data) + 16 * len(self.features) + len(sections)
            table += words(at, len(section))
            sections += section
        return header + ids + attrs + data + table + sections

    def as_pipe(self):
        attrs = [record(64, e.attr() + words(i + 1)) for i, e in enumerate(self.events)]
        features = [record(80, words(bit) + data) for bit, data in self.features.items()]
        return b"PERFILE2" + words(16) + b"".join(attrs + features + self.records)
