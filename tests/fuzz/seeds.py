"""Writes each fuzz target's first inputs: python3 -m fuzz.seeds FOLDER, from the folder `tests`."""

import gzip
import sys
from pathlib import Path

import made_perf
from harness import run
from made_perf import Binary, Event, PerfData, words

from fuzz import code_seeds, record_seeds
from fuzz.packing import ints, parts, protobuf, varints

SOURCE = """
int count;
int elsewhere(int);
__attribute__((noinline)) int inner(int n) { return elsewhere(n) * count + 1; }
int outer(int n) { return inner(n) + inner(n + 1); }
"""
# How many numbers a row has in each kind of block, in the order of EventKind.
COLUMNS = (13, 5, 11, 7, 4, 5, 5, 7, 6, 17, 8, 6, 5, 4)


def build_library(folder):
    """Seeds name this file, so that frames in it have names and unwind tables."""
    (folder / "code.c").write_text(SOURCE)
    layout = "-Wl,--build-id,-z,separate-code,-z,max-page-size=4096"
    flags = ("-O1", "-gdwarf-5", "-shared", "-fPIC", "-nostdlib", layout)
    run("gcc", *flags, "code.c", "-o", "code.so", cwd=folder)
    return folder / "code.so"


def folded():
    text = "# note\nmain;parse (app/read.py:12);read_[k] 12\n[truncated];libc.so+0x12;;f 2 1.5e1\n"
    yield "plain", text.encode()
    yield "utf-16", "main;[kernel];caf\xe9 30000\r\n".encode("utf-16")
    yield "gzip", gzip.compress(text.encode(), mtime=0)


def pprof():
    texts = b",samples,count,cpu,nanoseconds,_Z4workv,a.c,/bin/app,thread,worker,tid,alloc,bytes"
    labels = [(3, protobuf((1, 8), (2, 9))), (3, protobuf((1, 10), (3, 77)))]
    lines = [(4, protobuf((1, 1), (2, line))) for line in (12, 30)]
    yield "profile", protobuf(
        *((1, protobuf((1, name), (2, name + 1))) for name in (1, 3, 11)),
        (2, protobuf((1, varints(1, 2)), (2, varints(2, 2000, 64)), *labels)),
        (2, protobuf((2, 1), (2, 1000), (2, 0))),
        (3, protobuf((1, 1), (2, 0x1000), (3, 0x2000), (5, 7))),
        (4, protobuf((1, 1), (2, 1), (3, 0x1010), *lines)),
        (4, protobuf((1, 2), (2, 1), (3, 0x1020))),
        (5, protobuf((1, 1), (2, 5), (4, 6), (5, 10))),
        *((6, text) for text in texts.split(b",")),
        *((9, 10**18), (10, 10**9), (11, protobuf((1, 3), (2, 4))), (12, 1000)),
    )


def perf_data(binary):
    data = PerfData(binary, made_perf.CYCLES, made_perf.INSTRUCTIONS)
    data.features[11] = ints(3) + b"".join(map(made_perf.text, ("perf", "record", "made")))
    data.features[12] = ints(1, 0, 1) + made_perf.text("cpu/cycles/u") + words(1)
    data.map(1, "//anon", 0x10000, 4096)
    data.task(7, 5, made_perf.PID + 1, made_perf.PID)
    data.sample(10, "inner", "outer")
    data.records.append(made_perf.ROUND)
    data.sample(2000, "outer", event=2, kernel=[2**64 - 2**20])
    data.add(2, words(1, 3), 3000)
    data.task(4, 4000, made_perf.PID + 1, made_perf.PID)
    yield "file", data.as_file()
    yield "pipe", data.as_pipe()
    data.compress(81, 200)
    yield "compressed", data.as_pipe()

    fields = made_perf.READ | made_perf.BRANCHES | made_perf.REGISTERS | made_perf.STACK
    data = PerfData(binary, Event(1, 0, made_perf.PLAIN | fields, 1000, 12, 0, 0xFF01FF))
    rest = words(1, binary.at["outer"], binary.at["inner"], 0) + record_seeds.sampled_stack(binary)
    data.sample(10, "inner", read=words(1, 500, 1), rest=rest)
    yield "dwarf", data.as_pipe()


def blocks():
    for kind, columns in enumerate(COLUMNS):
        yield str(kind), bytes([kind]) + varints(2, 20, 20) + bytes(2 * columns - 2)
    yield "timeline", bytes([len(COLUMNS)]) + varints(2, 0, 3, 2, 0, 1, 2, 2000, 500, 8)
    forms = varints(2, 2, 1, 0, 1, 2, 0, 0) + b"jne \0" + varints(1, 4, 0, 0, 0, 0, 0) + b"ret\0"
    yield "listing", bytes([len(COLUMNS) + 1, 3]) + varints(1, 0, 2, 2, 24) + forms + varints(
        5, 2, 0
    )


def cluster():
    call = protobuf((1, b"MPI_Recv"), (2, 500), (3, 1), (4, b"0,2-3"), (7, varints(0)))
    reports = [
        protobuf(
            (1, protobuf((1, b"node"), (2, 4), (4, 1000), (5, 500))),
            (2, glance),
            (4, protobuf((1, [7]), (2, 4))),
            (5, protobuf((1, b"main"), (2, b"a.c"), (3, 12))),
            (6, protobuf((2, 1), (5, glance * 10**9), (6, 10**8), (10, glance), (12, call))),
            (7, protobuf((2, 1), (3, 2), (4, 5), (5, 40))),
        )
        for glance in (1, 2)
    ]
    bodies = [*((3, report) for report in reports), (4, protobuf((1, 4), (3, b"data")))]
    yield "node", parts(*(protobuf((1, [9]), (2, i + 1), body) for i, body in enumerate(bodies)))


def write_seeds(folder):
    """Each target gets a folder in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    library = build_library(folder)
    binary = Binary(library)
    for target, seeds in {
        "folded": folded(),
        "pprof": pprof(),
        "perf_data": perf_data(binary),
        "jitdump": code_seeds.jitdumps(),
        "perf_map": code_seeds.perf_maps(),
        "ready_to_run": code_seeds.assemblies(),
        "elf": code_seeds.elf_files(library.read_bytes()),
        "line_table": code_seeds.line_tables(library.read_bytes()),
        "eh_frame": code_seeds.eh_frames(),
        "scanner": code_seeds.scans(),
        "go_table": code_seeds.go_tables(),
        "perf_ring": record_seeds.perf_rings(binary),
        "agent_ring": record_seeds.agent_rings(binary),
        "calls": record_seeds.calls(binary),
        "heap": record_seeds.heaps(binary),
        "mpi": record_seeds.ranks(binary),
        "regions": record_seeds.regions(binary),
        "blocks": blocks(),
        "cluster": cluster(),
    }.items():
        (folder / target).mkdir(exist_ok=True)
        for name, content in seeds:
            (folder / target / name).write_bytes(content)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]).resolve())
