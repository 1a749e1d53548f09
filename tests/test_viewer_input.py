"""The viewer on results and addresses that are empty, odd, hostile or damaged."""

import os
import pty

import made_results
import pytest
import zstandard
from harness import DWELL, run, run_capped, wait_until
from made_results import MS, THREADING, Builder, alter, dwell

HOSTILE = "</script><img/src=x/onerror=alert(1)><!--\x1b[31m=1+1\u202e汉字"
SHOWN = r"</script><img/src=x/onerror=alert(1)><!--\x1b[31m=1+1\xe2\x80\xae汉字"


def visit_every_panel(viewer):
    """Gives the text of each."""
    titles = [
        b.getAttribute("aria-label") for b in viewer.role("navigation").locator("button").all()
    ]
    texts = {}
    for title in titles:
        viewer.show(title)
        texts[title] = viewer.text()
    assert len(texts) >= 13 and not any(
        "NaN" in text or "failed" in text for text in texts.values()
    )
    return texts


def test_users_text_stays_text(viewer, tmp_path):
    made = Builder(**THREADING, command=HOSTILE, machine=HOSTILE)
    made.threads = [(1, 1, 100, HOSTILE, 0, None)]
    made.warnings = [("odd", HOSTILE)]
    made.source = f"{HOSTILE}\n"
    made.add("hostile@1", 100, bin="poor").running(1, "poor", 0, 100)
    made.wait("hostile@1", "lock", 100, 900, object=made.object("mutex", HOSTILE))
    made.io("hostile@1", made.object("file", HOSTILE), 50, read=1)
    result = made.write(tmp_path / "结果 1.dwell")
    alter(
        result, f"UPDATE functions SET name = '{HOSTILE}'; UPDATE modules SET name = '{HOSTILE}';"
    )
    alter(result, f"UPDATE files SET path = '/{HOSTILE}'")
    texts = visit_every_panel(viewer.open(result))
    assert [title for title, text in texts.items() if SHOWN not in text] == ["Flame graph"]
    viewer.show("Flame graph")
    assert viewer.tooltip_at(viewer.flame_point(0.5, 1)).startswith(SHOWN)
    viewer.show("Source")
    assert viewer.current_line() == SHOWN
    assert viewer.page.title().startswith(SHOWN) and viewer.page.locator("img").count() == 0
    assert "onerror" not in viewer.file.read_text()


@pytest.mark.parametrize(
    "text, second",
    [
        (b"\xef\xbb\xbfone\r\n\ttwo\r\nthree", "\ttwo"),
        (b"one\rtwo\rthree\r", "two"),
        (b"one\x0c\n/* caf\xe9 */\nthree\n", "/* caf\ufffd */"),
        ("一\n二\n三\n".encode(), "二"),
    ],
)
def test_source_as_people_save_it(viewer, tmp_path, text, second):
    result = Builder().add("main@2", 9).write(tmp_path / "r.dwell")
    alter(result, f"UPDATE files SET text = x'{zstandard.compress(text).hex()}'")
    viewer.open(result, state="view=source")
    assert viewer.current_line() == second
    assert viewer.page.locator(".line .code").first().textContent() in ("one", "一")


def test_source_that_has_moved_or_is_in_a_legacy_encoding(viewer, tmp_path):
    result = Builder().add("main@2", 9).write(tmp_path / "r.dwell")
    (tmp_path / "app.c").write_bytes("one\n/* 汉字 */\n".encode("gbk"))
    moved = ("--source-map", f"/src={tmp_path}")
    assert "--source-encoding" in viewer.open(result, *moved, state="view=source").text()
    viewer.open(result, *moved, "--source-encoding", "GBK", "--to", "1", state="view=source")
    assert viewer.current_line() == "/* 汉字 */" and "--source" not in viewer.text()


def test_a_panel_that_fails_takes_no_other_with_it(viewer, tmp_path):
    made = Builder().add("main@2", 9)
    made.source = "poison\n" * 3
    viewer.open(made.write(tmp_path / "r.dwell"))
    viewer.page.evaluate(
        """window.reportError = (fault) => (window.reported = fault.message);
        const { split } = String.prototype;
        String.prototype.split = function (by) {
            if (this.startsWith("poison")) throw Error("no lines today");
            return split.call(this, by);
        }; 0"""
    )
    viewer.show("Source")
    assert "This panel failed" in viewer.text() and "no lines today" in viewer.text()
    assert viewer.page.evaluate("reported") == "no lines today"
    viewer.show("Modules")
    assert viewer.rows("Modules")[0]["module"] == "app"


def test_long_names_lose_their_template_arguments(viewer, tmp_path):
    names = {
        "std::map<int, std::pair<int, int> >::at": "std::map<…>::at",
        "std::operator==<char, std::traits<char> >": "std::operator==<…>",
        "std::operator<< <std::traits<char> >": "std::operator<< <…>",
        "Box<int>::operator<": "Box<…>::operator<",
        "<Vec<T> as Drop>::drop": "<Vec<…> as Drop>::drop",
        "odd<name": "odd<name",
    }
    made = Builder()
    for rank, name in enumerate(names):
        made.add([name], 10 - rank)
    viewer.open(made.write(tmp_path / "r.dwell"))
    assert viewer.page.locator(".top-function .function").allTextContents() == [*names.values()]


def test_source_that_is_missing_or_changed(viewer, tmp_path):
    result = (
        Builder().add("main@4000000000", 9).add("libz.so!inflate", 5).write(tmp_path / "r.dwell")
    )
    text = viewer.open(result, state="view=source").text()
    assert "does not hold this file's text" in text and "9.00 ms\n4000000000" in text
    assert "35.7% of the CPU time has no source line" in text
    viewer.press("5", "ArrowDown", "s")
    assert "inflate has no source lines" in viewer.text()
    changed = alter(
        made_results.typical().write(tmp_path / "c.dwell"), "UPDATE files SET newer_than_code = 1"
    )
    assert "newer than the code" in viewer.open(changed, state="view=source").text()


def test_an_empty_result_says_why_in_every_panel(viewer, tmp_path):
    made = Builder(elapsed_ns=0)
    made.threads = []
    texts = visit_every_panel(viewer.open(made.write(tmp_path / "r.dwell")))
    assert "No samples" in texts["Summary"] and "No CPU time in this run" in texts["Flame graph"]
    assert "dwell run -a threading" in texts["Locks"] and "dwell run -a io" in texts["I/O"]
    viewer.show("Top-down", "Wall")
    assert "dwell run -a threading" in viewer.text()


def test_filters_that_keep_nothing_offer_the_way_back(viewer, tmp_path):
    result = made_results.threaded().write(tmp_path / "r.dwell")
    texts = visit_every_panel(viewer.open(result, "--from", "5"))
    assert "No CPU time within the filters" in texts["Bottom-up"]
    viewer.show("Bottom-up")
    viewer.click("Show the whole run")
    viewer.role("searchbox").fill("absent")
    assert "Nothing matches “absent”" in viewer.text()
    viewer.click("Clear the search")
    assert viewer.rows("Bottom-up")[0]["function"] == "mix"


def test_an_address_of_nonsense_shows_the_whole_run(viewer, tmp_path):
    result = made_results.typical().write(tmp_path / "r.dwell")
    state = "view=constructor&measure=%zz&range=9-1&window=5-x&threads=99&functions=1e9&modules=-1"
    viewer.open(result, state=f"{state}&zoom=7-7-99999&place=1-99-3&row=__proto__")
    assert "1.00 s" in viewer.role("group", "CPU time").innerText()
    for view in ("flame", "source", "top-down", "functions"):
        viewer.visit(f"{viewer.file.as_uri()}#view={view}&zoom=7-99999&place=1-99-3&row=__proto__")
        assert "failed" not in viewer.text()


def test_very_deep_stacks_and_many_threads(viewer, tmp_path):
    made = Builder(elapsed_ns=5000 * MS)
    made.threads = [(id, 1, id, f"t{id}", 0, None) for id in range(1, 5001)]
    stack = made.stack("main@1")
    for depth in range(30_000):
        stack = made.stack([f"recurse@{2 + depth % 2}"], stack)
        if depth % 6 == 5:
            made.add(stack, thread=1 + depth // 6)
    texts = visit_every_panel(viewer.open(made.write(tmp_path / "r.dwell")))
    assert "5.00 s" in texts["Bottom-up"] and viewer.role("option").count() < 50
    viewer.show("Top-down")
    assert len(viewer.rows("Top-down")) == 3
    viewer.press("End", "*", "End")
    wait_until(lambda: viewer.rows("Top-down")[-1]["depth"] > 1000)
    viewer.page.getByLabel("Fold recursion").check()
    assert [row["self_ns"] for row in viewer.rows("Top-down")] == [0, 5000 * MS]


def test_a_damaged_page_says_so(viewer, tmp_path):
    viewer.open(made_results.typical().write(tmp_path / "r.dwell"))
    text = viewer.file.read_text()
    at = text.index("H4sI") + 200
    for damaged, message in (
        (text[:at] + text[at + 4 :], "cannot be opened"),
        (text[:at], "cut short"),
    ):
        viewer.file.write_text(damaged)
        viewer.page.reload()
        viewer.page.getByText(message).waitFor()


def test_a_damaged_result_leaves_the_last_page_alone(tmp_path):
    result = alter(
        made_results.typical().write(tmp_path / "r.dwell"), "UPDATE timeline SET entries = x'00'"
    )
    page = tmp_path / "page.html"
    page.write_text("earlier")
    assert "timeline" in dwell("export", result, "--format", "html", "-o", page, status=1).stderr
    assert page.read_text() == "earlier"


def test_too_many_samples_are_refused_before_they_are_read(tmp_path):
    result = made_results.typical().write(tmp_path / "long.dwell")
    alter(result, "UPDATE totals SET samples = samples * 1000000; UPDATE timeline SET entries = ''")
    (tmp_path / "page.html").write_text("earlier")
    done = run_capped(DWELL, "export", result, "-o", tmp_path / "page.html")
    assert done.returncode == 1 and "the viewer's limit is 100,000,000" in done.stderr
    assert (tmp_path / "page.html").read_text() == "earlier"


def test_the_page_is_not_printed_on_a_terminal(tmp_path):
    result = made_results.typical().write(tmp_path / "r.dwell")
    master, terminal = pty.openpty()
    command = f'"$0" export "$1" --format html >{os.ttyname(terminal)}'
    done = run("sh", "-c", command, DWELL, result, check=False)
    os.close(master), os.close(terminal)
    assert done.returncode == 1 and "Name a file with -o" in done.stderr
