"""Seeds for the targets that unwind and name code. Their instructions are x86's."""

import struct

from made_perf import words

from fuzz.packing import (
    ALLOCATED,
    CODE,
    EXECUTABLE,
    WRITABLE,
    Section,
    elf,
    ints,
    parts,
    sections_of,
    varints,
)

TABLE, GENERATED, STACK = 0x2000, 0x10000, 0x20000
# push %rbp; mov %rsp,%rbp; sub $16,%rsp; call; leave; ret
FUNCTION = bytes.fromhex("55 4889e5 4883ec10 e813000000 c9 c3").ljust(32, b"\x90")
AFTER_CALL = 13
GO_NAMES = (
    *("main.f[go.shape.int].func1", "runtime.systemstack", "runtime.asmcgocall"),
    *("runtime.cgocallback", "runtime.asyncPreempt", "runtime.systemstack_switch"),
    *("runtime.sigreturn", "runtime.goexit"),
)
JIT_NAMES = (
    "JS:*parse file:///app/lib.js:12:3",
    "JS:$add-7-liftoff",
    "Lcom/example/Foo$$Lambda/0x12;bar([[ILjava/lang/String;)V",
    "void com.example.Foo.bar(int)",
    "instance void [App] Shop.Basket`1[System.Int32]+<Run>d__1::<Weigh>b__0(!0,int32[0...])[Tier1]",
    "stub<7> GenerateResolveStub<GenerateResolveStub>",
    "(wrapper managed-to-native) Shop.Basket`1/Lid<int>:Weigh<double> (int,double)",
    "py:12:work:/app/a.py",
)


def thread(code=CODE, pack=words):
    """Registers and a stack, in the first of eight functions, each called by the next."""
    size = 16 + 2 * len(pack(0))
    frames = (
        bytes(16) + pack(STACK + size * caller + 16, code + 32 * caller + AFTER_CALL)
        for caller in range(1, 8)
    )
    return ints(code + 8, STACK, STACK + 16), b"".join(frames) + bytes(160)


def eh_frame(shared, *functions):
    def entry(body):
        return ints(len(body)) + body

    table = entry(ints(0) + b"\1zRL\0" + bytes.fromhex(shared))
    for index, rows in enumerate(functions):
        start = CODE + 32 * index - (TABLE + len(table) + 8)
        table += entry(ints(len(table) + 4, start, 32) + b"\0" + bytes.fromhex(rows))
    return table


def eh_frames():
    framed, by_expression = "41 0e10 8602 43 0d06 0a 4a 0c0708 0b", "0f027610 1006027600"
    table = eh_frame("01 78 10 021bff 0c0708 9001", framed, by_expression, "0e20 8602", "0710")
    yield "64-bit", parts(*thread(), FUNCTION * 8, table)
    table = eh_frame("01 7c 08 021bff 0c0404 8801", "41 0e08 8502 43 0d05", "0e18 8502", "0708")
    yield "32-bit", parts(*thread(pack=ints), FUNCTION * 8, table, b"32")


def scans():
    # Pushes and pops, a branch, lea, a vector instruction, and a tail call.
    varied = bytes.fromhex("4154 53 7405 488d6424f8 c5f877 4883c408 5b 415c e9e0ffffff")
    yield "file", parts(*thread(), FUNCTION * 8 + varied)
    yield "generated", parts(*thread(GENERATED), FUNCTION * 8 + varied)


def go_table():
    """Returns the table, the offset of its names, and the functions' data."""
    names = b"".join(name.encode() + b"\0" for name in GO_NAMES)
    # At 1 the depth, at 4 the file, at 7 the line, and at 10 what is inlined.
    values = b"\0" + varints(50, 32, 0, 2, 32, 0, 20, 32, 0, 0, 16, 2, 16, 0)
    index, records = b"", b""
    for i, name in enumerate(GO_NAMES):
        flags = {"runtime.goexit": 1, "runtime.systemstack": 2}.get(name, 0)
        index += ints(32 * i, 8 * len(GO_NAMES) + 8 + len(records))
        records += ints(32 * i, names.index(name.encode() + b"\0"), 0, 0, 1, 4, 7, 3, 0, 5)
        records += bytes([0, flags, 0, 4]) + ints(0, 0, 10, -1, -1, -1, 0)
    tables = [
        names,
        ints(0),
        b"/app/main.go\0",
        values,
        index + ints(32 * len(GO_NAMES), 0) + records,
    ]
    offsets = [72 + sum(map(len, tables[:i])) for i in range(len(tables))]
    header = ints(0xFFFFFFF1) + bytes([0, 0, 1, 8]) + words(len(GO_NAMES), 1, 0, *offsets)
    return header + b"".join(tables), offsets[0], ints(0, 0, 2, 7)


def go_tables():
    table, _, data = go_table()
    yield "go", parts(*thread(), FUNCTION * 8, table, data)


def elf_files(library):
    machine = struct.unpack_from("<H", library, 18)[0]
    sections = sections_of(library)
    for section in sections:
        section.data = b"" if section.name.startswith(".debug") else section.data
    yield "c", elf(sections, machine)
    shared = bytes.fromhex("0c000000 ffffffff 01000178 100c0708")
    frames = Section(".debug_frame", shared + struct.pack("<IIQQ", 20, 0, CODE, 4))
    yield "debug_frame", elf([*sections, frames], machine)
    table, names, data = go_table()
    module = words(0x3000, 0x3000 + names, *[0] * 20, CODE, *[0] * 17, 0x4000)
    yield "go", elf(
        [
            Section(".text", FUNCTION * 8, CODE, ALLOCATED | EXECUTABLE),
            Section(".gopclntab", table, 0x3000, ALLOCATED),
            Section(".rodata", data, 0x4000, ALLOCATED),
            Section(".noptrdata", module, 0x5000, ALLOCATED | WRITABLE),
        ]
    )


def line_tables(library):
    wanted = (".text", ".debug_line", ".debug_line_str")
    yield "5", elf([section for section in sections_of(library) if section.name in wanted])
    header = bytes.fromhex("010101 fb0e0d 000101010000000100 0001") + b"src\0\0a.c\0\1\0\0\0"
    rows = (
        b"\0\x09\2" + words(CODE) + bytes.fromhex("0305 01 4b 0208 0401 08 090400 75 0220 000101")
    )
    unit = struct.pack("<HI", 4, len(header)) + header + rows
    code = Section(".text", FUNCTION * 8, CODE, ALLOCATED | EXECUTABLE)
    yield "4", elf([code, Section(".debug_line", ints(len(unit)) + unit)])


def perf_maps():
    for i, name in enumerate(JIT_NAMES):
        yield str(i), f"1000 20 first\n0x1000 0x40 {name}\r\n".encode()


def jitdumps():
    def record(kind, body, time=10):
        return ints(kind, 16 + len(body)) + words(time) + body

    def load(address, name):
        return record(0, ints(7, 7) + words(address, address, 64, 0) + name.encode() + b"\0")

    def lines(address, skew, *files):
        rows = (words(address + skew + 16 * i) + ints(i + 1, 3) + f for i, f in enumerate(files))
        return record(2, words(address, len(files)) + b"".join(rows))

    def header(mark):
        return ints(0x4A695444, 1, 40, 62, mark, 7) + words(0, 0)

    inlining = words(CODE) + ints(2, 2, 2, 0) + ints(0, 5, -1, 1, 9, 0) + ints(16, 0, 48, 1)
    inlining += b"LA;f()V\0A.java\0LB;g(I)V\0B.java\0"
    yield "inlining", header(0) + record(0x44570001, inlining) + load(CODE, JIT_NAMES[2])
    moved = record(1, ints(7, 7) + words(0, CODE, CODE + 64, 64, 0), 20)
    moved += record(0x44570002, words(CODE + 64), 30) + record(0x44570003, words(CODE, 32))
    yield "moved", header(0) + lines(CODE, 0, b"a.cs\0", b"\xff\0") + load(CODE, "f") + moved
    v8 = header(0xDEADBEEF)
    for i, name in enumerate(("JS:^inner /a.js:1:3", "JS:*outer /a.js:9:1")):
        v8 += lines(CODE + 64 * i, 64, *[b"/a.js\0"] * 3) + load(CODE + 64 * i, name)
    yield "v8", v8


def metadata():
    strings = b"\0App\0Shop\0Basket`1\0Lid\0Weigh\0"
    app, shop, basket, lid, weigh = 1, 5, 10, 19, 23
    signature = bytes.fromhex("30 01 05 01 08 15120501 1300 14080200 00 1f05101e00 1b000001")
    blobs = b"\0" + bytes([len(signature)]) + signature
    rows = {
        0x00: [struct.pack("<5H", 0, app, 0, 0, 0)],
        0x01: [struct.pack("<3H", 0, lid, shop)],
        0x02: [struct.pack("<I5H", 0, name, shop, 0, 1, i) for i, name in ((1, basket), (2, lid))],
        0x06: [struct.pack("<I5H", 0, 0, 0, weigh, 1, 1)] * 2,
        0x20: [bytes(18) + struct.pack("<2H", app, 0)],
        0x29: [struct.pack("<2H", 2, 1)],
    }
    tables = words(0, sum(1 << table for table in rows), 0) + ints(*map(len, rows.values()))
    tables += b"".join(b"".join(table) for table in rows.values())
    root, content = b"BSJB" + words(0) + ints(4) + b"v4\0\0\0\0\3\0", b""
    for name, stream in (
        (b"#~\0\0", tables),
        (b"#Strings\0\0\0\0", strings),
        (b"#Blob\0\0\0", blobs),
    ):
        root += ints(72 + len(content), len(stream)) + name
        content += stream
    return root + content


def assemblies():
    """One section, in which each address is its offset."""
    headers_size, body = 0x170, bytearray()

    def place(data):
        body.extend(data)
        return ints(headers_size + len(body) - len(data), len(data))

    pieces = place(ints(16, 32, 0, 32, 48, 0, 48, 64, 0))
    methods = place(bytes.fromhex("08 01 02 02 02 02 00"))
    instances = place(bytes.fromhex("00 0204 00 02 44 15120401 08 02 01 0e 04"))
    kinds = ints(102) + pieces + ints(103) + methods + ints(109) + instances + ints(106, 64, 16)
    native = place(b"RTR\0" + words(0) + ints(4) + kinds)
    cli = place(bytes(8) + place(metadata()) + bytes(48) + native)
    headers = bytes(0x3C) + ints(0x40) + b"PE\0\0" + struct.pack("<HH12xHH", 0xFD1D, 1, 240, 0)
    headers += b"\x0b\2".ljust(224, b"\0") + cli + bytes(8)
    yield "assembly", headers + bytes(12) + ints(0, 4096, 0) + bytes(16) + body
