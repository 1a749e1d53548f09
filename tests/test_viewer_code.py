"""The viewer's assembly, loops and mix: the figures of `dwell report`, and a user's tasks."""

import pytest
from harness import ROOT, rows, run
from made_assembly import RAX, RCX, RDI, Assembled, counts, kernels, to
from made_code import Instruction, Origin, add_routine
from made_results import MS, Builder, alter, pick
from test_viewer_input import HOSTILE, SHOWN

CLASSES = ("memory", "float", "integer", "branch", "other")
READ_LINES = """(pane) => [...pane.querySelectorAll(".line")].map((line) => ({
    ...Object.fromEntries([...line.querySelectorAll(".heat")].map(
        ({ dataset }) => [dataset.column, Number(dataset.value)])),
    key: line.querySelector(".address, .line-number")?.textContent,
    text: line.querySelector(".code")?.textContent.trim(),
}))"""


def lines(viewer, pane):
    """The instructions or source lines in sight, by address or number."""
    viewer.role("region", pane).waitFor()
    found = viewer.evaluate(f"section[aria-label={pane}]", READ_LINES)
    return {line["key"]: line for line in found if line.get("key")}


def texts(viewer, selector):
    return [text.strip() for text in viewer.page.locator(selector).allTextContents()]


def cursors(viewer):
    """The chosen source line's number, and the chosen instruction."""
    viewer.page.locator(".assembly [aria-current=true]").waitFor()
    return tuple(texts(viewer, "[aria-current=true] :is(.line-number, .instruction)"))


def choose(viewer, function):
    chooser = viewer.role("combobox", "Function")
    chooser.waitFor()
    by_name = "(all, name) => [...all.options].find((one) => one.text.split(' ')[0] == name).value"
    chooser.selectOption(viewer.evaluate(".chooser", by_name, repr(function)))


def assert_instructions_same(viewer, result, function, filters, unit):
    choose(viewer, function)
    found = lines(viewer, "Assembly")
    expected = rows(result, "annotate", "--function", function, *filters)
    assert expected
    if function in ("main", "descend"):
        assert all(f"total_{unit}" in line for line in found.values())
    for row in expected:
        line = found[row["address"][2:]]
        assert line["text"].split() == row["instruction"].split()
        self, total = f"self_{unit}", f"total_{unit}"
        assert line[self] == row[self], row
        if total in line:
            assert line[total] == row[total], row
        assert line.get("page-faults", 0) == row.get("page_faults", 0)


def assert_tables_same(viewer, result, filters, unit):
    self, total = f"self_{unit}", f"total_{unit}"
    viewer.show("Loops")
    viewer.grid("Loops").waitFor()
    columns = ("function", "depth", self, total)
    expected = rows(result, "loops", *filters)
    assert expected and sorted(pick(viewer.all_rows("Loops"), *columns)) == sorted(
        pick(expected, *columns)
    )
    viewer.show("Mix")
    found = [
        (row["function"], kind, row[f"{kind}_{unit}"])
        for row in viewer.all_rows("Mix")
        for kind in CLASSES
    ]
    expected = [
        (row["function"], row["class"], row[self] - row[f"unclassed_{unit}"])
        for row in rows(result, "mix", *filters)
    ]
    assert sorted(row for row in found if row[2]) == sorted(row for row in expected if row[2])


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return kernels().write(tmp_path_factory.mktemp("code") / "r.dwell")


@pytest.mark.parametrize(
    "filters, unit, functions",
    [
        ("", "ns", "walk blend square descend main"),
        ("--from 333ms --to 801ms --thread app --measure cycles", "count", "blend descend"),
        ("--measure page-faults --module app", "count", "walk square"),
    ],
)
def test_figures_are_the_reports(viewer, result, filters, unit, functions):
    viewer.open(result, *filters.split()).show("Assembly")
    for function in functions.split():
        assert_instructions_same(viewer, result, function, filters.split(), unit)
    assert_tables_same(viewer, result, filters.split(), unit)


@pytest.mark.modes("kernel")
def test_a_real_recording(viewer, profiler):
    binary = profiler.folder / "wordfreq"
    run("gcc", "-O2", "-g", "-o", binary, ROOT / "examples" / "wordfreq.c")
    result = profiler.record("-d", "0.4", binary).path
    viewer.page.setViewportSize(width=1200, height=16000)
    viewer.open(result, "--from", "0.02").show("Assembly")
    function = rows(result, "loops")[0]["function"]
    assert_instructions_same(viewer, result, function, ["--from", "0.02"], "ns")
    assert_tables_same(viewer, result, ["--from", "0.02"], "ns")


def test_from_the_summary_to_the_load_that_stalls(viewer, result):
    summary = viewer.open(result).role("group", "Hottest loop, estimated").innerText()
    assert "walk app.c:121–122" in summary and "Memory 97.5%" in summary
    viewer.click("The assembly of walk")
    assert cursors(viewer) == ("122", "mov rdi, [rdi]")
    assert "chasing pointers" in viewer.role("status", "Chosen instruction").innerText()
    assert "Estimated" in viewer.text()
    loaded = lines(viewer, "Source")["122"]
    assert (loaded["self_ns"], loaded["total_ns"]) == (390 * MS, 420 * MS)

    viewer.page.getByLabel("As sampled").check()
    assert cursors(viewer) == ("121", "sub rcx, 1") and "Estimated" not in viewer.text()
    sampled = pick(rows(result, "annotate", "--function", "walk"), "sampled_ns")
    assert pick(lines(viewer, "Assembly").values(), "self_ns") == sampled


def test_an_access_is_named_as_in_the_report(viewer, tmp_path):
    def load(register):
        return {"traits": "loads moves", "reads": register, "addresses_by": register, "writes": RAX}

    made = Assembled()
    made.routine(
        0x1000,
        ("once", "sum@1", "mov rax, [rdi]", load(RDI)),
        ("same", "sum@2", "mov rax, [rdi]", load(RDI)),
        ("next", "sum@3", "mov rax, [rcx]", load(RCX)),
        ("step", "sum@4", "sub rcx, 1", counts(RCX)),
        (None, "sum@4", "jnz ", to("same")),
    )
    result = made.add("step", 90).write(tmp_path / "r.dwell")
    accesses = [row["access"] for row in rows(result, "annotate", "--function", "sum")]
    assert accesses[:3] == [None, "steady", "sequential"]
    viewer.open(result, state="view=annotate")
    assert cursors(viewer)[0] == "3"
    for words in ("Memory, sequential", "Memory, the same few places", "Memory"):
        assert texts(viewer, ".instruction-facts > span")[0] == words
        viewer.press("ArrowRight", "ArrowUp")


def test_a_finding_leads_to_its_function(viewer, result):
    viewer.open(result, "--thread", "worker", "--measure", "cycles").show("Summary")
    viewer.click("See the evidence", viewer.page.locator(".finding").filter(hasText="stalled-load"))
    assert cursors(viewer) == ("122", "mov rdi, [rdi]") and "row=" in viewer.page.url()
    assert lines(viewer, "Assembly")["2004"]["self_ns"] == 390 * MS


def test_by_keyboard(viewer, result):
    viewer.open(result, state="view=functions").press("ArrowDown", "a")
    assert cursors(viewer) == ("31", "mulsd xmm0, xmm0")
    assert texts(viewer, ".listing:first-child .lit .line-number") == ["31", "43"]
    for key, expected in (
        ("n", ("43", "vaddpd ymm0, ymm0, ymm1")),
        ("p", ("31", "mulsd xmm0, xmm0")),
        ("ArrowUp", ("41", "mov eax, 64")),
        ("ArrowLeft", ("41", "mov eax, 64")),
        ("ArrowDown", ("42", "jnz 0x3008")),
        ("ArrowRight", ("42", "jnz 0x3008")),
        ("Enter", ("31", "mulsd xmm0, xmm0")),
    ):
        viewer.press(key)
        assert cursors(viewer) == expected, key
    viewer.page.goBack()
    viewer.page.reload()
    assert cursors(viewer) == ("42", "jnz 0x3008")
    viewer.press("/")
    viewer.page.keyboard.type("sub e")
    viewer.press("Enter", "n")
    assert cursors(viewer) == ("41", "sub ecx, 1") and "2 of 2 matches" in viewer.text()


def test_by_pointer(viewer, result):
    viewer.open(result, state="view=loops")
    viewer.grid("Loops").getByText("app.c:42–43").dblclick()
    assert cursors(viewer) == ("31", "mulsd xmm0, xmm0")
    assert texts(viewer, ".of-loop strong") == ["Loop app.c:41–45", "Loop app.c:42–43"]
    assert viewer.page.locator("[aria-current=true] .loop-bars span").count() == 2
    assert texts(viewer, ".of-routine strong") == ["blend", "blend"]

    viewer.page.getByText("statement(43);").click()
    assert texts(viewer, ".lit .instruction") == ["mulsd xmm0, xmm0", "vaddpd ymm0, ymm0, ymm1"]
    viewer.click("blend.cold")
    assert cursors(viewer) == ("46", "xorpd xmm0, xmm0")
    arrow = viewer.page.locator(".arrows .chosen").boundingBox()
    viewer.page.mouse.click(arrow["x"] + 4, arrow["y"] + arrow["height"] / 2)
    assert cursors(viewer) == ("45", "jo blend.cold")

    choose(viewer, "main")
    assert cursors(viewer) == ("5", "call walk")
    viewer.click("descend", viewer.role("region", "Assembly"))
    assert cursors(viewer) == ("60", "sub rax, 1")


def test_inlined_code_and_code_without_source_or_instructions(viewer, result):
    viewer.open(result, state="view=annotate")
    choose(viewer, "square")
    assert texts(viewer, ".of-routine strong") == ["Inlined in blend"]
    assert texts(viewer, ".line:not(.foreign) .instruction") == ["mulsd xmm0, xmm0"]
    viewer.click("blend:43")
    assert cursors(viewer) == ("43", "mulsd xmm0, xmm0") and not texts(viewer, ".foreign")
    choose(viewer, "inflate")
    assert cursors(viewer) == ("add rax, 1",) and "libz.so has no line numbers" in viewer.text()
    viewer.show("Mix")
    viewer.grid("Mix").getByText("brief").dblclick()
    assert "too few samples" in viewer.role("note").innerText()
    assert viewer.current_line() == "    statement(80);"
    for nonsense in ("row=999-5", "row=1-99999&place=1-1-99999", "row=0&panes=x&place=1-0-0"):
        viewer.visit(f"{viewer.file.as_uri()}#view=annotate&{nonsense}")
        assert cursors(viewer)


def test_a_moved_tree_gives_only_the_files_that_have_time(viewer, tmp_path):
    """No sample lands in list.h, but its load is blamed."""
    result = Builder().add("main@1", 90).write(tmp_path / "r.dwell")
    for id, name in ((2, "list.h"), (3, "cold.h")):
        alter(result, f"INSERT INTO files VALUES ({id}, '/src/{name}', 0, NULL)")
        (tmp_path / name).write_text(f"text of {name}")
    code = [
        Instruction("mov rdi, [rdi]", traits="loads moves", reads=RDI, writes=RDI, origin=2),
        Instruction("sub rcx, 1", **counts(RCX), origin=1),
        Instruction("ret", flow="return", origin=3),
    ]
    add_routine(result, 1, 12, code, [Origin(0, 1, file, 1) for file in (1, 2, 3)])
    viewer.open(result, "--source-map", f"/src={tmp_path}", state="view=annotate")
    assert cursors(viewer) == ("1", "mov rdi, [rdi]") and "text of list.h" in viewer.text()
    viewer.role("region", "Assembly").getByText("ret", exact=True).click()
    assert "no time is spent in it" in viewer.role("note").innerText()
    assert "text of" not in viewer.text()


def test_a_huge_function_with_hostile_text(viewer, tmp_path):
    made = Assembled()
    body = [
        (
            f"at{i}",
            f"huge@{1 + i // 4}",
            *(["jz ", to(f"at{i + 5 + i % 700}")] if i % 9 == 0 else ["add rax, 1", counts(1)]),
        )
        for i in range(19_000)
    ]
    tail = [(f"at{i}", "huge@9000", HOSTILE + "\n\udcff", counts(1)) for i in range(19_000, 20_000)]
    made.routine(0x7FFF_FFFF_8100_0000, *body, *tail)
    made.add("at19500", 30).add("at5", 10)
    viewer.open(made.write(tmp_path / "r.dwell"), state="view=annotate")
    assert cursors(viewer) == ("9000", SHOWN + r"\x0a\xff")
    assert texts(viewer, "[aria-current=true] .address") == [
        f"{0x7FFF_FFFF_8100_0000 + 4 * 19499:x}"
    ]
    viewer.press("n")
    assert cursors(viewer) == ("2", "add rax, 1")
    assert viewer.page.locator(".assembly .line, .arrows g").count() < 100
    assert viewer.page.locator("img").count() == 0


def test_listings_are_unpacked_only_when_needed(viewer, result):
    page = viewer.open(result).file.read_text()
    listings = page.split("\nH4sI")[2]
    at = page.index(listings) + 100
    damaged = viewer.file.with_name("damaged.html")
    damaged.write_text(page[:at] + page[at + 4 :])
    viewer.visit(damaged.as_uri()).show("Mix")
    assert viewer.rows("Mix")[0]["function"] == "walk"
    viewer.show("Assembly")
    viewer.page.getByText("machine code is damaged").waitFor()
