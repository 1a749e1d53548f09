/** One source file, with the amounts of each line in the margin. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { eventsBeside } from "../analysis/events";
import type { Selection } from "../analysis/selection";
import { hotLines, type Tally, tallyBy } from "../analysis/tally";
import { linesOf, type Place } from "../data/profile";
import * as format from "./format";
import { HeatRows, type Stop } from "./HeatRows";
import { Code } from "./highlight";
import { clamp } from "./hooks";
import { eventMargin, type Margin, MarginCells, MarginHeadings, measuredMargins } from "./Margins";
import { Warnings } from "./messages";
import { useViewer } from "./viewer";

const NO_TEXT =
  "The result does not hold this file's text: it was not at this path during the recording, or " +
  "had under a thousandth of the time. These are its lines that have time. If you have the " +
  "file, name its place with `--source-map OLD=NEW`.";

export interface LineFigures {
  file: number;
  /** By line, its key in the margins. Lines without one have no amounts. */
  keys: Map<number, number>;
  margins: Margin[];
  /** By key, what makes a line hot. */
  heat: Float64Array;
}

interface Props {
  figures: LineFigures;
  line: number;
  onChoose: (line: number) => void;
  classOf?: (line: number) => string;
  keys?: Record<string, () => void>;
}

/** Every line of the text, and any beyond it that has an amount. */
function linesToShow({ keys, margins }: LineFigures, inText: number): number[] {
  const beyond = [...keys]
    .filter(([line, key]) => line > inText && margins.some(({ amounts }) => amounts[key] > 0))
    .map(([line]) => line);
  return [...Array.from({ length: inText }, (_, i) => i + 1), ...beyond.sort((a, b) => a - b)];
}

export function Listing({ figures, line, onChoose, classOf, keys }: Props): ComponentChildren {
  const { profile, measure } = useViewer();
  const { margins, heat } = figures;
  const file = profile.files[figures.file];
  const lines = useMemo(() => linesToShow(figures, linesOf(file).length), [figures]);
  const stops = useMemo(() => {
    const toStop = (line: number, index: number): Stop[] => {
      const key = figures.keys.get(line);
      if (!key || heat[key] === 0) return [];
      return [
        { index, amount: heat[key], title: `Line ${line}: ${format[measure.unit](heat[key])}` },
      ];
    };
    return lines.flatMap(toStop).sort((a, b) => b.amount - a.amount);
  }, [lines]);
  return (
    <section class="listing" aria-label="Source">
      <header>
        <MarginHeadings margins={margins} />
        <h3 title={file.path}>
          {format.baseName(file.path)} <span class="faint">{file.path}</span>
        </h3>
      </header>
      <Warnings texts={file.text === null && !file.warnings.length ? [NO_TEXT] : file.warnings} />
      <HeatRows
        {...{ stops, keys }}
        label="Lines"
        count={lines.length}
        cursor={lines.indexOf(line)}
        subject={file}
        onMove={(index) => onChoose(lines.at(clamp(index, 0, lines.length - 1)) ?? 0)}
        classOf={(index) => classOf?.(lines[index]) ?? ""}
        line={(index) => (
          <>
            <MarginCells margins={margins} at={figures.keys.get(lines[index]) ?? 0} />
            <span class="line-number">{lines[index]}</span>
            <Code file={file} line={lines[index]} />
          </>
        )}
      />
    </section>
  );
}

/** By the lines that the stacks have. Functions that share a line add up. */
function sampledFigures(selection: Selection, file: number): LineFigures {
  const { frames } = selection.profile;
  const keys = new Map<number, number>();
  const keyOfFrame = frames.line.map((line, frame) => {
    if (!line || frames.file[frame] !== file) return 0;
    if (!keys.has(line)) keys.set(line, frame);
    return keys.get(line) ?? 0;
  });
  const tallyOf = (each: Selection): Tally =>
    tallyBy(each, frames.rows, (frame) => keyOfFrame[frame]);
  const [tally, all] = [tallyOf(selection), [...keys.values()]];
  const margins = [
    ...measuredMargins(selection, tally, all),
    ...eventsBeside(selection).map((event) => eventMargin(event, tallyOf(event), all)),
  ];
  return { file, keys, margins, heat: tally.self };
}

export function SampledListing(props: {
  selection: Selection;
  place: Place;
  onChoose: (place: Place) => void;
  keys?: Record<string, () => void>;
}): ComponentChildren {
  const { selection, place, keys } = props;
  const figures = useMemo(() => sampledFigures(selection, place.file), [selection, place.file]);
  const choose = (line: number): void => {
    const hot = hotLines(selection).find((row) => row.file === place.file && row.line === line);
    props.onChoose(hot ?? { ...place, line });
  };
  return <Listing figures={figures} line={place.line} onChoose={choose} keys={keys} />;
}
