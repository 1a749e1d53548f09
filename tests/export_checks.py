"""What the tests of the export formats share: results, and the figures that a reader must find."""

from harness import ROOT, rows
from made_results import THREADING, Builder, alter, dwell, threaded, typical

FROZEN = ROOT / "tests/results/version-1.dwell"
# Each name, and how an export spells it.
HOSTILE = {
    "</script><b>": "</script><b>",
    "red\x1b[31m": r"red\x1b[31m",
    "two\nfn=lines": r"two\x0afn=lines",
    'say "hi" \\ there': 'say "hi" \\ there',
    "(12) x": "(12) x",
    "bad\udcff": r"bad\xff",
    "计算": "计算",
    "std::map<int, int>::at": "std::map<int, int>::at",
}
SELECTIONS = [
    (typical, ""),
    (typical, "--thread worker"),
    (typical, "--function eval --from 450ms --to 580ms"),
    (typical, "--module libc"),
    (threaded, "--measure wait"),
    (threaded, "--measure idle"),
    (threaded, "--measure wall"),
    (threaded, "--measure wall --from 120ms --to 550ms"),
    (None, ""),
]
DEPTH = 30_000


def selected(folder, make, options):
    """One of SELECTIONS, as the arguments of an export or a report."""
    return [make().write(folder / "made.dwell") if make else FROZEN, *options.split()]


def export(folder, format, *arguments):
    target = folder / f"导 出.{format}"
    dwell("export", *arguments, "--format", format, "-o", target)
    return target


def reported(result, *options):
    """Self and total time by function."""
    found = rows(result, "functions", *options)
    assert found
    return {row["function"]: (row["self_ns"], row["total_ns"]) for row in found}


def hostile(folder):
    made = Builder(**THREADING, command="./app '\x1b[2J\n</script>'")
    made.processes = [(1, None, 100, "p\n\x1b</script>", 0, None)]
    made.threads = [(1, 1, 100, 't\n\x1b"线', 0, None)]
    made.module_facts["app"] = {"path": "/opt/(3) a\npp"}
    made.warnings.append(("odd", "first\nsecond \x1b[0m"))
    for name in HOSTILE:
        made.add(["main@1", f"{name}@2"], 10)
    made.wait("main@3", "lock", 100, 200, object=made.object("mutex", "l\n\x1b</script>"))
    script = "UPDATE files SET path = '(7) a' || char(10, 27) || '.c'"
    return alter(made.write(folder / "hostile.dwell"), script)


def namesakes(folder):
    """Returns the result, and the self time in milliseconds under each name of the export."""
    made = Builder()
    for count, name in enumerate("f1 f2 init lib.so!init h1 h2 lib.so!g1 lib.so!g2".split(), 1):
        made.add(["main@1", name], count)
    script = """
        UPDATE functions SET signature = 'f(int)' WHERE name = 'f1';
        UPDATE functions SET signature = 'f(double)' WHERE name = 'f2';
        UPDATE functions SET name = substr(name, 1, 1) WHERE name GLOB '?[12]';
    """
    names = ["f(int)", "f(double)", "init [app]", "init [lib.so]", "h [app.c:60]", "h [app.c:70]"]
    names += ["g [lib.so #8]", "g [lib.so #9]"]
    result = alter(made.write(folder / "namesakes.dwell"), script)
    return result, {name: count for count, name in enumerate(names, 1)}


def empty(folder):
    return Builder().write(folder / "empty.dwell")


def deep(folder):
    made = Builder()
    made.now = 1_000_000
    return made.add(["main@1"] + ["dive@2"] * DEPTH, 3).write(folder / "deep.dwell")
