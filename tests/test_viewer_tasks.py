"""What a user comes to the viewer for, done with the pointer and the keyboard."""

import re

import made_results
import pytest
from harness import ROOT, rows, run, wait_until
from made_results import MS, THREADING, Builder, pick


@pytest.fixture
def typical(tmp_path):
    return made_results.typical().write(tmp_path / "typical.dwell")


@pytest.fixture
def threaded(tmp_path):
    return made_results.threaded().write(tmp_path / "threaded.dwell")


def build_example(profiler, name):
    binary = profiler.folder / name
    run("gcc", "-O2", "-g", "-pthread", "-o", binary, ROOT / "examples" / f"{name}.c")
    return binary


def state_of(viewer):
    """The address is rewritten a moment after a change."""
    viewer.page.waitForTimeout(250)
    return viewer.page.url().partition("#")[2]


@pytest.mark.modes("auto")
def test_find_the_hot_line(viewer, profiler):
    viewer.open(profiler.record(build_example(profiler, "wordfreq")).path)
    viewer.role("button", within=viewer.role("region", "Top functions")).nth(1).click()
    assert "entry->word" in viewer.current_line() or "entry->next" in viewer.current_line()
    assert viewer.rows("Hottest lines")[0]["function"] == "find_entry"
    assert viewer.file.stat().st_size < 500_000
    assert [request.url()[:5] for request in viewer.page.requests()] == ["file:"]


@pytest.mark.modes("auto")
def test_find_the_holder_of_the_lock(viewer, profiler):
    viewer.open(profiler.record("-a", "threading", build_example(profiler, "bank")).path)
    finding = viewer.page.locator(".finding", hasText="ledger_lock")
    viewer.click("See the evidence", finding)
    assert pick(viewer.rows("Locks"), "object", "waiter", "holder")[0] == (
        "ledger_lock",
        "transfer",
        "audit",
    )
    assert re.search(r"Held by\s+auditor \(\d+\)", viewer.text(".detail"))
    viewer.role("button", within=viewer.role("region", "Released in")).first().click()
    assert viewer.current_line().strip() == "pthread_mutex_unlock(&ledger_lock);"
    assert "pause_ms(ARCHIVE_MS)" in viewer.text(".lines")


def test_select_a_range(viewer, typical):
    viewer.open(typical).show("Callers and callees")
    whole = viewer.rows("Functions")
    viewer.drag_timeline(0.58, 0.42)
    start, end = re.search(r"range=(\d+)-(\d+)", state_of(viewer)).groups()
    assert abs(int(start) - 420 * MS) < 2 * MS and abs(int(end) - 580 * MS) < 2 * MS
    expected = rows(typical, "functions", "--from", f"{start}ns", "--to", f"{end}ns")
    assert pick(viewer.rows("Functions"), "function", "self_ns") == pick(
        expected, "function", "self_ns"
    )
    assert expected[0]["function"] == "eval"

    viewer.drag_timeline(0.58, 0.9)
    assert viewer.page.getByLabel("From").inputValue().startswith(f"{int(start) / 1e9:.3f}"[:4])
    assert "work" in [row["function"] for row in viewer.rows("Functions")]
    viewer.page.mouse.click(*viewer.timeline_point(0.1))
    assert viewer.rows("Functions") == whole


def test_type_a_range(viewer, typical):
    viewer.open(typical)
    start, end = viewer.page.getByLabel("From"), viewer.page.getByLabel("To", exact=True)
    for field, text in ((start, "250ms"), (end, "0.1"), (end, "soon"), (end, "0.5")):
        field.fill(text)
        field.press("Enter")
        assert ("range=250000000-500000000" in state_of(viewer)) == (text == "0.5")
    assert "250 ms" in viewer.role("group", "CPU time").innerText()
    viewer.open(typical)
    start.focus()
    viewer.page.keyboard.type("0.5")
    viewer.press("Tab", ".", "7", "Enter")
    assert "range=500000000-700000000" in state_of(viewer)


def test_select_threads(viewer, typical):
    viewer.open(typical).show("Threads")
    lanes = viewer.role("option")
    for lane, modifiers, names in [
        (1, [], ["worker"]),
        (2, ["Control"], ["worker", "child"]),
        (1, ["Control"], ["child"]),
        (0, ["Shift"], ["app", "worker"]),
    ]:
        lanes.nth(lane).click(modifiers=modifiers)
        assert [row["name"] for row in viewer.rows("Threads")] == names
    viewer.click("2 threads")
    assert len(viewer.rows("Threads")) == 3


def test_a_thread_keeps_its_lane_across_exec(viewer, tmp_path):
    made = Builder()
    made.processes = [(1, None, 100, "sh", 0, 300 * MS), (2, 1, 100, "app", 300 * MS, None)]
    made.threads = [(1, 1, 100, "sh", 0, 300 * MS), (2, 2, 100, "app", 300 * MS, None, 1)]
    viewer.open(made.add("start", 300).add("work", 700, thread=2).write(tmp_path / "r.dwell"))
    viewer.role("option").click()
    assert viewer.role("group", "Filters").innerText() == "app (100)"
    assert "1.00 s" in viewer.role("group", "CPU time").innerText()
    assert "sh (100)" in viewer.tooltip_at(viewer.timeline_point(0.1))
    assert "app (100)" in viewer.tooltip_at(viewer.timeline_point(0.9))


def test_flame_graph(viewer, typical):
    viewer.open(typical).show("Flame graph")
    assert re.search(
        r"^parse\b.*Total\s+400 ms · 40.0%.*Self\s+100 ms",
        viewer.tooltip_at(viewer.flame_point(0.1, 4)),
        re.S,
    )
    viewer.page.mouse.click(*viewer.flame_point(0.5, 4))
    assert "eval\n200 ms · 20.0%" in viewer.role("status", "Chosen frame").innerText()
    assert viewer.tooltip_at(viewer.flame_point(0.9, 5)).startswith("apply")
    viewer.click("Reset zoom")
    assert viewer.tooltip_at(viewer.flame_point(0.8, 2)).startswith("work")

    viewer.role("searchbox").fill("EVAL")
    assert viewer.role("status", "Matches").innerText() == "Matches: 200 ms · 20.0%"
    viewer.page.getByLabel("Inverted").check()
    chain = [viewer.tooltip_at(viewer.flame_point(0.1, depth)) for depth in (1, 2)]
    assert [text.split()[0] for text in chain] == ["parse", "work"] and "200 ms" in chain[1]


def test_flame_graph_of_each_measure(viewer, threaded):
    viewer.open(threaded).show("Flame graph")
    for measure, root in {
        "CPU": "All CPU time: 450 ms",
        "Waiting": "All waiting: 1.29 s",
        "Wall": "All wall time: 4.11 s",
        "Critical path": "All time on the critical path: 1.00 s",
    }.items():
        viewer.click(measure, viewer.role("group", "Measure"))
        assert viewer.tooltip_at(viewer.flame_point(0.5, 0)) == root


def test_keyboard_alone(viewer, typical):
    viewer.open(typical).press("3", "ArrowDown", "ArrowDown", "ArrowRight")
    opened = pick(viewer.rows("Bottom-up"), "depth", "function")[2:4]
    assert opened == [(0, "eval"), (1, "main")]
    viewer.press("c")
    assert [row["function"] for row in viewer.rows("Callees")] == ["eval", "memcpy", "apply"]
    viewer.press("/", "p", "e", "e", "Enter", "Enter")
    assert viewer.current_line().strip() == "statement(31);"

    viewer.press("2", "ArrowDown", "ArrowRight", "ArrowDown", "Enter")
    assert "work\n300 ms" in viewer.role("status", "Chosen frame").innerText()
    viewer.press("f")
    assert viewer.role("group", "Filters").innerText() == "through work"
    viewer.press("Escape")

    viewer.role("listbox").focus()
    viewer.press("+", "Enter", "ArrowDown", "Space")
    assert "range=250000000-750000000" in state_of(viewer)
    assert "worker (101)" in viewer.role("group", "Filters").innerText()
    viewer.press("?")
    assert "Select a range" in viewer.role("dialog").innerText()


def test_searching_a_tree_opens_the_way_to_each_match(viewer, typical):
    viewer.open(typical).show("Top-down")
    viewer.role("searchbox").fill("memcpy")
    assert pick(viewer.rows("Top-down"), "function", "total_ns")[3:] == [
        *[("eval", 200), ("apply", 50), ("eval", 50), ("memcpy", 50)],
        *[("clone3", 300), ("work", 300), ("memcpy", 100)],
    ]
    viewer.drag_timeline(0.1, 0.2)
    assert "Nothing matches" in viewer.text()


def test_sorting(viewer, typical):
    viewer.open(typical).show("Modules")
    for names in (["[not sampled]", "app", "libc.so.6"], ["libc.so.6", "app", "[not sampled]"]):
        viewer.role("button", within=viewer.role("columnheader").first()).click()
        assert [row["module"] for row in viewer.rows("Modules")] == names
    viewer.press("ArrowDown")
    assert viewer.text(".detail").startswith("app")


def test_the_address_holds_the_state(viewer, threaded):
    viewer.open(threaded).show("Top-down", "Waiting")
    viewer.role("option").nth(1).click()
    viewer.drag_timeline(0.02, 0.5)
    viewer.click("Fit range")
    viewer.click("Dark theme")
    viewer.grid("Top-down").press("End")
    state = state_of(viewer)
    before = viewer.text("main"), viewer.page.locator(".row[aria-selected=true]").innerText()

    viewer.page.goBack()
    assert viewer.role("button", "Fit all").isDisabled()
    viewer.visit(f"{viewer.file.as_uri()}#{state}")
    assert (
        viewer.text("main"),
        viewer.page.locator(".row[aria-selected=true]").innerText(),
    ) == before
    assert viewer.role("button", "Light theme").isVisible()


def test_the_theme_follows_the_system(viewer, typical):
    def brightness():
        colour = viewer.evaluate("body", "(body) => getComputedStyle(body).backgroundColor")
        return sum(map(int, re.findall(r"\d+", colour)))

    viewer.open(typical)
    assert brightness() > 700
    viewer.page.emulateMedia(colorScheme="dark")
    wait_until(lambda: brightness() < 150)
    assert viewer.timeline_colour(0.3) == "running"


def test_lanes_show_states_wake_ups_and_the_path(viewer, tmp_path):
    made = Builder(**THREADING)
    made.threads.append((2, 1, 101, "holder", 0, 600 * MS, 1))
    made.add("main@5", 200).span("running", 0, 200).span("blocked", 200, 500)
    made.span("ready", 500, 600).span("blocked", 600, 900).span("running", 900, 1000)
    made.span("running", 0, 600, thread=2)
    lock = made.object("mutex", "gate")
    made.wait("main@6 enter@7", "lock", 200, 500, object=lock, holder=2, held_in="work@9")
    made.wait("main@8", "file", 600, 750).wait("main@9", "sleep", 750, 900)
    viewer.open(made.write(tmp_path / "r.dwell"))

    colours = [viewer.timeline_colour(share) for share in (0.11, 0.31, 0.55, 0.71, 0.81)]
    assert colours == ["running", "contended", "ready", "io", "blocked"]
    assert [viewer.timeline_colour(share, 1) for share in (0.31, 0.81)] == ["running", None]
    under_lanes = [(0.31, 0), (0.31, 1), (0.81, 0)]
    assert [viewer.timeline_colour(*at, below=9) for at in under_lanes] == [None, "path", "path"]
    tooltip = viewer.tooltip_at(viewer.timeline_point(0.3))
    assert re.search(r"lock on gate, 300 ms\s+Held by\s+holder \(101\)\s+enter", tooltip)

    picture = "(canvas) => canvas.toDataURL()"
    with_arrows = viewer.evaluate(".plot canvas", picture)
    viewer.page.getByLabel("Wake-ups").uncheck()
    assert viewer.evaluate(".plot canvas", picture) != with_arrows
    viewer.page.mouse.dblclick(*viewer.timeline_point(0.3))
    assert "range=200000000-500000000" in state_of(viewer)


def test_io_leads_to_its_stacks_and_source(viewer, threaded):
    viewer.open(threaded).show("I/O")
    viewer.page.getByText("/data/in.db").click()
    stacks = [region.getAttribute("aria-label") for region in viewer.page.locator(".stack").all()]
    assert stacks == [
        "1.50 MiB read · 3 calls · 7 page faults · waited 4.00 ms",
        "512 B written · 1 call · waited 1.00 ms",
    ]
    viewer.page.locator(".stack .frame").first().click()
    assert viewer.current_line().strip() == "statement(11);"


def test_a_deadlock_leads_to_both_stacks(viewer, tmp_path):
    made = Builder(**THREADING, exit_status=130, exit_signal=2)
    made.threads.append((2, 1, 101, "other", 0, None, 1))
    for thread, name in ((1, "left"), (2, "right")):
        held = {"holder": 3 - thread, "unfinished": True}
        made.wait(f"take_{name}@5", "lock", 10, 1000, thread, made.object("mutex", name), **held)
    result = made.write(tmp_path / "r.dwell")
    viewer.open(result).click("See the evidence")
    columns = ("cycle", "tid", "object", "wait_ns")
    assert pick(viewer.rows("Deadlocks"), *columns) == pick(rows(result, "deadlocks"), *columns)
    assert re.search(
        r"Held by\s+other \(101\).*Waited in\s+take_left", viewer.text(".detail"), re.S
    )


def test_a_view_without_a_panel_shows_as_a_table(viewer, tmp_path):
    result = made_results.counted().write(tmp_path / "r.dwell")
    viewer.open(result).show("Counts")
    columns = ("caller", "callee", "calls")
    assert pick(viewer.rows("Calls"), *columns) == pick(rows(result, "calls"), *columns)
    viewer.drag_timeline(0.1, 0.2)
    assert "the filters do not apply" in viewer.text()


def test_a_short_range_says_that_it_is_rough(viewer, tmp_path):
    result = Builder().add("main", 1000).span("running", 0, 1000).write(tmp_path / "r.dwell")
    viewer.open(result, "--from", "100ms", "--to", "100.3ms")
    assert "only 1 sample" in viewer.text(".toolbar")
    assert "1.00" in viewer.role("group", "CPUs in use").innerText()


def test_links_lead_to_something(viewer, threaded):
    viewer.open(threaded, state="threads=4&timeline=0").click(
        "See the evidence", viewer.page.locator(".finding").first()
    )
    assert viewer.rows("Locks")[0]["object"] == "ledger_lock"
    viewer.click("Show it on the timeline")
    assert viewer.timeline_colour(0.5) is not None and "window=0-700000000" in state_of(viewer)
    viewer.click("auditor (102)")
    assert viewer.tooltip_at(viewer.flame_point(0.5, 2)).startswith("audit")


def test_many_lanes(viewer, tmp_path):
    made = Builder()
    made.processes.append((2, 1, 200, "child", 0, None))
    made.threads = [(id, 1 + (id > 40), 1000 + id, f"t{id}", 0, None) for id in range(1, 51)]
    viewer.open(made.add("work", 9, thread=45).write(tmp_path / "r.dwell")).show("Threads")
    viewer.press("Enter")
    chosen = viewer.page.locator("[role=option][aria-selected=true]")
    chosen.click(modifiers=["Alt"])
    assert viewer.role("group", "Filters").innerText() == "10 threads"
    viewer.page.getByLabel("Busiest first").check()
    wait_until(lambda: viewer.role("option").first().innerText().startswith("t45"))
