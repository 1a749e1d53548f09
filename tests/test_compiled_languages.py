"""The promise for C, C++, Rust and Fortran: a 70:30 split is named, attributed and whole."""

import pytest
from processors import x86_64_only

pytestmark = pytest.mark.modes("kernel", "denied")
RUST = ("--edition=2021",)
BARE_RUST = ("-Csymbol-mangling-version=v0", "-Cstrip=debuginfo", "-Cpanic=abort")
STATIC_RUST = ("-Ctarget-feature=+crt-static",)


def assert_split(recording, heavy, light):
    """For a fixture that cannot know how its functions are spelled."""
    recording.truth.update({heavy: recording.truth["heavy"], light: recording.truth["light"]})
    recording.assert_split(heavy, light)


def test_c(profiler, program):
    profiler.record_unnoticed(program("split.c")).assert_split("heavy", "light")


def test_cxx(profiler, program):
    recording = profiler.record_unnoticed(program("split.cc"))
    recording.assert_split("Mill<int>::grind", "bakery::bake")


def test_rust(profiler, program):
    recording = profiler.record_unnoticed(program("split.rs", *RUST))
    names = {
        row["function"].replace("<u32>", "<T>").replace("<()>", "<T>"): row["function"]
        for row in recording.functions
    }
    heavy, light = names["<split::Mill<T> as split::Grind>::grind"], names["split::Mill<T>::light"]
    assert_split(recording, heavy, light)
    recording.assert_called_through("split::main", heavy)
    assert all(path[-2].startswith("split::bake::") for path in recording.paths_to(light))


@x86_64_only("only there is a static program sampled without perf events")
def test_static_rust_without_debug_data(profiler, program):
    recording = profiler.record_unnoticed(program("split.rs", *RUST, *BARE_RUST, *STATIC_RUST))
    heavy = "<split::Mill<u32> as split::Grind>::grind"
    assert_split(recording, heavy, "split::Mill<()>::light")
    recording.assert_called_through("split::main", heavy)
    assert recording.share("split::measure") > 0.8


@pytest.mark.parametrize(
    "debug, heavy, light",
    [("-g", "grid.finer::refine", "split::smooth"), ("-g0", "grid::refine", "smooth")],
)
def test_fortran(profiler, program, debug, heavy, light):
    recording = profiler.record_unnoticed(program("split.f90", "-fopenmp", "-fno-inline", debug))
    assert_split(recording, heavy, light)
    assert recording.share("relax") > 0.8 and recording.share("relax._omp_fn.0") > 0.8
