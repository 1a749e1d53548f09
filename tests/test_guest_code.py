"""Code recorded on AArch64, and read on the host."""

from code_checks import assert_bounds_are_the_symbols, assert_origins_agree_with_llvm, routines_of
from made_code import read_routines


def test_hot_routines_are_kept_with_their_origins(guest):
    binary = guest.build("recording/hot_code.c", "-mbranch-protection=standard")
    result = guest.run("dwell run -q -o r.dwell hot_code", binary, shift=2).folder / "r.dwell"
    assert_bounds_are_the_symbols(result, binary, ("inlines", "split", "bare", "main"))
    assert len(assert_origins_agree_with_llvm(result, binary)) >= 3
    assert "[vdso]" in {routine.module for routine in read_routines(result)}
    (inlines,) = routines_of(result, "inlines")
    assert {"paciasp", "bl clock_gettime@plt"} <= {one.text for one in inlines.instructions}
    (bare,) = routines_of(result, "bare")
    assert [(one.flow, one.step, one.target) for one in bare.instructions] == [
        ("next", -1, 0),
        ("branch", 0, bare.address),
        ("return", 0, 0),
    ]
