/** A function's assembly, with its amounts, jumps, loops and origins. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { KINDS, placeOfLoop, type Routine, WIDTHS } from "../data/machine-code";
import * as format from "../ui/format";
import { amountAndShare } from "../ui/FunctionDetail";
import { HeatRows, type Stop } from "../ui/HeatRows";
import { clamp, px } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { MARGIN_WIDTH, MarginCells, MarginHeadings } from "../ui/Margins";
import { describeWidth, KIND_LABELS } from "../ui/mix";
import { Link, Swatch } from "../ui/names";
import { useViewer } from "../ui/viewer";
import type { Annotation } from "./annotation";
import { Arrows, gutterWidth } from "./Arrows";
import type { Row } from "./outline";

/** Deeper loops share the last bar. */
const MOST_LOOP_BARS = 6;
const MNEMONIC = /^((?:(?:lock|rep\w*|notrack|bnd) )*\S*)\s*(.*)$/;
const NUMBER = /(#?-?\b(?:0x[\da-f]+|\d[\d.]*)\b)/i;

interface Props {
  annotation: Annotation;
  at: number;
  /** Those of the chosen line. */
  lit: Set<number>;
  stops: Stop[];
  areMatches: boolean;
  onChoose: (at: number) => void;
  /** To an instruction, which may be another function's. */
  onFollow: (at: number) => void;
  keys: Record<string, () => void>;
}

function LoopBars({ depth }: { depth: number }): ComponentChildren {
  const bars = Array.from({ length: Math.min(depth, MOST_LOOP_BARS) }, (_, i) => <span key={i} />);
  return <span class="loop-bars">{bars}</span>;
}

function Text({ annotation: { code }, at, onFollow }: Props): ComponentChildren {
  const text = code.textOf(at);
  const [, mnemonic = text, operands = ""] = MNEMONIC.exec(text) ?? [];
  const target = code.targetOf(at);
  return (
    <code class="code instruction" title={text}>
      <span class="mnemonic">{mnemonic} </span>
      {target ? (
        <Link isInRow title="Follow it (Enter)" onClick={() => onFollow(target)}>
          {operands}
        </Link>
      ) : (
        operands.split(NUMBER).map((part, i) =>
          i % 2 ? (
            <span key={i} class="number">
              {part}
            </span>
          ) : (
            part
          ),
        )
      )}
    </code>
  );
}

/** Only where it is not that of the instruction above. */
function Origin({ annotation: { code, outline }, at }: Props): ComponentChildren {
  const { profile } = useViewer();
  const { origin } = code.instructions;
  const places = code.placesOf(at);
  const [{ fn, line }] = places;
  const isNew = origin[at] !== origin[at - 1] || !outline.rowOf.has(at - 1);
  const chain = places.map(
    (place) => `${format.shortName(profile.names[place.fn])} ${format.place(profile, place)}`,
  );
  return (
    <span class="origin" title={chain.join("\ninlined in ")}>
      {isNew && fn !== outline.fn && <span>{format.bareName(profile.names[fn])}</span>}
      {isNew && line > 0 && <span>{fn === outline.fn ? line : `:${line}`}</span>}
    </span>
  );
}

function RoutineTitle({
  annotation,
  routine,
}: {
  annotation: Annotation;
  routine: Routine;
}): ComponentChildren {
  const { selection, fn, amounts } = annotation;
  const name = format.shortName(selection.profile.names[routine.fn]);
  const amount = amounts.get(routine) ?? 0;
  return (
    <span class="title">
      <strong>{routine.fn === fn ? name : `Inlined in ${name}`}</strong>
      <span class="faint">
        at {routine.address} · {format.counted(routine.end - routine.first, "instruction")}
        {amount > 0 && ` · ${amountAndShare(selection, amount)}`}
      </span>
    </span>
  );
}

function LoopTitle({
  annotation,
  loop,
}: {
  annotation: Annotation;
  loop: number;
}): ComponentChildren {
  const { code, selection, loopTally } = annotation;
  const { instructions, width } = code.loops;
  const facts = [
    loopTally.total[loop] > 0 && amountAndShare(selection, loopTally.total[loop]),
    format.counted(instructions[loop], "instruction"),
    describeWidth(width[loop]),
  ];
  return (
    <span class="title">
      <Icon name="loop" />
      <strong>Loop {format.lines(selection.profile, placeOfLoop(selection.profile, loop))}</strong>
      <span class="faint">{facts.filter(Boolean).join(" · ")}</span>
    </span>
  );
}

function Instruction(props: Props): ComponentChildren {
  const { instructions } = props.annotation.code;
  const kind = KINDS[instructions.kind[props.at]];
  const width = WIDTHS[instructions.width[props.at]];
  return (
    <>
      <Text {...props} />
      <span class="kind" title={KIND_LABELS[kind]}>
        <Swatch colour={kind} />
        <span>{kind === "float" && width && width !== "scalar" ? `${kind} ${width}` : kind}</span>
      </span>
      <Origin {...props} />
    </>
  );
}

export function Instructions(props: Props): ComponentChildren {
  const { annotation, at, lit, stops, onChoose, onFollow } = props;
  const { code, outline, jumps } = annotation;
  const { rows, rowOf, own } = outline;
  const margins = useMemo(() => annotation.instructionMargins(), [annotation]);
  const digits = useMemo(
    () =>
      rows.reduce(
        (most, row) =>
          Math.max(most, row.kind === "routine" ? code.addressOf(row.routine.end - 1).length : 0),
        4,
      ),
    [rows],
  );
  const found = useMemo(
    () => new Set(props.areMatches ? stops.map(({ index }) => index) : []),
    [stops],
  );
  const cursor = rowOf.get(at) ?? -1;

  /** The cursor passes over headings, in the direction in which it is going. */
  const moveTo = (index: number): void => {
    const aim = clamp(index, 0, rows.length - 1);
    const isInstruction = (row: Row): boolean => row.kind === "instruction";
    const [before, after] = [
      rows.slice(0, aim + 1).findLast(isInstruction),
      rows.slice(aim).find(isInstruction),
    ];
    onChoose((index === cursor - 1 ? (before ?? after) : (after ?? before))?.at ?? at);
  };
  const classOf = (index: number): string => {
    const row = rows[index];
    if (row.kind !== "instruction") return `of-${row.kind}`;
    return [lit.has(row.at) && "lit", !own.has(row.at) && "foreign", found.has(index) && "found"]
      .filter(Boolean)
      .join(" ");
  };
  const line = (index: number): ComponentChildren => {
    const row = rows[index];
    if (row.kind === "routine")
      return <RoutineTitle annotation={annotation} routine={row.routine} />;
    const isInstruction = row.kind === "instruction";
    const loop =
      row.kind === "loop" ? row.loop : isInstruction ? code.instructions.loop[row.at] : 0;
    return (
      <>
        <MarginCells margins={margins} at={isInstruction ? row.at : 0} />
        <span class="address">{isInstruction && code.addressOf(row.at)}</span>
        <LoopBars depth={code.loops.depth[loop]} />
        {row.kind === "loop" && <LoopTitle annotation={annotation} loop={loop} />}
        {row.kind === "gap" && (
          <span class="title faint">⋯ {format.counted(row.count, "other instruction")}</span>
        )}
        {isInstruction && <Instruction {...props} at={row.at} />}
      </>
    );
  };
  const target = code.targetOf(at);
  return (
    <section
      class="listing assembly"
      aria-label="Assembly"
      style={{
        "--margins": px(margins.length * MARGIN_WIDTH),
        "--digits": digits,
        "--gutter": px(gutterWidth(jumps)),
        "--loops": Math.min(outline.depth, MOST_LOOP_BARS),
      }}
    >
      <header>
        <MarginHeadings margins={margins} />
        <span class="address" />
        <LoopBars depth={0} />
        <span class="instruction">Instruction</span>
        <span class="kind">Class</span>
        <span class="origin">{code.placesOf(at)[0].file > 0 && "Line"}</span>
      </header>
      <HeatRows
        {...{ cursor, stops, classOf, line }}
        label="Instructions"
        count={rows.length}
        subject={outline.fn}
        onMove={moveTo}
        keys={{ ...props.keys, Enter: () => target && onFollow(target) }}
        overlay={(first, last) => (
          <Arrows {...{ jumps, first, last, cursor }} onFollow={(row) => onFollow(rows[row].at)} />
        )}
      />
    </section>
  );
}
