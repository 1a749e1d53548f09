"""A made result whose stacks lead to instructions, for the viewer's panels of machine code."""

from made_code import Instruction, Origin, add_routine
from made_counters import Counting

RAX, RCX, RDI, XMM0 = 1, 2, 1 << 7, 1 << 32
FLAGS = 1 << 31


class Frames(tuple):
    """A location that differs from any other with the same frames."""

    __eq__, __hash__ = object.__eq__, object.__hash__


class Assembled(Counting):
    """In a stack, the label of an instruction stands for its location."""

    def __init__(self, **facts):
        super().__init__(**facts)
        self.routines, self.labels, self.addresses = [], {}, {}

    def routine(self, address, *lines):
        """Each line is a label or None, its frames as in a stack, its text, and perhaps further
        fields of an Instruction, whose target is a label."""
        self.routines.append((address, lines))
        for index, (label, frames, *_) in enumerate(lines):
            located = Frames(map(self.frame, frames.split("|")))
            self.labels[label] = (located, address + 4 * index)

    def location(self, text):
        if text not in self.labels:
            return super().location(text)
        frames, address = self.labels[text]
        self.addresses[self.intern(self.locations, frames)] = address
        return self.locations[frames]

    def tables(self):
        tables = super().tables()
        rows = tables["locations"]
        tables["locations"] = [(id, module, self.addresses.get(id, at)) for id, module, at in rows]
        return tables

    def instruction(self, origins, frames, text, fields={}):
        origin = 0
        for _, function, line in map(self.frame, frames.split("|")):
            origin = self.intern(origins, Origin(origin, function, line and 1 or 0, line or 0))
        target = self.labels[fields["target"]][1] if "target" in fields else 0
        return Instruction(text, **fields | {"target": target, "origin": origin})

    def write(self, path):
        super().write(path)
        for address, lines in self.routines:
            origins = {}
            instructions = [self.instruction(origins, *line[1:]) for line in lines]
            add_routine(path, next(iter(origins)).function, address, instructions, [*origins])
        return path


def to(label, flow="branch"):
    return {"flow": flow, "target": label, "reads": FLAGS if flow == "branch" else 0}


def counts(register):
    return {"work": "integer", "reads": register, "writes": register | FLAGS, "step": -1}


def kernels(**facts):
    """`walk` chases pointers, and its samples land on the `sub` after the load. `blend` has a loop
    in a loop, with `square` inlined, and a cold part. `descend` calls itself from a loop. The
    library's `inflate` has no lines, and `brief` no code."""
    made = Assembled(**{"vector_bits": 256} | facts)
    made.threads.append((2, 1, 101, "worker", 0, None))
    made.source = "".join(f"    statement({line});\n" for line in range(1, 200))
    chase = {"traits": "loads moves", "reads": RDI, "addresses_by": RDI, "writes": RDI}
    real = {"work": "float", "width": "scalar", "reads": XMM0, "writes": XMM0}
    back = {"flow": "return"}
    made.routine(
        0x1000,
        ("to_walk", "main@5", "call walk", to("walk", "call")),
        ("to_blend", "main@6", "call blend", to("blend", "call")),
        ("to_descend", "main@7", "call descend", to("descend", "call")),
        (None, "main@8", "ret", back),
    )
    made.routine(
        0x2000,
        ("walk", "walk@120", "xor eax, eax", {"work": "integer", "writes": RAX}),
        ("load", "walk@122", "mov rdi, [rdi]", chase),
        ("count", "walk@121", "sub rcx, 1", counts(RCX)),
        ("again", "walk@121", "jnz ", to("load")),
        (None, "walk@124", "ret", back),
    )
    made.routine(
        0x3000,
        ("blend", "blend@40", "mov ecx, 8", {"writes": RCX, "traits": "moves"}),
        ("outer", "blend@41", "mov eax, 64", {"writes": RAX, "traits": "moves"}),
        ("inner", "blend@43|square@31", "mulsd xmm0, xmm0", real),
        ("wide", "blend@43", "vaddpd ymm0, ymm0, ymm1", real | {"width": "256"}),
        ("step", "blend@42", "sub eax, 1", counts(RAX)),
        (None, "blend@42", "jnz ", to("inner")),
        (None, "blend@45", "jo blend.cold", to("cold")),
        ("resume", "blend@41", "sub ecx, 1", counts(RCX)),
        (None, "blend@41", "jnz ", to("outer")),
        (None, "blend@48", "ret", back),
    )
    made.routine(
        0x800,
        ("cold", "blend@46", "xorpd xmm0, xmm0", real),
        ("leave", "blend@46", "jmp blend+0x1c", to("resume", "jump")),
    )
    made.routine(
        0x4000,
        ("descend", "descend@60", "sub rax, 1", counts(RAX)),
        ("recurse", "descend@61", "call descend", to("descend", "call")),
        ("tally", "descend@62", "sub rcx, 1", counts(RCX)),
        ("repeat", "descend@62", "jnz ", to("recurse")),
        (None, "descend@63", "ret", back),
    )
    made.routine(
        0x5000,
        ("unpack", "libz.so!inflate", "add rax, 1", counts(RAX)),
        ("unpacked", "libz.so!inflate", "ret", back),
    )
    cycles, faults = made.counter("cycles"), made.counter("page-faults", pmu="software")
    for stack, samples, thread in (
        ("to_walk count", 390, 1),
        ("to_walk again", 10, 1),
        ("to_blend wide", 200, 1),
        ("to_blend step", 90, 1),
        ("work@70 step", 60, 2),
        ("to_blend leave", 5, 1),
        ("to_blend inner", 2, 1),
        ("to_descend recurse recurse repeat", 70, 1),
        ("to_descend recurse brief@80", 20, 1),
        ("work@71 unpacked", 50, 2),
        ("to_walk load [kernel]", 30, 1),
    ):
        start_ms = made.now // 1_000_000
        made.add(stack, samples, thread).events(cycles, stack, samples, 3_000_000, thread, start_ms)
    return made.events(faults, "to_walk load", 40, 10).events(faults, "work@70 inner", 35, 10, 2)
