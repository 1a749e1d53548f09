/** One source file, with the time of each line in the margin. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Unit } from "../analysis/measures";
import type { Selection } from "../analysis/selection";
import { hotLines, tallyBy } from "../analysis/tally";
import { linesOf, type Place } from "../data/profile";
import { SELF_HINT, TOTAL_HINT } from "./columns";
import * as format from "./format";
import { Code } from "./highlight";
import { clamp, onKeys, percent, px, rowsInSight, useViewport } from "./hooks";
import { Warnings } from "./messages";

const LINE_HEIGHT = 20;
const MOST_MARKS = 60;

interface Line {
  line: number;
  self: number;
  total: number;
}

/** Every line of the text, and any beyond it that has time. Functions that share a line add up. */
function linesWithTime(selection: Selection, file: number): Line[] {
  const { frames, files } = selection.profile;
  const keyOfLine = new Map<number, number>();
  const keys = frames.line.map((line, frame) => {
    if (!line || frames.file[frame] !== file) return 0;
    if (!keyOfLine.has(line)) keyOfLine.set(line, frame);
    return keyOfLine.get(line) ?? 0;
  });
  const { self, total } = tallyBy(selection, frames.rows, (frame) => keys[frame]);
  const inText = linesOf(files[file]).map((_, i) => i + 1);
  const beyond = [...keyOfLine].filter(([line, key]) => line > inText.length && total[key] > 0);
  return [...inText, ...beyond.map(([line]) => line).sort((a, b) => a - b)].map((line) => {
    const key = keyOfLine.get(line);
    return { line, self: key ? self[key] : 0, total: key ? total[key] : 0 };
  });
}

const NO_TEXT =
  "The result does not hold this file's text: it was not at this path during the recording, or " +
  "had under a thousandth of the time. These are its lines that have time.";

interface Props {
  selection: Selection;
  place: Place;
  onChoose: (place: Place) => void;
}

function Heat(props: {
  kind: string;
  unit: Unit;
  amount: number;
  most: number;
}): ComponentChildren {
  const { kind, unit, amount, most } = props;
  return (
    <span class={`heat ${kind}`} style={{ "--heat": percent(format.shareOf(amount, most)) }}>
      {amount > 0 && format[unit](amount)}
    </span>
  );
}

export function Listing({ selection, place, onChoose }: Props): ComponentChildren {
  const file = selection.profile.files[place.file];
  const { unit } = selection.measure;
  const [ref, viewport] = useViewport();
  const lines = useMemo(() => linesWithTime(selection, place.file), [selection, place.file]);
  const hottest = useMemo(
    () =>
      lines
        .map((line, index) => ({ ...line, index }))
        .filter(({ self }) => self > 0)
        .sort((a, b) => b.self - a.self)
        .slice(0, MOST_MARKS),
    [lines],
  );
  const most = lines.reduce((soFar, { total }) => Math.max(soFar, total), 0);
  const cursor = lines.findIndex(({ line }) => line === place.line);

  const shownFile = useRef(0);
  useLayoutEffect(() => {
    const scroller = ref.current;
    if (!scroller) return;
    const [top, room] = [cursor * LINE_HEIGHT, scroller.clientHeight - LINE_HEIGHT];
    const isInSight = top >= scroller.scrollTop && top <= scroller.scrollTop + room;
    if (!isInSight || shownFile.current !== place.file) scroller.scrollTop = top - room * 0.4;
    shownFile.current = place.file;
  }, [cursor, place.file]);

  const moveTo = (index: number): void => {
    const line = lines.at(clamp(index, 0, lines.length - 1))?.line ?? 0;
    const hot = hotLines(selection).find((row) => row.file === place.file && row.line === line);
    onChoose(hot ?? { ...place, line });
  };
  const onKeyDown = onKeys({
    ArrowDown: () => moveTo(cursor + 1),
    ArrowUp: () => moveTo(cursor - 1),
  });

  return (
    <section class={`listing ${unit}`} aria-label="Source">
      <header>
        <span class="heat" title={TOTAL_HINT}>
          Total
        </span>
        <span class="heat" title={SELF_HINT}>
          Self
        </span>
        <h3 title={file.path}>
          {format.baseName(file.path)} <span class="faint">{file.path}</span>
        </h3>
      </header>
      <Warnings texts={[...(file.text === null ? [NO_TEXT] : []), ...file.warnings]} />
      <div class="listing-body">
        <div ref={ref} class="lines" tabIndex={0} aria-label="Lines" onKeyDown={onKeyDown}>
          <div style={{ height: px(lines.length * LINE_HEIGHT) }}>
            {rowsInSight(viewport, LINE_HEIGHT, lines.length).map((index) => (
              <div
                key={index}
                class="line"
                style={{ top: px(index * LINE_HEIGHT) }}
                aria-current={index === cursor}
                onClick={() => moveTo(index)}
              >
                <Heat unit={unit} kind="total" amount={lines[index].total} most={most} />
                <Heat
                  unit={unit}
                  kind="self"
                  amount={lines[index].self}
                  most={hottest.at(0)?.self ?? 0}
                />
                <span class="line-number">{lines[index].line}</span>
                <Code file={file} line={lines[index].line} />
              </div>
            ))}
          </div>
        </div>
        <div class="heat-map" aria-hidden="true">
          {hottest.map(({ index, line, self }) => (
            <span
              key={index}
              title={`Line ${line}: ${format[unit](self)}`}
              style={{
                top: percent(index / lines.length),
                opacity: 0.25 + (0.75 * self) / hottest[0].self,
              }}
              onClick={() => moveTo(index)}
            />
          ))}
        </div>
      </div>
    </section>
  );
}
