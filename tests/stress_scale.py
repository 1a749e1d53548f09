"""At ten times the size, time and memory grow no faster than the job. Only `make stress` runs
these, since they compare CPU times."""

from dataclasses import dataclass

import pytest
from harness import BUILD, DWELL, SECOND, Recording, run

# CPU times vary, and a larger job misses the caches more often. Quadratic growth would give 100.
MOST_GROWTH = 15


@dataclass
class Cost:
    seconds: float
    kilobytes: int


def timed(file):
    """Python's own rusage would have the memory of the process that it forked from."""
    return ["time", "-f", "%U %S %M", "-o", file]


def read_cost(file):
    user, system, kilobytes = file.read_text().split()
    return Cost(round(float(user) + float(system), 2), int(kilobytes))


def assert_linear(what, small, large):
    print(f"\n{what}: {small} and {large}", end="")
    # `time` counts in hundredths of a second.
    assert large.seconds <= MOST_GROWTH * (small.seconds + 0.02), what
    assert large.kilobytes <= 10 * small.kilobytes, what


def cost_of_build(profiler, jobs, analyses):
    names = " ".join(f"{number}.o" for number in range(jobs))
    (profiler.folder / "Makefile").write_text(f"all: {names}\n%.o:\n\t@as -o $@ /dev/null\n")
    profiler.wrapper = timed(profiler.folder / "cost")
    recording = profiler.record(*analyses, "make", "-B", "-r", "-j8")
    assert recording.summary["processes"] == jobs + 1
    cost = read_cost(profiler.folder / "cost")
    cost.seconds = round(cost.seconds - recording.summary["rusage_cpu_ns"] / SECOND, 2)
    return cost


@pytest.mark.parametrize("analyses", [(), ("-a", "threading,io,heap,calls")], ids=["plain", "all"])
def test_build_of_2000_processes(profiler, analyses):
    costs = [cost_of_build(profiler, jobs, analyses) for jobs in (200, 2000)]
    assert_linear("dwell run and its summary", *costs)


def costs_of_result(folder, millions):
    folder.mkdir()
    result = folder / "result.dwell"

    def cost(*command):
        run(*timed(folder / "cost"), *command, timeout=600)
        return read_cost(folder / "cost")

    job = ("--nodes", 2, "--ranks", 25, "--frequency", 1000, "--round", 2)
    replay = BUILD / "tests" / "replay" / "replay"
    costs = {"writing": cost(replay, *job, "--seconds", 20 * millions, "--folder", folder)}
    costs["merge"] = cost(DWELL, "merge", "-o", result, *folder.glob("sim*.dwell"))
    assert Recording(result).summary["samples"] == millions * 1_000_000
    costs["summary"] = cost(DWELL, "report", result)
    costs["a range"] = cost(DWELL, "report", result, "--view", "top-down", "--from", "1ms")
    for name in ("folded", "pprof", "speedscope", "html"):
        costs[name] = cost(DWELL, "export", result, "--format", name, "-o", folder / name)
    return costs


def test_result_of_10_million_samples(tmp_path):
    small, large = (costs_of_result(tmp_path / str(size), size) for size in (1, 10))
    for what in small:
        assert_linear(what, small[what], large[what])


@pytest.mark.modes("agent")
def test_more_files_than_the_agent_tells_apart(profiler, program):
    plugin = program("many_names.c", "-shared", "-fPIC")
    recording = profiler.record("-a", "heap", program("many_names.c"), plugin, 66000)
    assert recording.done.stdout == "done\n"
    assert "more files than the agent can tell apart" in recording.warnings
