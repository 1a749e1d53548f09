"""Samples get the names of the code that ran, whatever becomes of its file."""

import re
import struct
import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import Recording, run

each_sampler = pytest.mark.modes("kernel", "denied")


@pytest.fixture
def own_copy(profiler):
    """Copies a binary to where the test, and the program, may change it."""
    return lambda binary, name="app": shutil.copy(binary, profiler.folder / name)


def plugin(program, *flags):
    return program("plugin.c", "-shared", "-fPIC", *flags)


def assert_has_lines(recording):
    recording.assert_called_through("main", "work", "spin")
    hottest = recording.rows("lines")[0]
    assert hottest["file"].endswith("fixture.h") and hottest["line"] > 0


@each_sampler
@pytest.mark.parametrize("pie", ["-pie", "-no-pie"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_segment_layouts(profiler, program, linker, pie):
    host = program("plugin_host.c", f"-fuse-ld={linker}", pie)
    recording = profiler.record(host, plugin(program, f"-fuse-ld={linker}"))
    recording.assert_sampled()
    recording.assert_called_through("main", "plugin_run", "in_plugin")


@pytest.mark.modes("kernel")
@pytest.mark.parametrize("linking", ["-static", "-static-pie"])
def test_static_program(profiler, program, linking):
    recording = profiler.record(program("work.c", linking))
    recording.assert_sampled()
    assert_has_lines(recording)


@pytest.mark.modes("auto")
@pytest.mark.parametrize(
    "source, name", [("names.cc", "geometry::Mesh<int>::refine"), ("names.rs", "geometry::refine")]
)
def test_languages(profiler, program, source, name):
    recording = profiler.record(program(source))
    (row,) = [row for row in recording.functions if row["function"].endswith(name)]
    assert row["total_ns"] > 0.8 * recording.cpu_ns
    assert recording.share("[truncated]") < 0.05


def test_library_closed_and_another_loaded_at_its_address(profiler, program):
    first = plugin(program, "-DWORK=in_first", "-DFRAME_BYTES=256")
    second = plugin(program, "-DWORK=in_other", "-DFRAME_BYTES=2048")
    recording = profiler.record(program("plugin_host.c"), first, second, first)
    assert len(set(recording.done.stdout.split())) == 1, "the address was not reused"
    recording.assert_sampled("in_first", "in_other")
    for function in ("in_first", "in_other"):
        recording.assert_called_through("main", "plugin_run", function)


def test_library_loaded_by_relative_path(profiler, program):
    library = plugin(program)
    script = f'mkdir elsewhere && cd elsewhere && cp {library} . && ln -s ../truth && exec "$@"'
    recording = profiler.record("sh", "-c", script, "sh", program("plugin_host.c"), "./plugin.so")
    recording.assert_sampled("in_plugin")


@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_binary_lost_during_the_run(profiler, program, own_copy, fate):
    others = [own_copy(program("shares.c"), "other")] if fate == "replaced" else []
    recording = profiler.record(own_copy(program("loses_its_file.c")), *others)
    recording.assert_sampled("before_loss", "after_loss")


@each_sampler
def test_binary_rebuilt_and_run_again(profiler, program, own_copy):
    own_copy(program("work.c"))
    own_copy(program("work.c", "-DWORK=rebuilt"), "new")
    recording = profiler.record("sh", "-c", "./app && mv new app && ./app")
    recording.assert_sampled("work", "rebuilt")


@pytest.mark.modes("auto")
def test_result_outlives_the_binary(profiler, program, own_copy):
    before = profiler.record(own_copy(program("work.c")))
    functions = before.functions
    own_copy(program("shares.c"))
    after = Recording(profiler.result)
    assert after.functions == functions
    assert_has_lines(after)


@each_sampler
def test_stripped_code_is_grouped_by_function(profiler, program, own_copy):
    library = own_copy(plugin(program), "libplugin.so")
    (address,) = re.findall(r"^0*(\w+) t in_plugin$", run("nm", library).stdout, re.MULTILINE)
    run("strip", library)
    recording = profiler.record(program("plugin_host.c"), library)

    name = f"libplugin.so+0x{address}"
    recording.assert_called_through("main", "plugin_run", name)
    assert recording.total_ns(name) == pytest.approx(recording.truth["in_plugin"], rel=0.25)
    assert "libplugin.so" in recording.warnings


@each_sampler
def test_program_headers_at_the_end_of_a_library(profiler, program, own_copy):
    library = own_copy(plugin(program), "libplugin.so")
    content = bytearray(library.read_bytes())
    start, size, count = struct.unpack_from("<Q14xHH", content, 0x20)
    struct.pack_into("<Q", content, 0x20, len(content))
    library.write_bytes(content + content[start : start + size * count])
    recording = profiler.record(program("plugin_host.c"), library)
    recording.assert_called_through("main", "plugin_run", "in_plugin")


@each_sampler
def test_separate_debug_file(profiler, program, own_copy):
    binary = own_copy(program("work.c"))
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", binary, f"{binary}.debug")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={binary}.debug", binary)
    assert_has_lines(profiler.record(binary))


@each_sampler
def test_program_in_another_mount_namespace(profiler, program, own_copy, unshare):
    own_copy(program("work.c", "-DWORK=decoy"))
    script = f"mount --bind {program('work.c')} app && ./app"
    recording = profiler.record(*unshare, "sh", "-c", script)
    recording.assert_sampled("work")
    assert recording.total_ns("decoy") == 0


def test_program_in_another_pid_namespace(profiler, program, unshare):
    recording = profiler.record(*unshare, "--pid", "--fork", "--mount-proc", program("work.c"))
    recording.assert_sampled("work")
    recording.assert_called_through("main", "work")


def test_process_id_used_twice(profiler, program, unshare):
    profiler.wrapper = [*unshare, "--pid", "--fork", "--mount-proc"]
    programs = [program("work.c", "-no-pie", f"-DWORK={name}") for name in ("early", "later")]
    recording = profiler.record(program("same_pid.c"), *programs)
    assert {tid for _, tid, _ in recording.measurements()} == {500}
    recording.assert_sampled("early", "later")
    busy = [row for row in recording.rows("threads") if row["cpu_ns"] > 0.3 * recording.cpu_ns]
    assert [row["tid"] for row in busy] == [500, 500]


def test_threads_that_rename_themselves(profiler, program):
    recording = profiler.record(program("renames.c"))
    recording.assert_sampled()
    busy = [row for row in recording.rows("threads") if row["cpu_ns"] > 0.1 * recording.cpu_ns]
    assert sorted(row["name"] for row in busy) == ["new title", 'pool (1) "x"']


@each_sampler
def test_thousand_processes_of_one_binary_share_its_module(profiler, program):
    script = f"for i in $(seq 1000); do {program('work.c')} 1; done"
    recording = profiler.record("sh", "-c", script)
    assert len({row["pid"] for row in recording.rows("threads")}) >= 1000
    assert recording.total_ns("work") > 0
    assert recording.summary["complete_stacks"] >= 0.95
    with closing(sqlite3.connect(profiler.result)) as database:
        assert database.execute("SELECT count(*) FROM modules").fetchone()[0] < 20
