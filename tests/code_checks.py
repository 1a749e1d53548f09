"""What must hold of the code in a recording of hot_code.c, on any processor."""

import json

from harness import run
from made_code import read_names, read_routines


def routines_of(result, function):
    return [routine for routine in read_routines(result) if routine.function == function]


def assert_bounds_are_the_symbols(result, binary, functions):
    """The routines of each function are its symbol and those of its parts, exactly."""
    symbols = [line.split() for line in run("llvm-nm", "-S", binary).stdout.splitlines()]
    for function in functions:
        named = [row for row in symbols if row[-1].partition(".")[0] == function]
        expected = {(int(address, 16), int(size, 16)) for address, size, *_ in named}
        assert expected and {(r.address, r.size) for r in routines_of(result, function)} == expected


def chain_of(routine, instruction):
    """Its Origins, innermost first."""
    number = instruction.origin
    while number:
        yield routine.origins[number - 1]
        number = routine.origins[number - 1].parent


def assert_origins_agree_with_llvm(result, binary):
    """Returns the longest chain of inlined functions."""
    functions, files = read_names(result)
    ours = {
        one.address: [
            (functions[o.function], files[o.file], o.line) for o in chain_of(routine, one)
        ]
        for routine in read_routines(result)
        if routine.module == binary.name and routine.function != "bare"
        for one in routine.instructions
        if "@plt" not in routine.function
    }
    answers = run("llvm-symbolizer", "--output-style=JSON", "-e", binary, *map(hex, ours)).stdout
    for chain, answer in zip(ours.values(), json.loads(answers), strict=True):
        theirs = [
            (frame["FunctionName"].partition(".")[0], frame["FileName"], frame["Line"])
            for frame in answer["Symbol"]
        ]
        assert chain == theirs, (answer["Address"], chain, theirs)
    return [function for function, _, _ in max(ours.values(), key=len)]
