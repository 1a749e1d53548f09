"""What the seeds of several targets are made of."""

import struct
from dataclasses import dataclass

from made_perf import words

CODE = 0x1000  # where the targets look for it
ALLOCATED, WRITABLE, EXECUTABLE = 2, 1, 4


def parts(*each):
    return b"@@@@".join(each)


def ints(*values):
    return struct.pack(f"<{len(values)}I", *(value % 2**32 for value in values))


def varints(*values):
    packed = bytearray()
    for value in values:
        while value >= 0x80:
            packed.append(value & 0x7F | 0x80)
            value >>= 7
        packed.append(value)
    return bytes(packed)


def protobuf(*fields):
    """Each is a tag with a number, with bytes, or with a list of one fixed64."""
    packed = b""
    for tag, value in fields:
        if isinstance(value, int):
            packed += varints(tag << 3, value)
        elif isinstance(value, list):
            packed += varints(tag << 3 | 1) + words(*value)
        else:
            packed += varints(tag << 3 | 2, len(value)) + value
    return packed


@dataclass
class Section:
    name: str
    data: bytes
    address: int = 0
    flags: int = 0
    kind: int = 1
    link: int = 0
    info: int = 0
    entry_size: int = 0


def sections_of(file):
    (table,), (count, names_at) = struct.unpack_from("<Q", file, 40), struct.unpack(
        "<HH", file[60:64]
    )
    headers = [struct.unpack_from("<IIQQQQIIQQ", file, table + 64 * i) for i in range(count)]
    names = file[headers[names_at][4] :]
    return [
        Section(
            names[name:].split(b"\0")[0].decode(),
            file[at : at + size],
            *(address, flags, kind, link, info, entry_size),
        )
        for name, kind, flags, address, at, size, link, info, _, entry_size in headers[1:names_at]
    ]


def elf(sections, machine=62):
    """Without the padding that would take most mutations: a segment for each section."""
    names = b"\0" + b"".join(section.name.encode() + b"\0" for section in sections)
    sections = [*sections, Section("", names, kind=3)]
    loaded = [section for section in sections if section.flags & ALLOCATED]
    table_at = 64 + 56 * len(loaded)
    data_at = table_at + 64 * (len(sections) + 1)
    segments, table, data = b"", bytes(64), b""
    for s in sections:
        at, size = data_at + len(data), len(s.data)
        table += ints(names.index(b"\0" + s.name.encode() + b"\0") + 1 if s.name else 0, s.kind)
        table += words(s.flags, s.address, at, size) + ints(s.link, s.info) + words(4, s.entry_size)
        if s.flags & ALLOCATED:
            segments += ints(1, 5) + words(at, s.address, s.address, size, size, 1)
        data += s.data + bytes(-size % 8)
    header = b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack("<HHI", 3, machine, 1)
    header += words(CODE, 64, table_at)
    header += struct.pack("<I6H", 0, 64, 56, len(loaded), 64, len(sections) + 1, len(sections))
    return header + segments + table + data
