"""MPI programs that count their own calls and messages, which the result must equal."""

import re
import shutil
from collections import Counter

import pytest
import zstandard
from cluster import MPIS, local_launcher
from harness import FIXTURES, query, run
from made_mpi import KIND_OF_STEPS

each_mpi = pytest.mark.parametrize("mpi", MPIS)
pytestmark = pytest.mark.modes("auto")

DEEDS = {1: "send", 5: "put", 6: "get"}
FINALIZED, ABORTED = 1, 2
CALLS = """
    SELECT rank, call, sum(calls), sum(sent_bytes), sum(received_bytes)
    FROM mpi_sites JOIN ranks USING (process) GROUP BY rank, call"""
PAIRS = "SELECT deed, rank, peer, messages, bytes FROM mpi_pairs JOIN ranks USING (process)"


def record(profiler, mpi, ranks, *command, status=0):
    launcher = local_launcher(mpi, ranks)
    return profiler.record("-q", "-a", "mpi", "--", *launcher, *command, status=status)


def lines(output, *first_words):
    return sorted(line for line in output.splitlines() if line.split(" ")[0] in first_words)


def assert_exact(recording):
    """The result has what fixtures/mpi/truth.h prints, no more and no less."""
    found = [("call", *row) for row in query(recording.path, CALLS)]
    found += [(DEEDS[deed], *rest) for deed, *rest in query(recording.path, PAIRS)]
    told = lines(recording.done.stdout, "call", *DEEDS.values())
    assert told and {" ".join(map(str, row)) for row in found} == set(told)
    assert len(query(recording.path, "SELECT DISTINCT world FROM ranks")) == 1
    assert query(recording.path, "SELECT DISTINCT ending FROM ranks") == [(FINALIZED,)]


def unmatched(recording):
    """A message is matched only if both ranks agree on its communicator, number and size."""
    return query(recording.path, "SELECT value FROM run WHERE key = 'unmatched_messages'")[0][0]


def groups_of_ranks(recording):
    """The tags of each rank's collectives."""
    site_column, deed_column, tag_column, columns, collective = 3, 8, 12, 17, bytes([4])
    ranks = dict(query(recording.path, "SELECT id, rank FROM mpi_sites JOIN ranks USING (process)"))
    groups = {rank: set() for rank in ranks.values()}
    for (block,) in query(
        recording.path, f"SELECT entries FROM events WHERE kind = {KIND_OF_STEPS}"
    ):
        _, *numbers = re.findall(rb"[\x80-\xff]*[\x00-\x7f]", zstandard.decompress(block))
        count = len(numbers) // columns
        for step in (numbers[at::count] for at in range(count)):
            if step[deed_column] == collective:
                site = sum((byte & 127) << 7 * at for at, byte in enumerate(step[site_column]))
                groups[ranks[site]].add(step[tag_column][0] - 1)
    return groups


def callers(recording, call):
    return {row["function"] for row in recording.rows("mpi-calls") if row["call"] == call}


@each_mpi
def test_every_kind_of_call(profiler, mpi_program, mpi):
    recording = record(profiler, mpi, 3, mpi_program("every_call.c", mpi))
    assert_exact(recording)
    partitioned = query(recording.path, "SELECT 1 FROM mpi_sites WHERE call LIKE 'MPI_P%_init'")
    assert unmatched(recording) == len(partitioned) == {"openmpi": 0, "mpich": 6}[mpi]
    assert groups_of_ranks(recording) == {0: {0, 2}, 1: {0, 1}, 2: {0, 2}}
    assert callers(recording, "MPI_Rsend") == {"send_modes"}
    name = {"openmpi": "Open MPI", "mpich": "MPICH"}[mpi]
    (library,) = query(recording.path, "SELECT DISTINCT library FROM ranks")
    assert library[0].removeprefix(f"{name} ").replace(".", "").isdigit()

    places = {}
    for communicator, position, size in query(
        recording.path, "SELECT communicator, position, size FROM mpi_members"
    ):
        places.setdefault((communicator, size), []).append(position)
    assert len(places) > 20
    for (_, size), positions in places.items():
        assert len(set(positions)) == len(positions) and max(positions) < size


@each_mpi
def test_errors_and_callbacks(profiler, mpi_program, mpi):
    awkward = mpi_program("awkward.c", mpi)
    plain = profiler.plain(*local_launcher(mpi, 2), awkward)
    recording = record(profiler, mpi, 2, awkward)
    assert "error Recv" in plain.stdout and recording.done.stdout == plain.stdout
    assert lines(plain.stdout, "newer") == [{"openmpi": "newer 0 0", "mpich": "newer 1 1"}[mpi]]
    assert_exact(recording)


@each_mpi
@pytest.mark.modes("denied")
def test_threads(profiler, mpi_program, mpi):
    recording = record(profiler, mpi, 2, mpi_program("threads.c", mpi))
    assert_exact(recording)
    assert unmatched(recording) == 0


@each_mpi
def test_a_datatype_that_is_freed_while_in_use(profiler, mpi_program, mpi):
    assert_exact(record(profiler, mpi, 1, mpi_program("frees_type.c", mpi)))


def test_open_mpis_list_of_variables_may_come_from_a_file(profiler, mpi_program):
    (profiler.folder / ".openmpi").mkdir()
    settings = "mca_base_env_list = MINE=1+YOURS=2 \nmca_base_env_list_delimiter=+\n"
    (profiler.folder / ".openmpi/mca-params.conf").write_text(settings)
    script = f'[ "$MINE$YOURS" = 12 ] && exec {mpi_program("frees_type.c", "openmpi")}'
    assert_exact(record(profiler, "openmpi", 1, "sh", "-c", script))


@each_mpi
@pytest.mark.parametrize("binding", ["HEADER", "MODULE", "F08"])
def test_fortran(profiler, mpi_program, mpi, binding):
    recording = record(profiler, mpi, 2, mpi_program("bindings.F90", mpi, f"-D{binding}"))
    assert_exact(recording)
    assert callers(recording, "MPI_Send") == {"bindings::exchange"}
    assert callers(recording, "MPI_Barrier") == {"bindings::combine"}


@each_mpi
def test_cxx_with_an_exception(profiler, mpi_program, mpi):
    recording = record(profiler, mpi, 2, mpi_program("bindings.cc", mpi))
    assert_exact(recording)
    assert lines(recording.done.stdout, "caught") == ["caught 1"] * 2
    within = recording.rows("mpi-calls", "--function", "exchange")
    assert {row["call"] for row in within} == {"MPI_Irecv", "MPI_Send", "MPI_Wait"}


@each_mpi
def test_a_private_plugin_with_a_tool_of_its_own(profiler, mpi_program, program, mpi):
    tool = mpi_program("tool.c", mpi, "-shared", "-fPIC")
    plugin = mpi_program("traffic.c", mpi, "-shared", "-fPIC", tool)
    recording = record(profiler, mpi, 2, program("../mpi/plugin_host.c"), plugin, 4)
    assert_exact(recording)
    assert lines(recording.done.stdout, "tool") == ["tool saw 4"] * 2
    assert callers(recording, "MPI_Allreduce") == {"main"}
    assert ("such as MPI_Pready were not recorded" in recording.warnings) == (mpi == "openmpi")


def test_a_tool_in_the_program_and_no_launcher(profiler, mpi_program):
    traffic = mpi_program("traffic.c", "mpich", FIXTURES / "mpi" / "tool.c")
    profiler.environment["UCX_TLS"] = "self"
    recording = profiler.record("-q", "-a", "mpi", traffic, 4)
    assert_exact(recording)
    assert lines(recording.done.stdout, "tool") == ["tool saw 4"]


@pytest.mark.parametrize(
    "how, receive, alone",
    [
        ("cancel", "plain", 2),
        ("free", "plain", 7),
        ("free", "persistent", 7),
        ("exchange", "plain", 8),
    ],
)
def test_a_message_that_one_side_misses_shifts_no_pair(profiler, mpi_program, how, receive, alone):
    """After a cancelled send the three are paired. After a wildcard none can be."""
    profiler.environment["UCX_TLS"] = "self"
    recording = profiler.record(
        "-q", "-a", "mpi", mpi_program("uncounted.c", "mpich"), how, receive
    )
    assert unmatched(recording) == alone


def test_a_session(profiler, mpi_program):
    recording = record(profiler, "mpich", 2, mpi_program("session.c", "mpich"))
    assert query(recording.path, PAIRS) == [(1, 0, 1, 1, 4)]
    assert query(recording.path, "SELECT ending FROM ranks") == [(FINALIZED,)] * 2
    assert unmatched(recording) == 0


@each_mpi
def test_abort_from_an_error_handler(profiler, mpi_program, mpi):
    recording = record(profiler, mpi, 1, mpi_program("awkward.c", mpi), "abort", status=9)
    assert query(recording.path, "SELECT ending FROM ranks") == [(ABORTED,)]
    # The receives that it cancelled are not pending.
    assert query(recording.path, "SELECT leeway FROM mpi_open_calls") == [(0,)]


def test_mpich_jobs_on_several_nodes_are_told_apart(profiler, mpi_program):
    nodes = ("-launcher", "fork", "-hosts", "localhost,127.0.0.1")
    job = (*local_launcher("mpich", 2), *nodes, mpi_program("traffic.c", "mpich"), 1)
    recording = profiler.record("-q", "-a", "mpi", "--", "sh", "-c", '"$@" && "$@"', "sh", *job)
    assert query(recording.path, "SELECT count(*) FROM ranks GROUP BY world") == [(2,), (2,)]
    assert unmatched(recording) == 0


def test_a_rank_without_dwell_is_not_waited_for(profiler, mpi_program):
    traffic = mpi_program("traffic.c", "mpich")
    recorded = (profiler.dwell, "run", "-q", "-a", "mpi", "-o", "part", traffic)
    done = profiler.plain(*local_launcher("mpich", 1), *recorded, ":", "-n", 1, traffic)
    assert Counter(line.split()[1] for line in lines(done.stdout, "send")) == {"0": 2, "1": 2}


def test_an_unknown_mpi_is_passed_through(profiler, program):
    library = program("../mpi/other_mpi.c", "-shared", "-fPIC", "-DLIBRARY")
    recording = profiler.record("-q", "-a", "mpi", user := program("../mpi/other_mpi.c", library))
    assert recording.done.stdout == run(user).stdout
    assert f"{library} were not recorded: Dwell does not know" in recording.warnings


def test_missing_wrappers_are_named(profiler, mpi_program, new_folder):
    folder = new_folder()
    without = shutil.ignore_patterns("*-mpich.so")
    shutil.copytree(profiler.dwell.parent, folder, ignore=without, dirs_exist_ok=True)
    profiler.dwell = folder / "dwell"
    profiler.environment["UCX_TLS"] = "self"
    recording = profiler.record("-q", "-a", "mpi", mpi_program("traffic.c", "mpich"))
    assert lines(recording.done.stdout, "send") == ["send 0 0 5 20"]
    assert "libdwell-mpi-mpich.so" in recording.warnings
