"""libdwell as a package: ways to link it, its languages, and what it exports and needs."""

import json
import os
import re
import shlex

import pytest
from harness import BUILD, DWELL, FIXTURES, ROOT, run

USERS = FIXTURES / "libdwell"
HEADER = (ROOT / "include" / "dwell.h").read_text()
MODULE = ROOT / "include" / "dwell.f90"
FUNCTIONS = set(re.findall(r"^DWELL_API .*?(\w+)\(", HEADER, re.M))
FOR_DEBUGGERS = {"dwell_region_control", "dwell_region_over_budget"}
STRICT = ("-O1", "-Wall", "-Wextra", "-Werror")
WITH_TABLE = os.environ | {"DWELL_REGIONS": "1"}


def pkg_config(*options):
    environment = os.environ | {"PKG_CONFIG_PATH": str(BUILD)}
    return shlex.split(run("pkg-config", *options, "dwell", env=environment).stdout)


def version():
    return run(DWELL, "--version").stdout.split()[1]


def counts(table):
    """Of each region, mark and counter in the table that is printed at exit."""
    found = re.findall(r"^ +(\d+)  .*?(\w+(?: one)?)(?:\.\.\.)?$", table, re.M)
    return {name: int(count) for count, name in found}


@pytest.mark.parametrize(
    "compiler, linking",
    [
        ("gcc -std=c99 -pedantic -Wshadow -Wconversion", "shared"),
        ("clang -std=c17 -pedantic -static-pie -fPIE", "archive"),
        ("gcc -static", "static"),
        ("g++ -xc++ -std=c++11 -Wshadow -Wno-missing-field-initializers", "shared"),
        ("clang++ -xc++ -std=c++20 -pedantic", "archive"),
    ],
)
def test_program_builds_without_warnings_and_runs(compiler, linking, tmp_path):
    libraries = {
        "shared": pkg_config("--libs"),
        "static": pkg_config("--libs", "--static"),
        "archive": ["-xnone", BUILD / "libdwell.a"],
    }[linking]
    binary = tmp_path / "user"
    words = (*compiler.split(), *STRICT, *pkg_config("--cflags"))
    run(*words, USERS / "user.c", *libraries, "-o", binary)
    assert ("[libdwell.so.1]" in run("readelf", "-d", binary).stdout) == (linking == "shared")
    done = run(binary, env=WITH_TABLE)
    assert done.stdout.startswith("step") and done.stdout.endswith(f"\n{version()} 1\n")
    assert counts(done.stderr) == {"all": 1, "step": 2, "stepped": 2, "tick": 1}


def test_only_the_interface_is_exported_and_only_libc_is_needed():
    for option, library in ("--dynamic", "libdwell.so"), ("--extern-only", "libdwell.a"):
        listed = run("nm", option, "--defined-only", "--portability", BUILD / library).stdout
        names = {line.split()[0] for line in listed.splitlines() if not line.endswith(":")}
        assert names == FUNCTIONS | FOR_DEBUGGERS | {"dwell_fortran_bench_next"}
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", BUILD / "libdwell.so").stdout)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]
    assert pkg_config("--modversion") == [version()]


def test_library_survives_being_closed(tmp_path):
    run("gcc", "-D_GNU_SOURCE", USERS / "unloading.c", "-o", tmp_path / "unloading")
    done = run(tmp_path / "unloading", BUILD / "libdwell.so", env=WITH_TABLE)
    assert counts(done.stderr) == {"plugin": 2}


def test_fortran_program(tmp_path):
    sources = (*pkg_config("--variable=fortran_source"), USERS / "user.f90")
    compiler = ("gfortran", "-std=f2008", "-pedantic", "-fcheck=all", *STRICT)
    run(*compiler, *sources, *pkg_config("--libs"), "-o", "user", cwd=tmp_path)
    done = run(tmp_path / "user", env=WITH_TABLE)
    release, names, _, printed, median_ns, ratio = done.stdout.splitlines()
    assert (release, names) == (version(), "thread-cpu||")
    (timing,) = json.loads(printed)["rows"]
    assert timing["name"] == "step one"
    assert timing["median_ns"] == pytest.approx(float(median_ns), abs=0.001)
    assert 5 < float(ratio) < 20
    once = ("solve", "step", "n" * 255, "halfway", "integer", "long", "single", "double")
    assert counts(done.stderr) == dict.fromkeys(once, 1) | {"step one": 3}
    most = {name: value for value, name in re.findall(r"(\S+)  (\w+)$", done.stderr, re.M)}
    assert [float(most[name]) for name in once[4:]] == [7, 5e9, 0.5, 2.25]


def test_fortran_module_mirrors_the_header(tmp_path):
    def constants(text):
        return dict(re.findall(r"^ +(DWELL_\w+) = (\d+)\b", text, re.M))

    assert constants(MODULE.read_text()) == constants(HEADER) != {}
    as_c = run("gfortran", "-fc-prototypes", "-fsyntax-only", MODULE, cwd=tmp_path).stdout
    assert FUNCTIONS <= set(re.findall(r"(\w+) \(", as_c.replace("_fortran_", "_")))

    structs = re.findall(r"typedef struct (\w+) \{(.*?)\}", as_c, re.S)
    assert {name for name, _ in structs} == set(re.findall(r"typedef struct (\w+) \{", HEADER))
    checks = ["#include <dwell.h>"]
    for name, body in structs:
        mirror = f"struct fortran_{name}"
        checks += [f"{mirror} {{{body}}};", f"SAME(sizeof({name}), sizeof({mirror}));"]
        for member in re.findall(r"(\w+)(?:\)\(\)|\[\d+\])?;", body):
            checks.append(f"SAME(offsetof({name}, {member}), offsetof({mirror}, {member}));")
    same = '-DSAME(a, b)=_Static_assert(a == b, "")'
    run("gcc", "-fsyntax-only", "-xc", same, *pkg_config("--cflags"), "-", input="\n".join(checks))
