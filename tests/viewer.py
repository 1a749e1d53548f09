"""The viewer as a user meets it: by roles, labels and the text on the screen."""

from made_results import dwell

READ_GRID = """(grid) => [...grid.querySelectorAll("[role=rowgroup] [role=row]")].map((row) => ({
    ...Object.fromEntries(
        [...row.children].map(({ dataset }) => [dataset.column, JSON.parse(dataset.value)])),
    ...(row.ariaLevel && { depth: row.ariaLevel - 1 }),
}))"""
OPEN_ALL = """async (grid) => {
    for (let row; (row = grid.querySelector("[aria-expanded=false]")); ) {
        row.click();
        await new Promise((done) => setTimeout(done));
        grid.dispatchEvent(new KeyboardEvent("keydown", { key: "*" }));
        await new Promise((done) => setTimeout(done));
    }
}"""
PIXEL = """(canvas, [x, y]) => "#" + [...canvas.getContext("2d").getImageData(x, y, 1, 1).data]
    .slice(0, 3).map((byte) => byte.toString(16).padStart(2, "0")).join("")"""
# Down the timeline's canvas: the middle of the first lane's bar, and from lane to lane.
FIRST_LANE, LANE_HEIGHT = 75, 22


class Viewer:
    def __init__(self, page):
        self.page = page

    def open(self, result, *filters, state=""):
        """Exports the result, and opens the file. `state` is what follows # in the address."""
        self.file = result.with_suffix(".html")
        dwell("export", result, "--format", "html", "-o", self.file, *filters)
        return self.visit(self.file.as_uri() + (state and f"#{state}"))

    def visit(self, url):
        self.page.goto("about:blank")
        self.page.goto(url)
        self.role("main").waitFor()
        return self

    def role(self, role, name=None, within=None):
        options = {"name": name, "exact": True} if name else {}
        return (within or self.page).getByRole(role, **options)

    def click(self, name, within=None):
        self.role("button", name, within).click()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def show(self, panel, measure=None):
        """By an event rather than the pointer, which takes many frames to settle."""
        self.role("button", panel, self.role("navigation")).dispatchEvent("click")
        if measure:
            self.role("button", measure, self.role("group", "Measure")).dispatchEvent("click")

    def text(self, selector=".panel"):
        return self.page.locator(selector).innerText()

    def grid(self, label):
        return self.page.locator(f".grid[aria-label='{label}']")

    def rows(self, label):
        """Those in sight, with exact values under the names of `dwell report`."""
        return self.evaluate(f".grid[aria-label='{label}']", READ_GRID)

    def all_rows(self, label):
        """For a window that is tall enough."""
        rows, count = self.evaluate(
            f".grid[aria-label='{label}']",
            f"async (grid) => (await ({OPEN_ALL})(grid), [({READ_GRID})(grid), grid.ariaRowCount])",
        )
        assert len(rows) == int(count) - 1
        return rows

    def evaluate(self, selector, function, argument=None):
        """Playwright runs a function's text only as an expression."""
        element = f"document.querySelector({selector!r})"
        return self.page.evaluate(f"({function})({element}, {argument or 'null'})")

    def current_line(self):
        return self.page.locator(".line[aria-current=true] .code").textContent()

    def timeline_point(self, share, lane=0):
        """On the screen, at that share of the time in sight."""
        box = self.page.locator(".plot canvas").boundingBox()
        return box["x"] + share * box["width"], box["y"] + FIRST_LANE + lane * LANE_HEIGHT

    def timeline_colour(self, share, lane=0, below=0):
        """The name that the style sheet has for the colour there; None if it has none."""
        width = self.page.locator(".plot canvas").boundingBox()["width"]
        place = [int(share * width), round(FIRST_LANE + lane * LANE_HEIGHT) + below]
        colour = self.evaluate(".plot canvas", PIXEL, place)
        names = ["running", "ready", "blocked", "contended", "io", "path", "mpi", "mpi-wait"]
        values = self.evaluate(
            "html",
            "(root, names) => names.map((n) => getComputedStyle(root).getPropertyValue('--' + n))",
            names,
        )
        return dict(zip(map(str.strip, values), names)).get(colour)

    def drag_timeline(self, start, end):
        self.page.mouse.move(*self.timeline_point(start))
        self.page.mouse.down()
        self.page.mouse.move(*self.timeline_point(end), steps=3)
        self.page.mouse.up()

    def flame_point(self, share, depth):
        box = self.page.locator(".flame canvas").boundingBox()
        return box["x"] + share * box["width"], box["y"] + 20 * depth + 10

    def tooltip_at(self, point):
        self.page.mouse.move(*point)
        return self.role("tooltip").innerText()
