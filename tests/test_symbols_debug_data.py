"""Debug data in each of its forms and places must give the answers of plain DWARF."""

import functools
import http.server
import random
import shutil
import socket
import threading
import time
from contextlib import contextmanager
from typing import NamedTuple

import pytest

from harness import run
from test_symbols_support import (
    C_PROGRAM,
    CXX_PROGRAM,
    OFFLINE,
    SOURCES,
    SYMBOLIZE,
    Status,
    all_frames,
    ask,
    build,
    build_id,
    conversation,
    instructions,
    resolve,
    status,
    symbols_of,
    to_frames,
)

GCC = "gcc -O2 -g -Wl,--build-id"


class Reference(NamedTuple):
    binary: object
    addresses: list
    answers: list

    def assert_same(self, binary, *options, **environment):
        assert resolve(binary, self.addresses, *options, **environment) == self.answers
        found = status(binary, *options, **environment)
        assert (found.source, found.problem, found.remedy) == ("dwarf", "", "")
        return found

    def assert_keeps_symbols(self, binary, problem):
        """The names survive, and the status says what went wrong, once the damage is met."""
        *answers, last = ask(binary, [*(f"{address:x}" for address in self.addresses), "status"])
        assert [answer[0] for answer in answers] == [frames[0].function for frames in self.answers]
        assert problem in Status(*last).problem


def reference_of(binary):
    addresses = instructions(binary)
    answers = resolve(binary, addresses)
    assert any(len(frames) > 2 and frames[-1].line for frames in answers)
    return Reference(binary, addresses, answers)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return reference_of(build(tmp_path_factory.mktemp("plain") / "program", GCC, *C_PROGRAM))


def objcopy(source, target, *options):
    target.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", *options, source, target)
    return target


def split(binary, stripped, debug_file, link=True):
    objcopy(binary, debug_file, "--only-keep-debug")
    return objcopy(binary, stripped, "--strip-all", *[f"--add-gnu-debuglink={debug_file}"] * link)


def build_id_path(root, binary):
    hex_id = build_id(binary)
    return root / f"usr/lib/debug/.build-id/{hex_id[:2]}/{hex_id[2:]}.debug"


def section_of(binary, name):
    dump = binary.with_suffix(".section")
    run("objcopy", f"--dump-section={name}={dump}", binary, "/dev/null")
    return dump.read_bytes()


def with_section(binary, target, name, contents):
    dump = target.with_suffix(".section")
    dump.write_bytes(contents)
    return objcopy(binary, target, f"--update-section={name}={dump}")


@pytest.mark.parametrize("method", ["zlib-gabi", "zlib-gnu"])
def test_compressed_sections(plain, tmp_path, method):
    packed = objcopy(plain.binary, tmp_path / "packed", f"--compress-debug-sections={method}")
    assert packed.stat().st_size < plain.binary.stat().st_size
    plain.assert_same(packed)


def test_sections_compressed_with_zstd(tmp_path):
    reference = reference_of(build(tmp_path / "plain", f"{GCC} -fuse-ld=mold", *C_PROGRAM))
    compiler = f"{GCC} -fuse-ld=mold -Wl,--compress-debug-sections=zstd"
    packed = build(tmp_path / "packed", compiler, *C_PROGRAM)
    assert b"\x28\xb5\x2f\xfd" in packed.read_bytes()
    reference.assert_same(packed)


@pytest.mark.parametrize("folder", ["opt", "opt/.debug", "usr/lib/debug/opt"])
def test_debuglink_under_a_root(plain, tmp_path, folder):
    debug_file = tmp_path / folder / "app.debug"
    binary = split(plain.binary, tmp_path / "opt/app", debug_file)
    found = plain.assert_same(binary, "--root", tmp_path, "--path", "/opt/app")
    assert found.debug_path == str(debug_file)


@pytest.mark.parametrize("style", ["sha1", "none"])
def test_debuglink_to_another_build_is_refused(tmp_path, style):
    compiler = f"{GCC} -Wl,--build-id={style}"
    reference = reference_of(build(tmp_path / "whole", compiler, *C_PROGRAM))
    binary = split(reference.binary, tmp_path / "app", tmp_path / "app.debug")
    reference.assert_same(binary)
    other = build(tmp_path / "other", f"{compiler} -O1", *C_PROGRAM)
    objcopy(other, tmp_path / "app.debug", "--only-keep-debug")
    assert not any(resolve(binary, reference.addresses))
    assert status(binary).problem == f"{tmp_path}/app.debug is from another build"


def test_build_id_under_a_root_that_then_vanishes(plain, tmp_path):
    root = tmp_path / "root"
    binary = split(plain.binary, root / "app", build_id_path(root, plain.binary), link=False)
    assert status(binary).source == "nothing"
    assert status(binary, "--quick", "--root", root).source == "nothing"
    with conversation(binary, "--root", root, "--path", "/app") as converse:
        shutil.rmtree(root)
        assert [to_frames(converse(f"{at:x}")) for at in plain.addresses] == plain.answers


def test_mini_debug_info(plain, tmp_path):
    symbols = objcopy(plain.binary, tmp_path / "symbols", "--only-keep-debug")
    run("strip", "--strip-debug", symbols)
    run("xz", symbols)
    binary = objcopy(
        plain.binary, tmp_path / "app", "-S", f"--add-section=.gnu_debugdata={symbols}.xz"
    )
    plain.assert_keeps_symbols(binary, "")
    assert status(binary, "--quick").source == "symbol table"
    half = section_of(binary, ".gnu_debugdata")[:200]
    assert "MiniDebugInfo" in status(with_section(binary, binary, ".gnu_debugdata", half)).problem


@pytest.mark.parametrize(
    "compiler, sources", [(GCC, C_PROGRAM), ("g++ -O2 -gdwarf-4", CXX_PROGRAM)]
)
def test_dwz(tmp_path, compiler, sources):
    reference = reference_of(build(tmp_path / "app", compiler, *sources))
    twin = shutil.copy(reference.binary, tmp_path / "twin")
    shared = tmp_path / "shared.debug"
    run("dwz", "--multifile", shared, "--relative", reference.binary, twin)
    reference.assert_same(reference.binary)
    shared.unlink()
    assert "shared.debug" in status(reference.binary).problem
    assert status(reference.binary).source == "symbol table"


def test_a_supplementary_file_is_reported_and_leaves_the_lines(plain, tmp_path):
    copies = [shutil.copy(plain.binary, tmp_path / copy) for copy in ("one", "two")]
    run("dwz", "--dwarf-5", "--multifile", tmp_path / "shared", *copies)
    plain.assert_keeps_symbols(copies[0], ".debug_sup")
    assert [[frame[-2:] for frame in frames] for frames in resolve(copies[0], plain.addresses)] == [
        [frames[-1][-2:]] for frames in plain.answers
    ]


def test_what_dwarf_allows_and_compilers_seldom_write(tmp_path):
    library = build(tmp_path / "rare.so", "gcc -shared -nostdlib", "rare_dwarf.S")
    start = symbols_of(library)["code"][0]
    assert [
        [(frame.function, frame.file, frame.line) for frame in frames]
        for frames in resolve(library, [start, start + 8])
    ] == [
        [("Suit::rank", "/src/listed", 5), ("weigh", "/src/defined", 1)],
        [("code", "/src/extended", 1)],
    ]


def test_dwz_as_a_distribution_installs_it(plain, tmp_path):
    name = "/usr/lib/debug/.dwz/app.debug"
    shared = tmp_path / name[1:]
    shared.parent.mkdir(parents=True)
    copies = [shutil.copy(plain.binary, tmp_path / copy) for copy in ("one", "two")]
    run("dwz", "--multifile", shared, "--multifile-name", name, *copies)
    debug_file = build_id_path(tmp_path, plain.binary)
    binary = split(copies[0], tmp_path / "app", debug_file, link=False)
    for file in (shared, debug_file):
        run("objcopy", "--compress-debug-sections", file)
    plain.assert_same(binary, "--root", tmp_path, "--path", "/app")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("version", [4, 5])
def test_split_dwarf(tmp_path, compiler, version):
    compiler += f" -O2 -gdwarf-{version}"
    reference = reference_of(build(tmp_path / "whole", compiler, *C_PROGRAM))
    sources = [SOURCES / source for source in C_PROGRAM]
    objects = tmp_path / "objects"
    objects.mkdir()
    run(*compiler.split(), "-gsplit-dwarf", "-c", *sources, cwd=objects)
    run(*compiler.split(), "first.o", "second.o", "-o", "../app", cwd=objects)
    binary = tmp_path / "app"
    reference.assert_same(binary)
    for part in objects.glob("*.dwo"):
        part.rename(tmp_path / part.name)
    reference.assert_same(binary)
    (tmp_path / "second.dwo").unlink()
    reference.assert_keeps_symbols(binary, "second.dwo")


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_discarded_code_lends_no_names_or_lines(tmp_path, linker):
    source = tmp_path / "one_unit.c"
    source.write_text('#include "first.c"\n#include "discarded.c"\n')
    compiler = f"{GCC} -I. -fuse-ld={linker} -ffunction-sections -Wl,--gc-sections"
    frames = all_frames(build(tmp_path / "app", compiler, source, "second.c"))
    assert any(frame.file.endswith("first.c") for frame in frames)
    assert not [f for f in frames if f.function == "never_called" or "discarded.c" in f.file]


@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line"])
def test_a_section_cut_short_leaves_the_symbols(plain, tmp_path, section):
    contents = section_of(plain.binary, section)
    binary = with_section(plain.binary, tmp_path / "app", section, contents[: len(contents) // 3])
    plain.assert_keeps_symbols(binary, "cut short")


def test_a_debug_file_cut_short_leaves_the_symbols(plain, tmp_path):
    debug_file = objcopy(plain.binary, tmp_path / "app.debug", "--only-keep-debug")
    binary = objcopy(plain.binary, tmp_path / "app", "-g", f"--add-gnu-debuglink={debug_file}")
    debug_file.write_bytes(debug_file.read_bytes()[:-3000])
    plain.assert_keeps_symbols(binary, f"{debug_file} is cut short")


def test_random_damage_does_no_harm(plain, tmp_path):
    original = plain.binary.read_bytes()
    requests = "".join(f"{at:x}\n" for at in range(0x1000, plain.addresses[-1], 5)) + "status\n"
    generator = random.Random(1)
    for attempt in range(150):
        damaged = bytearray(original)
        # The ELF header and its segments, the debug data, and the section table, in turn.
        start, end = ((0, 1024), (-9000, -2400), (-2400, 0))[attempt % 3]
        for _ in range(12):
            damaged[generator.randrange(start, end)] = generator.choice((0, 1, 0x7F, 0x80, 0xFF))
        binary = tmp_path / f"damaged-{attempt}"
        binary.write_bytes(damaged)
        done = run(SYMBOLIZE, binary, input=requests, env=OFFLINE, check=False, timeout=20)
        assert (done.returncode, done.stderr) == (0, "") or done.returncode == 3, binary


@contextmanager
def debuginfod(folder, delay_s=0):
    """The protocol is plain HTTP. elfutils' own server cannot be kept to the loopback address."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        server.verify_request = lambda *_: time.sleep(delay_s) or True
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def client_of(url, cache):
    return {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(cache), "no_proxy": "127.0.0.1"}


def test_debuginfod(plain, tmp_path):
    served = tmp_path / f"served/buildid/{build_id(plain.binary)}/debuginfo"
    binary = split(plain.binary, tmp_path / "app", served, link=False)
    unknown = build(tmp_path / "unknown", f"{GCC} -O1 -s", *C_PROGRAM)
    with debuginfod(tmp_path / "served") as url:
        client = client_of(url, tmp_path / "cache")
        assert status(binary, "--quick", **client).source == "nothing"
        assert plain.assert_same(binary, **client).debug_path.startswith(str(tmp_path / "cache"))
        assert status(unknown, **client).problem == ""


def test_a_download_can_be_cancelled(plain, tmp_path):
    binary = objcopy(plain.binary, tmp_path / "app", "--strip-debug")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = client_of(f"http://127.0.0.1:{silent.getsockname()[1]}", tmp_path / "cache")
        start = time.monotonic()
        found = status(binary, "--cancel-after=1000", **client)
    assert time.monotonic() - start < 10
    assert found.source == "symbol table" and "cancelled" in found.problem


def test_the_download_library_is_not_loaded_unasked(plain, tmp_path):
    with conversation(objcopy(plain.binary, tmp_path / "app", "--strip-all")) as converse:
        with open(f"/proc/{converse.process.pid}/maps") as maps:
            assert "libdebuginfod" not in maps.read()


def test_remedy_for_a_program_of_ones_own(plain, tmp_path):
    assert status(objcopy(plain.binary, tmp_path / "a", "-g")).remedy == "rebuild it with -g"
    assert "do not strip" in status(objcopy(plain.binary, tmp_path / "b", "-S")).remedy


@pytest.mark.parametrize(
    "package, listed, seen, remedy",
    [
        ("libc6:amd64", "/lib/libm.so.6", "/usr/lib/libm.so.6", "sudo apt install libc6-dbg"),
        ("python3.11-minimal", "/usr/bin/py", "/bin/py", "sudo apt install python3.11-dbg"),
        (
            "xz-utils",
            "/usr/bin/unxz",
            "/usr/bin/unxz",
            "sudo apt install xz-utils-dbgsym (from the debian-debug archive), "
            "or export DEBUGINFOD_URLS=https://debuginfod.debian.net",
        ),
    ],
)
def test_remedy_names_the_package(plain, tmp_path, package, listed, seen, remedy):
    lists = tmp_path / "var/lib/dpkg/info"
    lists.mkdir(parents=True)
    (lists / f"{package}.list").write_text(f"/.\n{listed}\n")
    (lists / "unxz.list").write_text(f"{listed}.old\n")
    binary = objcopy(plain.binary, tmp_path / "app", "--strip-all")
    assert status(binary, "--root", tmp_path, "--path", seen).remedy == remedy


def test_remedy_where_only_a_linked_library_has_dwarf(tmp_path):
    library = build(tmp_path / "second.o", "gcc -O2 -g -c", "second.c")
    binary = build(tmp_path / "app", "gcc -O2", "first.c", library)
    for function, remedy in (("main", "rebuild it with -g"), ("other_entry", "")):
        requests = [f"{address:x}" for address in instructions(binary, f"^{function}$")]
        assert Status(*ask(binary, [*requests, "status"])[-1]).remedy == remedy
