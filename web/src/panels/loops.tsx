/** The loops that were found in the machine code. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { tallyInstructions, tallyLoops } from "../analysis/instructions";
import { CPU } from "../analysis/measures";
import { type Mix, mixByLoop, noMix } from "../analysis/mix";
import { fewSamples } from "../analysis/samples";
import { select, type Selection } from "../analysis/selection";
import { heaviestFirst } from "../analysis/tally";
import { hasLoops, KINDS, loopsOf, type MachineCode, placeOfLoop } from "../data/machine-code";
import { type Profile, sourceAt } from "../data/profile";
import { Bar, column, functionColumn, measuredColumn } from "../ui/columns";
import { Facts } from "../ui/controls";
import * as format from "../ui/format";
import { amountAndShare, functionKeys } from "../ui/FunctionDetail";
import { Icon } from "../ui/Icon";
import { Footnote } from "../ui/messages";
import { describeWidth, ESTIMATE, kindParts, mixColumn, widthParts } from "../ui/mix";
import { Link, Swatch } from "../ui/names";
import { PartsFigure } from "../ui/parts";
import { Snippet } from "../ui/Stack";
import { Table } from "../ui/Table";
import { settings, toAssembly, toView, useSelection, useViewer } from "../ui/viewer";
import { WithCode } from "../ui/WithCode";
import type { Panel } from "./panel";

const MOST_INSTRUCTIONS = 5;
/** Of the CPU time, for a loop to be in the summary. */
const LEAST_SHARE = 0.1;

interface Row {
  id: number;
  fn: number;
  self: number;
  total: number;
  mix: Mix;
}

function rowsOf(selection: Selection, code: MachineCode): Row[] {
  const { self, total } = tallyLoops(selection, code, "blamed");
  const mixes = mixByLoop(selection);
  const rows = Array.from(code.loops.fn, (fn, id) => ({
    ...{ id, fn, self: self[id], total: total[id] },
    mix: mixes.get(id) ?? noMix(),
  }));
  return heaviestFirst(
    rows.filter((row) => row.id && row.total > 0 && selection.scope.admitsFunction(row.fn)),
  );
}

/** With those of its inner loops, hottest first. */
function hotInstructions(selection: Selection, code: MachineCode, loop: number): number[] {
  const { total } = tallyInstructions(selection, code, "blamed");
  const { first, end } = code.routineOf(code.loops.head[loop]);
  return Array.from({ length: end - first }, (_, i) => first + i)
    .filter((at) => total[at] > 0 && code.loopsAround(at).includes(loop))
    .sort((a, b) => total[b] - total[a]);
}

function whereIs(profile: Profile, code: MachineCode, id: number): string {
  return (
    format.lines(profile, placeOfLoop(profile, id)) || `0x${code.addressOf(code.loops.head[id])}`
  );
}

function useOpen(code: MachineCode): (row: Row, at?: number) => void {
  const { go } = useViewer();
  const selection = useSelection();
  return ({ id, fn }, at = hotInstructions(selection, code, id).at(0)) => go(...toAssembly(fn, at));
}

function Detail({ code, row }: { code: MachineCode; row: Row }): ComponentChildren {
  const selection = useSelection();
  const { profile, measure } = selection;
  const open = useOpen(code);
  const { id, fn } = row;
  const { loops, instructions } = code;
  const place = placeOfLoop(profile, id);
  const host = code.routineOf(loops.head[id]).fn;
  const parent = loops.parent[id];
  const { total } = tallyInstructions(selection, code, "blamed");
  return (
    <aside class="detail" aria-label="Loop">
      <header>
        <h3 class="name">Loop in {format.shortName(profile.names[fn])}</h3>
        <p class="faint">
          {[profile.moduleOf(fn).name, format.lines(profile, place)].filter(Boolean).join(" · ")}
        </p>
        <Facts
          facts={{
            Self: amountAndShare(selection, row.self),
            Total: amountAndShare(selection, row.total),
            Head: `0x${code.addressOf(loops.head[id])}${loops.irreducible[id] ? ", one of several entries" : ""}`,
            "Inlined in": host !== fn && format.shortName(profile.names[host]),
            Size: format.counted(loops.instructions[id], "instruction"),
            Within: parent > 0 && `loop ${whereIs(profile, code, parent)}`,
          }}
        />
        {sourceAt(profile, place) !== undefined && <Snippet place={place} />}
        <span class="actions">
          <button class="button" title="Its hottest instruction (A)" onClick={() => open(row)}>
            <Icon name="assembly" /> Assembly
          </button>
        </span>
      </header>
      {row.self > 0 && (
        <section class="plain-figures">
          <PartsFigure label="Its self, by class" parts={kindParts(row.mix)} />
          <PartsFigure label="Floating point, by width" parts={widthParts(row.mix)} />
        </section>
      )}
      <section>
        <h4>Hottest instructions, with their calls</h4>
        {hotInstructions(selection, code, id)
          .slice(0, MOST_INSTRUCTIONS)
          .map((at) => (
            <button key={at} class="frame" onClick={() => open(row, at)}>
              <span class="faint">
                <Swatch colour={KINDS[instructions.kind[at]]} />
                {[
                  format.place(profile, code.placesOf(at)[0]) || code.addressOf(at),
                  code.accessOf(at),
                ]
                  .filter(Boolean)
                  .join(" · ")}
              </span>
              <span class="with-share">
                <span>{format[measure.unit](total[at])}</span>
                <Bar part={total[at] / row.total} />
              </span>
              <code class="code">{code.textOf(at)}</code>
            </button>
          ))}
      </section>
    </aside>
  );
}

function Loops({ code }: { code: MachineCode }): ComponentChildren {
  const viewer = useViewer();
  const { profile } = viewer;
  const selection = useSelection();
  const open = useOpen(code);
  const rows = useMemo(() => rowsOf(selection, code), [selection, code]);
  const { depth, width } = code.loops;
  const where = ({ id }: Row): string => whereIs(profile, code, id);
  return (
    <>
      <Table<Row>
        label="Loops"
        rows={rows}
        columns={[
          { ...functionColumn(profile, (row: Row) => row.fn), width: "minmax(100px, 2fr)" },
          column("place", "Loop", "text", where, {
            width: "minmax(110px, 2fr)",
            show: (row) => <span class="cut-start">{where(row)}</span>,
          }),
          measuredColumn(selection, "self", (row) => row.self),
          {
            ...measuredColumn(selection, "total", (row) => row.total, true),
            hint: "With its inner loops and its calls",
          },
          { ...mixColumn((row: Row) => row.mix), width: "minmax(90px, 1fr)" },
          column("width", "Width", "text", (row) => describeWidth(width[row.id]), {
            width: "66px",
            hint: "The widest that it calculates with",
          }),
          column("depth", "Depth", "count", (row) => depth[row.id], {
            width: "58px",
            hint: "1 for an outermost loop",
          }),
        ]}
        keyOf={(row) => row.id}
        keys={(row) => ({ ...functionKeys(viewer, selection, row.fn), a: () => open(row) })}
        onOpen={open}
        nothing={`No ${selection.measure.noun} in any loop`}
        detail={(row) => <Detail code={code} row={row} />}
      />
      <Footnote>
        Loops are found in the machine code of hot functions. Self leaves out inner loops and calls.{" "}
        {selection.measure.skids && ESTIMATE}
      </Footnote>
    </>
  );
}

function Card(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const selection = select(scope, CPU);
  const [id, mix] = [...mixByLoop(selection)]
    .filter(([id]) => id)
    .sort(([, a], [, b]) => b.self - a.self)
    .at(0) ?? [0, noMix()];
  if (format.shareOf(mix.self, selection.amount) < LEAST_SHARE || fewSamples(scope) !== null)
    return null;
  const place = placeOfLoop(profile, id);
  const facts = [
    `${format.shortName(profile.names[place.fn])} ${format.lines(profile, place)}`,
    format.share(mix.self / selection.amount),
    describeWidth(loopsOf(profile).width[id]),
  ];
  return (
    <PartsFigure label="Hottest loop, estimated" parts={kindParts(mix)}>
      <Link onClick={() => go(...toView("loops"), settings.measure.to(""))}>
        {facts.filter(Boolean).join(" · ")}
      </Link>
    </PartsFigure>
  );
}

export const loopsPanel: Panel = {
  id: "loops",
  title: "Loops",
  group: "Instructions",
  icon: "loop",
  views: ["loops"],
  isMeasured: true,
  searches: "loops",
  isOffered: hasLoops,
  Body: () => <WithCode>{(code) => <Loops code={code} />}</WithCode>,
  LateCard: Card,
};
