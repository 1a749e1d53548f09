"""The flame graphs of `dwell export` and `dwell diff`, read by an XML parser and by a browser."""

from collections import namedtuple
from xml.etree import ElementTree

import pytest
from harness import ROOT, rows
from made_results import MS, Builder, dwell, threaded, typical

SVG = "{http://www.w3.org/2000/svg}"
WIDTH = 1160
Frame = namedtuple("Frame", "path ns x width fill is_outlined label tooltip")


class Graph:
    def __init__(self, text):
        self.size = len(text.encode())
        self.root = ElementTree.fromstring(text)
        self.words = " ".join(line.text or "" for line in self.root.findall(f"{SVG}text"))
        self.frames, path = [], []
        for group in self.root.find(f"{SVG}g"):
            box = group.find(f"{SVG}rect").attrib
            name, _, tooltip = group.findtext(f"{SVG}title").partition("\n")
            path[int(box["y"]) // (int(box["height"]) + 1) :] = [name]
            place = (int(group.get("data-ns")), float(box["x"]), float(box["width"]))
            looks = (box["fill"], "class" in box, group.findtext(f"{SVG}text"), tooltip)
            self.frames.append(Frame(tuple(path[1:]), *place, *looks))

    def frame(self, path):
        (frame,) = (frame for frame in self.frames if frame.path == tuple(path.split()))
        return frame

    def meaning(self, path):
        """What the legend says of a frame's colour."""
        fill = self.frame(path).fill
        pairs = zip(self.root, self.root[1:])
        return next(words.text for swatch, words in pairs if swatch.get("fill") == fill)


def export(result, *arguments):
    return Graph(dwell("export", result, "--format", "svg", *arguments).stdout)


@pytest.mark.parametrize(
    "make, arguments",
    [(typical, ()), (typical, ("--thread", "worker")), (threaded, ("--measure", "wait"))],
)
def test_widths_are_the_reports_times(tmp_path, make, arguments):
    result = make().write(tmp_path / "a.dwell")
    expected, path = {}, []
    for row in rows(result, "top-down", *arguments):
        path[row["depth"] :] = [row["function"]]
        expected[tuple(path)] = row["total_ns"]
    whole, *frames = export(result, *arguments).frames
    assert {frame.path: frame.ns for frame in frames} == expected
    free_from = {(): 0}
    for frame in frames:
        assert frame.width == pytest.approx(WIDTH * frame.ns / whole.ns, abs=0.01)
        assert frame.x == pytest.approx(free_from[frame.path[:-1]], abs=0.02)
        free_from[frame.path], free_from[frame.path[:-1]] = frame.x, frame.x + frame.width


def test_page_explains_itself(tmp_path):
    graph = export(typical(finished=0).write(tmp_path / "a.dwell"))
    for words in ("./app --fast", "1.00 s of CPU time", "This result is unfinished"):
        assert words in graph.words
    assert graph.meaning("clone3 work") == "app"
    assert graph.meaning("clone3 work memcpy") == "libc.so.6"
    assert graph.frame("clone3 work parse").tooltip.endswith("Self: 200 ms, 20.0%")


def test_names_stay_text(tmp_path):
    names = ["</script><script>x()", "]]>&amp;\"'", "a\x01\x1b\nb", "\udcff\ufffe\uffff", "测试"]
    made = Builder(command="<b>\x02\uffff&")
    for name in names:
        made.add([f"{name.replace(chr(0xDCFF), '')}!{name}"], 20)
    graph = export(made.write(tmp_path / "a.dwell"))
    shown = {names[0], names[1], r"a\x01\x1b\x0ab", "\\xff\ufffd\ufffd", "测试"}
    assert {frame.label for frame in graph.frames[1:]} == shown
    assert len(list(graph.root.iter(f"{SVG}script"))) == 1
    assert "<b>\\x02\ufffd&" in graph.words


def test_empty_and_old_results(tmp_path):
    graph = export(Builder().write(tmp_path / "a.dwell"))
    assert graph.frames == [] and "No samples" in graph.words
    old = ROOT / "tests/results/version-1.dwell"
    assert export(old).frames[0].ns == rows(old, "summary")[0]["cpu_ns"]
    assert Graph(dwell("diff", old, old, "--format", "svg").stdout).meaning("") == "within noise"


def test_many_stacks_are_bounded(tmp_path):
    made = Builder()
    for index in range(20000):
        made.add(f"main group{index // 200} leaf{index % 200}")
    graph = export(made.write(tmp_path / "a.dwell"))
    assert graph.size < 2_000_000
    assert f"{20102 - len(graph.frames):,} narrow frames, of up to 1.00 ms each" in graph.words
    assert graph.frame("main group99").ns == 200 * MS


def test_deep_stacks_are_bounded(tmp_path):
    recursive = export(Builder().add(["main", *["a", "b"] * 15000, "c"]).write(tmp_path / "a"))
    assert recursive.frames[-1].path == ("main", "a", "b", "c")
    assert "recursion is folded" in recursive.words
    chain = export(Builder().add([f"f{depth}" for depth in range(30000)]).write(tmp_path / "b"))
    assert len(chain.frames) == 200 and "29,801 frames below row 200" in chain.words


def test_differential(tmp_path):
    def side(name, **stages):
        made = Builder()
        for stage, ms in ({"read": 400, "write": 400} | stages).items():
            made.add(f"main {stage}", ms)
        return [made.write(tmp_path / f"{name}{run}.dwell") for run in range(3)]

    before = side("old", sort=300, hash=300, gone=100)
    after = side("new", sort=500, hash=200, fresh=100)
    dwell("diff", *before, "--vs", *after, "-o", tmp_path / "diff.svg")
    graph = Graph((tmp_path / "diff.svg").read_text())
    seen = {
        name: (graph.meaning(f"main {name}"), frame.ns // MS, frame.is_outlined)
        for name in ("sort", "hash", "read", "gone", "fresh")
        for frame in [graph.frame(f"main {name}")]
    }
    assert seen == {
        "sort": ("slower", 400, False),
        "hash": ("faster", 250, False),
        "read": ("within noise", 400, False),
        "gone": ("faster", 50, True),
        "fresh": ("slower", 50, True),
    }
    assert "Self: 300 ms → 500 ms, +67%" in graph.frame("main sort").tooltip
    assert "2 functions became slower, and 2 faster." in graph.words


VISIBLE_FRAMES = """[...document.querySelectorAll("#frames g")]
    .filter((group) => getComputedStyle(group).display != "none")
    .map((group) => ({
        name: group.querySelector("title").textContent.split("\\n")[0],
        width: group.querySelector("rect").getBBox().width,
        label: group.querySelector("text")?.textContent ?? "",
        labelWidth: group.querySelector("text")?.getBBox().width ?? 0,
        matches: group.classList.contains("match"),
    }))"""


def test_zoom_and_search_in_a_browser(page, tmp_path):
    def look():
        return {frame["name"]: frame for frame in page.evaluate(VISIBLE_FRAMES)}

    wide, long = "解析" * 40, "parse_" + "W" * 200
    made = Builder().add("main eval parse parse_number", 200).add(f"main eval {wide}", 45)
    made.add("main eval tiny", 5).add(f"main {long}", 250).add("main other", 500)
    dwell("export", made.write(tmp_path / "a.dwell"), "--format", "svg", "-o", tmp_path / "a.svg")
    page.goto((tmp_path / "a.svg").as_uri())
    opened = look()
    page.locator("#frames text", hasText="eval").first().click()
    zoomed = look()
    page.keyboard.type("/PARSE")
    searched = look()
    assert page.locator(".status").textContent() == "Matches: 45.0% of all"
    page.keyboard.press("Escape")
    reset = look()
    for frame in (*opened.values(), *zoomed.values()):
        assert frame["labelWidth"] < frame["width"]
    assert opened[wide]["label"].endswith("…") and opened["tiny"]["label"] == ""
    assert zoomed["eval"]["width"] == pytest.approx(WIDTH) and "other" not in zoomed
    assert zoomed["parse"]["width"] == pytest.approx(0.8 * WIDTH)
    assert len(zoomed[wide]["label"]) > len(opened[wide]["label"])
    assert {name for name in searched if searched[name]["matches"]} == {"parse", "parse_number"}
    assert {name: (round(f["width"]), f["label"], f["matches"]) for name, f in reset.items()} == {
        name: (round(f["width"]), f["label"], False) for name, f in opened.items()
    }
