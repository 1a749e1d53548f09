"""Where the build is, and how tests run Dwell and read its answers."""

import json
import os
import resource
import signal
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
BUILD = Path(os.environ.get("DWELL_BUILD", ROOT / "build")).resolve()
DWELL = BUILD / "dwell"
AGENT = BUILD / "libdwell-agent.so"
MILLISECOND = 1_000_000
SECOND = 1_000_000_000
IS_ROOT = os.geteuid() == 0
NOBODY = 65534
DROP_ROOT = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
ORDINARY_USER = DROP_ROOT if IS_ROOT else ()


def run(*command, check=True, **options):
    """Runs a command to its end and captures its output as text."""
    options.setdefault("timeout", 120)
    options.setdefault("errors", "surrogateescape")
    done = subprocess.run([str(word) for word in command], capture_output=True, **options)
    assert not check or done.returncode == 0, f"{command} gave {done.returncode}:\n{done.stderr}"
    return done


def run_capped(*command, **options):
    """Under caps on memory and CPU time, within which bad input must be refused."""
    megabytes, seconds = 256, 10
    is_sanitized = b"__asan_init" in DWELL.read_bytes()

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        if not is_sanitized:
            resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))

    caps = f":max_allocation_size_mb={megabytes}:allocator_may_return_null=1"
    environment = os.environ | {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + caps}
    return run(*command, check=False, preexec_fn=cap, env=environment, **options)


def conda_folder(name):
    folder = ROOT / "build-conda" / name
    assert folder.exists(), f"{name} is missing; run `scripts/packages fetch test`"
    return folder.resolve()


def run_go(*words, tool="go", cwd=None, **settings):
    """Offline, and with one cache for all tests. `settings` go into its environment."""
    usual = {"GOCACHE": str(BUILD / "go-cache"), "GOPROXY": "off", "CGO_ENABLED": "0"}
    return run(tool, *words, cwd=cwd, env=os.environ | usual | settings, timeout=600)


def report(result, view, *arguments):
    """One view of a result, as the parsed JSON document."""
    command = [DWELL, "report", result, "--view", view, "--format", "json", *arguments]
    return json.loads(run(*command).stdout)


def warnings(result, view, *arguments):
    return "\n".join(report(result, view, *arguments)["warnings"])


def rows(result, view, *arguments):
    return report(result, view, *arguments)["rows"]


def query(result, sql):
    with closing(sqlite3.connect(f"{Path(result).absolute().as_uri()}?mode=ro", uri=True)) as db:
        return db.execute(sql).fetchall()


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def cpu_ns_of(pid):
    """The CPU time that a live process has had so far, to the kernel's reporting tick."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) * SECOND // os.sysconf("SC_CLK_TCK")


def wait_for_cpu(pid, more_ns):
    goal = cpu_ns_of(pid) + more_ns
    wait_until(lambda: cpu_ns_of(pid) >= goal)


def await_ready(process):
    """Waits until a fixture announces itself, and gives its process id."""
    line = process.stdout.readline()
    assert line.startswith("ready "), process.communicate(timeout=30)
    return int(line.split()[1])


@dataclass(frozen=True)
class Mode:
    """Who runs Dwell, and how it comes to sample."""

    launcher: tuple  # the words before a command that make it that user's
    option: str  # given to --sampler
    sampler: str  # the one that must then be used
    perf_shows: str  # "kernel", "user" or "nothing"


class Recording:
    """A result, beside what the recorded fixture said of itself."""

    def __init__(self, path, done=None):
        self.path = path
        self.done = done
        document = report(path, "summary")
        (self.summary,) = document["rows"]
        self.warnings = "\n".join(document["warnings"])
        self.cpu_ns = self.summary["cpu_ns"]
        # What a hypervisor took can be told from CPU time only while a thread lives.
        self.stolen_ns = self.summary["stolen_ns"] or 0

    def rows(self, view, *arguments):
        return rows(self.path, view, *arguments)

    @cached_property
    def functions(self):
        return self.rows("functions")

    def total_ns(self, function):
        return sum(row["total_ns"] for row in self.functions if row["function"] == function)

    def share(self, function):
        return self.total_ns(function) / self.cpu_ns

    @cached_property
    def stacks(self):
        """The time of each stack, which is a tuple of names, root first."""
        folded = self.path.with_suffix(".folded")
        run(DWELL, "export", self.path, "--format", "folded", "-o", folded)
        stacks = Counter()
        for line in folded.read_text().splitlines():
            names, _, weight = line.rpartition(" ")
            stacks[tuple(names.split(";"))] += int(weight)
        return stacks

    def paths_to(self, function):
        """Every distinct way from a root down to the function."""
        paths = {stack[: stack.index(function) + 1] for stack in self.stacks if function in stack}
        assert paths, f"no sample in {function}"
        return paths

    def assert_called_through(self, *calls):
        """Every stack of the last function is whole, and ends in exactly these calls."""
        for path in self.paths_to(calls[-1]):
            assert path[-len(calls) :] == calls and path[0] != "[truncated]", path

    def measurements(self):
        """(function, thread id, CPU time) for each piece of work that the fixture measured."""
        lines = (self.path.parent / "truth").read_text().splitlines()
        return [(function, int(tid), int(ns)) for function, tid, ns in map(str.split, lines)]

    @cached_property
    def truth(self):
        truth = Counter()
        for function, _, ns in self.measurements():
            truth[function] += ns
        return truth

    def assert_accurate(self, *functions):
        """Holds Dwell to its promise, for these functions or else for all that were measured."""
        self._assert_near_truth(functions, lambda _: 0.03 * self.cpu_ns)

    def assert_split(self, heavy, light):
        """What is promised for every language, of a fixture that works 70:30 in two functions."""
        heavy_ns, light_ns = self.total_ns(heavy), self.total_ns(light)
        told = f"{self.functions[:20]}\n{self.summary}\n{self.warnings}"
        assert heavy_ns + light_ns >= 0.75 * (self.truth[heavy] + self.truth[light]) > 0, told
        assert abs(heavy_ns / (heavy_ns + light_ns) - 0.7) <= 0.05, told
        assert self.summary["complete_stacks"] >= 0.95, told

    def assert_near_rusage(self, column):
        rusage_ns = self.summary["rusage_cpu_ns"]
        assert 0.98 * rusage_ns <= self.summary[column] <= 1.02 * rusage_ns + self.stolen_ns

    def assert_sampled(self, *functions):
        """The same for runs of a few dozen samples, where each one is several percent."""
        self._assert_near_truth(functions, lambda truth_ns: 0.25 * truth_ns)

    def assert_sampled_or_set_aside(self, function):
        """What Dwell could not see of the function stands under [not sampled], and nowhere else."""
        found_ns = self.total_ns(function) + self.total_ns("[not sampled]")
        assert abs(found_ns - self.truth[function]) <= 0.25 * self.truth[function]

    def _assert_near_truth(self, functions, tolerance):
        for function in functions or self.truth:
            truth_ns, found_ns = self.truth[function], self.total_ns(function)
            assert truth_ns > 0, f"{function} never ran"
            assert abs(found_ns - truth_ns) <= tolerance(truth_ns) + self.stolen_ns, (
                f"{function} measured {truth_ns:,} ns and was given {found_ns:,}\n"
                f"{self.summary}\n{self.warnings}"
            )


class Profiler:
    """Runs Dwell in one mode, in a folder of its own, and ends whatever it has left running."""

    def __init__(self, dwell, mode, folder):
        self.dwell = dwell
        self.mode = mode
        self.folder = folder
        self.result = folder / "result.dwell"
        self.wrapper = []  # a command that starts Dwell, or the plain program, in some state
        self.environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "LC_ALL": "C.UTF-8"}
        for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):
            if name in os.environ:
                self.environment[name] = os.environ[name]
        self._started = []

    def preload(self, library):
        """Into Dwell, ahead of any sanitizer."""
        self.environment["LD_PRELOAD"] = str(library)
        options = self.environment.get("ASAN_OPTIONS", "")
        self.environment["ASAN_OPTIONS"] = f"{options}:verify_asan_link_order=0"

    def start_plain(self, *command, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [str(word) for word in (*self.mode.launcher, *self.wrapper, *command)],
            cwd=self.folder,
            env=self.environment,
            errors="surrogateescape",
            start_new_session=True,
            **(pipes | options),
        )
        self._started.append(process)
        return process

    def start(self, *arguments, **options):
        """Starts `dwell run`. The arguments are further options, and the command."""
        sampler = ("--sampler", self.mode.option)
        return self.start_plain(
            self.dwell, "run", *sampler, "-o", self.result, *arguments, **options
        )

    def finish(self, process, status=0, input=None):
        """Ends the input of a started process, and waits for it to exit with that status."""
        stdout, stderr = process.communicate(input, timeout=120)
        assert process.returncode == status, f"status {process.returncode}:\n{stderr}"
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)

    def plain(self, *command, status=0):
        return self.finish(self.start_plain(*command), status)

    def run(self, *arguments, status=0):
        return self.finish(self.start(*arguments), status)

    def collect(self, process, status=0):
        recording = Recording(self.result, self.finish(process, status))
        may_trace = self.mode.option == "auto" and self.mode.perf_shows == "nothing"
        assert recording.summary["sampler"] in (self.mode.sampler, may_trace and "ptrace")
        return recording

    def record(self, *arguments, status=0):
        return self.collect(self.start(*arguments), status)

    def record_unnoticed(self, *command):
        """Records a command, which must succeed and print just what it does without Dwell."""
        plain = self.plain(*command)
        (self.folder / "truth").unlink(missing_ok=True)
        recording = self.record("-q", *command)
        assert recording.done.stdout == plain.stdout
        assert recording.done.stderr == plain.stderr
        return recording

    def close(self):
        for process in self._started:
            with process, suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
