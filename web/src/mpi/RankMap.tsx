/** Ranks by time, coloured by how much of it was in MPI. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Scope } from "../analysis/scope";
import { endOf, rowsOfThread } from "../data/events";
import { type Rank, slicesByRank, slicesOf } from "../data/mpi";
import type { Block, Cells, Stretch } from "../heat/blocks";
import { HeatMap } from "../heat/HeatMap";
import { Axis, roundStep } from "../timeline/axis";
import { callerOf } from "../timeline/mpi-lanes";
import { Facts } from "../ui/controls";
import * as format from "../ui/format";
import { settings, useViewer } from "../ui/viewer";
import { nameRanks } from "./parts";
import { rankTimes, topOf } from "./rank-time";

const MOST_COLUMNS = 2048;

/** A column for a round number of nanoseconds, over the range or else the whole run. */
function axisOf(scope: Scope): Axis {
  const to = Math.min(scope.to, Math.max(endOf(scope.profile), scope.from + 1));
  const step = roundStep(Math.max((to - scope.from) / MOST_COLUMNS, 1));
  const [first, last] = [Math.floor(scope.from / step), Math.ceil(to / step)];
  return new Axis(first * step, last * step, last - first);
}

/** It stands for all those rows: their mean would hide the one that the others wait for. */
const busiestOf = (scope: Scope, rows: Stretch): Rank =>
  topOf(rankTimes(scope).slice(...rows), (time) => time.computeNs).rank;

function cellsOf(scope: Scope, axis: Axis): Cells {
  const { end, length, gap, mpi } = slicesOf(scope.profile);
  const visit: Cells["visit"] = (add, band) => {
    for (let block = 0; block < band.blocks; block++) {
      const rows = band.cellsOf(block);
      const [inMpi, collected] = [0, 1].map(() => new Float32Array(axis.width));
      for (const i of rowsOfThread(slicesByRank(scope.profile), busiestOf(scope, rows).id)) {
        axis.spread(inMpi, end[i] - length[i], end[i], mpi[i]);
        axis.spread(collected, end[i] - length[i], end[i], length[i] - gap[i]);
      }
      for (let column = 0; column < axis.width; column++)
        if (collected[column]) add(rows[0], column, inMpi[column], collected[column]);
    }
  };
  return { rows: rankTimes(scope).length, columns: axis.width, visit };
}

export function RankMap({ height }: { height: number }): ComponentChildren {
  const { scope, theme, go } = useViewer();
  const axis = useMemo(() => axisOf(scope), [scope]);
  const cells = useMemo(() => cellsOf(scope, axis), [axis]);
  const moment = (column: number, every: number): string =>
    format.moment(axis.timeAt(column), every * axis.nsPerPixel);
  const describe = (block: Block): ComponentChildren => {
    const part = Math.min(block.amount / block.whole, 1);
    const ranks = rankTimes(scope)
      .slice(...block.rows)
      .map((time) => time.rank);
    const rank = busiestOf(scope, block.rows);
    return (
      <>
        <span class="faint when">
          {block.columns.map((column) => moment(column, 1)).join(" – ")}
        </span>
        <strong class="name">{rank.name}</strong>
        <Facts
          facts={{
            Compute: block.whole > 0 && format.share(1 - part),
            MPI: block.whole > 0 ? format.share(part) : "not collected at this time",
            On: rank.node.name,
            "Busiest of": ranks.length > 1 && nameRanks(ranks),
          }}
        />
      </>
    );
  };
  const showOnTimeline = (block: Block): void => {
    const [middle, reach] = [axis.timeAt(block.columns[0]), (axis.to - axis.from) / 20];
    go(
      settings.window.to([Math.max(middle - reach, 0), middle + reach]),
      settings.lane.to([callerOf(scope.profile, busiestOf(scope, block.rows))]),
      settings.timelineIsOpen.to(true),
    );
  };
  return (
    <HeatMap
      key={`${axis.from} ${axis.to} ${cells.rows}`}
      label="Ranks by time"
      scale="share"
      rows={{ label: (row) => String(rankTimes(scope)[row].rank.number) }}
      columns={{ label: moment, marksStarts: true }}
      legend={() => ["Compute", "MPI"]}
      crowding={(ranks) => `Each row is the one of ${ranks} ranks that computes most.`}
      onChoose={showOnTimeline}
      {...{ cells, height, describe, theme }}
    />
  );
}
