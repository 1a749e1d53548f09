"""The MPI functions that are wrapped, and what each wrapper does around the real call.

Types come from mpi.h. A function that it lacks is left out, and a large-count twin (`_c`) is added.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """Functions that are treated alike. The last four fields are C, which may use `call`.

    A function whose last parameter is a new request is non-blocking, or persistent if its name
    ends in `_init`. `call` knows which, so one row serves all three forms.
    """

    kind: str  # a StoreMpiKind; empty if the calls are not counted
    names: str
    parameters: str = ""  # names for the leading ones, with _ for each that is not needed
    before: str = ""  # the arguments may be erroneous
    after: str = ""  # if `when` holds
    when: str = "error == MPI_SUCCESS"
    invoke: str = ""  # stands for the real call, even within another MPI call


ON = "call_on(call, comm);"
OWN_STATUS = "MPI_Status own; status = status_or(status, &own);"
ARRIVED = "message_has_arrived(error)"
ALWAYS = "true"
TOGETHER = "call_awaits_everyone(call);"
TOOK_PART = "took_part(call, NO_ROOT, 0, 0);"

SETUP = [
    Row("SETUP", "Init Init_thread", after="world_open(call->books);"),
    Row(
        "SETUP",
        "Finalize",
        before="call_on(call, MPI_COMM_WORLD);" + TOGETHER,
        invoke="(world_close(), next())",
    ),
    Row("SETUP", "Session_init", "_ _ session", after="world_open_session(call->books, *session);"),
    Row("SETUP", "Session_finalize", "session", before="world_close_session(session);"),
    Row(
        "OTHER",
        "Abort",
        "comm code",
        invoke="(dwell_mpi_end(STORE_RANK_ABORTED), next(comm, code))",
    ),
    Row("", "Type_free", "type", invoke="type_free(next, type)"),
    Row("OTHER", "Buffer_detach Comm_detach_buffer Session_detach_buffer"),
    Row("OTHER", "Buffer_flush Comm_flush_buffer Session_flush_buffer"),
]


def message(
    names: str, parameters: str, before: str, after: str, when: str = Row.when, on: str = ON
) -> Row:
    return Row("POINT_TO_POINT", names, parameters, on + before, after, when)


AWAITS = "call_awaits(call, peer);"
AWAITS_BOTH = AWAITS + "call_awaits(call, source); call->has_two_deeds = true;"
SENT = "sent(call, count, type, peer, tag);"
RECEIVED = "received(call, status);"
ENVELOPE = "_ count type peer tag comm"
EXCHANGE = "_ count type peer tag _ in_count in_type source in_tag comm"
REPLACEMENT = "_ count type peer tag source in_tag comm"
PARTITIONS = "_ parts count type peer tag comm"
ALL_PARTS = "(int64_t)parts * count"
CLAIM = "Request *claimed = message_claim(message);"

POINT_TO_POINT = [
    message("Send Ssend Rsend Isend Issend Irsend", ENVELOPE, AWAITS, SENT),
    message("Bsend Ibsend Send_init Ssend_init Rsend_init Bsend_init", ENVELOPE, "", SENT),
    message("Recv", "_ _ _ peer _ comm status", AWAITS + OWN_STATUS, RECEIVED, ARRIVED),
    message("Irecv Recv_init", ENVELOPE, "", "expects(call, peer, tag);"),
    message("Sendrecv", EXCHANGE + " status", AWAITS_BOTH + OWN_STATUS, SENT + RECEIVED, ARRIVED),
    message(
        "Sendrecv_replace",
        REPLACEMENT + " status",
        AWAITS_BOTH + OWN_STATUS,
        SENT + RECEIVED,
        ARRIVED,
    ),
    message(
        "Isendrecv",
        EXCHANGE,
        "",
        SENT + "expects_exactly(call, in_count, in_type, source, in_tag);",
    ),
    message(
        "Isendrecv_replace",
        REPLACEMENT,
        "",
        SENT + "expects_exactly(call, count, type, source, in_tag);",
    ),
    *(
        message(name, f"peer _ comm {results} status", AWAITS + OWN_STATUS, after)
        for name, results, after in [
            ("Probe", "", "probed(call, NULL, NULL, status);"),
            ("Iprobe", "flag", "probed(call, flag, NULL, status);"),
            ("Mprobe", "message", "probed(call, NULL, message, status);"),
            ("Improbe", "flag message", "probed(call, flag, message, status);"),
        ]
    ),
    message(
        "Mrecv",
        "_ _ _ message status",
        CLAIM + OWN_STATUS,
        "message_received(call, claimed, error, status);",
        ALWAYS,
        on="",
    ),
    message(
        "Imrecv",
        "_ _ _ message",
        CLAIM,
        "message_received(call, claimed, error, NULL);",
        ALWAYS,
        on="",
    ),
    *(
        message(name, PARTITIONS, "", f"partitioned(call, {deed}, {ALL_PARTS}, type, peer, tag);")
        for name, deed in [("Psend_init", "STORE_DEED_SEND"), ("Precv_init", "STORE_DEED_RECEIVE")]
    ),
    Row("POINT_TO_POINT", "Pready Pready_list Pready_range"),
    Row("POINT_TO_POINT", "Start", "handle", after="requests_start(call, 1, handle);"),
    Row("POINT_TO_POINT", "Startall", "n handles", after="requests_start(call, n, handles);"),
]


def completion(
    name: str, parameters: str, prepare: str, outcome: str, details: str, first: str = ""
) -> Row:
    before = f"Completion completion; status = {prepare}, handles, status);"
    after = f"{first}completed_{outcome}(&completion, call, error, {details});"
    return Row("COMPLETION", name, parameters + " status", before, after, ALWAYS)


THE_ONE = "completion_of_one(&completion, call, 1"
ANY = "completion_of_one(&completion, call, n"
ALL = "completion_of_many(&completion, call, STORE_NEEDS_ALL, n"
SOME = "completion_of_many(&completion, call, STORE_NEEDS_ANY, n"
RAISE_HIDDEN = "error = raise_hidden_error(&completion, error, handles);"
POLLED = "call->is_fruitless = !*flag;"

COMPLETION = [
    completion("Wait", "handles", THE_ONE, "one", "handles, NULL, NULL"),
    completion("Test", "handles flag", THE_ONE, "one", "handles, flag, NULL"),
    completion("Waitany", "n handles index", ANY, "one", "handles, NULL, index"),
    completion("Testany", "n handles index flag", ANY, "one", "handles, flag, index"),
    completion("Waitall", "n handles", ALL, "all", "handles, NULL", RAISE_HIDDEN),
    completion("Testall", "n handles flag", ALL, "all", "handles, flag"),
    completion("Waitsome Testsome", "n handles done indices", SOME, "some", "done, indices"),
    Row(
        "COMPLETION",
        "Request_get_status",
        "handle flag",
        "requests_await(call, STORE_NEEDS_ALL, 1, &handle);",
        POLLED,
    ),
    Row("COMPLETION", "Request_get_status_any", "_ _ _ flag", after=POLLED),
    Row("COMPLETION", "Request_get_status_all", "_ _ flag", after=POLLED),
    Row("COMPLETION", "Request_get_status_some", "_ _ n", after="call->is_fruitless = *n == 0;"),
    Row("COMPLETION", "Parrived", "_ _ flag", after=POLLED),
    Row("COMPLETION", "Cancel", "handle", after="request_cancel(*handle);"),
    Row(
        "COMPLETION",
        "Request_free",
        "handle",
        "uint64_t made = requests_made(); MPI_Request old = handle ? *handle : MPI_REQUEST_NULL;",
        "request_free(call, old, made);",
    ),
]


def collective(kind: str, name: str, parameters: str, after: str) -> Row:
    names = f"{name} I{name.lower()} {name}_init"
    return Row(kind, names, parameters + " comm", ON + TOGETHER, after)


# How each side of a collective is described: its parameters, and the Blocks that they make.
OUT, OUT_V, OUT_W = (
    ("out n type", "EVEN(n, type)"),
    ("out ns _ type", "VARIED(ns, type)"),
    ("out ns _ types", "MIXED(ns, types)"),
)
IN, IN_V, IN_W = (
    ("in m in_type", "EVEN(m, in_type)"),
    ("in ms _ in_type", "VARIED(ms, in_type)"),
    ("in ms _ in_types", "MIXED(ms, in_types)"),
)
GATHER = ("ALL_TO_ONE", " root", "gathered(call, out, {}, {}, root);")
SCATTER = ("ONE_TO_ALL", " root", "scattered(call, in, {}, {}, root);")
ALLGATHER = ("ALL_TO_ALL", "", "gathered_for_all(call, out, {}, {});")
ALLTOALL = ("ALL_TO_ALL", "", "exchanged(call, out, {}, {});")
NEAR_GATHER = ("LOOSE_COLLECTIVE", "", "gathered_from_neighbours(call, {}, {});")
NEAR_ALLTOALL = ("LOOSE_COLLECTIVE", "", "exchanged_with_neighbours(call, {}, {});")
REDUCTION = "_ _ n type _"

COLLECTIVES = [
    collective("BARRIER", "Barrier", "", TOOK_PART),
    collective("ONE_TO_ALL", "Bcast", "_ n type root", "broadcast(call, n, type, root);"),
    collective("ALL_TO_ONE", "Reduce", REDUCTION + " root", "reduced(call, n, type, root);"),
    collective("ALL_TO_ALL", "Allreduce", REDUCTION, "reduced_for_all(call, n, type);"),
    collective("LOOSE_COLLECTIVE", "Scan", REDUCTION, "reduced_for_all(call, n, type);"),
    collective("LOOSE_COLLECTIVE", "Exscan", REDUCTION, "scanned_exclusively(call, n, type);"),
    *(
        collective(
            "ALL_TO_ALL", name, REDUCTION, f"reduced_and_scattered(call, {blocks}(n, type));"
        )
        for name, blocks in [("Reduce_scatter", "VARIED"), ("Reduce_scatter_block", "EVEN")]
    ),
    *(
        collective(kind, name, f"{out[0]} {into[0]}{root}", after.format(out[1], into[1]))
        for name, (kind, root, after), out, into in [
            ("Gather", GATHER, OUT, IN),
            ("Gatherv", GATHER, OUT, IN_V),
            ("Scatter", SCATTER, OUT, IN),
            ("Scatterv", SCATTER, OUT_V, IN),
            ("Allgather", ALLGATHER, OUT, IN),
            ("Allgatherv", ALLGATHER, OUT, IN_V),
            ("Alltoall", ALLTOALL, OUT, IN),
            ("Alltoallv", ALLTOALL, OUT_V, IN_V),
            ("Alltoallw", ALLTOALL, OUT_W, IN_W),
            ("Neighbor_allgather", NEAR_GATHER, OUT, IN),
            ("Neighbor_allgatherv", NEAR_GATHER, OUT, IN_V),
            ("Neighbor_alltoall", NEAR_ALLTOALL, OUT, IN),
            ("Neighbor_alltoallv", NEAR_ALLTOALL, OUT_V, IN_V),
            ("Neighbor_alltoallw", NEAR_ALLTOALL, OUT_W, IN_W),
        ]
    ),
]


def maker(names: str, parameters: str, after: str, kind: str = "LOOSE_COLLECTIVE") -> Row:
    return Row(kind, names, parameters, ON + TOGETHER, after)


DUPLICATED = "duplicated(call, OWNER_COMMUNICATOR, KEY(*made));"
DIVIDED = "divided(call, *made);"

COMMUNICATORS = [
    maker("Comm_dup Comm_idup", "comm made", DUPLICATED),
    maker("Comm_dup_with_info Comm_idup_with_info", "comm _ made", DUPLICATED),
    maker("Comm_split", "comm _ _ made", DIVIDED, "ALL_TO_ALL"),
    maker("Comm_split_type", "comm _ _ _ made", DIVIDED, "ALL_TO_ALL"),
    maker("Comm_create Cart_sub Intercomm_merge", "comm _ made", DIVIDED),
    maker("Cart_create Graph_create", "comm _ _ _ _ made", DIVIDED),
    maker("Dist_graph_create", "comm _ _ _ _ _ _ _ made", DIVIDED),
    maker("Dist_graph_create_adjacent", "comm _ _ _ _ _ _ _ _ made", DIVIDED),
    # These also wait for processes outside the communicator.
    Row("OTHER", "Intercomm_create", "_ _ _ _ _ made", after="formed(*made, 0);"),
    Row("OTHER", "Intercomm_create_from_groups", "_ " * 7 + "made", after="formed(*made, 0);"),
    Row("OTHER", "Comm_create_group", "_ _ tag made", after="formed(*made, tag);"),
    Row("OTHER", "Comm_create_from_group", "_ _ _ _ made", after="formed(*made, 0);"),
    Row("OTHER", "Comm_spawn Comm_spawn_multiple Comm_accept Comm_connect Comm_join"),
    Row("OTHER", "Comm_set_info Publish_name Unpublish_name Lookup_name"),
    Row("OTHER", "Comm_free Comm_disconnect", "comm", invoke="free_communicator(next, comm)"),
]


def access(names: str, parameters: str, after: str) -> Row:
    return Row("ONE_SIDED", names, parameters + " win", "call_on_window(call, win);", after)


PUT = "put(call, count, type, target);"
GOT = "got(call, count, type, target);"
NEW_WINDOW = "duplicated(call, OWNER_WINDOW, KEY(*made));"

ONE_SIDED = [
    maker("Win_create", "_ _ _ _ comm made", NEW_WINDOW, "ONE_SIDED"),
    maker("Win_allocate Win_allocate_shared", "_ _ _ comm _ made", NEW_WINDOW, "ONE_SIDED"),
    maker("Win_create_dynamic", "_ comm made", NEW_WINDOW, "ONE_SIDED"),
    access("Put Rput", "_ count type target _ _ _", PUT),
    access("Get Rget", "_ count type target _ _ _", GOT),
    access("Accumulate Raccumulate", "_ count type target _ _ _ _", PUT),
    access(
        "Get_accumulate Rget_accumulate",
        "_ count type _ in_count in_type target _ _ _ op",
        f"if (op != MPI_NO_OP) {{ {PUT} }} got(call, in_count, in_type, target);",
    ),
    access(
        "Fetch_and_op",
        "_ _ type target _ op",
        "if (op != MPI_NO_OP) { put(call, 1, type, target); } got(call, 1, type, target);",
    ),
    access(
        "Compare_and_swap",
        "_ _ _ type target _",
        "put(call, 1, type, target); got(call, 1, type, target);",
    ),
    Row("ONE_SIDED", "Win_fence", "_ win", "call_on_window(call, win);" + TOGETHER, TOOK_PART),
    Row(
        "ONE_SIDED",
        "Win_free",
        "win",
        "if (win) { call_on_window(call, *win); }" + TOGETHER,
        TOOK_PART,
        invoke="free_window(next, win)",
    ),
    Row("ONE_SIDED", "Win_test", "_ flag", after=POLLED),
    Row("ONE_SIDED", "Win_post Win_start Win_complete Win_wait Win_sync Win_attach Win_detach"),
    Row("ONE_SIDED", "Win_lock Win_unlock Win_lock_all Win_unlock_all Win_set_info"),
    Row("ONE_SIDED", "Win_flush Win_flush_all Win_flush_local Win_flush_local_all"),
]

ON_FILE = "call_on_file(call, file);" + TOGETHER


def transfers(blocking: str, others: str, offset: str, is_collective: bool) -> list[Row]:
    """Reads and writes. In the names, {0} is the verb."""
    parameters = f"file {offset} _ count type"
    before = ON_FILE if is_collective else ""
    arguments = f"call, {str(is_collective).lower()}, count, type"
    read = f"file_read({arguments}, status);"
    both = f"{blocking} {others}"
    return [
        Row("FILE", blocking.format("read"), parameters + " status", before + OWN_STATUS, read),
        Row("FILE", others.format("read"), parameters, before, f"file_read({arguments}, NULL);"),
        Row("FILE", both.format("write"), parameters, before, f"file_written({arguments});"),
    ]


FILES = [
    maker("File_open", "comm _ _ _ made", "duplicated(call, OWNER_FILE, KEY(*made));", "FILE"),
    Row(
        "FILE",
        "File_close",
        "file",
        "if (file) { call_on_file(call, *file); }" + TOGETHER,
        TOOK_PART,
        invoke="free_file(next, file)",
    ),
    *transfers("File_{0} File_{0}_shared", "File_i{0} File_i{0}_shared", "", False),
    *transfers("File_{0}_at", "File_i{0}_at", "_", False),
    *transfers(
        "File_{0}_all File_{0}_ordered",
        "File_i{0}_all File_{0}_all_begin File_{0}_ordered_begin",
        "",
        True,
    ),
    *transfers("File_{0}_at_all", "File_i{0}_at_all File_{0}_at_all_begin", "_", True),
    Row("FILE", "File_set_view File_set_size File_preallocate", "file", ON_FILE, TOOK_PART),
    Row("FILE", "File_sync File_seek_shared File_set_atomicity", "file", ON_FILE, TOOK_PART),
    Row("FILE", "File_read_all_end File_read_at_all_end File_read_ordered_end"),
    Row("FILE", "File_write_all_end File_write_at_all_end File_write_ordered_end"),
    Row("FILE", "File_seek File_get_position_shared File_get_size File_set_info File_delete"),
]

TABLE = SETUP + POINT_TO_POINT + COMPLETION + COLLECTIVES + COMMUNICATORS + ONE_SIDED + FILES
