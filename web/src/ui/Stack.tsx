/** A call stack, innermost frame first, with the source around the program's own frame. */
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { linesOf, type Place, sourceAt } from "../data/profile";
import * as format from "./format";
import { Code } from "./highlight";
import { FunctionName, Link } from "./names";
import { toSource, useViewer } from "./viewer";
import type { Change } from "./address";

const FRAMES_AT_FIRST = 8;
const MOST_FRAMES = 500;
const LINES_AROUND = 2;

export function Snippet({ place }: { place: Place }): ComponentChildren {
  const file = useViewer().profile.files[place.file];
  const first = Math.max(place.line - LINES_AROUND, 1);
  const texts = linesOf(file).slice(first - 1, place.line + LINES_AROUND);
  const dedent = Math.min(...texts.map((text) => (text.trim() ? text.search(/\S/) : Infinity)));
  return (
    <span class="snippet">
      {texts.map((_, i) => (
        <span key={i} class={first + i === place.line ? "marked" : ""}>
          <span class="line-number">{first + i}</span>
          <Code file={file} line={first + i} dedent={dedent} />
        </span>
      ))}
    </span>
  );
}

interface Props {
  title: string;
  stack: number;
  /** The frame that the row is named after. */
  ownFrame: number;
  /** What else to set on the way to the source, such as the measure. */
  alongWith?: Change[];
}

export function Stack({ title, stack, ownFrame, alongWith = [] }: Props): ComponentChildren {
  const { profile, go } = useViewer();
  const [showsAll, setShowsAll] = useState(false);
  const whole = profile.framesOf(stack);
  // An OpenMP worker's own frame is its region's, which is not on its stack.
  if (!whole.includes(ownFrame)) whole.unshift(ownFrame);
  const own = whole
    .slice(whole.indexOf(ownFrame))
    .filter((frame) => frame === ownFrame || !profile.frames.library[frame]);
  const shown = showsAll ? whole.slice(0, MOST_FRAMES) : own.slice(0, FRAMES_AT_FIRST);
  const hidden = whole.length - shown.length;
  return (
    <section class="stack" aria-label={title}>
      <h4>{title}</h4>
      {shown.map((frame, i) => {
        const place = profile.placeOf(frame);
        const hasSnippet = i === shown.indexOf(ownFrame) && sourceAt(profile, place) !== undefined;
        return (
          <button
            key={i}
            class="frame"
            disabled={!place.file}
            onClick={() => go(...toSource(place), ...alongWith)}
          >
            <FunctionName fn={place.fn} />
            <span class="faint">
              {format.place(profile, place) || profile.moduleOf(place.fn).name}
            </span>
            {hasSnippet && <Snippet place={place} />}
          </button>
        );
      })}
      {hidden > 0 && showsAll && <p class="remark">and {format.counted(hidden, "outer frame")}</p>}
      {hidden > 0 && !showsAll && (
        <Link onClick={() => setShowsAll(true)}>Show {format.counted(hidden, "more frame")}</Link>
      )}
    </section>
  );
}
