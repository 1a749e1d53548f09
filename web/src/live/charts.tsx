/** The rank-by-time map and the matrix. Where a row is several ranks, choosing it asks for them. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Block, Cells, Stretch } from "../heat/blocks";
import { HeatMap } from "../heat/HeatMap";
import { Facts } from "../ui/controls";
import * as format from "../ui/format";
import { type Axis, EVERYTHING, type Focus, type State } from "./state";

const HEIGHT = 384;
/** So that a rank is seen among its neighbours. */
const LEAST_IN_FOCUS = 64;

interface Props {
  state: State;
  theme: string;
  /** Missing once the front end has gone. */
  onFocus?: (focus: Focus) => void;
}

const startOf = (axis: Axis, band: number): number => axis.first + band * axis.step;

function nameRanks(axis: Axis, [from, to]: Stretch): string {
  const [first, last] = [startOf(axis, from), Math.min(startOf(axis, to), axis.end) - 1];
  return first === last ? `rank ${first}` : `ranks ${first}–${last}`;
}

const around = (rank: number): Focus => {
  const first = Math.max(rank - LEAST_IN_FOCUS / 2, 0);
  return { first, first_peer: first, count: LEAST_IN_FOCUS };
};

export function RankMap({
  state: { map, size, busiest_rank },
  theme,
  onFocus,
}: Props): ComponentChildren {
  const { ranks, column_ns } = map;
  const cells = useMemo(
    (): Cells => ({
      rows: ranks.bands,
      columns: map.columns,
      visit: (add) =>
        map.rows.forEach(({ percents }, row) =>
          percents.forEach((percent, column) => percent >= 0 && add(row, column, percent, 100)),
        ),
    }),
    [map],
  );
  const moment = (column: number): string => format.moment(column * column_ns, column_ns);
  const describe = ({ rows, columns, amount, whole }: Block): ComponentChildren => {
    const { rank, node, what, place } = map.rows[rows[0]];
    const share = whole ? `${Math.round((100 * amount) / whole)}%` : "not seen";
    return (
      <>
        <strong>{nameRanks(ranks, rows)}</strong>
        <Facts
          facts={{
            Time: `${moment(columns[0])} to ${moment(columns[1])}`,
            [ranks.step > 1 ? "Least in MPI" : "In MPI"]: share,
            [`Rank ${rank} is on`]: node,
            "and is now": place ? `${what} in ${place}` : what,
          }}
        />
      </>
    );
  };
  const choose = ({ rows }: Block): void => {
    const first = startOf(ranks, rows[0]);
    const count = Math.max(ranks.step, LEAST_IN_FOCUS);
    if (ranks.step > 1) onFocus?.({ first, first_peer: first, count });
  };
  return (
    <section class="card">
      <h2>
        Ranks over time
        {ranks.step > 1 && (
          <span class="faint">a row shows whichever of its {ranks.step} ranks is least in MPI</span>
        )}
        <span class="spacer" />
        {onFocus && ranks.step > 1 && busiest_rank >= 0 && (
          <button class="button" onClick={() => onFocus(around(busiest_rank))}>
            Go to rank {busiest_rank}
          </button>
        )}
        {onFocus && ranks.end - ranks.first < size && (
          <button class="button" onClick={() => onFocus(EVERYTHING)}>
            Show all ranks
          </button>
        )}
      </h2>
      <HeatMap
        label="Ranks over time"
        scale="share"
        rows={{ label: (row) => String(startOf(ranks, row)) }}
        columns={{ label: moment, marksStarts: true }}
        height={HEIGHT}
        legend={() => ["computing", "in MPI"]}
        onChoose={choose}
        {...{ cells, describe, theme }}
      />
    </section>
  );
}

export function Matrix({ state: { matrix }, theme, onFocus }: Props): ComponentChildren {
  const { senders, receivers } = matrix;
  const cells = useMemo(
    (): Cells => ({
      rows: senders.bands,
      columns: receivers.bands,
      visit: (add) =>
        matrix.cells.forEach(([row, column, messages, bytes]) => add(row, column, bytes, messages)),
    }),
    [matrix],
  );
  const describe = ({ rows, columns, amount, whole }: Block): ComponentChildren => (
    <>
      <strong>
        {nameRanks(senders, rows)} to {nameRanks(receivers, columns)}
      </strong>
      <Facts facts={{ Messages: format.count(whole), Sent: format.bytes(amount) }} />
    </>
  );
  const choose = ({ rows, columns }: Block): void => {
    const [first, first_peer] = [startOf(senders, rows[0]), startOf(receivers, columns[0])];
    const count = Math.max(senders.step, LEAST_IN_FOCUS);
    if (senders.step > 1) onFocus?.({ first, first_peer, count });
  };
  return (
    <section class="card">
      <h2>
        Bytes sent
        <span class="faint">
          from row to column{senders.step > 1 && `, ${senders.step} ranks to each`}
        </span>
      </h2>
      {matrix.cells.length === 0 ? (
        <p class="faint">No messages between these ranks yet. Collectives are not shown here.</p>
      ) : (
        <HeatMap
          label="Bytes sent"
          scale="amount"
          rows={{ label: (row) => String(startOf(senders, row)) }}
          columns={{ label: (column) => String(startOf(receivers, column)) }}
          height={HEIGHT}
          isSquare
          legend={(least, most) => [least < most ? format.bytes(least) : "", format.bytes(most)]}
          onChoose={choose}
          {...{ cells, describe, theme }}
        />
      )}
    </section>
  );
}
