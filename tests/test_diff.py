"""`dwell diff` on made results: matching, output, warnings and the gate."""

import csv
import io
import json
import random

import pytest
from made_results import MS, THREADING, Builder, alter, dwell, pick

STEADY = {"main read": 400, "main sort": 300, "main print": 300}


def build(stacks, **facts):
    made = Builder(**facts)
    for stack, count in stacks.items():
        made.add(stack, count)
    return made


@pytest.fixture
def save(tmp_path):
    def write(made, runs=1):
        made = build(made) if isinstance(made, dict) else made
        first = len(list(tmp_path.iterdir()))
        return [made.write(tmp_path / f"结果 {first + run}.dwell") for run in range(runs)]

    return write


def diff(before, after, *arguments, **options):
    return dwell("diff", *before, "--vs", *after, *arguments, **options)


def document(before, after, *arguments):
    return json.loads(diff(before, after, "--format", "json", *arguments).stdout)


def marked(before, after, *arguments, columns=("function", "verdict")):
    rows = document(before, after, *arguments)["rows"]
    return pick([row for row in rows if row["verdict"] not in ("noise", "follows")], *columns)


def own_times(before, after, *arguments):
    rows = document(before, after, *arguments)["rows"]
    times = pick(rows, "function", "before_self_ns", "after_self_ns")
    return sorted(row for row in times if row[1] or row[2])


def warnings(before, after, *arguments):
    return "\n".join(document(before, after, *arguments)["warnings"])


def test_repeats_make_a_change_certain(save):
    slower = STEADY | {"main sort": 360}
    assert marked(save(STEADY), save(slower)) == [("sort", "maybe-slower")]
    assert marked(save(STEADY, 3), save(slower, 3)) == [("sort", "slower")]
    assert marked(save(slower, 3), save(STEADY, 3)) == [("sort", "faster")]
    assert marked(save(STEADY), save(STEADY | {"main sort": 1500})) == [("sort", "slower")]


def test_row(save):
    row = document(save(STEADY, 3), save(STEADY | {"main sort": 360}, 2))["rows"][0]
    columns = "module presence scope before_self_ns after_self_ns after_total_ns file".split()
    assert pick([row], *columns) == [("app", "both", "self", 300, 360, 360, "/src/app.c")]
    assert row["change"] == pytest.approx(0.2)
    assert 0 < row["maybe_margin"] < row["margin"] < 0.2


def test_drift_is_taken_out_unless_repeats_show_it_to_be_real(save):
    slower = {stack: count * 13 // 10 for stack, count in STEADY.items()}
    one, five = (save(STEADY), save(slower)), (save(STEADY, 5), save(slower, 5))
    assert marked(*one) == []
    assert "looks like a slower machine" in " ".join(diff(*one).stdout.split())
    for sides, verdict in ((one, "noise"), (five, "slower")):
        (whole,) = document(*sides, "--view", "summary")["rows"]
        assert (whole["verdict"], whole["drift_removed"]) == (verdict, verdict == "noise")
        assert whole["drift"] == pytest.approx(0.3, abs=0.01)
    assert sorted(marked(*five)) == [(name, "slower") for name in ("print", "read", "sort")]


@pytest.mark.parametrize("others", [{}, {"main other": 200}])
def test_function_that_is_most_of_the_program_comes_first(save, others):
    before, after = save(others | {"main hot": 1000}), save(others | {"main hot": 1200})
    assert document(before, after)["rows"][0]["function"] == "hot"


def test_cause_is_the_caller_that_does_more_of_a_shared_callee(save):
    before = {f"main outer_{name} {name} spin": 500 for name in "abc"}
    sides = save(before, 3), save(before | {"main outer_b b spin": 650}, 3)
    assert marked(*sides, columns=("function", "scope")) == [("b", "total")]
    stacks = marked(*sides, "--view", "stacks", columns=("stack", "verdict"))
    assert stacks == [("main > outer_b > b > spin", "slower")]


def test_recursion_counts_once(save):
    stacks = {"main a b a": 100, "main a a a": 50}
    rows = document(save(stacks), save(stacks))["rows"]
    assert ("a", 150, 150) in pick(rows, "function", "before_self_ns", "after_total_ns")


def test_unsampled_time_is_erratic(save):
    before = STEADY | {"[not sampled]": 20}
    after = STEADY | {"[not sampled]": 90, "main sort": 330}
    assert marked(save(before), save(after)) == []
    assert document(save(before), save(after))["rows"][0]["function"] == "sort"


def test_new_and_gone(save):
    sides = save(STEADY | {"main old": 200}), save(STEADY | {"main fresh": 200})
    assert marked(*sides, columns=("function", "verdict", "presence", "change")) == [
        ("fresh", "slower", "new", None),
        ("old", "faster", "gone", -1),
    ]
    assert diff(*sides, "--fail-above", "10").stderr.startswith("dwell: passed")


@pytest.mark.parametrize(
    "old, new",
    [
        ("libfoo.so.1!work", "libfoo.so.2!work"),
        ("libfoo-1.2.so!work", "libfoo-1.3.so!work"),
        ("tool-old!work", "other!work"),
        ("run::{lambda#1}", "run::{lambda#2}"),
        ("call<run::{lambda@41}>", "call<run::{lambda@57}>"),
        ("solve._omp_fn.0", "solve._omp_fn.1"),
        ("core::parse::h0123456789abcdef", "core::parse::hfedcba9876543210"),
        ("work@10", "main|work@90"),
    ],
)
def test_same_function_under_another_name(save, old, new):
    sides = save(STEADY | {f"main {old}": 200}), save(STEADY | {f"main {new}": 200})
    assert [row[1:] for row in own_times(*sides)].count((200, 200)) == 1
    assert marked(*sides) == []


def test_lambdas_stay_apart_while_their_numbers_agree(save):
    stacks = {"main f::{lambda#1}": 100, "main f::{lambda#2}": 200}
    assert len(own_times(save(stacks), save(stacks))) == 2


def test_overloads_and_statics_in_another_build_folder(save):
    def side(folder, stacks, second_type):
        (path,) = save(stacks)
        script = f"""
            INSERT INTO files VALUES (2, '{folder}/a/util.c', 0, NULL),
                                     (3, '{folder}/b/util.c', 0, NULL);
            UPDATE functions SET name = 'init', file = 2 WHERE name = 'in_a';
            UPDATE functions SET name = 'init', file = 3 WHERE name = 'in_b';
            UPDATE functions SET name = 'f', signature = 'f(int)' WHERE name = 'first';
            UPDATE functions SET name = 'f', signature = 'f({second_type})' WHERE name = 'second';
        """
        return [alter(path, script)]

    stacks = {"main in_a": 10, "main in_b": 20, "main first": 30, "main second": 40}
    before = side("/old", stacks, "float")
    after = side("/build/new", dict(reversed(stacks.items())), "double")
    assert own_times(before, after) == [
        ("f", 30, 30),
        ("f", 40, 40),
        ("init", 10, 10),
        ("init", 20, 20),
    ]


def stripped(build_id, first, second):
    made = build({"main z.so!z.so+0x10": first, "main z.so!z.so+0x20": second})
    made.module_facts["z.so"] = {"build_id": build_id, "names": "none"}
    return made


def test_unnamed_code_matches_only_within_a_build(save):
    before = save(stripped("aa", 100, 300))
    same, other = save(stripped("aa", 300, 100)), save(stripped("bb", 300, 100))
    assert own_times(before, same) == [("z.so+0x10", 100, 300), ("z.so+0x20", 300, 100)]
    assert own_times(before, other) == [("[unnamed in z.so]", 400, 400)]
    assert "compared as one function" in warnings(before, other)
    assert "compared as one function" not in warnings(before, same)


def test_module_with_names_on_one_side(save):
    sides = save(stripped("aa", 100, 300)), save({"main z.so!inflate": 400})
    assert own_times(*sides) == [("[all of z.so]", 400, 400)]
    assert "only some runs have its names" in warnings(*sides)


@pytest.mark.parametrize(
    "called, inlined",
    [
        ({"main step": 50, "main step mix": 300}, {"main step": 350}),
        ({"main step mix": 100, "main step mix round": 200}, {"main step": 300}),
        ({"main step mix libc.so.6!memcpy": 300}, {"main step libc.so.6!memcpy": 300}),
        ({"main step mix": 300, "main mix": 100}, {"main step": 300, "main mix": 100}),
    ],
)
def test_inlining_on_one_side_is_no_change(save, called, inlined):
    one, other = save(STEADY | called, 2), save(STEADY | inlined, 2)
    for sides in ((one, other), (other, one)):
        assert marked(*sides) == marked(*sides, "--view", "stacks") == []
        assert "Calls to mix" in warnings(*sides)


def test_filters(save):
    sides = save(STEADY, 3), save(STEADY | {"main sort": 360, "main fresh": 90}, 3)
    assert marked(*sides, "--function", "sort") == [("sort", "slower")]
    assert own_times(*sides, "--function", "fresh") == [("fresh", 0, 90)]
    assert "--function fresh matches only after" in warnings(*sides, "--function", "fresh")
    assert own_times(*sides, "--to", "100ms") == [("read", 100, 100)]
    assert "Did you mean: sort" in diff(*sides, "--function", "sorr", status=1).stderr


def test_waits(save):
    def waiting(ms):
        made = build(STEADY, **THREADING)
        return made.wait("main nap", "sleep", 0, ms).wait("main rest", "sleep", 500, 700)

    sides = save(waiting(100), 3), save(waiting(200), 3)
    assert marked(*sides, "--measure", "wait") == [("nap", "slower")]
    gate = ("--measure", "wait", "--fail-above", "10")
    assert "has no waits" in diff(save(STEADY), save(STEADY), *gate, status=1).stderr


@pytest.mark.parametrize(
    "facts, words",
    [
        ({"command": "./app --slow"}, "their arguments: --fast in"),
        ({"machine": "Linux 6 aarch64"}, "their machines"),
        ({"sampler": "agent"}, "their samplers"),
        ({"sees_kernel": 1}, "time in the kernel"),
        ({"attached": 1}, "the program's life"),
        ({"exit_status": 3}, "ended with status 3"),
        ({"finished": 0}, "1.dwell: This result is unfinished"),
        ({"stolen_ns": 500 * MS, "machine_busy_ns": 1000 * MS}, "The hypervisor took"),
        ({"command": "/other/app-new --fast"}, None),
    ],
)
def test_sides_that_do_not_compare(save, facts, words):
    usual = {"machine": "Linux 6 x86_64", "cpus": 2}
    text = warnings(save(build(STEADY, **usual)), save(build(STEADY, **usual | facts)))
    assert words in text if words else text == ""


def test_warning_of_several_runs_is_given_once(save):
    sides = [save(STEADY | {"[truncated] deep": count}, 2) for count in (100, 110)]
    (warning,) = document(*sides)["warnings"]
    assert "likewise 3 more" in warning and "stacks are truncated" in warning


@pytest.mark.parametrize(
    "after, runs, limit, status, words",
    [
        (STEADY, 1, "10", 0, "passed: nothing was seen to rise by more than 10%"),
        (STEADY, 1, "1", 0, "In functions with 100% of the time, noise could hide"),
        (STEADY, 1, "5", 0, "100% of the time pass only because the whole, at +0.0%,"),
        (STEADY | {"main sort": 327}, 1, "10", 0, "30.0% of the time, noise could hide"),
        (STEADY | {"main sort": 360}, 3, "10%", 1, "failed: the self time of sort changed by +20%"),
        (STEADY | {"main sort": 360}, 3, "25", 0, "passed"),
        (STEADY | {"main sort": 360}, 1, "10", 1, "cannot tell: the self time of sort"),
        (STEADY | {"main sort": 100}, 3, "10", 0, "passed"),
        (STEADY | {"main fresh": 300}, 3, "10", 1, "failed: the total time of main"),
        ({k: v * 5 // 4 for k, v in STEADY.items()}, 1, "10", 1, "cannot tell: the whole CPU time"),
        ({"main read": 20}, 1, "10", 1, "cannot tell: there are only 20 samples after"),
        (build(STEADY, exit_status=139), 1, "10", 1, "cannot tell: the program ended otherwise"),
        (build(STEADY, finished=0), 1, "10", 1, "is unfinished"),
    ],
)
def test_gate(save, after, runs, limit, status, words):
    done = diff(save(STEADY, runs), save(after, runs), "--fail-above", limit, status=status)
    assert words in done.stderr
    assert done.stdout.startswith("Dwell diff")


def test_gate_on_scattered_samples_leans_on_the_whole(save):
    def side(seed, sort):
        order, made = ["read"] * 400 + ["sort"] * sort + ["print"] * 300, Builder()
        for function in random.Random(seed).sample(order, len(order)):
            made.add(f"main {function}")
        return save(made)

    before, gate = side(1, 300), ("--fail-above", "10")
    assert "leaves no room" in diff(before, side(2, 310), *gate).stderr
    assert "leaves no room" in diff(before, side(5, 60), *gate).stderr
    assert "noise could hide" in diff(before, side(3, 360), *gate, status=1).stderr
    assert abs(document(before, side(4, 390), "--view", "summary")["rows"][0]["drift"]) < 0.02


def test_gate_passes_a_flat_profile_and_says_what_it_cannot_mark(save):
    sides = [save({f"main f{index}": 30 for index in range(100)}) for _ in range(2)]
    assert "too small a part of the whole" in diff(*sides, "--fail-above", "10").stderr


def test_screen(save):
    sides = save(STEADY, 3), save(STEADY | {"main sort": 360}, 3)
    lines = diff(*sides, "--view", "stacks").stdout.splitlines()
    assert lines[1] == "  1 function became slower."
    assert lines[2].startswith("  CPU time 1.00 s → 1.06 s · +6.0%")
    assert lines[4].startswith("Slower")
    assert lines[5].split()[0] == "+20%" and "300 ms →  360 ms  sort  app.c:" in lines[5]
    assert lines[6].split() == ["<", "main"]
    assert "print" not in diff(*sides).stdout and "print" in diff(*sides, "--all").stdout
    assert "No change beyond noise." in dwell("diff", *save(STEADY, 2)).stdout


@pytest.mark.parametrize("columns", [40, 80])
def test_names_stay_text_and_fit(save, columns):
    name = "=cmd\x1b[2J" + "long" * 50
    sides = save(STEADY), save(STEADY | {f"main {name} {name}2": 300})
    environment = {"COLUMNS": str(columns)}
    text = diff(*sides, "--view", "stacks", "--all", environment=environment).stdout
    assert "\x1b" not in text and "=cmd\\x1b[2J" in text
    assert max(map(len, text.splitlines())) <= columns
    (row,) = csv.DictReader(io.StringIO(diff(*sides, "--format", "csv", "--top", "1").stdout))
    assert row["function"].startswith("'=cmd\\x1b")


def test_empty_sides(save):
    assert "There is no time to compare." in diff(save({}), save({})).stdout
    assert marked(save({}), save({"main": 500})) == [("main", "slower")]


def test_deep_stack(save):
    chain = " ".join(f"f{depth}" for depth in range(30000))
    sides = save(STEADY | {chain: 200}), save(STEADY | {chain: 1200})
    ((stack,),) = marked(*sides, "--view", "stacks", columns=("stack",))
    assert stack.startswith("[29744 more] > f29744 > ") and stack.endswith(" > f29999")


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("a", "takes two results"),
        ("a b c", "takes two results"),
        ("a --vs", "takes two results"),
        ("a --vs b --vs c", "takes two results"),
        ("a a --vs b", "named twice"),
        ("a b --view lines", "no view 'lines'"),
        ("a b --format png", "no format 'png'"),
        ("a b --top 0", "--top takes"),
        ("a b --fail-above=-1", "takes a percentage"),
        ("a b --fail-above ten", "takes a percentage"),
    ],
)
def test_wrong_calls(arguments, words):
    assert words in dwell("diff", *arguments.split(), status=2).stderr


def test_files(save, tmp_path):
    (before,), (after,) = save(STEADY), save(STEADY)
    assert "missing.dwell" in dwell("diff", before, tmp_path / "missing.dwell", status=1).stderr
    assert "the result itself" in dwell("diff", before, after, "-o", after, status=1).stderr
    dwell("diff", "--format", "json", "-o", tmp_path / "out", "--", before, after)
    assert json.loads((tmp_path / "out").read_text())["view"] == "functions"


def test_output_spares_other_results(save):
    before, after, other = save(STEADY, 3)
    for content in (other.read_bytes(), other.read_bytes()[:200]):
        other.write_bytes(content)
        for call in (("diff", before, after), ("export", before, "--format", "folded")):
            assert "is a Dwell result" in dwell(*call, "-o", other, status=1).stderr
            assert other.read_bytes() == content


@pytest.mark.parametrize("ending", ["json", "csv", "svg"])
def test_format_follows_the_name_of_the_output(save, tmp_path, ending):
    sides, out = (save(STEADY), save(STEADY)), tmp_path / f"out.{ending}"
    diff(*sides, "-o", out)
    assert out.read_text() == diff(*sides, "--format", ending).stdout
    diff(*sides, "-o", out, "--format", "text")
    assert out.read_text().startswith("Dwell diff")
