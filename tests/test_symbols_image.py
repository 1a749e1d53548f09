"""ELF images: the layouts of each linker, and files that change or are not what they should be."""

import os
import re
import resource
import shutil
import signal
import struct
from pathlib import Path

import pytest

from harness import run
from test_symbols_support import (
    C_PROGRAM,
    SYMBOLIZE,
    ask,
    assert_agrees_with_llvm,
    build,
    build_id,
    conversation,
    names_at,
    status,
    symbols_of,
)

LAYOUTS = [
    *(
        f"gcc -fuse-ld={linker} {kind}"
        for linker in ("bfd", "gold", "lld", "mold")
        for kind in ("-pie", "-no-pie")
    ),
    "gcc -static",
    "gcc -static-pie",
    "gcc -Wl,-z,noseparate-code",
]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return build(tmp_path_factory.mktemp("image") / "app", "gcc -O2 -g -Wl,--build-id", *C_PROGRAM)


@pytest.fixture
def binary(original, tmp_path):
    return Path(shutil.copy(original, tmp_path))


def was_overwritten(converse):
    return converse("image")[3] == "1"


@pytest.mark.parametrize("compiler", LAYOUTS)
def test_a_running_programs_mapping_leads_to_its_function(tmp_path, compiler):
    binary = build(tmp_path / "whereabouts", compiler, "whereabouts.c")
    first, *maps = run(binary).stdout.splitlines()
    running = int(first, 16)
    ranges = ([int(n, 16) for n in re.match(r"(\w+)-(\w+) .... (\w+)", m).groups()] for m in maps)
    ((start, offset),) = [(start, at) for start, end, at in ranges if start <= running < end]
    address = int(ask(binary, [f"offset {offset:x}"])[0][0], 16) + running - start
    assert address == symbols_of(binary)["main"][0]
    assert names_at(binary, [address]) == ["main"]


def test_headers_agree_with_readelf(original):
    headers = run("readelf", "-hlSW", original).stdout

    def numbers(pattern):
        return [int(number, 16) for number in re.search(pattern, headers).groups()]

    (entry,) = numbers(r"Entry point address: +(\w+)")
    image, spans, outside = ask(original, ["image", f"spans {entry:x}", "offset 7fff0000"])
    assert image == [build_id(original), "1", f"{entry:x}", "0"]
    assert [int(number, 16) for number in spans] == [
        *numbers(r"LOAD +\w+ (\w+) \w+ (\w+) \w+ R E"),
        *numbers(r"GNU_EH_FRAME +\w+ (\w+)"),
        run("readelf", "--debug-dump=frames", original).stdout.count(" FDE "),
    ]
    assert outside == []


def test_32_bit_files(tmp_path):
    compiler = "clang --target=i386-linux-gnu -fuse-ld=lld -O2 -g -gz -shared -fPIC -nostdlib"
    library = build(tmp_path / "library.so", compiler, "second.c", "-Wl,--build-id")
    assert ask(library, ["image"])[0][:2] == [build_id(library), "0"]
    address = symbols_of(library)["other_entry"][0]
    assert names_at(library, [address], "--quick") == ["other_entry"]
    assert_agrees_with_llvm(library)


def test_more_sections_than_the_header_can_count(tmp_path):
    source = tmp_path / "many.s"
    source.write_text(
        "".join(f'.section .s{n},"ax"\n.globl f{n}\nf{n}: .long 0\n' for n in range(66_000))
    )
    library = build(tmp_path / "many.so", "clang -shared -nostdlib -fuse-ld=lld", source)
    address = symbols_of(library, "--no-sort")["f65999"][0]
    assert names_at(library, [address - 1, address + 3], "--quick") == ["f65998", "f65999"]


def test_the_count_of_segments_may_be_kept_with_the_sections(binary, original):
    content = bytearray(binary.read_bytes())
    sections, count = struct.unpack_from("<Q8xH", content, 0x28)
    struct.pack_into("<H", content, 0x38, 0xFFFF)
    struct.pack_into("<I", content, sections + 0x2C, count)
    binary.write_bytes(content)
    requests = [f"spans {symbols_of(original)['main'][0]:x}"]
    assert ask(binary, requests) == ask(original, requests)


def test_the_vdso():
    names = set(names_at("[vdso]", range(0, 0x4000, 4), "--quick"))
    assert names & {"clock_gettime", "__kernel_clock_gettime"}
    assert status("[vdso]").remedy == ""


@pytest.mark.parametrize(
    "size, cause", [(0, "empty"), (3, "not an ELF"), (40, "cut short"), (100, "cut short")]
)
def test_what_is_no_elf_file_is_refused(binary, size, cause):
    os.truncate(binary, size)
    done = run(SYMBOLIZE, binary, input="", check=False)
    assert done.returncode == 3 and cause in done.stderr


def test_a_file_without_its_section_table_still_opens(binary, original):
    os.truncate(binary, binary.stat().st_size - 100)
    assert ask(binary, ["image"]) == ask(original, ["image"])
    assert "cut short" in status(binary).problem


def test_no_descriptor_is_held(binary):
    with conversation(binary) as converse:
        assert converse(f"{symbols_of(binary)['main'][0]:x}")[0] == "main"
        assert sorted(os.listdir(f"/proc/{converse.process.pid}/fd")) == ["0", "1", "2"]


def test_truncation_reads_as_zeros(binary):
    main = f"{symbols_of(binary)['main'][0]:x}"
    with conversation(binary) as converse:
        assert converse(f"read {main}") != ["0"]
        os.truncate(binary, 0)
        assert converse(f"read {main}") == ["0"]
        assert converse(main) == [""]
        assert was_overwritten(converse)


def test_other_bus_errors_are_still_fatal(binary):
    with conversation(binary) as converse:
        resource.prlimit(converse.process.pid, resource.RLIMIT_CORE, (0, 0))
        converse.process.send_signal(signal.SIGBUS)
        assert converse.process.wait(timeout=30) != 0


@pytest.mark.parametrize("style", ["sha1", "none"])
def test_only_a_rewrite_in_place_counts_as_overwriting(tmp_path, style):
    binary = build(tmp_path / "app", f"gcc -O2 -Wl,--build-id={style}", *C_PROGRAM)
    other = build(tmp_path / "other", f"gcc -O0 -Wl,--build-id={style}", *C_PROGRAM)
    link = tmp_path / "link"
    os.link(binary, link)
    with conversation(binary) as converse:
        os.replace(shutil.copy(other, tmp_path / "new"), binary)
        assert not was_overwritten(converse)
        binary.unlink()
        assert not was_overwritten(converse)
        link.write_bytes(other.read_bytes())
        assert was_overwritten(converse)


def test_a_new_file_at_the_same_path_is_no_overwrite(tmp_path):
    binary = build(tmp_path / "app", "gcc -Wl,--build-id=none", *C_PROGRAM)
    with conversation(binary) as converse:
        binary.unlink()
        binary.write_bytes(b"another file, which may be offered the same inode")
        assert not was_overwritten(converse)


def test_touching_is_no_overwrite(binary):
    with conversation(binary) as converse:
        os.utime(binary, (0, 0))
        assert not was_overwritten(converse)


def test_a_patch_in_the_middle_of_a_file_without_a_build_id_is_an_overwrite(tmp_path):
    binary = build(tmp_path / "app", "gcc -Wl,--build-id=none", *C_PROGRAM)
    os.utime(binary, (0, 0))
    with conversation(binary) as converse:
        with binary.open("r+b") as file:
            file.seek(5000)
            file.write(b"patch")
        assert was_overwritten(converse)
