"""Names, lines and inline chains: against llvm-symbolizer, and against the fixtures' own text."""

import functools
import re

import pytest

from harness import run
from test_symbols_support import (
    C_PROGRAM,
    CXX_PROGRAM,
    SOURCES,
    all_frames,
    assert_agrees_with_llvm,
    build,
    identities,
    instructions,
    line_of,
    names_at,
    resolve,
    status,
    symbols_of,
)

C_BUILDS = [
    *(
        f"{cc} {level} -gdwarf-{n}"
        for cc in ("gcc", "clang")
        for level in ("-O0", "-O2")
        for n in (4, 5)
    ),
    "gcc -O2 -g -gdwarf64",
    "clang -O2 -g -flto=thin -fuse-ld=lld",
]
CXX_BUILDS = ["g++ -O0 -g", "g++ -O2 -g", "clang++ -O0 -g", "clang++ -O2 -g"]
RUST = "rustc -g -Cprefer-dynamic"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @functools.cache
    def once(compiler, *sources):
        folder = tmp_path_factory.mktemp("built")
        module_folder = [f"-J{folder}"] if compiler.startswith("gfortran") else []
        return build(folder / "program", compiler, *module_folder, *sources)

    return once


@pytest.mark.parametrize(
    "compiler, sources",
    [
        *((compiler, C_PROGRAM) for compiler in C_BUILDS),
        *((compiler, CXX_PROGRAM) for compiler in CXX_BUILDS),
        ("gfortran -O0 -g", ("solver.f90",)),
        ("gfortran -O2 -g", ("solver.f90",)),
        (RUST, ("tokens.rs",)),
        (f"{RUST} -O", ("tokens.rs",)),
    ],
)
def test_every_instruction_agrees_with_llvm(built, compiler, sources):
    assert_agrees_with_llvm(built(compiler, *sources))


def test_units_missing_from_the_address_table_are_found(tmp_path):
    unlisted = build(tmp_path / "second.o", "clang -O2 -g -c", "second.c")
    assert_agrees_with_llvm(build(tmp_path / "mixed", "gcc -O2 -g", "first.c", unlisted))


@pytest.mark.parametrize("compiler", [*C_BUILDS, "gcc -O2 -g -flto"])
def test_copies_of_a_c_function_are_one_function(built, compiler):
    frames = all_frames(built(compiler, *C_PROGRAM))
    for function, source, text in (
        ("mix", "include/shared.h", "int mix("),
        ("scramble", "include/shared.h", "int scramble("),
        ("scaled", "first.c", "int scaled("),
        ("checked", "first.c", "int checked("),
    ):
        expected = (function, "", str(SOURCES / source), line_of(source, text))
        assert identities(frames, function) == {expected}
    assert {file for _, _, file, _ in identities(frames, "helper")} == {
        str(SOURCES / source) for source in C_PROGRAM
    }


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_clones_merge_and_statics_stay_apart_without_dwarf(built, linker):
    binary = built(f"gcc -O2 -fvisibility=hidden -fuse-ld={linker}", *C_PROGRAM)
    assert {"checked.cold", "scaled.constprop.0"} <= symbols_of(binary).keys()
    frames = all_frames(binary)
    assert not [frame for frame in frames if "." in frame.function]
    assert identities(frames, "checked") == {("checked", "", "", 0)}
    assert identities(frames, "helper") == {("helper", "", source, 0) for source in C_PROGRAM}


CXX_NAMES = {
    "main",
    "plain_c",
    "label",
    "overloaded",
    "quiet",
    "(anonymous namespace)::Counter::operator()",
    "(anonymous namespace)::hidden",
    "geometry::Box<int>::area",
    "geometry::twice<int>",
    "inline_with_lambda::{lambda#1}",
}


@pytest.mark.parametrize(
    "compiler",
    [*CXX_BUILDS, "g++ -O2 -g -flto", "g++ -O2 -gdwarf-4 -fdebug-types-section"],
)
def test_cxx_names_are_plain_and_copies_are_one_function(built, compiler):
    frames = all_frames(built(compiler, *CXX_PROGRAM))
    for name in CXX_NAMES - {"overloaded", "quiet"} | {"geometry::Box<int>::Box"}:
        assert len(identities(frames, name)) == 1, name
    assert identities(frames, "geometry::Box<int>::area") == {
        (
            "geometry::Box<int>::area",
            "geometry::Box<int>::area() const",
            str(SOURCES / "shapes.h"),
            line_of("shapes.h", "::area()"),
        )
    }
    signatures = {frame.signature for frame in frames}
    assert {
        "overloaded(int)",
        "overloaded(double)",
        "quiet(char const*)",
        "label(int)",
    } <= signatures
    assert len(identities(frames, "quiet")) == 2
    (closure,) = {
        f.identity for f in frames if re.fullmatch(r"with_lambda::{lambda[#@]\d+}", f.function)
    }
    assert closure[2:] == (str(SOURCES / "shapes.cc"), line_of("shapes.cc", "auto before"))


@pytest.mark.parametrize("compiler", ["g++ -O2 -g", "clang++ -O2 -g"])
def test_cxx_names_from_the_symbol_table(built, compiler):
    binary = built(compiler, *CXX_PROGRAM)
    assert CXX_NAMES <= {frame.function for frame in all_frames(binary, "--quick")}
    assert status(binary, "--quick").source == "symbol table"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_fortran_names(built, level):
    binary = built(f"gfortran {level} -g", "solver.f90")
    names = {frame.function for frame in all_frames(binary)}
    assert {"simulate", "relax", "physics::energy", "physics::energy::squared"} <= names
    assert {"physics::energy", "relax"} <= {f.function for f in all_frames(binary, "--quick")}


@pytest.mark.parametrize("compiler", [f"{RUST} -O", f"{RUST} -O -Csymbol-mangling-version=v0"])
def test_rust_names(built, compiler):
    binary = built(compiler, "tokens.rs")
    frames = all_frames(binary)
    place = (str(SOURCES / "tokens.rs"), line_of("tokens.rs", "fn parse"))
    assert identities(frames, "tokens::parse") == {("tokens::parse", "", *place)}
    assert "tokens::Lexer::advance" in {frame.function for frame in frames}
    assert "tokens::parse" in {frame.function for frame in all_frames(binary, "--quick")}


SPELLINGS = {
    "parse.isra.0.cold": "parse",
    "parse.part.3.constprop.1": "parse",
    "parse.lto_priv.0": "parse",
    "parse.llvm.1234567": "parse",
    "nested.1": "nested",
    "solve._omp_fn.2": "solve._omp_fn.2",
    "runtime.gcDrain.func1": "runtime.gcDrain.func1",
    "main.partition": "main.partition",
    "_Z5solvei._omp_fn.0": "solve._omp_fn.0",
    "_ZN2ns3FooIiE3barEv.cold.1": "ns::Foo<int>::bar",
    "_ZThn8_N3Foo3barEi": "non-virtual thunk to Foo::bar",
    "_ZZNK3FooclEiENKUlvE0_clEv": "Foo::operator()::{lambda#2}",
    "_Z4callIPFviEEvT_": "call<void (*)(int)>",
    "_ZN7mycrate5parse17h0123456789abcdefE.llvm.99": "mycrate::parse",
    "_RINvCs1234_7mycrate5parseFEuEB2_": "mycrate::parse",
    "__grid_MOD_refine._omp_fn.1": "grid::refine._omp_fn.1",
    "not_fortran_": "not_fortran_",
    "_D3app5parseFiZv": "app.parse",
    "__grid_MOD_refine.constprop.0": "grid::refine",
    "_Znot_mangled": "_Znot_mangled",
}


def test_spellings_of_symbols(tmp_path):
    source = tmp_path / "spellings.s"
    source.write_text(
        "".join(
            f".type {name}, %function\n{name}: nop\n.size {name}, .-{name}\n" for name in SPELLINGS
        )
    )
    library = build(tmp_path / "spellings.so", "gcc -shared -nostdlib", source)
    symbols = symbols_of(library)
    assert names_at(library, (symbols[name][0] for name in SPELLINGS)) == list(SPELLINGS.values())


def test_a_symbol_names_only_what_it_provably_covers(tmp_path):
    library = build(tmp_path / "routines.so", "gcc -shared -nostdlib", "routines.S")
    symbols = symbols_of(library)
    labels = ("sized", "after_sized", "unwound", "after_unwound", "untyped", "inside_untyped")
    addresses = [symbols[label][0] + 4 for label in labels]
    assert names_at(library, addresses) == ["sized", None, "unwound", None, "untyped", "untyped"]
    run("strip", library)
    assert names_at(library, addresses) == ["sized", None, "unwound", None, None, None]


def test_a_plain_number_names_no_code(tmp_path):
    compiler = "gcc -shared -nostdlib -Wl,-Ttext=0x10000"
    gap = symbols_of(build(tmp_path / "plain.so", compiler, "routines.S"))["after_sized"][0]
    library = build(tmp_path / "routines.so", compiler, "routines.S", f"-Wl,--defsym=size={gap}")
    assert names_at(library, [gap - 1, gap]) == ["sized", None]


def test_the_nearest_export_does_not_name_stripped_code(tmp_path):
    library = build(tmp_path / "library.so", "gcc -O2 -shared -fPIC", *C_PROGRAM)
    private, public = instructions(library, "helper|scaled"), instructions(library, "^checked$")
    run("strip", library)
    assert set(names_at(library, private)) == {None}
    assert set(names_at(library, public)) == {"checked"}
    assert status(library).source == "exports"


def test_a_function_is_not_renamed_after_one_folded_into_it(tmp_path):
    source = tmp_path / "twins.c"
    source.write_text(
        "int _peek(int *at) { return *at * 3; }\n"
        "int _peek_ahead(int *at) { return *at * 3; }\n"
        "int caller(int *at) { return _peek_ahead(at) ^ 5; }\n"
    )
    compiler = "clang -O2 -g -shared -ffunction-sections -fuse-ld=lld -Wl,--icf=all"
    library = build(tmp_path / "twins.so", compiler, source)
    assert symbols_of(library)["_peek"] == symbols_of(library)["_peek_ahead"]
    assert {f.function for f in all_frames(library, within="caller")} == {"caller", "_peek_ahead"}


def test_the_c_library_has_the_names_that_programs_call():
    libc = run("gcc", "-print-file-name=libc.so.6").stdout.strip()
    names = ["malloc", "free", "calloc", "fclose", "puts", "read", "strtol", "pthread_mutex_lock"]
    exports = {name.partition("@")[0]: at for name, (at, _) in symbols_of(libc, "-D").items()}
    addresses = [exports[name] + 4 for name in names]
    assert names_at(libc, addresses, "--quick") == names
    assert names_at(libc, addresses) == names
    assert all(frames[0].line for frames in resolve(libc, addresses))
    internal = symbols_of(status(libc).debug_path)
    copiers = [at for name, (at, _) in internal.items() if re.match("__memcpy_(?!chk)", name)]
    assert copiers and all("memcpy" in name for name in names_at(libc, copiers))
    everything = names_at(libc, (at for at, size in internal.values() if size))
    assert not [name for name in everything if re.search(r"^__GI_|@|\.", name)]


PLT_BUILDS = [
    *(f"gcc -fuse-ld={linker}" for linker in ("bfd", "gold", "lld", "mold")),
    "gcc -Wl,-z,now",
    "clang --target=x86_64-linux-gnu -fuse-ld=lld -fcf-protection -Wl,-z,force-ibt",
    "clang --target=i386-linux-gnu -fuse-ld=lld",
    "clang --target=i386-linux-gnu -fuse-ld=mold",
    "clang --target=aarch64-linux-gnu -fuse-ld=lld",
    "clang --target=aarch64-linux-gnu -fuse-ld=lld -mbranch-protection=bti",
]


@pytest.mark.parametrize("compiler", PLT_BUILDS)
def test_plt_stubs_are_named_after_their_targets(tmp_path, compiler):
    library = build(tmp_path / "imports.so", f"{compiler} -O1 -shared -fPIC -nostdlib", "imports.c")
    code = run("llvm-objdump", "--disassemble-symbols=call_imports", library).stdout
    targets = [int(target, 16) for target in re.findall(r"\t(?:call.?|bl)\t0x(\w+)", code)][-2:]
    run("llvm-strip", library)
    for offset in (0, 4, 12):
        stubs = names_at(library, (target + offset for target in targets))
        assert stubs == ["first_import@plt", "second_import@plt"]
