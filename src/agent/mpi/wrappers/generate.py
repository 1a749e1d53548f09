"""Turns table.py into code, given mpi.h as the preprocessor leaves it.

    generate.py wrappers OUT HEADER      C: the wrappers for one MPI
    generate.py lines OUT HEADER...      assembly: the names that the switchboard exports
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from table import TABLE, Row

PROLOGUE = """\
/* Made by generate.py from table.py. */
#include "agent/mpi/wrappers/collectives.h"
#include "agent/mpi/wrappers/completion.h"
#include "agent/mpi/wrappers/messages.h"
#include "agent/mpi/wrappers/world.h"
#include "agent/mpi/wrappers/wrap.h"
"""

COUNTED = """\
    static const MpiFunction function = {{"MPI_{name}", STORE_MPI_{row.kind}}};
    MpiCall *books = dwell_mpi_enter(&function, caller);
    if (!books)
        return {invoke};
    Call *call = &(Call){{.books = books, .communicator = &communicator_unknown, {form}}};
    {row.before}
    {hold}
    int error = {invoke};
    if ({row.when}) {{
        call_accept(call);
        {row.after}
    }}
    {release}
    call_leave(call);
    return error;
"""

BODY = """
static inline __attribute__((always_inline)) int
around_{name}({parameters})
{{
{body}}}
"""

# Each name leads on to its own successor, as a tool may stand behind MPI_X but not PMPI_X.
ENTRY = """
static int wrap_{symbol}({parameters});
__attribute__((visibility("default"))) Wrap dwell_{symbol} = {{wrap_{symbol}}};
static int wrap_{symbol}({parameters})
{{
    return around_{name}({arguments});
}}
"""

PREFIXES = ("MPI_", "PMPI_")


@dataclass(frozen=True)
class Function:
    name: str
    row: Row
    types: list[str]

    @property
    def arguments(self) -> list[str]:
        given = self.row.parameters.split()
        if len(given) > len(self.types):
            sys.exit(f"table.py: MPI_{self.name} has only {len(self.types)} parameters")
        given += ["_"] * (len(self.types) - len(given))
        return [f"argument{i}" if name == "_" else name for i, name in enumerate(given)]

    @property
    def measured_types(self) -> list[str]:
        """The keys of the datatypes whose sizes are asked for after the real call."""
        return [
            "EVERY_TYPE" if type_.endswith("*") else f"KEY({name})"
            for type_, name in zip(self.types, self.arguments)
            if "MPI_Datatype" in type_ and re.search(rf"\b{name}\b", self.row.after)
        ]

    @property
    def form(self) -> str:
        # Calls such as MPI_Start have a request that is not new, and nothing else.
        if len(self.types) < 2 or self.types[-1] != "MPI_Request *" or self.name == "Startall":
            return ".form = FORM_BLOCKING"
        form = "PERSISTENT" if self.name.removesuffix("_c").endswith("_init") else "IMMEDIATE"
        return f".form = FORM_{form}, .request = {self.arguments[-1]}"


def type_of(parameter: str) -> str:
    """`const int counts[]` has the type `const int *`."""
    declaration, *dimensions = parameter.split("[")
    unnamed = re.sub(r"(?<=[\s*])\w+$", "", declaration.strip())
    stars = "*" * (unnamed.count("*") + len(dimensions))
    return " ".join(unnamed.replace("*", " ").split() + [stars]).strip()


def functions_in(header: Path) -> Iterator[Function]:
    declared = dict(re.findall(r"\bint\s+PMPI_(\w+)\s*\(([^()]*)\)", header.read_text()))
    for row in TABLE:
        for name in (base + suffix for base in row.names.split() for suffix in ("", "_c")):
            if name in declared:
                types = [type_of(parameter) for parameter in declared[name].split(",")]
                yield Function(name, row, [] if types == ["void"] else types)


def wrapper(function: Function) -> str:
    name, row, arguments = function.name, function.row, function.arguments
    parameters = [f"{type_} {argument}" for type_, argument in zip(function.types, arguments)]
    invoke = row.invoke or f"next({', '.join(arguments)})"
    body = COUNTED if row.kind else "    (void)caller;\n    return {invoke};\n"
    held = list(enumerate(function.measured_types))
    hold = "".join(f"TypeHold *hold{i} = type_hold({key});" for i, key in held)
    release = "".join(f"type_release(hold{i});" for i, _ in held)
    code = BODY.format(
        name=name,
        parameters=", ".join([f"__typeof__(PMPI_{name}) *next, const Caller *caller", *parameters]),
        body=body.format(
            name=name, row=row, invoke=invoke, form=function.form, hold=hold, release=release
        ),
    )
    for symbol in (prefix + name for prefix in PREFIXES):
        code += ENTRY.format(
            name=name,
            symbol=symbol,
            parameters=", ".join(parameters) or "void",
            arguments=", ".join([f"dwell_{symbol}.next, &CALLER", *arguments]),
        )
    return code


def main(what: str, output: str, *headers: str) -> None:
    functions = [function for header in headers for function in functions_in(Path(header))]
    if what == "wrappers":
        code = PROLOGUE + "".join(map(wrapper, functions))
    else:
        names = sorted({function.name for function in functions})
        code = "".join(f"line {prefix}{name}\n" for name in names for prefix in PREFIXES)
    Path(output).write_text(code)


if __name__ == "__main__":
    main(*sys.argv[1:])
