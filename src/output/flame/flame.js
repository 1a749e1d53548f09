// Adds zoom and search to a flame graph that is complete without them.

const SVG = "http://www.w3.org/2000/svg";
const HTML = "http://www.w3.org/1999/xhtml";
const LABEL_PADDING = 4;
const LABEL_BASELINE = 13;
const LEAST_LABEL_WIDTH = 22;
const SEARCH_WIDTH = 220;
const HINT = "Click to zoom · Esc to reset";

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, value);
  }
  return element;
}

function add(parent, namespace, name, attributes) {
  const element = document.createElementNS(namespace, name);
  return parent.appendChild(setAttributes(element, attributes));
}

function readFrame(group) {
  const box = group.querySelector("rect");
  const label = group.querySelector("text");
  const start = Number(group.dataset.start);
  return {
    group,
    box,
    label,
    start,
    end: start + Number(group.dataset.ns),
    y: Number(box.getAttribute("y")),
    name: group.querySelector("title").textContent.split("\n")[0],
    firstLabel: label?.textContent ?? "",
  };
}

function makeFitter(sample) {
  const ruler = new OffscreenCanvas(1, 1).getContext("2d");
  const style = getComputedStyle(sample);
  ruler.font = `${style.fontSize} ${style.fontFamily}`;
  return (name, width) => {
    const fits = (text) => ruler.measureText(text).width <= width;
    if (fits(name)) return name;
    const letters = [...name];
    const cut = (length) => letters.slice(0, length).join("") + "…";
    let [low, high] = [0, letters.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (fits(cut(middle))) low = middle;
      else high = middle;
    }
    return cut(low);
  };
}

function place(frame, x, width, text) {
  setAttributes(frame.box, { x, width });
  if (!text && !frame.label) return;
  frame.label ??= add(frame.group, SVG, "text", {
    y: frame.y + LABEL_BASELINE,
  });
  frame.label.setAttribute("x", x + LABEL_PADDING);
  frame.label.textContent = text;
}

function zoom({ frames, width, fit }, focus) {
  const scale = width / (focus.end - focus.start);
  for (const frame of frames) {
    const start = Math.max(frame.start, focus.start);
    const span = (Math.min(frame.end, focus.end) - start) * scale;
    frame.group.classList.toggle("hidden", span <= 0);
    frame.group.classList.toggle("caller", frame.y < focus.y);
    if (span <= 0) continue;
    const room = span - 2 * LABEL_PADDING;
    let text = frame.firstLabel;
    if (focus !== frames[0]) {
      text = room < LEAST_LABEL_WIDTH ? "" : fit(frame.name, room);
    }
    place(frame, (start - focus.start) * scale, span, text);
  }
}

// Frames are in depth-first order, so a match inside another is not counted twice.
function search({ frames, element }, words) {
  const wanted = words.toLowerCase();
  let [matched, coveredTo] = [0, 0];
  for (const frame of frames.slice(1)) {
    const matches = wanted !== "" && frame.name.toLowerCase().includes(wanted);
    frame.group.classList.toggle("match", matches);
    if (matches && frame.start >= coveredTo) {
      matched += frame.end - frame.start;
      coveredTo = frame.end;
    }
  }
  element.classList.toggle("searching", wanted !== "");
  if (wanted === "") return HINT;
  if (matched === 0) return "No frame matches";
  return `Matches: ${((100 * matched) / frames[0].end).toFixed(1)}% of all`;
}

function addControls(right) {
  const page = document.documentElement;
  const holder = add(page, SVG, "foreignObject", {
    x: right - SEARCH_WIDTH,
    y: 18,
    width: SEARCH_WIDTH,
    height: 30,
  });
  const field = add(holder, HTML, "input", {
    type: "search",
    placeholder: "Search functions ( / )",
    "aria-label": "Search functions",
  });
  const status = add(page, SVG, "text", { class: "status", x: right, y: 62 });
  status.textContent = HINT;
  return { field, status };
}

function enliven(element) {
  const frames = [...element.children].map(readFrame);
  if (frames.length === 0) return;
  const width = Number(frames[0].box.getAttribute("width"));
  const graph = { element, frames, width, fit: makeFitter(frames[0].label) };
  const page = document.documentElement;
  const { field, status } = addControls((page.viewBox.baseVal.width + width) / 2);
  const showMatches = () => (status.textContent = search(graph, field.value));

  element.classList.add("live");
  page.style.cssText = "width: 100%; height: auto";
  field.addEventListener("input", showMatches);
  element.addEventListener("click", ({ target }) => {
    const clicked = frames.find(({ group }) => group.contains(target));
    if (clicked) zoom(graph, clicked);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      field.value = "";
      field.blur();
      showMatches();
      zoom(graph, frames[0]);
    } else if (event.key === "/" && event.target !== field) {
      event.preventDefault();
      field.focus();
    }
  });
}

enliven(document.getElementById("frames"));
