"""Fixtures for the tests of recording: programs to record, and the ways to record them."""

import errno
import functools
import os
import shutil
import tempfile
import zlib
from collections import defaultdict
from pathlib import Path

import pytest
from browser import launch_chromium
from cluster import Cluster
from guest import Guest
from harness import (
    DWELL,
    FIXTURES,
    IS_ROOT,
    NOBODY,
    ORDINARY_USER,
    Mode,
    Profiler,
    conda_folder,
    run,
)
from viewer import Viewer

MODES = ("kernel", "agent", "denied")
# These are about the agent, the browser, installing, docs or statistics. What host code they reach,
# other tests do too.
NEVER_SANITIZED = (
    *("transparency", "unwind", "guest_*", "install", "diff_noise"),
    *("viewer_tasks", "viewer_numbers", "mpi_wrappers", "languages"),
    *("survival", "manual", "walkthroughs", "layers", "preloaded"),
)
ALWAYS_SANITIZED = ("store_*", "code_store", "symbols_*", "viewer_input", "import_*", "fuzz")
C_FLAGS = ("-O2", "-g", "-D_GNU_SOURCE", "-pthread", "-fno-optimize-sibling-calls")
COMPILERS = {
    ".c": ("gcc", *C_FLAGS),
    ".cc": ("g++", *C_FLAGS),
    ".f90": ("gfortran", "-O2", "-g"),
    ".rs": ("rustc", "-O", "-g"),
}


def pytest_addoption(parser):
    parser.addoption(
        "--share",
        choices=("plain", "sanitized"),
        help="run only that build's tests; no case is in both shares",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "modes(*names): the modes that a `profiler` test runs in")
    config.addinivalue_line(
        "markers", "records: set on the tests that record, or that run an MPI job"
    )


def is_in(item, names):
    return any(item.path.match(f"test_{name}.py") for name in names)


def spare_cases(items):
    """Those of the `agent` mode in three of four tests that have the `denied` mode too."""
    modes = defaultdict(lambda: defaultdict(list))
    for item in items:
        mode = item.callspec.params.get("mode_name") if hasattr(item, "callspec") else None
        modes[item.path, item.originalname][mode].append(item)
    doubled = [cases["agent"] for cases in modes.values() if {"agent", "denied"} <= set(cases)]
    return {item for index, cases in enumerate(doubled) if index % 4 for item in cases}


def sanitized_share(items):
    """All cases that hand Dwell a damaged or odd file, and one case of every sixth other test."""
    share = {item for item in items if is_in(item, ALWAYS_SANITIZED)}
    files = defaultdict(lambda: defaultdict(list))
    for item in items:
        if item not in share and not is_in(item, NEVER_SANITIZED):
            files[item.path][item.originalname].append(item)
    for tests in files.values():
        for name, cases in list(tests.items())[::6]:
            share.add(cases[zlib.crc32(name.encode()) % len(cases)])
    return share


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        recorders = {"find_mode", "mpi_program", "session_cluster"}
        if recorders & set(item.fixturenames) or is_in(item, ["guest_*"]):
            item.add_marker("records")
    # A second try collects only the cases that failed, which must not be shared out anew.
    if (share := config.getoption("share")) and not config.getoption("lf"):
        spare = spare_cases(items)
        sanitized = sanitized_share([item for item in items if item not in spare])
        others = set(items) - sanitized if share == "sanitized" else sanitized | spare
        config.hook.pytest_deselected(items=list(others))
        items[:] = [item for item in items if item not in others]


def pytest_generate_tests(metafunc):
    if "mode_name" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("modes")
        metafunc.parametrize("mode_name", marker.args if marker else MODES)


@pytest.fixture(scope="session")
def public_folder():
    """Readable by every user, which neither the work tree nor pytest's own folders need be."""
    umask = os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="dwell-tests-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)
    os.umask(umask)


@pytest.fixture(scope="session")
def new_folder(public_folder):
    def make():
        folder = Path(tempfile.mkdtemp(dir=public_folder))
        folder.chmod(0o755)
        return folder

    return make


@pytest.fixture(scope="session")
def public_dwell(new_folder):
    folder = new_folder()
    for built in (DWELL, DWELL.with_name("dwell-starter"), *DWELL.parent.glob("libdwell-*.so")):
        Path(shutil.copy(built, folder)).chmod(0o755)
    return folder / DWELL.name


@pytest.fixture(scope="session")
def conda(new_folder):
    """One of conda-forge's packages, in a place where the ordinary user can run it."""

    @functools.cache
    def place(name):
        folder = conda_folder(name)
        if run(*ORDINARY_USER, "test", "-x", folder, check=False).returncode == 0:
            return folder
        copy = new_folder()
        run("cp", "-a", "--reflink=auto", folder, copy)
        return copy / name

    return place


@pytest.fixture(scope="session")
def program(new_folder):
    """Builds a file of fixtures/recording, once for each set of flags."""

    @functools.cache
    def build(name, *flags):
        source = FIXTURES / "recording" / name
        binary = new_folder() / (source.stem + (".so" if "-shared" in flags else ""))
        if "-m32" in flags:
            # The kernel's headers serve both classes, but only gcc-multilib would link them in.
            flags += ("-idirafter", "/usr/include/x86_64-linux-gnu")
        run(*COMPILERS[source.suffix], source, *flags, "-o", binary, cwd=binary.parent)
        return binary

    return build


@pytest.fixture(scope="session")
def mpi_program(new_folder):
    """Builds a file of fixtures/mpi, once for each MPI and set of flags."""

    @functools.cache
    def build(name, mpi, *flags):
        source = FIXTURES / "mpi" / name
        binary = new_folder() / source.stem
        compiler = {".c": "mpicc", ".cc": "mpicxx"}.get(source.suffix, "mpifort")
        usual = COMPILERS.get(source.suffix, COMPILERS[".f90"])[1:]
        if mpi == "mpich" and source.suffix == ".c":
            flags += (source.with_name("mpich_finalize.c"),)
        run(f"{compiler}.{mpi}", *usual, source, *flags, "-o", binary, cwd=binary.parent)
        return binary

    return build


@pytest.fixture(scope="session")
def session_cluster(new_folder):
    if not IS_ROOT:
        pytest.skip("needs root")
    cluster = Cluster(new_folder())
    yield cluster
    cluster.close()


@pytest.fixture
def cluster(session_cluster):
    """What the test leaves running in it is ended."""
    yield session_cluster
    session_cluster.clear()


@pytest.fixture(scope="session")
def find_mode(program):
    @functools.cache
    def perf_shows(launcher):
        return run(*launcher, program("probe_perf.c")).stdout.strip()

    def find(name):
        if name.startswith("denied"):
            error = getattr(errno, name.partition("-")[2] or "EPERM")
            return Mode((*ORDINARY_USER, program("deny_perf.c"), error), "auto", "agent", "nothing")
        if name.startswith("root") and not IS_ROOT:
            pytest.skip("needs root")
        launcher = () if name.startswith("root") else ORDINARY_USER
        option = name.removeprefix("root-")
        # Stock Debian and Ubuntu keep perf events for root.
        if option == "kernel" and perf_shows(launcher) == "nothing":
            launcher = ()
        denied = perf_shows(launcher) == "nothing"
        if option == "kernel" and denied:
            pytest.skip("this machine denies perf events to this user")
        sampler = "agent" if option == "agent" or denied else "kernel"
        return Mode(launcher, option, sampler, perf_shows(launcher))

    return find


@pytest.fixture(scope="session")
def debug_registers():
    answer = " ".join(run(DWELL, "doctor", check=False).stdout.split())
    if "--watch has" not in answer:
        assert "No --watch" in answer or "Denied" in answer
        pytest.skip("this machine offers this user no debug registers")


@pytest.fixture
def scratch(profiler):
    """Where a recording's temporary files are made."""
    folder = profiler.folder / "tmp"
    folder.mkdir()
    folder.chmod(0o1777)
    profiler.environment["TMPDIR"] = str(folder)
    return folder


@pytest.fixture
def profiler(mode_name, find_mode, public_dwell, new_folder):
    """Runs the test once in each of MODES, or in each that its `modes` marker names."""
    mode, folder = find_mode(mode_name), new_folder()
    if IS_ROOT and mode.launcher:
        os.chown(folder, NOBODY, NOBODY)
    profiler = Profiler(public_dwell, mode, folder)
    yield profiler
    profiler.close()


@pytest.fixture
def unshare(profiler):
    """The words that give a command new mounts, and any further namespaces that follow them."""
    words = ["unshare", "--user", "--map-root-user", "--mount"]
    if run(*profiler.mode.launcher, *words, "true", check=False).returncode != 0:
        pytest.skip("this machine denies user namespaces to this user")
    return words


@pytest.fixture(scope="session")
def guest(new_folder):
    return Guest(new_folder)


@pytest.fixture(scope="module")
def browser():
    """For one file's tests only, so that it takes no CPU time from those that measure."""
    with launch_chromium() as chromium:
        yield chromium


@pytest.fixture
def page(browser):
    """A tab, in which no script may fail."""
    page = browser.newPage(viewport={"width": 1400, "height": 900})
    page.setDefaultTimeout(20_000)
    yield page
    faults = page.pageErrors(filter="all")
    page.close()
    assert faults == []


@pytest.fixture
def viewer(page):
    return Viewer(page)
