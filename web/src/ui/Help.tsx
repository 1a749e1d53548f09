import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "./controls";

const KEYS = {
  Anywhere: {
    "1 … 9": "Go to that panel",
    "[ ]": "The previous or next panel",
    "/": "Search; Enter goes to the rows",
    M: "The next measure",
    R: "Choose ranks of an MPI job",
    T: "Fold the timeline",
    Esc: "Clear the search, then the filters",
    "?": "These keys",
  },
  "Tables and the flame graph": {
    "↑ ↓": "Move",
    "← →": "Close or open a call; move sideways",
    "*": "Open all calls below",
    Enter: "The source; in the flame graph, zoom in",
    Backspace: "Zoom the flame graph out",
    S: "The function's source",
    A: "Its assembly",
    C: "Its callers and callees",
    F: "Keep only the stacks through it",
  },
  "Source and assembly": {
    "N P": "The next or previous hottest, or match",
    "← →": "To the source; to the assembly",
    Enter: "Follow the jump or call",
  },
  Timeline: {
    Drag: "Select a range",
    "Double-click": "Select that wait or stretch",
    "Ctrl wheel": "Zoom; with Shift instead, pan",
    "+ − 0": "Zoom in, out, or to the whole run",
    "← →": "Pan",
    Enter: "Select what is in sight",
    "↑ ↓ Space": "Choose threads",
  },
};

export function Help({ onClose }: { onClose: () => void }): ComponentChildren {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => ref.current?.showModal(), []);
  const close = (): void => ref.current?.close();
  return (
    <dialog
      ref={ref}
      class="help"
      aria-label="Keys"
      onClose={onClose}
      onClick={(event) => event.target === ref.current && close()}
      onKeyDown={(event) => event.stopPropagation()}
    >
      <header>
        <h2>Keys</h2>
        <IconButton icon="close" label="Close" onClick={close} />
      </header>
      <div>
        {Object.entries(KEYS).map(([where, keys]) => (
          <section key={where}>
            <h3>{where}</h3>
            {Object.entries(keys).map(([names, meaning]) => (
              <p key={names}>
                <span>
                  {names
                    .split(" ")
                    .map((name) => (name === "…" ? name : <kbd key={name}>{name}</kbd>))}
                </span>
                {meaning}
              </p>
            ))}
          </section>
        ))}
      </div>
    </dialog>
  );
}
