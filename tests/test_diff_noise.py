"""How often `dwell diff` is right: on seeded simulations, and on a program that measures itself.

Run as a script, this prints the simulated rates that docs/diff.md gives."""

import itertools
import json
import random
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from harness import DWELL, run
from made_results import Builder, dwell

# Milliseconds in each function; the first is the one that becomes slower.
PROFILE = [2000, 2000, 1000, 500] + [25] * 20
MACHINES = {"quiet": (0.01, 0.01), "shared": (0.15, 0.05), "erratic": (0.15, 0.2)}
SURE, MAYBE = {"slower", "faster"}, {"maybe-slower", "maybe-faster"}


def simulate(path, chance, machine, slowdown):
    """A run whose calls are shorter than a sample's step, so that samples are independent."""
    common, own = MACHINES[machine]
    speed = chance.lognormvariate(0, common)
    times = [ms * speed * chance.lognormvariate(0, own) for ms in PROFILE]
    times[0] *= slowdown
    made = Builder()
    stacks = [made.stack(f"main f{index}") for index in range(len(PROFILE))]
    for stack in chance.choices(stacks, times, k=round(sum(times))):
        made.add(stack)
    return made.write(path)


def simulate_loop(path, chance, calls_ms, rounds):
    """A steady loop of fixed work, sampled about each millisecond. Runs vary as on a quiet machine,
    and each call by 3%."""
    common, own = MACHINES["quiet"]
    speed = chance.lognormvariate(0, common)
    times = [ms * speed * chance.lognormvariate(0, own) for ms in calls_ms]
    made, due = Builder(), chance.random()
    stacks = [made.stack(f"main f{index}") for index in range(len(times))]
    for stack, ms in list(zip(stacks, times)) * rounds:
        due -= ms * chance.lognormvariate(0, 0.03)
        while due < 0:
            made.add(stack)
            due += chance.gauss(1, 0.01)
    return made.write(path)


def diff_rows(before, after):
    return json.loads(dwell("diff", *before, "--vs", *after, "--format", "json").stdout)["rows"]


def rates(folder, machine, runs, trials, pool):
    """Each trial draws its runs from `pool` unchanged ones, and half as many slower ones."""
    chance, paths = random.Random(1), (folder / f"{n}.dwell" for n in itertools.count())
    same = [simulate(next(paths), chance, machine, 1) for _ in range(pool)]
    slower = [simulate(next(paths), chance, machine, 1.2) for _ in range(pool // 2)]
    counts = Counter()
    for _ in range(trials):
        drawn = chance.sample(same, 2 * runs)
        verdicts = {row["verdict"] for row in diff_rows(drawn[:runs], drawn[runs:])}
        counts["false finding"] += bool(verdicts & SURE)
        counts["false maybe"] += bool(verdicts & MAYBE)
        first = diff_rows(drawn[:runs], chance.sample(slower, runs))[0]
        counts["first"] += first["function"] == "f0"
        counts["marked"] += first["function"] == "f0" and first["verdict"].endswith("slower")
        counts["sure"] += first["function"] == "f0" and first["verdict"] == "slower"
    return {name: count / trials for name, count in counts.items()}


def loop_rates(folder, round_ms, trials):
    """One run a side. Each trial is another program: 2 to 5 functions, and 1 to 3 s."""
    chance, paths = random.Random(1), (folder / f"{n}.dwell" for n in itertools.count())
    counts = Counter()
    for _ in range(trials):
        weights = [chance.uniform(1, 2) for _ in range(chance.randint(2, 5))]
        length = chance.uniform(*round_ms)
        calls = [length * weight / sum(weights) for weight in weights]
        rounds = round(chance.uniform(1000, 3000) / length)
        old, again, new = (
            simulate_loop(next(paths), chance, [calls[0] * slowdown, *calls[1:]], rounds)
            for slowdown in (1, 1, 1.2)
        )
        gate = run(DWELL, "diff", old, again, "--format=json", "--fail-above=10", check=False)
        verdicts = {row["verdict"] for row in json.loads(gate.stdout)["rows"]}
        counts["false finding"] += bool(verdicts & SURE)
        counts["false maybe"] += bool(verdicts & MAYBE)
        counts["passes"] += gate.returncode == 0
        gate = run(DWELL, "diff", old, new, "--format=json", "--fail-above=10", check=False)
        first = json.loads(gate.stdout)["rows"][0]
        counts["first"] += first["function"] == "f0"
        counts["marked"] += first["function"] == "f0" and first["verdict"].endswith("slower")
        counts["stopped"] += gate.returncode == 1
    return {name: count / trials for name, count in counts.items()}


def test_one_run_a_side_of_steady_loops(tmp_path):
    found = loop_rates(tmp_path, (3, 100), trials=12)
    assert found["false finding"] == found["false maybe"] == 0 and found["passes"] == 1
    assert min(found["first"], found["marked"], found["stopped"]) >= 0.9


def test_short_runs_do_not_pass_a_regression_off_as_drift(tmp_path):
    chance = random.Random(1)
    before, after = (
        [simulate_loop(tmp_path / f"{ms} {n}", chance, [ms, 1.4, 1.65], 80) for n in range(5)]
        for ms in (1.1, 1.32)
    )
    first, *others = diff_rows(before, after)
    assert (first["function"], first["verdict"]) == ("f0", "slower")
    assert first["change"] == pytest.approx(0.2, abs=0.04)
    assert all(abs(row["change"]) < 0.03 for row in others if row["before_self_ns"])
    done = dwell("diff", *before, "--vs", *after, "--fail-above", "10", status=1)
    assert "changed alike" not in done.stdout


def test_one_run_a_side_on_a_quiet_machine(tmp_path):
    found = rates(tmp_path, "quiet", runs=1, trials=20, pool=14)
    assert found["false finding"] == 0 and found["false maybe"] <= 0.1
    assert found["first"] >= 0.95 and found["marked"] >= 0.6


def test_one_run_a_side_finds_nothing_in_an_erratic_machine(tmp_path):
    assert rates(tmp_path, "erratic", runs=1, trials=20, pool=14)["false finding"] == 0


def test_five_runs_a_side_see_through_a_shared_machine(tmp_path):
    found = rates(tmp_path, "shared", runs=5, trials=10, pool=20)
    assert found["false finding"] == 0
    assert found["first"] >= 0.9 and found["marked"] >= 0.7


def noise_of_a(path, order):
    made = Builder()
    for function in order:
        made.add(f"main {function}")
    made.write(path)
    return next(row for row in diff_rows([path], [path]) if row["function"] == "a")["maybe_margin"]


def test_samples_that_take_turns_are_measured_better_than_scattered_ones(tmp_path):
    turns = "abc" * 400
    scattered = random.Random(1).sample(turns, len(turns))
    assert noise_of_a(tmp_path / "1", turns) < noise_of_a(tmp_path / "2", scattered) / 2


def test_stretches_are_measured_better_than_scattered_samples(tmp_path):
    stretches = "a" * 200 + "b" * 800
    scattered = random.Random(1).sample(stretches, len(stretches))
    assert noise_of_a(tmp_path / "1", stretches) < noise_of_a(tmp_path / "2", scattered) / 2


@pytest.mark.modes("kernel", "agent")
def test_recordings_of_a_renamed_rebuild(profiler, program):
    """The fixture works by its own CPU clock, so no speed of the machine changes its times."""

    def record(name, *flags):
        binary = shutil.copy(program("diff_stages.c", *flags), profiler.folder / name)
        return [profiler.record("-q", binary).path.rename(profiler.folder / f"{name}.dwell")]

    old, again, new = record("old"), record("again"), record("new", "-DSORT_MS=480")
    assert not {row["verdict"] for row in diff_rows(old, again)} & SURE
    first = diff_rows(old, new)[0]
    assert (first["function"], first["module"], first["presence"]) == ("sort", "new", "both")
    assert first["change"] == pytest.approx(0.2, abs=0.1)


if __name__ == "__main__":
    for round_ms in ((0.2, 3), (3, 10), (10, 100)):
        with tempfile.TemporaryDirectory() as folder:
            print("loops", round_ms, loop_rates(Path(folder), round_ms, trials=100))
    for machine, runs in itertools.product(MACHINES, (1, 5)):
        with tempfile.TemporaryDirectory() as folder:
            print(machine, runs, rates(Path(folder), machine, runs, trials=100, pool=60))
