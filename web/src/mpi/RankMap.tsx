/** Ranks by time, coloured by how much of it was in MPI. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Scope } from "../analysis/scope";
import { endOf, rowsOfThread } from "../data/events";
import { type Rank, slicesByRank, slicesOf } from "../data/mpi";
import type { Block, Cells } from "../heat/blocks";
import { HeatMap } from "../heat/HeatMap";
import { Axis, roundStep } from "../timeline/axis";
import { Facts } from "../ui/controls";
import * as format from "../ui/format";
import { clamp } from "../ui/hooks";
import { settings, useViewer } from "../ui/viewer";
import { nameRanks } from "./parts";
import { keptRanks } from "./rank-time";

const MOST_CELLS = 1 << 19;
const [LEAST_COLUMNS, MOST_COLUMNS] = [64, 2048];

/** A column for a round number of nanoseconds, over the range or else the whole run. */
function axisOf(scope: Scope): Axis {
  const to = Math.min(scope.to, Math.max(endOf(scope.profile), scope.from + 1));
  const columns = clamp(MOST_CELLS / keptRanks(scope).length, LEAST_COLUMNS, MOST_COLUMNS);
  const step = roundStep(Math.max((to - scope.from) / columns, 1));
  const [first, last] = [Math.floor(scope.from / step), Math.ceil(to / step)];
  return new Axis(first * step, last * step, last - first);
}

function cellsOf(scope: Scope, axis: Axis): Cells {
  const { end, length, gap, mpi } = slicesOf(scope.profile);
  const ranks = keptRanks(scope);
  const [inMpi, collected] = [0, 1].map(() => new Float32Array(axis.width));
  const visit: Cells["visit"] = (add) =>
    ranks.forEach(({ id }, row) => {
      for (const i of rowsOfThread(slicesByRank(scope.profile), id)) {
        axis.spread(inMpi, end[i] - length[i], end[i], mpi[i]);
        axis.spread(collected, end[i] - length[i], end[i], length[i] - gap[i]);
      }
      for (let column = 0; column < axis.width; column++)
        if (collected[column]) add(row, column, inMpi[column], collected[column]);
      inMpi.fill(0);
      collected.fill(0);
    });
  return { rows: ranks.length, columns: axis.width, visit };
}

export function RankMap({ height }: { height: number }): ComponentChildren {
  const { scope, theme, go } = useViewer();
  const axis = useMemo(() => axisOf(scope), [scope]);
  const cells = useMemo(() => cellsOf(scope, axis), [axis]);
  const ranksIn = (block: Block): Rank[] => keptRanks(scope).slice(...block.rows);
  const moment = (column: number, every: number): string =>
    format.moment(axis.timeAt(column), every * axis.nsPerPixel);
  const describe = (block: Block): ComponentChildren => {
    const part = Math.min(block.amount / block.whole, 1);
    const nodes = [...new Set(ranksIn(block).map(({ node }) => node.name))];
    return (
      <>
        <span class="faint when">
          {block.columns.map((column) => moment(column, 1)).join(" – ")}
        </span>
        <strong class="name">{nameRanks(ranksIn(block))}</strong>
        <Facts
          facts={{
            Compute: block.whole > 0 && format.share(1 - part),
            MPI: block.whole > 0 ? format.share(part) : "not collected at this time",
            On: nodes.length > 2 ? format.counted(nodes.length, "node") : nodes.join(", "),
          }}
        />
      </>
    );
  };
  const showOnTimeline = (block: Block): void => {
    const [middle, reach] = [axis.timeAt(block.columns[0]), (axis.to - axis.from) / 20];
    go(
      settings.window.to([Math.max(middle - reach, 0), middle + reach]),
      settings.lane.to([ranksIn(block)[0].thread]),
      settings.timelineIsOpen.to(true),
    );
  };
  return (
    <HeatMap
      key={`${axis.from} ${axis.to} ${cells.rows}`}
      label="Ranks by time"
      scale="share"
      rows={{ label: (row) => String(keptRanks(scope)[row].number) }}
      columns={{ label: moment, marksStarts: true }}
      legend={() => ["Compute", "MPI"]}
      onChoose={showOnTimeline}
      {...{ cells, height, describe, theme }}
    />
  );
}
