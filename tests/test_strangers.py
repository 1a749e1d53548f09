"""A result may come from anyone, and root may write in anyone's folder."""

import os
import re
import shutil
import signal
import struct
import subprocess

import pytest
from harness import DWELL, IS_ROOT, NOBODY, rows, run
from made_mpi import node_of
from made_perf import Binary, PerfData
from made_results import alter, dwell, typical
from terminal import TERM, Terminal

SECRET = "".join(f"secret {line}\n" for line in range(60))
JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")
EXPORTS = "html svg folded pprof callgrind speedscope trace otf2".split()
as_root = pytest.mark.skipif(not IS_ROOT, reason="needs root")


@pytest.fixture
def private(tmp_path):
    """A folder that nothing may touch."""
    folder = tmp_path / "private"
    folder.mkdir()
    (folder / "key.c").write_text(SECRET)
    yield folder
    assert os.listdir(folder) == ["key.c"] and (folder / "key.c").read_text() == SECRET


@pytest.fixture
def here(tmp_path):
    (tmp_path / "here").mkdir()
    return tmp_path / "here"


def leave_journal(result, super_journal=None):
    """One that has no page to undo, and so leaves the result as it is."""
    pages = result.stat().st_size // 4096
    journal = (JOURNAL_MAGIC + struct.pack(">5I", 0, 0, pages, 512, 4096)).ljust(512, b"\0")
    if super_journal:
        name = bytes(super_journal)
        journal += bytes(4) + name + struct.pack(">2I", len(name), sum(name)) + JOURNAL_MAGIC
    path = result.with_name(result.name + "-journal")
    path.write_bytes(journal)
    return path


def write_prying(path, private):
    """A node's result in which every path and name leads to the private folder."""
    made = node_of(1, "../private/node", [0], finished=True)
    made.compute(0, "main@5 ../private/work@6", 0, 100)
    made.step(made.site(0, "MPI_Barrier", "main@6"), 100, 110)
    made.facts |= {"program": "../private/app", "command": f"$(touch {private}/ran)"}
    key = private / "key.c"
    script = f"""
        UPDATE files SET path = '{key}', text = NULL;
        UPDATE modules SET path = '{key}', debug_path = '{key}', name = '../private/module';
        UPDATE threads SET name = '../private/thread';
        CREATE TABLE bait (x);
        CREATE TRIGGER spring AFTER UPDATE ON run BEGIN SELECT load_extension('{key}'); END;
        CREATE VIEW peep AS SELECT readfile('{key}')"""
    return alter(made.write(path), script)


def test_no_command_opens_or_runs_what_a_result_names(tmp_path, here, private):
    result = write_prying(here / "r.dwell", private)
    log = tmp_path / "calls"
    # LeakSanitizer cannot work under a tracer.
    environment = os.environ | {"TERM": TERM, "ASAN_OPTIONS": "detect_leaks=0"}
    options = {"cwd": here, "env": environment}

    def traced(*arguments):
        leave_journal(result, private / "key.c")
        return ["strace", "-fqqA", "-o", log, "-e", "trace=%file,connect", DWELL, *arguments]

    commands = [("report", "r.dwell", "--view", view) for view in ("lines", "modules", "annotate")]
    commands += [("export", "r.dwell", "--format", name, "-o", name) for name in EXPORTS]
    commands += [("report", "r.dwell"), ("diff", "r.dwell", "r.dwell"), ("merge", "r.dwell")]
    for command in commands:
        run(*traced(*command), **options)

    with subprocess.Popen(
        traced("view", "r.dwell", "--no-browser"), stdout=-1, start_new_session=True, **options
    ) as server:
        address = server.stdout.readline()
        os.killpg(server.pid, signal.SIGINT)
    assert address.startswith(b"http://")

    terminal = Terminal()
    top = subprocess.Popen(
        traced("top", "r.dwell"), start_new_session=True, **options, **terminal.streams()
    )
    terminal.wait_for("work")
    terminal.press("q")
    terminal.finish(top)
    terminal.close()

    calls = log.read_text()
    assert len(re.findall(r"\bexecve\(", calls)) == len(commands) + 2
    assert "/private" not in calls and not re.search(r"connect\(.*AF_INET", calls)


def test_a_journal_cannot_have_another_journal_removed(here):
    result = typical().write(here / "r.dwell")
    other = here / "other-journal"
    other.write_text("precious")
    leave_journal(result, other)
    run(DWELL, "report", result, check=False)
    assert other.read_text() == "precious"


def test_odd_files_beside_a_result_are_left_alone(here, private):
    result = typical().write(here / "r.dwell")
    before = rows(result, "functions")
    os.mkfifo(here / "r.dwell-journal")
    (here / "r.dwell-wal").symlink_to(private / "key.c")
    assert rows(result, "functions") == before

    logged = alter(typical().write(here / "logged.dwell"), "PRAGMA journal_mode = WAL")
    names = sorted(os.listdir(here))
    assert "journal_mode = DELETE" in dwell("report", logged, status=1).stderr
    assert sorted(os.listdir(here)) == names


@pytest.mark.parametrize("leaves", [False, True])
def test_a_mapped_trees_links_lead_only_within_it(here, private, leaves):
    shutil.copy(private / "key.c", here)
    (here / "app.c").symlink_to((private if leaves else here) / "key.c")
    result = typical().write(here / "r.dwell")
    shown = dwell("report", result, "--view", "lines", "--source-map", f"/src={here}").stdout
    assert ("secret" in shown) != leaves


@pytest.fixture
def theirs(here, private):
    """Another user's folder, with that user's links in it."""
    (here / "own").mkdir()
    links = {"out": private, "key": private / "key.c", "new": private / "new", "in": here / "own"}
    for name, target in links.items():
        (here / name).symlink_to(target)
    for path in (here, *here.iterdir()):
        os.lchown(path, NOBODY, NOBODY)
    write_prying(here / "r.dwell", private)
    (here / "stacks").write_text("main;work 5\n")
    return here


WRITERS = {
    "run": ("run", "-q", "-o", "{}", "true"),
    "stat": ("stat", "-o", "{}", "true"),
    "bench": ("bench", "--runs", "2", "-o", "{}", "true"),
    "diff": ("diff", "r.dwell", "r.dwell", "-o", "{}"),
    "import": ("import", "stacks", "-o", "{}"),
    "merge": ("merge", "r.dwell", "-o", "{}"),
    "export": ("export", "r.dwell", "--format", "svg", "-o", "{}"),
    "otf2": ("export", "r.dwell", "--format", "otf2", "-o", "{}"),
    "monitor": ("monitor", "-q", "-o", "{}", "true"),
}


@as_root
@pytest.mark.parametrize("writer", WRITERS)
def test_root_follows_a_users_link_only_to_that_users_own(theirs, writer):
    def write(path):
        words = [word.format(path) for word in WRITERS[writer]]
        return run(DWELL, *words, check=False, cwd=theirs)

    assert write("key").returncode != 0 and write("new").returncode != 0
    assert "another user's symbolic link" in write("out/made").stderr
    if writer != "monitor":
        done = write("in/made")
        assert done.returncode == 0 and os.listdir(theirs / "own") == ["made"], done.stderr


@as_root
def test_root_keeps_to_a_folder_that_is_swapped_for_a_link(theirs, private):
    swap = f"mv own moved; ln -s {private} own; chown -h {NOBODY} own"
    published = "until [ -e own/key.c ]; do sleep 0.01; done"
    command = ("sh", "-c", f"{published}; {swap}")
    run(DWELL, "run", "-q", "-o", "own/key.c", *command, cwd=theirs)
    assert rows(theirs / "moved/key.c", "summary")[0]["finished"]


@as_root
def test_root_does_not_empty_what_stands_in_for_a_jobs_folder(theirs, private):
    swap = f'for f in dwell-nodes-*; do mv "$f" moved; ln -s {private} "$f"; done'
    run(DWELL, "monitor", "-q", "-o", "job.dwell", "sh", "-c", swap, check=False, cwd=theirs)
    assert (theirs / "moved").is_dir()


@as_root
def test_root_undoes_a_half_made_commit_in_a_users_folder(theirs):
    journal = leave_journal(theirs / "r.dwell")
    assert rows(theirs / "r.dwell", "functions") and not journal.exists()


@as_root
def test_root_makes_no_temporary_folder_in_a_users(theirs):
    environment = os.environ | {"TMPDIR": str(theirs / "own")}
    listing = run(DWELL, "run", "-q", "sh", "-c", "ls own", cwd=theirs, env=environment).stdout
    assert listing == ""


@as_root
def test_root_keeps_no_copy_of_a_pipe_in_a_users_folder(theirs, program):
    """The copy has a name only for a moment, but that would date the folder."""
    data = PerfData(Binary(program("for_perf.c", "-fno-omit-frame-pointer", "-no-pie", "-g0")))
    data.sample(1000, "heavy")
    (theirs / "perf.data").write_bytes(data.as_file())
    os.utime(theirs / "own", (0, 0))
    command = f"cat perf.data | TMPDIR={theirs}/own {DWELL} import -q - -o piped.dwell"
    run("sh", "-c", command, cwd=theirs)
    assert rows(theirs / "piped.dwell", "summary")[0]["samples"] == 1
    assert (theirs / "own").stat().st_mtime == 0
