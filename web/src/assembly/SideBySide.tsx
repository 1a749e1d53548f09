/** A function's source and assembly, in which a line and its instructions light each other. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { tallyInstructions } from "../analysis/instructions";
import { matcher } from "../analysis/search";
import { KINDS } from "../data/machine-code";
import type { Place } from "../data/profile";
import { type Change, textSetting } from "../ui/address";
import { IconButton, Switch } from "../ui/controls";
import * as format from "../ui/format";
import { amountAndShare, functionKeys } from "../ui/FunctionDetail";
import { type Stop, stopBeside } from "../ui/HeatRows";
import { Listing } from "../ui/Listing";
import { Warnings } from "../ui/messages";
import { describeWidth, KIND_LABELS } from "../ui/mix";
import { Link, Swatch } from "../ui/names";
import { chosenCode, readPlace, settings, toAssembly, toSource, useViewer } from "../ui/viewer";
import type { Annotation } from "./annotation";
import { Instructions } from "./Instructions";

const chosenPanes = textSetting("panes");
const PANES = { "": "Both", source: "Source", assembly: "Assembly" };

/** The instructions that match the search, in order; without one, the hottest first. */
function stopsOf({ code, outline, heat, hottest, selection }: Annotation, search: string): Stop[] {
  const stop = (at: number, amount: number, title: string): Stop => ({
    index: outline.rowOf.get(at) ?? 0,
    amount,
    title,
  });
  if (!search)
    return hottest.map((at) =>
      stop(at, heat[at], `${code.textOf(at)}: ${format[selection.measure.unit](heat[at])}`),
    );
  const matches = matcher(search);
  return [...outline.own]
    .filter((at) => matches(`${code.addressOf(at)} ${code.textOf(at)}`))
    .map((at) => stop(at, 1, code.textOf(at)));
}

/** The innermost line in the file that is shown, or else the function's own. */
function lineFor(annotation: Annotation, at: number, shownFile?: number): Place | undefined {
  const places = annotation.placesOf(at).filter(({ file }) => file);
  const wanted = places.some(({ file }) => file === shownFile) ? shownFile : places.at(-1)?.file;
  return places.find(({ file }) => file === wanted);
}

function Stepper(props: {
  stops: Stop[];
  cursor: number;
  areMatches: boolean;
  onMove: (row: number) => void;
}): ComponentChildren {
  const { stops, cursor, areMatches, onMove } = props;
  const rank = stops.findIndex(({ index }) => index === cursor) + 1;
  const [noun, plural] = areMatches ? ["match", "matches"] : ["hot spot", "hot spots"];
  return (
    <span class="stepper" role="group" aria-label={plural}>
      <span class="faint">
        {rank > 0 && `${format.count(rank)} of `}
        {format.counted(stops.length, noun, plural)}
      </span>
      <IconButton
        icon="previous"
        label={`Previous ${noun} (P)`}
        onClick={() => onMove(stopBeside(stops, cursor, -1))}
      />
      <IconButton
        icon="next"
        label={`Next ${noun} (N)`}
        onClick={() => onMove(stopBeside(stops, cursor, 1))}
      />
    </span>
  );
}

function InstructionFacts(props: {
  annotation: Annotation;
  at: number;
  onPlace: (place: Place) => void;
}): ComponentChildren {
  const { annotation, at } = props;
  const { code, selection, tally } = annotation;
  const { profile, measure } = selection;
  const kind = KINDS[code.instructions.kind[at]];
  const traits = [KIND_LABELS[kind], describeWidth(code.instructions.width[at]), code.accessOf(at)];
  const landed = tallyInstructions(selection, code, "sampled").self[at];
  const places = code
    .placesOf(at)
    .filter(({ file }) => file)
    .reverse();
  return (
    <span class="instruction-facts" role="status" aria-label="Chosen instruction">
      <span>
        <Swatch colour={kind} />
        {traits.filter(Boolean).join(", ")}
      </span>
      {tally.self[at] > 0 && <strong>{amountAndShare(selection, tally.self[at])}</strong>}
      {tally.total[at] > tally.self[at] && (
        <span>{format[measure.unit](tally.total[at])} in total</span>
      )}
      {landed !== tally.self[at] && (
        <span class="faint">{landed ? format[measure.unit](landed) : "none"} sampled here</span>
      )}
      <span class="chain">
        {places.map((place, i) => (
          <Link
            key={i}
            title={`${profile.names[place.fn]}\n${profile.files[place.file].path}`}
            onClick={() => props.onPlace(place)}
          >
            {places.length > 1
              ? `${format.bareName(profile.names[place.fn])}:${place.line}`
              : format.place(profile, place)}
          </Link>
        ))}
      </span>
    </span>
  );
}

function lackOfLines({ selection: { profile }, fn }: Annotation): string {
  const { name, remedy } = profile.moduleOf(fn);
  const way = remedy
    ? `For source: ${remedy}`
    : "For source, compile it with `-g`, and record again.";
  return `${name} has no line numbers for this code. ${way}`;
}

export function SideBySide({ annotation }: { annotation: Annotation }): ComponentChildren {
  const viewer = useViewer();
  const { profile, read, go, adjust } = viewer;
  const { code, outline, heat, fn } = annotation;
  const search = read(settings.search).trim();
  const stops = useMemo(() => stopsOf(annotation, search), [annotation, search]);
  const hottestOf = (some: number[]): number | undefined =>
    some.length ? some.reduce((best, at) => (heat[at] > heat[best] ? at : best)) : undefined;

  const askedPlace = readPlace(viewer);
  const [, askedAt] = read(chosenCode);
  const [entry] = outline.own;
  const firstStop = stops.length ? outline.rows[stops[0].index].at : entry;
  const at = outline.rowOf.has(askedAt)
    ? askedAt
    : ((askedPlace && hottestOf(annotation.instructionsAt(askedPlace))) ?? firstStop);
  const home = lineFor(annotation, entry) ?? profile.definitionOf(fn);
  const place = askedPlace ?? lineFor(annotation, at) ?? { ...home, line: 0 };
  const lit = useMemo(
    () => new Set(place.line ? annotation.instructionsAt(place) : []),
    [annotation, place.file, place.line],
  );
  const panes = place.file ? read(chosenPanes) : "assembly";
  const figures = useMemo(
    () => annotation.lineFigures(place.file, panes === "source"),
    [annotation, place.file, panes],
  );

  const toPlace = (to?: Place): Change => settings.place.to(to ? [fn, to.file, to.line] : []);
  const toInstruction = (to: number): Change[] => [
    chosenCode.to([fn, to]),
    toPlace(lineFor(annotation, to, place.file)),
  ];
  const choose = (to: number): void => adjust(...toInstruction(to));
  const chooseLine = (line: number): void => {
    const to = { ...place, line };
    adjust(chosenCode.to([fn, hottestOf(annotation.instructionsAt(to)) ?? at]), toPlace(to));
  };
  const follow = (to: number): void =>
    go(...(outline.rowOf.has(to) ? toInstruction(to) : toAssembly(code.routineOf(to).fn, to)));
  /** A line of the chain that is outside this function is shown with its own. */
  const visit = (to: Place): void => {
    const subject = annotation.placesOf(at).some((each) => each.fn === to.fn) ? fn : to.fn;
    go(chosenCode.to([subject, at]), settings.place.to([subject, to.file, to.line]));
  };
  useLayoutEffect(() => {
    if (search && stops.length) choose(firstStop);
  }, [search]);

  const split = useRef<HTMLDivElement>(null);
  const focus = (index: number) => () =>
    [...(split.current?.querySelectorAll<HTMLElement>(".lines") ?? [])].at(index)?.focus();
  const keys = {
    ...functionKeys(viewer, annotation.selection, fn),
    s: () => go(...toSource(place.line ? place : profile.definitionOf(fn))),
    a: focus(-1),
    ArrowLeft: focus(0),
    ArrowRight: focus(-1),
  };
  const callLines = annotation
    .placesOf(at)
    .flatMap(({ file, line }) => (file === place.file ? line : []));
  const classOfLine = (line: number): string =>
    callLines.includes(line) && lit.has(at)
      ? "lit has-code"
      : figures.keys.has(line)
        ? "has-code"
        : "codeless";
  return (
    <>
      {!place.file && <Warnings texts={[lackOfLines(annotation)]} />}
      <div ref={split} class="split side-by-side">
        {panes !== "assembly" && (
          <Listing
            {...{ figures, keys }}
            line={place.line}
            onChoose={chooseLine}
            classOf={classOfLine}
          />
        )}
        {panes !== "source" && (
          <Instructions
            {...{ annotation, at, lit, stops, keys }}
            areMatches={search !== ""}
            onChoose={choose}
            onFollow={follow}
          />
        )}
      </div>
      <footer class="status">
        {place.file > 0 && <Switch label="Panes" setting={chosenPanes} choices={PANES} />}
        <InstructionFacts {...{ annotation, at }} onPlace={visit} />
        <Stepper
          stops={stops}
          cursor={outline.rowOf.get(at) ?? -1}
          areMatches={search !== ""}
          onMove={(row) => choose(outline.rows[row].at)}
        />
      </footer>
    </>
  );
}
