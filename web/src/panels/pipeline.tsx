/** Top-down level 1: what became of the pipeline's slots. The formulas are the report's. */
import type { ComponentChildren } from "preact";
import { CPU } from "../analysis/measures";
import { select } from "../analysis/selection";
import type { Profile } from "../data/profile";
import { column, functionColumn } from "../ui/columns";
import { functionKeys } from "../ui/FunctionDetail";
import { Footnote, Prose, Warnings, WHOLE_RUN, WholeRunTag } from "../ui/messages";
import { Link } from "../ui/names";
import { type Part, PartsBar, PartsFigure } from "../ui/parts";
import { Table } from "../ui/Table";
import { toView, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const UNFILTERED = `${WHOLE_RUN} \`dwell report --view pipeline\` applies them to the functions.`;

/** By column of the view, a label and a colour. */
const SLOTS = {
  retiring: ["Retiring", "integer"],
  front_end: ["Front end", "branch"],
  bad_speculation: ["Bad speculation", "poor"],
  back_end: ["Back end", "memory"],
};
type Slot = keyof typeof SLOTS;
const slots = Object.keys(SLOTS) as Slot[];

/** The whole run has a row for each kind of core, without a module. */
interface Row extends Record<Slot | "self_ns", number> {
  function: string;
  module: string | null;
  pmu: string;
}

const rowsOf = ({ reports }: Profile): Row[] => reports.pipeline.rows as unknown as Row[];
const wholeRuns = (profile: Profile): Row[] => rowsOf(profile).filter(({ module }) => !module);

/** They add up to less than 1 where a sibling thread took slots. */
const partsOf = (row: Row): Part[] =>
  slots.map((slot) => ({ label: SLOTS[slot][0], colour: SLOTS[slot][1], amount: row[slot] }));

function Figures({ children }: { children?: ComponentChildren }): ComponentChildren {
  const rows = wholeRuns(useViewer().profile);
  return rows.map((row) => (
    <PartsFigure
      key={row.pmu}
      label={rows.length > 1 ? `Pipeline slots of ${row.pmu}` : "Pipeline slots"}
      parts={partsOf(row)}
      whole={1}
    >
      <WholeRunTag /> {children}
    </PartsFigure>
  ));
}

function Card(): ComponentChildren {
  const { go } = useViewer();
  return (
    <Figures>
      <Link onClick={() => go(...toView("pipeline"))}>By function</Link>
    </Figures>
  );
}

function Body(): ComponentChildren {
  const viewer = useViewer();
  const { profile, scope } = viewer;
  const fnOf = (row: Row): number => profile.findFunction(row.function, row.module);
  const keys = (row: Row): Record<"a", () => void> =>
    functionKeys(viewer, select(scope, CPU), fnOf(row));
  const rows = rowsOf(profile).filter(({ module }) => module);
  return (
    <>
      <Warnings
        texts={[...profile.warningsOf("pipeline"), ...(scope.isFiltered ? [UNFILTERED] : [])]}
      />
      <div class="figures">
        <Figures />
      </div>
      {rows.length > 0 && (
        <Table<Row>
          label="Pipeline"
          rows={rows}
          columns={[
            { ...functionColumn(profile, fnOf), width: "minmax(150px, 1.5fr)" },
            ...(wholeRuns(profile).length > 1
              ? [column("pmu", "Cores", "text", (row: Row) => row.pmu, { width: "96px" })]
              : []),
            column("self_ns", "CPU time", "time", (row) => row.self_ns),
            column("slots", "", "share", (row) => row.retiring, {
              show: (row) => <PartsBar parts={partsOf(row)} whole={1} />,
              width: "minmax(120px, 2fr)",
            }),
            ...slots.map((slot) =>
              column(slot, SLOTS[slot][0], "share", (row: Row) => row[slot], {
                swatch: SLOTS[slot][1],
                width: slot === "bad_speculation" ? "132px" : "96px",
              }),
            ),
          ]}
          keyOf={(row) => `${fnOf(row)} ${row.pmu}`}
          keys={keys}
          onOpen={(row) => keys(row).a()}
          nothing="No function has enough samples"
        />
      )}
      <Footnote>
        <Prose text={profile.reports.pipeline.notes.join(" ")} />
      </Footnote>
    </>
  );
}

export const pipelinePanel: Panel = {
  id: "pipeline",
  title: "Pipeline",
  group: "Hardware",
  icon: "pipeline",
  views: ["pipeline"],
  readsReports: true,
  searches: "functions",
  isOffered: (profile) => rowsOf(profile).length > 0,
  Body,
  LateCard: Card,
};
