import type { ComponentChildren } from "preact";
import {
  concurrencyLevels,
  type Level,
  slicesOf,
  type Utilization,
  utilization,
} from "../analysis/cpu-use";
import { CPU } from "../analysis/measures";
import { select } from "../analysis/selection";
import type { Bin } from "../data/events";
import { BarChart, type ChartBar } from "../ui/BarChart";
import { type Column, column, functionColumn, SELF_HINT } from "../ui/columns";
import { Legend, StackedBar } from "../ui/controls";
import * as format from "../ui/format";
import { functionKeys } from "../ui/FunctionDetail";
import { Footnote, Warnings } from "../ui/messages";
import { Table } from "../ui/Table";
import { useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const MEANINGS = {
  idle: "No thread ran",
  poor: "Up to half of the usable CPUs were busy",
  ok: "Up to 85% of them",
  ideal: "Up to all of them",
  over: "More threads were running or ready than there are CPUs",
};
const USES = Object.keys(MEANINGS) as (keyof typeof MEANINGS)[];
const MOST_LABELLED_BARS = 16;
const MOST_BARS = 4096;

const capitalised = (word: string): string => word[0].toUpperCase() + word.slice(1);

/** With a bar for every count up to the usable CPUs, so that those left unused show too. */
function barsOf(levels: Level[], cpus: number): ChartBar[] {
  const byCount = new Map(levels.map((level) => [level.running, level]));
  const most = Math.max(levels.at(-1)?.running ?? 0, Math.ceil(cpus));
  return Array.from({ length: Math.min(most, MOST_BARS) + 1 }, (_, running) => ({
    label: String(running),
    description: `${running} running: ${format.time(byCount.get(running)?.ns ?? 0)}`,
    parts: Object.fromEntries(USES.map((use) => [use, byCount.get(running)?.byBin[use] ?? 0])),
  }));
}

function Histogram(): ComponentChildren {
  const { profile, scope } = useViewer();
  const levels = concurrencyLevels(scope);
  const sum = (amount: (level: Level) => number): number =>
    levels.reduce((total, level) => total + amount(level), 0);
  const wholeNs = sum((level) => level.ns);
  const average = format.shareOf(
    sum((level) => level.ns * level.running),
    wholeNs,
  );
  const cpus = (profile.summary.usable_millicpus ?? 0) / 1000;
  const bars = barsOf(levels, cpus);
  const labels = USES.map((use) => [
    use,
    `${use} ${format.time(sum((level) => level.byBin[use]))}`,
  ]);
  return (
    <figure class="histogram" aria-label="Concurrency">
      <figcaption>
        <h3>Elapsed time by the number of threads running</h3>
        <p class="faint">
          On average {average.toFixed(2)}
          {cpus > 0 && `, on ${format.counted(cpus, "usable CPU")}`}
        </p>
      </figcaption>
      <BarChart bars={bars} mostLabels={MOST_LABELLED_BARS} />
      <Legend entries={Object.fromEntries(labels) as Record<string, string>} />
    </figure>
  );
}

function Body(): ComponentChildren {
  const viewer = useViewer();
  const { profile, scope } = viewer;
  const rows = utilization(scope);
  const mostNs = rows.reduce((most, row) => Math.max(most, row.selfNs), 1);
  const binColumn = (bin: Bin, hint: string): Column<Utilization> =>
    column(`${bin}_ns`, capitalised(bin), "time", (row) => row.byBin[bin], { hint, width: "72px" });
  const bar = ({ byBin: { poor, ok, ideal, over, spin } }: Utilization): ComponentChildren => (
    <StackedBar parts={{ poor, ok, ideal, over, spin }} whole={mostNs} />
  );
  const keys = (row: Utilization): Record<"s", () => void> =>
    functionKeys(viewer, select(scope, CPU), row.fn);
  return (
    <>
      <Warnings texts={profile.warningsOf("concurrency")} />
      <div class="split concurrency">
        <Histogram />
        <Table<Utilization>
          label="Utilization"
          rows={rows}
          columns={[
            functionColumn(profile, (row) => row.fn),
            column("self_ns", "Self", "time", (row) => row.selfNs, {
              hint: SELF_HINT,
              width: "72px",
            }),
            column("use", "", "count", (row) => row.selfNs, {
              show: bar,
              width: "minmax(50px, 2fr)",
            }),
            ...USES.slice(1).map((use) => binColumn(use, MEANINGS[use])),
            binColumn("spin", "CPU time inside a wait"),
            column("overhead_ns", "Overhead", "time", (row) => row.overheadNs, {
              hint: "In a threading runtime, or in Dwell's hooks",
              width: "78px",
            }),
          ]}
          keyOf={(row) => row.fn}
          keys={keys}
          onOpen={(row) => keys(row).s()}
          nothing="No CPU time"
        />
      </div>
      <Footnote>
        Functions that ran while most CPUs stood unused come first. The histogram is the whole
        program's: of the filters, only the time range applies to it.
      </Footnote>
    </>
  );
}

export const concurrencyPanel: Panel = {
  id: "concurrency",
  title: "Concurrency",
  group: "Threads",
  icon: "histogram",
  views: ["concurrency", "utilization"],
  showsCpuTime: true,
  searches: "functions",
  lack: (profile) =>
    slicesOf(profile).rows > 0 ? null : profile.warningsOf("concurrency").join(" "),
  Body,
};
