/** The functions whose time differs most between ranks. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { CPU } from "../analysis/measures";
import { sampleCount } from "../analysis/samples";
import { select } from "../analysis/selection";
import { JobWarnings, MPI_PANEL } from "../mpi/parts";
import { mpiFunctions, namesakesOf, type Spread, spreadsOf } from "../mpi/spread";
import { column, functionColumn, moduleColumn } from "../ui/columns";
import { FunctionDetail, functionKeys } from "../ui/FunctionDetail";
import { Footnote } from "../ui/messages";
import { Table } from "../ui/Table";
import { useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const FEW_SAMPLES_A_RANK = 30;
const CHANCE = `There are under ${FEW_SAMPLES_A_RANK} samples a rank, so much of this spread is chance.`;

function Body(): ComponentChildren {
  const viewer = useViewer();
  const { profile, scope } = viewer;
  const selection = select(scope, CPU);
  const meanOf = (row: Spread): number => Math.floor(row.totalNs / namesakesOf(scope).length);
  const excessOf = (row: Spread): number => row.mostNs - meanOf(row);
  const rows = useMemo(
    () => spreadsOf(scope).toSorted((a, b) => excessOf(b) - excessOf(a) || b.totalNs - a.totalNs),
    [scope],
  );
  const width = "76px";
  return (
    <>
      <JobWarnings
        texts={sampleCount(scope) < FEW_SAMPLES_A_RANK * namesakesOf(scope).length ? [CHANCE] : []}
      />
      <Table<Spread>
        label="Balance"
        rows={rows}
        columns={[
          functionColumn(profile, (row) => row.fn),
          moduleColumn(profile, (row) => row.fn),
          column("excess_ns", "Excess", "time", excessOf, {
            width,
            hint: "The most, less the mean",
          }),
          column("least_ns", "Least", "time", (row) => row.leastNs, { width }),
          column("mean_ns", "Mean", "time", meanOf, { width }),
          column("most_ns", "Most", "time", (row) => row.mostNs, { width }),
          column("most_rank", "On rank", "id", (row) => row.mostOn.number, { width }),
        ]}
        keyOf={(row) => row.fn}
        isFaint={(row) => mpiFunctions(profile).has(row.fn)}
        keys={(row) => functionKeys(viewer, selection, row.fn)}
        onOpen={(row) => functionKeys(viewer, selection, row.fn).s()}
        nothing="No rank was sampled"
        detail={(row) => <FunctionDetail selection={selection} fn={row.fn} />}
      />
      <Footnote>
        Each function's own CPU time on a rank. The excess is what the slowest would save if the
        work were even. An MPI function is faint: it has all that it calls, which is mostly waiting
        for others.
      </Footnote>
    </>
  );
}

export const mpiBalancePanel: Panel = {
  ...MPI_PANEL,
  id: "mpi-balance",
  title: "Balance",
  icon: "balance",
  views: ["mpi-balance"],
  showsCpuTime: true,
  searches: "functions",
  Body,
};
