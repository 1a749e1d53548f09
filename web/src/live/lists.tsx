/** The tables: a stall's ranks, what ranks are in now, and the nodes. */
import type { ComponentChildren } from "preact";
import { StackedBar } from "../ui/controls";
import * as format from "../ui/format";
import type { Listing, Node, Stall, State, Story } from "./state";

function List<Row>(props: {
  label: string;
  listing: Listing<Row>;
  /** By heading. */
  columns: Record<string, (row: Row) => ComponentChildren>;
}): ComponentChildren {
  const { rows, count } = props.listing;
  const columns = Object.entries(props.columns);
  return (
    <div class="list" tabIndex={0}>
      <table aria-label={props.label}>
        <thead>
          <tr>
            {columns.map(([heading]) => (
              <th key={heading}>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, i) => (
            <tr key={i}>
              {columns.map(([heading, cell]) => (
                <td key={heading}>{cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {count > rows.length && <p class="faint">and {format.count(count - rows.length)} more</p>}
    </div>
  );
}

export function StallCard({ stall }: { stall: Stall }): ComponentChildren {
  return (
    <section class={`card stall ${stall.verdict}`}>
      <h2>
        <span role="alert">{stall.headline}</span>
      </h2>
      <List
        label="Who waits for whom"
        listing={stall.stories}
        columns={{
          Ranks: ({ ranks, is_cause }) => (
            <>
              {ranks} {is_cause && <span class="tag caution">cause</span>}
            </>
          ),
          State: ({ state }) => state,
          In: ({ call }) => call,
          ...(stall.stories.rows.some(({ waits_for }) => waits_for) && {
            Waiting: ({ waits_for }: Story) => waits_for && `for ${waits_for}`,
          }),
          "So far": ({ for_ns }) => for_ns >= 0 && format.time(for_ns),
          Stack: ({ stack }) => <code>{stack}</code>,
        }}
      />
    </section>
  );
}

export function Now({ state }: { state: State }): ComponentChildren {
  const colourOf = (what: string, isInMpi: boolean): string =>
    isInMpi ? "mpi" : what === "computing" ? "running" : "idle";
  return (
    <section class="card now">
      <h2>{state.phase === "running" ? "Right now" : "When last seen"}</h2>
      <List
        label="What the ranks are in"
        listing={state.activities}
        columns={{
          Count: ({ what, is_in_mpi, rank_count }) => (
            <span class="gauge">
              <StackedBar parts={{ [colourOf(what, is_in_mpi)]: rank_count }} whole={state.size} />
              {format.count(rank_count)}
            </span>
          ),
          In: ({ what, place, ranks, rank_count }) => (
            <>
              {what} <code>{place}</code>
              <div class="faint">
                {rank_count === 1 ? "rank" : "ranks"} {ranks}
              </div>
            </>
          ),
          Longest: ({ is_in_mpi, longest_ns }) => is_in_mpi && format.time(longest_ns),
        }}
      />
    </section>
  );
}

/** A silent node's last figures would pass for present ones. */
const ifHeard = (cell: (node: Node) => ComponentChildren) => (node: Node) =>
  node.state !== "silent" && node.busy !== null && cell(node);

const rate = (perSecond: number | null): string => `${format.bytes(perSecond ?? 0)}/s`;

export function Nodes({ state }: { state: State }): ComponentChildren {
  return (
    <section class="card">
      <h2>
        Nodes <span class="faint">each as a whole, other jobs included</span>
      </h2>
      <List
        label="Nodes"
        listing={state.nodes}
        columns={{
          Node: ({ name }) => name,
          State: ({ state }) => (
            <span class={state === "silent" ? "tag caution" : ""}>{state}</span>
          ),
          Ranks: ({ rank_count }) => format.count(rank_count),
          CPU: ifHeard(({ busy, cpus }) => (
            <span class="gauge">
              <StackedBar parts={{ running: busy ?? 0 }} whole={1} />
              {format.share(busy ?? 0)} of {cpus}
            </span>
          )),
          Memory: ifHeard(({ used_bytes, memory_bytes }) => (
            <span class="gauge">
              <StackedBar parts={{ resident: used_bytes }} whole={memory_bytes} />
              {format.bytes(used_bytes)} of {format.bytes(memory_bytes)}
            </span>
          )),
          Receives: ifHeard(({ received_per_s }) => rate(received_per_s)),
          Sends: ifHeard(({ sent_per_s }) => rate(sent_per_s)),
        }}
      />
    </section>
  );
}
