"""Loops, blame and the three views of machine code, on results whose every number is known."""

import random
import re
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from harness import ROOT, report, rows
from made_code import Origin
from made_results import MS, dwell, pick
from made_routines import Coding

CHASE = "mov r0, r1; top: mov r0, [r0]; add r2, 1 *900; jz top; ret"
STORING = "top: mov v0, [r0]; addsd v0, v1; {1}; mov {0}, v0; add r0, 8 *9; jz top; ret"
NEST = """mov r0, r1; outer: mov r2, r0; inner: addsd v0, [r2]; add r2, 8 *60 |step; cmp r2, r3 *30;
    jz inner; vaddpd v1, v0; add r0, 8 *10; jz outer; ret"""


@pytest.fixture
def write(tmp_path):
    return lambda made: made.write(tmp_path / f"{len(list(tmp_path.iterdir()))}.dwell")


def text(result, view, *arguments, **environment):
    return dwell("report", result, "--view", view, *arguments, environment=environment).stdout


def loops_by_line(result):
    """For each instruction, the line of its innermost loop's head, or 0; and the depth."""
    listing = rows(result, "annotate", "--function", "f")
    lines = {row["address"]: row["line"] for row in listing}
    return [(lines.get(row["loop"], 0), row["loop_depth"]) for row in listing]


@pytest.mark.parametrize(
    "code, heads",
    [
        ("jmp test; body: add r0, 1; test: cmp r0, r1; jz body; ret", "03330"),
        ("top: add r0, 1; jz top; add r1, 1; jz top; ret", "11110"),
        ("a: nop; b: add r0, 1; jz b; jz a; ret", "12210"),
        ("jmp far; back: ret; far: add r0, 1; jmp back", "0000"),
        ("top: jz out; jmp r0; add r1, 1; jmp top; nop; add r2, 1; jmp top; out: ret", "11110110"),
        ("jz fail; back: jz fail; ret; fail: call abort; later: jmp back", "00000"),
        ("spin: jmp spin", "1"),
    ],
    ids="rotated two-latches nested no-loop switch noreturn self".split(),
)
def test_loops_are_recovered(write, code, heads):
    result = write(Coding().routine("f", code))
    assert "".join(str(head) for head, _ in loops_by_line(result)) == heads


def test_a_loop_with_two_entries_is_one_loop_and_says_so(write):
    result = write(Coding().routine("f", "jz b; a: add r0, 1; b: add r1, 1 *5; jz a *5; ret"))
    assert pick(rows(result, "loops"), "instructions", "irreducible") == [(3, True)]


def reach(edges, start, allowed):
    seen, pending = set(), [start]
    while pending:
        fresh = set(edges[pending.pop()]) & allowed - seen
        seen |= fresh
        pending += fresh
    return seen


def assert_cycles_are_loops(found, edges, within, depth):
    """Each cycle among these is one loop, and each that is left without its head is inside."""
    ahead = {at: reach(edges, at, within) for at in within}
    cycles = {frozenset(other for other in ahead[at] if at in ahead[other]) for at in within}
    assert all(found[at][1] == depth for at in within if at not in ahead[at])
    for cycle in cycles - {frozenset()}:
        (head,) = {found[at][0] - 1 for at in cycle if found[at][1] == depth + 1}
        assert_cycles_are_loops(found, edges, cycle - {head}, depth + 1)


def test_loops_of_random_code_are_its_cycles(write):
    chance, edges, code = random.Random(7), [], []
    for at in range(300):
        target = min(max(at + chance.randint(-9, 9), at // 30 * 30), 300)
        branches = chance.random() < 0.3
        edges.append([at + 1, target] if branches else [at + 1])
        code.append(f"l{at}: " + (f"jz l{target}" if branches else "add r0, 1"))
    found = loops_by_line(write(Coding().routine("f", ";".join([*code, "l300: ret"]))))
    assert max(depth for _, depth in found) >= 3
    assert_cycles_are_loops(found, edges, set(range(300)), 0)


def test_the_deepest_nest_in_the_largest_routine_is_cut_off(write):
    heads = [f"l{at}: jz l{at + 7}" for at in range(20000)]
    latches = [f"jz l{at}" for at in reversed(range(20000))]
    result = write(Coding().routine("f", ";".join([*heads, "add r0, 1 *50", *latches, "ret"])))
    assert max(row["depth"] for row in rows(result, "loops")) == 64


@pytest.mark.parametrize(
    "code, blamed, kind",
    [
        ("mov r0, [r0]; add r1, 1 *9; ret", 1, "memory"),
        ("mov r0, [r1]; top: add r0, 1 *9; jz top; ret", 3, "branch"),
        ("top: add r0, 1 *9; cmp r2, [r3]; mov r3, [r3]; cmp r1, [r3]; jz top; ret", 4, "memory"),
        ("call g; mov r1, [r0] *9; ret", 1, "branch"),
        ("mov r1, [r0] *9; ret", 1, "branch"),
        ("add r1, 1; movs *9; ret", 2, "memory"),
        ("syscall; add r0, 1 *9; ret", 1, "other"),
        ("top: jz on; xor r1, r2; add r0, 1 *9; on: add r3, 1; jz top; ret", 1, "branch"),
        ("top: jz out; xor r1, r2; add r0, 1 *9; jmp top; out: ret", 2, "integer"),
        ("jz b; add r1, 1; jmp c *1; b: add r2, 1; addsd v0, v1 *2; c: nop *9; ret", 5, "float"),
        ("top: addsd v0, v1 *9; comisd v0, v2; jz top; ret", 2, "float"),
        ("top: jz on; xor r1, r2; div r0, r1 *9; on: add r3, 1; jz top; ret", 3, "integer"),
        (STORING.format("[r0]", "nop"), 2, "float"),
        (STORING.format("[r0+r1]", "nop"), 4, "memory"),
        (STORING.format("[r0+r1]", "addsd v0, v1; addsd v0, v1"), 4, "float"),
    ],
    ids="load head fused returned entry string syscall missed exit hotter-way float-comparison "
    "division store-in-place store-elsewhere store-of-much-work".split(),
)
def test_a_sample_is_blamed_on_what_ran_before(write, code, blamed, kind):
    result = write(Coding().routine("f", code))
    top = max(rows(result, "annotate"), key=lambda row: row["self_ns"])
    assert top["line"] == blamed
    assert pick(rows(result, "mix"), "class", "self_ns")[0] == (kind, 9)


@pytest.mark.parametrize(
    "moving, access, kind",
    [
        ("add r5, 1", "steady", "float"),
        ("add r0, 8", "sequential", "float"),
        ("add r0, 4096", "strided", "memory"),
        ("add r0, r7", "strided", "memory"),
        ("add r5, 1; mov r0, r5; imul r0, r7", "strided", "memory"),
        ("add r5, 8; mov r0, [r5]", "scattered", "memory"),
        ("imul r5, r7; mov r0, r5; xor r0, r7", "scattered", "memory"),
        ("mov r0, [r0]", "chased", "memory"),
        ("add r5, 1; movzx r6, [r5]; mov r0, r7; add r0, r6", "steady", "float"),
        ("add r0, r5; mov r5, r0", "scattered", "memory"),
    ],
)
def test_what_loads_and_calculates_goes_by_its_address(write, moving, access, kind):
    result = write(Coding().routine("f", f"top: addsd v0, [r0]; nop *9; {moving}; jz top; ret"))
    assert pick(rows(result, "annotate"), "access", "class")[0] == (access, kind)


def test_mix_adds_up_to_each_functions_self_time(write):
    result = write(Coding().routine("f", NEST).add("jit", 50).add("[not sampled]", 7))
    answer = report(result, "mix")
    assert pick(answer["rows"], "function", "class", "self_ns", "unclassed_ns") == [
        ("step", "float", 60, 0),
        ("jit", "other", 50, 50),
        ("f", "integer", 30, 0),
        ("f", "float", 10, 0),
        ("[not sampled]", "other", 7, 7),
    ]
    sums = Counter()
    for row in answer["rows"]:
        sums[row["function"]] += row["self_ns"] / MS
    assert sums == dict(pick(rows(result, "functions"), "function", "self_ns"))
    floats = [row for row in answer["rows"] if row["class"] == "float"]
    assert pick(floats, "scalar_ns", "v256_ns") == [(60, 0), (0, 10)]
    assert any("36.3% of the CPU time is outside the stored" in it for it in answer["warnings"])
    shown = text(result, "mix", COLUMNS="80", LC_ALL="C")
    assert re.search(r"40\.0 ms  25\.5%  FFFIIIIIII  f +75% integer, 25% 256-bit float", shown)
    assert re.search(r"jit +100% without code", shown) and "estimates" in shown
    assert "[not sampled]" not in shown and "[not sampled]" in text(result, "mix", "--all")


def test_loops_have_their_own_time_and_their_total(write):
    made = Coding().routine("f", NEST)
    made.add([made.at("f", 7, calling=True), "g"], 5)
    columns = "line last_line depth instructions self_ns total_ns class width float_ns".split()
    inner, outer = rows(write(made), "loops")
    assert pick([inner, outer], *columns) == [
        (3, 6, 2, 4, 90, 90, "float", "scalar", 60),
        (3, 9, 1, 8, 10, 105, "float", "256", 10),
    ]
    assert (inner["parent"], outer["parent"]) == (outer["address"], None)


def test_totals_count_recursion_once_and_kernel_time_where_it_began(write):
    made = Coding().routine("f", "top: call f; syscall; mov r0, [r1]; mov r0, [r2]; jz top; ret")
    call = made.at("f", 1, calling=True)
    made.add([call, call, made.at("f", 2)], 10)
    made.add([call, made.at("f", 3), "[kernel]"], 20).add([made.at("f", 4), "[kernel]"], 40)
    result = write(made)
    times = pick(rows(result, "annotate", "--function", "f"), "self_ns", "total_ns")
    assert times[:4] == [(10, 30), (0, 20), (0, 0), (0, 40)]
    assert pick(rows(result, "loops"), "total_ns") == [(70,)]


def test_only_events_that_skid_are_corrected(write):
    made = Coding().routine("f", CHASE)
    for name, precise in (("cycles", 0), ("cache-misses", 1), ("page-faults", 0)):
        made.events(made.counter(name, precise=precise), made.at("f", 3), 5, 10)
    result = write(made)
    beside = ("cycles", "cache_misses", "page_faults")
    assert pick(rows(result, "annotate"), *beside)[1:3] == [(50, 0, 0), (0, 50, 50)]
    faults = rows(result, "annotate", "--measure", "page-faults")
    assert [row["self_count"] for row in faults] == [0, 0, 50, 0, 0]
    assert "estimates" not in text(result, "annotate", "--measure", "page-faults")
    assert re.search(r"cycles +cache-misses +page-faults", text(result, "annotate"))


def test_annotate_sets_source_beside_instructions_or_above_them(write):
    result = write(Coding().routine("f", CHASE))
    wide = text(result, "annotate", LC_ALL="C.UTF-8")
    assert re.search(
        r"100% +900 ms +2  statement\(2\); │ +100% +900 ms +memory 100004 ┌→ mov", wide
    )
    assert re.search(r"statement\(3\); │ +900 ms +100008 │  add r2, 1", wide)
    assert re.search(r"loop at app.c:2-4, 900 ms: 100% memory(.*\n){3}.*└─ jz top", wide)
    narrow = text(result, "annotate", COLUMNS="80", LC_ALL="C")
    assert re.search(r"2  statement\(2\);\n +100% +900 ms +memory 100004 ,> mov", narrow)
    assert narrow.isascii() and "estimates" in narrow


def test_an_inlined_function_is_shown_within_each_host(write):
    made = Coding().routine("f", "mov r0, [r0] |get; add r1, 1 *30; add r1, 1 *1 |get; ret")
    result = write(made.routine("g", "nop; mov r0, [r1] |get; add r1, 1 *20 |get; ret"))
    listing = rows(result, "annotate", "--function", "get")
    assert pick(listing, "host", "line", "inlined_at", "self_ns", "sampled_ns") == [
        ("f", 101, "f (app.c:1)", 30, 0),
        ("f", 2, None, 1, 30),
        ("f", 103, "f (app.c:3)", 0, 1),
        ("g", 102, "g (app.c:2)", 20, 0),
        ("g", 103, "g (app.c:3)", 0, 20),
    ]
    shown = text(result, "annotate", "--function", "get")
    assert re.search(r"inlined in f(?s:.*)in get, from line 1(?s:.*)inlined in g", shown)


def test_an_inlined_function_in_which_no_sample_landed_still_has_its_blame(write):
    result = write(Coding().routine("f", "mov r0, [r0] |get; add r1, 1 *30; ret"))
    assert pick(rows(result, "annotate", "--function", "get"), "self_ns") == [(30,)]


def test_cold_stretches_are_folded_and_lines_fit(write):
    cold = "add r0, 1; jz far; " * 40
    made = Coding().routine("f" * 90, f"{cold}div r1; nop *50 |{'g' * 90}; {cold}far: ret")
    made.source = "\x1b[2J\tlong " * 40 + "\n" + made.source
    result, name = write(made), ("--function", "f" * 90)
    shown = text(result, "annotate", *name, LC_ALL="C")
    assert re.search(r": 78 instructions(?s:.*)div r1(?s:.*): 80 instructions", shown)
    for width in (40, 80, 110, 130, 200):
        whole = text(result, "annotate", *name, "--all", COLUMNS=str(width))
        whole += text(result, "mix", COLUMNS=str(width))
        assert whole.count(" jz") == 80 or width == 40
        assert max(map(len, whole.splitlines())) <= width and "\x1b" not in whole


@pytest.mark.parametrize("view", ["annotate", "loops", "mix"])
def test_an_older_result_says_why_it_has_no_code(view):
    older = sorted((ROOT / "tests/results").glob("*.dwell"))[0]
    assert "kept no instructions" in " ".join(report(older, view)["warnings"])


def test_a_function_without_code_says_why(write):
    result = write(Coding().routine("f", CHASE).add("g", 1000))
    for arguments, count in (((), 5), (("--function", "g"), 0)):
        answer = report(result, "annotate", *arguments)
        assert len(answer["rows"]) == count
        assert any("no instructions of g: it has too few" in it for it in answer["warnings"])


def findings(result):
    return dict(pick(rows(result, "findings"), "kind", "finding"))


def test_a_finding_has_its_evidence_and_leads_to_annotate(write):
    result = write(Coding().routine("f", CHASE).add("rest", 100))
    assert findings(result)["stalled-load"].startswith(
        "An estimated 90% of the CPU time waits for loads that each need the one before, as in "
        "chasing pointers: `mov r0, [r0]` in f (app.c:2)."
    )
    summary = text(result, "summary")
    assert "The loop in f (app.c:2-4) is an estimated 100% memory." in summary
    assert summary.endswith("--view annotate --function f\n")


def test_the_hottest_line_is_the_one_to_blame_and_lines_says_that_its_own_is_not(write):
    result = write(Coding().routine("f", CHASE))
    assert re.search(r" f +app\.c:2\n", text(result, "summary"))
    assert rows(result, "lines")[0]["line"] == 3
    assert "annotate corrects for that" in text(result, "lines", COLUMNS="200")


def test_the_summary_names_the_host_of_an_inlined_loop(write):
    made = Coding().routine("f", "top: mov r0, [r0] |g; add r2, 1 *900 |g; jz top |g; ret")
    made.routines[0][3][:] = [Origin(0, 1, 1, 7), *[Origin(1, 2, 1, 101)] * 5, Origin(0, 1, 1, 8)]
    assert "The loop in g (app.c:101), inlined in f, is" in text(write(made), "summary")


def test_an_unused_namesake_brings_no_warning(write):
    result = write(Coding().routine("f", CHASE))
    with closing(sqlite3.connect(result)) as db, db:
        db.execute(
            "INSERT INTO functions SELECT 99, module, name, NULL, NULL, NULL, 0 FROM functions"
        )
    assert "no instructions" not in text(result, "annotate", "--function", "f")


def test_lines_does_not_ask_for_the_kernel_to_be_compiled_with_g(write):
    shown = text(write(Coding().routine("f", CHASE).add("f [kernel]", 900)), "lines")
    assert "50.0% of the CPU time is in the kernel" in shown and "-g" not in shown


def test_annotate_names_the_file_that_it_lacks(write):
    made = Coding().routine("f", CHASE)
    made.source = None
    assert any("no copy of /src/app.c" in it for it in report(write(made), "annotate")["warnings"])


def test_a_scalar_loop_stays_one_despite_whole_moves_and_a_rare_call(write):
    code = "top: movapd v1, v0; addsd v0, v1 *300; cmp r0, r1 *600; jz top; call g; jmp top"
    result = write(Coding().routine("f", code))
    assert pick(rows(result, "mix"), "scalar_ns", "v128_ns") == [(900, 0)]
    assert "a call that is seldom made" in findings(result)["scalar-loop"]


def test_no_finding_about_system_code_few_samples_or_full_vectors(write):
    system = Coding().routine("f", CHASE)
    system.module_facts["app"] = {"path": "/usr/lib/libapp.so"}
    few = Coding(elapsed_ns=30 * MS).routine("f", CHASE.replace("900", "30"))
    vectors = "top: {} v0, [r0]; add r0, 32 *900; jz top; ret"
    wide = Coding().routine("f", vectors.format("vaddpd"))
    narrow_cpu = Coding(vector_bits=128).routine("f", vectors.format("addpd"))
    assert [findings(write(made)) for made in (system, few, wide, narrow_cpu)] == [{}] * 4
    assert list(findings(write(Coding().routine("f", vectors.format("addpd"))))) == [
        "narrow-vectors"
    ]


@pytest.mark.parametrize("at_once", [True, False])
def test_atomics_contend_only_in_threads_that_run_at_once(write, at_once):
    made = Coding().routine("f", "top: xadd [r0], r1; add r2, 1; jz top; ret")
    made.threads.append((2, 1, 101, "other", 0, None))
    for _ in range(100):
        made.add(made.at("f", 2), 3)
        made.now -= at_once * (3 * MS - MS // 4)
        made.add(made.at("f", 2), 3, thread=2)
    assert list(findings(write(made))) == ["atomics"] * at_once
