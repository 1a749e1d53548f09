/** How each CPU spent its time, in a recording of the whole system or of a control group. */
import type { ComponentChildren } from "preact";
import type { Profile } from "../data/profile";
import { column } from "../ui/columns";
import * as format from "../ui/format";
import { Footnote, Warnings, WHOLE_RUN, WholeRunTag } from "../ui/messages";
import { Link } from "../ui/names";
import { type Part, PartsBar, PartsFigure } from "../ui/parts";
import { Table } from "../ui/Table";
import { toView, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

/** By column of the view, a label and a colour. */
const USES = {
  user_ns: ["User", "program"],
  kernel_ns: ["Kernel", "kernel"],
  hard_interrupt_ns: ["Hard IRQ", "poor"],
  soft_interrupt_ns: ["Soft IRQ", "over"],
  not_sampled_ns: ["Not sampled", "other"],
  unrecorded_ns: ["Unrecorded", "arrow"],
  elsewhere_ns: ["Elsewhere", "idle"],
  idle_ns: ["Idle", "blocked"],
};
type Use = keyof typeof USES;
const uses = Object.keys(USES) as Use[];

/** Null is what was not measured. The last row has no `cpu`, and is all of them together. */
type Row = Record<Use | "cpu" | "busy_share", number | null>;

const rowsOf = (profile: Profile): Row[] => profile.reports.cpus.rows as Row[];

const partsOf = (row: Row): Part[] =>
  uses.map((use) => ({ label: USES[use][0], colour: USES[use][1], amount: row[use] ?? 0 }));

function Overall({ children }: { children?: ComponentChildren }): ComponentChildren {
  const rows = rowsOf(useViewer().profile);
  const label = format.counted(rows.length - 1, "CPU");
  return (
    <div class="figures">
      <PartsFigure label={label} parts={partsOf(rows[rows.length - 1])}>
        <WholeRunTag /> {children}
      </PartsFigure>
    </div>
  );
}

function Card(): ComponentChildren {
  const { go } = useViewer();
  return (
    <Overall>
      <Link onClick={() => go(...toView("cpus"))}>Each CPU</Link>
    </Overall>
  );
}

function Body(): ComponentChildren {
  const { profile, scope } = useViewer();
  const rows = rowsOf(profile);
  const all = rows[rows.length - 1];
  return (
    <>
      <Warnings texts={[...profile.warningsOf("cpus"), ...(scope.isFiltered ? [WHOLE_RUN] : [])]} />
      <Overall />
      <Table<Row>
        label="CPUs"
        rows={rows.slice(0, -1)}
        columns={[
          column("cpu", "CPU", "id", (row) => row.cpu, { width: "56px" }),
          column("busy_share", "Busy", "share", (row) => row.busy_share, { width: "72px" }),
          column("uses", "", "share", (row) => row.busy_share, {
            show: (row) => <PartsBar parts={partsOf(row)} />,
            width: "minmax(120px, 1fr)",
          }),
          ...uses
            .filter((use) => all[use] !== null && (all[use] > 0 || !/^(not_|un)/.test(use)))
            .map((use) =>
              column(use, USES[use][0], "time", (row: Row) => row[use], {
                swatch: USES[use][1],
                width: "106px",
              }),
            ),
        ]}
        keyOf={(row) => row.cpu ?? ""}
        nothing="No CPU was recorded"
      />
      <Footnote>
        {all.elsewhere_ns === null
          ? "Idle time is in no stack, so the other panels leave it out."
          : "Elsewhere is idle time, or work outside the control group."}
      </Footnote>
    </>
  );
}

export const cpusPanel: Panel = {
  id: "cpus",
  title: "CPUs",
  group: "Threads",
  icon: "chip",
  views: ["cpus"],
  readsReports: true,
  isOffered: (profile) => rowsOf(profile).length > 0,
  Body,
  Card,
};
